import type { Task } from '../../routing/task.js';
import { costOf } from '../adapter/cost.js';
import { Command } from '../protocol/codes.js';
import { MysqlError } from '../protocol/errors.js';
import { PayloadReader } from '../protocol/reader.js';
import { Answer } from '../server/answer.js';
import { Reply } from '../server/reply-reader.js';
import type { ServerConnection } from '../server/server-connection.js';
import type { Client } from './client.js';
import type { Request } from './request.js';
import { commandFor, prepare } from './server-statements.js';

const EXPLAIN: Buffer = Buffer.from('EXPLAIN FORMAT=JSON ');
/** The marker of a binary row, and its bitmap of nulls. */
const BINARY_ROW_HEAD = 2;

/** Asks the planner about one request, with its own values and in its own session. Throws the server's error. */
export function* estimateCost(
  client: Client,
  connection: ServerConnection,
  { text, execution }: Request,
): Task<number | undefined> {
  const sql = Buffer.concat([EXPLAIN, text.bytes]);
  let answer = new Answer();
  if (execution) {
    const id = yield* prepare(client, connection, execution.statement, sql);
    const payload = Buffer.from(execution.payload).fill(0, 5, 6);
    connection.send(commandFor(connection, { ...execution, payload }, id), Reply.Results, answer);
    connection.closeStatement(id);
  } else {
    answer = connection.ask(Command.Query, sql);
  }
  yield* client.collect(connection);
  if (answer.error || answer.outcome?.warnings) connection.warnings = answer;
  if (answer.error) throw answer.error;
  const [row] = answer.takeRows();
  return row && costOf(new PayloadReader(row, execution ? BINARY_ROW_HEAD : 0).counted().toString('latin1'));
}

/** A deadlock, or a lock wait that timed out, may have undone the transaction, so the client must hear of it. */
export function mayHaveRolledBack(error: unknown): boolean {
  return error instanceof MysqlError && (error.code === 1213 || error.code === 1205);
}
