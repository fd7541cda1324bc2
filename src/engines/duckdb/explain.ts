import type { Prepared, Row } from '../engine.js';
import { localStatement } from './local-statement.js';

/** DuckDB gives a name and a whole plan in each row; PostgreSQL gives one line. */
export function asQueryPlan(explain: Prepared): Prepared {
  const lines = localStatement(
    'EXPLAIN',
    async (execution, values) => {
      const result = await explain.execute(values, execution);
      const plans: Row[] = [];
      try {
        for (let rows = await result.next(); rows !== undefined; rows = await result.next()) plans.push(...rows);
      } finally {
        result.close();
      }
      return plans.flatMap(([, plan]) => String(plan).trimEnd().split('\n')).map((line) => [line]);
    },
    ['QUERY PLAN'],
  );
  return { ...lines, parameters: explain.parameters, close: explain.close };
}
