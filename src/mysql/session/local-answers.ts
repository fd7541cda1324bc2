import { maySee } from '../../catalog/access.js';
import { awaitPromise, type Task } from '../../routing/task.js';
import { detailsOf } from '../dialect/statement.js';
import { warningsLimit } from '../dialect/texts.js';
import { Status } from '../protocol/codes.js';
import { MysqlError } from '../protocol/errors.js';
import type { Client } from './client.js';
import type { Request } from './request.js';
import type { RunnerParts } from './request-runner.js';

/** With one of these set, only a server knows the answer to BEGIN or COMMIT. */
const NEED_A_SERVER = ['completion_type', 'session_track_transaction_info'];

/** Answers a single statement that needs no server. False if it needs one. */
export function answerLocally(client: Client, { text, execution, moreFollow }: Request): boolean {
  const [statement, second] = text.shape.statements;
  if (!statement || second) return false;
  const { action, showsWarnings } = detailsOf(statement);
  const { diagnostics } = client;
  if (showsWarnings && diagnostics.conditions && !execution) {
    const [columns, rows] = diagnostics.conditions.show(showsWarnings, warningsLimit(text));
    client.outgoing.sendResultSet(columns, rows, client.status | (moreFollow ? Status.MoreResults : 0), 0);
    diagnostics.rowCount = -1;
    return true;
  }
  if (
    action.kind === 'plain' ||
    client.tenancy.connection ||
    NEED_A_SERVER.some((name) => client.state.variables.has(name))
  )
    return false;
  // A BEGIN is held until a statement needs a server, so an open transaction costs no connection before then.
  const begins = action.kind === 'begin' && action.deferrable;
  if (!begins && !((action.kind === 'commit' || action.kind === 'rollback') && !action.chain)) return false;
  client.holdsBegin = begins;
  client.status = begins ? client.status | Status.InTransaction : client.status & ~Status.InTransaction;
  if (!client.rules.isMariaDb) diagnostics.conditions = undefined;
  client.succeed(moreFollow);
  return true;
}

/**
 * KILL. False for an id that no gateway gave out, which is left to the server. Otherwise it returns once it can no
 * longer hit a later statement.
 */
export function* kill(
  { client, self, findClients }: Pick<RunnerParts, 'client' | 'self' | 'findClients'>,
  id: number | undefined,
  terminate: boolean,
): Task<boolean> {
  const [target] = id === undefined ? [] : yield* awaitPromise(findClients(id), client);
  if (!target) return false;
  if (!maySee(self, target.facts)) throw new MysqlError(1095, 'HY000', `You are not owner of thread ${target.pid}`);
  yield* awaitPromise(Promise.resolve(terminate ? target.terminate() : target.cancel()), client);
  return true;
}
