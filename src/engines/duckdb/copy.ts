import { LIST, listValue } from '@duckdb/node-api';
import { SqlError } from '../../errors.js';
import { type Column, type Execution, type Prepared, type Result, resultOf } from '../engine.js';
import { carrierOf, toDuckDb } from './arguments.js';
import { startsQuery } from './commands.js';
import type { PrepareSql } from './compound.js';
import type { Cursor } from './cursor.js';
import { constantOf } from './lexer.js';
import type { Workspace } from './workspace.js';

/** COPY FROM STDIN and TO STDOUT. Undefined for a file, which is DuckDB's own business. */
export async function prepareCopy(
  cursor: Cursor,
  workspace: Workspace,
  prepare: PrepareSql,
): Promise<Prepared | undefined> {
  cursor.expect('copy');
  const table = cursor.peek() === '(' ? undefined : cursor.qualifiedName();
  const nested = table === undefined ? cursor.peek(1) : 'select';
  const inner = cursor.peek() === '(' ? cursor.parenthesized() : undefined;
  const direction = cursor.accept('from', 'stdin') ? 'in' : cursor.accept('to', 'stdout') ? 'out' : undefined;
  if (direction === undefined) return undefined;
  if (!startsQuery(nested) || (table === undefined && direction === 'in')) {
    throw new SqlError('0A000', 'COPY takes a table, or a SELECT with TO STDOUT');
  }
  const options = copyOptions(cursor);
  const select = await prepare(table === undefined ? (inner as string) : `SELECT ${inner ?? '*'} FROM ${table}`);
  const columns = select.columns ?? [];
  const shape = { command: 'COPY', columns: undefined, copy: { direction, columns, options } } as const;
  if (direction === 'out') return { ...select, ...shape };
  select.close();
  const target = inner === undefined ? (table as string) : `${table} (${inner})`;
  return {
    ...shape,
    parameters: [],
    execute: (_, execution): Promise<Result> => workspace.atomically(() => load(workspace, target, columns, execution)),
    close: (): void => {},
  };
}

/** Each batch goes in as one list per column. */
async function load(
  { runner }: Workspace,
  target: string,
  columns: readonly Column[],
  execution: Execution,
): Promise<Result> {
  const sql = `INSERT INTO ${target} SELECT ${columns.map((_, index) => `unnest($${index + 1})`).join(', ')}`;
  const types = columns.map(({ type }) => LIST(carrierOf(type)));
  let count = 0;
  for await (const rows of execution.input ?? []) {
    const lists = columns.map(({ type }, at) => listValue(rows.map((row) => toDuckDb(row[at] ?? null, type.kind))));
    await runner.use(execution.signal, (connection) => connection.run(sql, lists, types));
    count += rows.length;
  }
  execution.signal.throwIfAborted();
  return resultOf([], count);
}

/** Both `(FORMAT csv, HEADER)` and the older `CSV HEADER`. */
function copyOptions(cursor: Cursor): Map<string, string> {
  const options = new Map<string, string>();
  const value = (): string => constantOf(cursor.text, cursor.next());
  cursor.accept('with');
  if (cursor.accept('(')) {
    cursor.list(() => {
      const name = cursor.name();
      if (cursor.peek() === '(') options.set(name, cursor.parenthesized());
      else options.set(name, [',', ')'].includes(cursor.peek()) ? 'true' : value());
    });
    cursor.expect(')');
    cursor.finish();
  }
  while (!cursor.done) {
    const name = cursor.name();
    cursor.accept('as');
    if (name === 'csv' || name === 'binary') options.set('format', name);
    else options.set(name, name === 'header' || name === 'freeze' ? 'true' : value());
  }
  return options;
}
