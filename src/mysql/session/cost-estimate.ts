import type { Suspected } from '../../routing/breaker.js';
import type { Task } from '../../routing/task.js';
import { costOf } from '../adapter/cost.js';
import { detailsOf } from '../dialect/statement.js';
import { isExplainable } from '../dialect/texts.js';
import { Command } from '../protocol/codes.js';
import { MysqlError } from '../protocol/errors.js';
import { PayloadReader } from '../protocol/reader.js';
import { Answer } from '../server/answer.js';
import { Reply } from '../server/reply-reader.js';
import type { ServerConnection } from '../server/server-connection.js';
import type { Attempts } from './attempts.js';
import { type Client, SESSION_FLAGS } from './client.js';
import type { Request } from './request.js';
import { commandFor, prepare } from './server-statements.js';

const EXPLAIN: Buffer = Buffer.from('EXPLAIN FORMAT=JSON ');
/** The marker of a binary row, and its bitmap of nulls. */
const BINARY_ROW_HEAD = 2;
/** A deadlock, or a lock wait that timed out, may have undone the transaction, so the client must hear of it. */
const MAY_ROLL_BACK: ReadonlySet<number> = new Set([1213, 1205]);

/** A failure is hidden, since the statement itself will raise it. */
export function* estimateCost(attempts: Attempts, suspected: Suspected): Task<number | undefined> {
  const { client, request } = attempts;
  const [statement, second] = request.text.shape.statements;
  // An EXPLAIN evaluates what looks constant, stored functions included.
  const hasEffects = !statement || detailsOf(statement).hold !== undefined || attempts.runsStoredCode;
  if (hasEffects || second || !isExplainable(statement)) return undefined;
  // The EXPLAIN would be the transaction that a SET TRANSACTION was meant for.
  if (client.isAutocommit && client.holdings.nextTransaction) return undefined;
  const connection = yield* attempts.getReady();
  // Without autocommit the EXPLAIN begins a transaction, which a statement that is refused or moved would not end.
  const begins = !client.isAutocommit && !client.inTransaction && client.holdings.isEmpty;
  attempts.run.stage = 'estimating';
  const cost = yield* underBreaker(attempts, suspected, connection);
  if (begins) {
    connection.ask(Command.Query, 'ROLLBACK AND NO CHAIN NO RELEASE');
    yield* client.collect(connection);
  }
  return cost;
}

function* underBreaker(
  attempts: Attempts,
  suspected: Suspected,
  connection: ServerConnection,
): Task<number | undefined> {
  const { client, request } = attempts;
  const { breaker } = client;
  breaker.start(attempts.guard(suspected, connection));
  try {
    return yield* explain(client, connection, request);
  } catch (error) {
    if (!(error instanceof MysqlError)) throw error;
    if (!MAY_ROLL_BACK.has(error.code)) return breaker.tripped ? Number.POSITIVE_INFINITY : undefined;
    connection.ask(Command.Ping, '');
    yield* client.collect(connection);
    client.status = connection.replies.status & SESSION_FLAGS;
    throw error;
  } finally {
    breaker.reset();
  }
}

/** Asks the planner about one request, with its own values and in its own session. Throws the server's error. */
function* explain(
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
