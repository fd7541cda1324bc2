import type { DuckDBResultReader, DuckDBType } from '@duckdb/node-api';
import type { Runner } from '../engines/duckdb/runner.js';

/** Lends a connection that is no client's: any error on a client's own would abort its transaction. */
export type WithRunner = <T>(work: (runner: Runner) => Promise<T>) => Promise<T>;

export interface TypedColumn {
  readonly name: string;
  readonly type: DuckDBType;
}

export function read(
  runner: Runner,
  signal: AbortSignal,
  sql: string,
  ...values: string[]
): Promise<DuckDBResultReader> {
  return runner.use(signal, (connection) => connection.runAndReadAll(sql, values.length > 0 ? values : undefined));
}

export async function describe(runner: Runner, signal: AbortSignal, sql: string): Promise<TypedColumn[]> {
  const statement = await runner.use(signal, (connection) => connection.prepare(sql));
  try {
    return Array.from({ length: statement.columnCount }, (_, at) => ({
      name: statement.columnName(at),
      type: statement.columnType(at),
    }));
  } finally {
    statement.destroySync();
  }
}
