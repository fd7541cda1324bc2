import type { Prepared, Row } from '../engine.js';
import { startsQuery } from './commands.js';
import type { Cursor } from './cursor.js';
import { localStatement } from './local-statement.js';

/** DuckDB gives a name and a whole plan in each row; PostgreSQL gives one line, or one whole document. */
export function asQueryPlan(explain: Prepared, cursor: Cursor): Prepared {
  const format = formatOf(cursor);
  const lines = localStatement('EXPLAIN', async (execution, values) => {
    const result = await explain.execute(values, execution);
    const plans: Row[] = [];
    try {
      for (let rows = await result.next(); rows !== undefined; rows = await result.next()) plans.push(...rows);
    } finally {
      result.close();
    }
    if (format !== 'text') return plans.map(([, plan = null]) => [plan]);
    return plans.flatMap(([, plan]) => String(plan).trimEnd().split('\n')).map((line) => [line]);
  });
  const columns = [{ name: 'QUERY PLAN', type: { kind: format === 'json' ? 'json' : 'text' } } as const];
  return { ...lines, columns, parameters: explain.parameters, close: explain.close };
}

function formatOf(cursor: Cursor): string {
  cursor.expect('explain');
  if (cursor.peek() !== '(' || startsQuery(cursor.peek(1))) return 'text';
  return /\bformat\s+'?(\w+)/i.exec(cursor.parenthesized())?.[1]?.toLowerCase() ?? 'text';
}
