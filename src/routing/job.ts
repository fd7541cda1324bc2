import type { StatementRun } from '../catalog/activity.js';
import type { Suspected } from './breaker.js';
import type { Replica } from './replica-reads.js';
import type { Route } from './router.js';
import type { Task } from './task.js';

/** How a try on another server ended: `cancelled` as for `runUnderBreaker`, or with why that server could not run it. */
export type Visited = 'done' | 'cancelled' | { readonly failure: string };

export function failureOf(visited: Visited): string | undefined {
  return typeof visited === 'string' ? undefined : visited.failure;
}

/** The ways in which a protocol can run one text. The governor chooses among them. */
export interface Job {
  /** A rerun replaces it. */
  run: StatementRun;
  readonly route: Route;
  /** It arrived outside a transaction, with nothing of its batch run yet. */
  readonly isFresh: boolean;
  /** It goes on with a statement that an earlier job began, such as an open portal. */
  readonly isResumed?: boolean;
  /** Why it could not start over if it failed. */
  readonly obstacle: string | undefined;
  /** Its session cannot leave its connection now. */
  readonly isTied: boolean;
  /** It is a read that waits for a lost server. A try that is safe to repeat then throws `ServerLost`. */
  readonly recovers: boolean;
  retries: number;
  /** After a failure: its client has no server session, and no transaction or batch that needed one. */
  readonly hasNoConnection: boolean;
  /** For a statement that no queue governs. */
  runPlainly(): Task;
  /** The planner's cost. Undefined if there is none, and `Infinity` if the breaker cut planning short. */
  estimate(suspected: Suspected): Task<number | undefined>;
  /** True if the breaker cancelled it, it had no effect, and its client has heard nothing of that. */
  runUnderBreaker(suspected: Suspected): Task<boolean>;
  /** Gives back the connection of a fresh job, if the client can do without it. */
  vacate(): Task;
  /** Whether `serverless` or a warehouse names another server that this client could reach. */
  hasServerAt(destination: string): boolean;
  /** Returns why that server could not run it, if it has not. */
  runOnServerAt(destination: string): Task<string | undefined>;
  /** Only the primary knows all that it must show: it answers for other clients too, or reads a counter with a strategy. */
  readonly needsPrimary: boolean;
  runOnReplica(replica: Replica, suspected: Suspected): Task<Visited>;
  /** On the separate pool, or on the connection that the client is tied to. */
  runApart(): Task;
}
