import { detourOf } from '../../catalog/activity.js';
import { SqlError } from '../../errors.js';
import type { Suspected } from '../../routing/breaker.js';
import type { Visited } from '../../routing/job.js';
import type { Replica } from '../../routing/replica-reads.js';
import type { Task } from '../../routing/task.js';
import type { Outcome } from '../protocol/outcome.js';
import type { ServerConnection } from '../server/server-connection.js';
import type { Attempts } from './attempts.js';
import { ConnectionLost, KILLED } from './endings.js';
import type { Verdict } from './relay.js';
import { connectTo } from './second-server.js';

/** Shutting down, killed, read-only, out of memory or disk, or in a lock conflict with replication. */
const OTHER_SERVERS_FAULT: ReadonlySet<number | undefined> = new Set([
  1053, 1927, 1290, 1792, 1836, 1021, 1037, 1041, 1114, 1205, 1213, 1412,
]);
/** A replica that lags may lack a new database, table, column, function or right. */
const NOT_THERE_YET: ReadonlySet<number | undefined> = new Set([1044, 1049, 1054, 1142, 1143, 1146, 1305, 1370]);

/** One try at a read on another server than its warehouse's primary. `suspected`: the breaker times it. */
export function* visit(attempts: Attempts, destination: string | Replica, suspected?: Suspected): Task<Visited> {
  const { client } = attempts;
  let visited: Visited;
  attempts.run.stage = 'waiting for replica';
  try {
    const failure = yield* connectTo(client, destination);
    visited = failure === undefined ? yield* tryThere(attempts, suspected) : { failure };
  } catch (error) {
    const isFault = error instanceof ConnectionLost || error instanceof SqlError;
    if (!isFault || client.cancelRequested || attempts.wasSeen) throw error;
    visited = { failure: error.message || 'the server closed the connection' };
  }
  if (visited === 'done') client.breaker.reset();
  else attempts.abandon();
  return visited;
}

function* tryThere(attempts: Attempts, suspected: Suspected | undefined): Task<Visited> {
  const { client } = attempts;
  const connection = client.tenancy.connection as ServerConnection;
  const timing = suspected && attempts.timing(suspected, connection);
  const isBalanced = timing !== undefined;
  if (!isBalanced) detourOf(attempts.run).ranOn = 'other server';
  const isFault = (code: number | undefined): boolean =>
    OTHER_SERVERS_FAULT.has(code) ||
    (KILLED.has(code) && !client.cancelRequested) ||
    (isBalanced && NOT_THERE_YET.has(code));
  let wasCancelled = false;
  const judge = (outcome: Outcome): Verdict => {
    const verdict = timing?.judge(outcome) ?? 'pass';
    wasCancelled = verdict === 'absorb';
    return verdict === 'pass' && client.outgoing.isHolding && isFault(outcome.error?.code) ? 'absorb' : verdict;
  };
  const { verdict, error } = yield* attempts.attempt(connection, true, judge, timing?.onSending);
  if (verdict !== 'absorb') return 'done';
  return wasCancelled ? 'cancelled' : { failure: error?.message ?? '' };
}
