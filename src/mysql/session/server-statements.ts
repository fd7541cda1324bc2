import type { Task } from '../../routing/task.js';
import { Command, Status } from '../protocol/codes.js';
import { int } from '../protocol/fields.js';
import type { Outcome } from '../protocol/outcome.js';
import type { ServerConnection } from '../server/server-connection.js';
import type { Client } from './client.js';
import type { ClientStatement } from './client-statements.js';
import { setUp } from './readiness.js';
import type { Execution } from './request.js';

// Puts a client's prepared statements on whichever connection needs them.

export const TOO_MANY_STATEMENTS = 1461;

/** Prepares a text as it would have been read when `statement` was prepared. The caller owns the id. */
export function* prepare(
  client: Client,
  connection: ServerConnection,
  { context }: ClientStatement,
  sql: Buffer,
): Task<number> {
  const { state } = connection;
  // Without a database the text cannot have named a table that depends on one.
  const then = state.parsingAs(context.database === '' ? context.with({ database: state.database }) : context);
  if (context.parsingKey !== state.parsingKey) yield* setUp(client, connection, then);
  let answer = connection.ask(Command.StmtPrepare, sql);
  yield* client.collect(connection);
  if (answer.error?.code === TOO_MANY_STATEMENTS && makeRoom(connection)) {
    answer = connection.ask(Command.StmtPrepare, sql);
    yield* client.collect(connection);
  }
  if (answer.error || answer.outcome?.warnings) connection.warnings = answer;
  if (state.database === '' && then.database !== '') connection.usable = false;
  else yield* setUp(client, connection, state);
  if (answer.error) throw answer.error;
  return (answer.head as Buffer).readUInt32LE(1);
}

/** The server limits the statements of all its sessions together. False if this one has none to give up. */
export function makeRoom({ statements }: ServerConnection): boolean {
  const hadAny = statements.size > 0;
  while (statements.pop() !== undefined);
  return hadAny;
}

/** Sends the long data, and returns the command that must follow it. */
export function commandFor(connection: ServerConnection, { payload, longData }: Execution, id: number): Buffer {
  if (longData.size > 0) sendLongData(connection, longData, id);
  payload.writeUInt32LE(id, 1);
  return payload;
}

function sendLongData(connection: ServerConnection, longData: Execution['longData'], id: number): void {
  for (const [index, pieces] of longData) {
    for (const piece of pieces) {
      connection.write(Buffer.concat([Buffer.of(Command.StmtSendLongData), int(4, id), int(2, index), piece]));
    }
  }
}

export function opensCursor({ status = 0 }: Outcome): boolean {
  return (status & (Status.CursorExists | Status.LastRowSent)) === Status.CursorExists;
}

export function closeCursor({ tenancy, holdings }: Client, statement: ClientStatement): void {
  if (statement.cursor === undefined) return;
  tenancy.connection?.closeStatement(statement.cursor);
  statement.cursor = undefined;
  holdings.cursors--;
}
