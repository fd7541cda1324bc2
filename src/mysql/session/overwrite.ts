import { GatewayError } from '../../errors.js';
import type { Task } from '../../routing/task.js';
import type { Plan } from '../../statement/plan.js';
import type { MysqlPlan } from '../dialect/statement.js';
import { overwriteParts } from '../dialect/texts.js';
import { Command, HEADER_BYTES } from '../protocol/codes.js';
import type { Outcome } from '../protocol/outcome.js';
import { Answer } from '../server/answer.js';
import { Reply } from '../server/reply-reader.js';
import type { ServerConnection } from '../server/server-connection.js';
import type { Client } from './client.js';
import type { Relay } from './relay.js';
import type { Request } from './request.js';
import { commandFor, prepare } from './server-statements.js';

const ALONE = {
  begin: 'START TRANSACTION',
  keep: 'COMMIT AND NO CHAIN NO RELEASE',
  undo: 'ROLLBACK AND NO CHAIN NO RELEASE',
};
const NESTED = {
  begin: 'SAVEPOINT sluice_overwrite',
  keep: 'RELEASE SAVEPOINT sluice_overwrite',
  undo: 'ROLLBACK TO sluice_overwrite',
};

/** Runs INSERT OVERWRITE as a DELETE and an INSERT that succeed or fail together, with the INSERT's reply. */
export function* overwrite(
  client: Client,
  connection: ServerConnection,
  { text, execution }: Request,
  plans: readonly Plan[],
  relay: Relay,
  onSending?: () => void,
): Task {
  const why = client.holdings.hasTableLocks ? 'its session has locked tables' : (plans[0] as MysqlPlan).whyNotAtomic;
  if (why !== undefined)
    throw new GatewayError('not-supported', `INSERT OVERWRITE cannot be one atomic replace, because ${why}`);
  const { table, insert } = overwriteParts(text);
  const { begin, keep, undo } = client.isAutocommit ? ALONE : NESTED;
  const id = execution && (yield* prepare(client, connection, execution.statement, insert));
  function* run(sql: string | Buffer): Task<Answer> {
    const answer = connection.ask(Command.Query, sql);
    yield* client.collect(connection);
    return answer;
  }

  let last = yield* run(begin);
  const hasBegun = !last.error;
  onSending?.();
  client.relay = relay;
  if (!last.error) last = yield* run(Buffer.concat([Buffer.from('DELETE FROM '), table]));
  if (!last.error && execution) {
    last = new Answer();
    connection.send(commandFor(connection, execution, id as number), Reply.Results, last);
    yield* client.collect(connection);
  } else if (!last.error) {
    last = yield* run(insert);
  }
  if (id !== undefined) connection.closeStatement(id);
  client.breaker.halt();
  const kept = last.error ? undefined : yield* run(keep);
  if (kept?.error) last = kept;
  // A deadlock has undone the whole transaction, with its savepoints, and then this fails harmlessly.
  if (last.error && hasBegun) yield* run(undo);
  client.relay = undefined;
  const outcome = last.outcome as Outcome;
  const ending = last.ending as Buffer;
  if (!outcome.error) {
    outcome.status = connection.replies.status;
    ending.writeUInt16LE(outcome.status, HEADER_BYTES + outcome.statusAt);
  }
  relay.onOutcome(outcome, true, ending, 0, ending.length);
}
