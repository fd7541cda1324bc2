import { type Prepared, type Result, resultOf } from '../engine.js';
import { startsQuery } from './commands.js';
import type { Cursor } from './cursor.js';
import { localStatement } from './local-statement.js';
import type { Workspace } from './workspace.js';

// Statements that take several of DuckDB's.

/** Prepares a statement that has passed the permission checks as part of a longer one. */
export type PrepareSql = (sql: string) => Promise<Prepared>;

const STAGE = 'temp.main.sluice_overwrite';

/** The new rows are put aside first, since the query may read the table that it replaces. */
export async function prepareOverwrite(cursor: Cursor, workspace: Workspace, prepare: PrepareSql): Promise<Prepared> {
  cursor.expect('insert', 'overwrite');
  cursor.accept('table');
  const table = cursor.qualifiedName();
  const columns = cursor.peek() === '(' && !startsQuery(cursor.peek(1)) ? `(${cursor.parenthesized()})` : '';
  const query = cursor.rest();
  // As a plain INSERT, it shows any mistake before a row is touched.
  const insert = await prepare(`INSERT INTO ${table} ${columns} ${query}`);
  insert.close();
  const stage = await prepare(`CREATE TEMP TABLE ${STAGE} AS ${query}`);
  return {
    command: 'INSERT',
    parameters: stage.parameters,
    columns: undefined,
    close: stage.close,
    execute: (values, execution): Promise<Result> =>
      workspace.atomically(async () => {
        const { runner } = workspace;
        await stage.execute(values, execution);
        await runner.run(`DELETE FROM ${table}`, execution.signal);
        const { rowsChanged } = await runner.run(`INSERT INTO ${table} ${columns} FROM ${STAGE}`, execution.signal);
        await runner.run(`DROP TABLE ${STAGE}`, execution.signal);
        return resultOf([], rowsChanged);
      }),
  };
}

/** DROP and TRUNCATE of several objects. Undefined where there is only one. */
export function prepareForEach(cursor: Cursor, workspace: Workspace): Prepared | undefined {
  const truncates = cursor.accept('truncate');
  if (truncates) cursor.accept('table');
  else cursor.expect('drop');
  const command = truncates ? 'TRUNCATE TABLE' : `DROP ${cursor.name().toUpperCase()}`;
  if (!cursor.tokens.some(({ kind, value }) => kind === 'symbol' && value === ',')) return undefined;
  const condition = cursor.accept('if', 'exists') ? 'IF EXISTS' : '';
  const names = cursor.list(() => cursor.qualifiedName());
  const cascade = ['cascade', 'restrict'].find((word) => cursor.accept(word)) ?? '';
  cursor.finish();
  return localStatement(command, ({ signal }) =>
    workspace.atomically(async () => {
      for (const name of names) await workspace.runner.run(`${command} ${condition} ${name} ${cascade}`, signal);
    }),
  );
}
