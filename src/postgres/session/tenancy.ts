import type { StatementRun } from '../../catalog/activity.js';
import type { TimeLimit } from '../../hot-rows/job.js';
import type { Lane } from '../../pool/loan.js';
import type { Variance } from '../../reuse/job.js';
import type { Task } from '../../routing/task.js';
import type { WatchedServer } from '../../servers/watched-server.js';
import type { Plan } from '../../statement/plan.js';
import type { StatementShape } from '../../statement/shape.js';
import type { Site } from '../hot-rows/site.js';
import type { CachedPlans } from '../plan-cache/cached-plans.js';
import type { ServerError } from '../protocol/backend.js';
import type { Account } from '../server/account.js';
import type { Lease } from '../server/lease.js';
import type { SharedRead } from '../shared-reads/read.js';
import type { Step } from './step.js';

/** The pools that a session which is tied to no connection can run a big query on. */
export interface Venues {
  readonly home: Account;
  /** The one with the connection that knows the client's `currval`. */
  readonly sequencePool: Account | undefined;
  separatePool(): Account;
  poolAt(destination: string): Account | undefined;
  poolOn(replica: WatchedServer): Account;
}

/** How one client gets a server session, and for how long it keeps it. */
export interface Tenancy {
  readonly engine: 'postgres' | 'duckdb' | 'trino';
  readonly lease: Lease | undefined;
  /** The client never changes sessions, so its statements can have their own names there. */
  readonly keepsNames: boolean;
  /** The session may hold state that no other could be given. */
  readonly isIrreplaceable: boolean;
  readonly holdsSessionLocks: boolean;
  /** Its lease is on another server than its warehouse's. */
  readonly isAway: boolean;
  /** Equal for equal settings. Undefined while the transaction may have changed them. */
  readonly settingsKey: string | undefined;
  /** Equal for sessions of one account that would get the same answers. Undefined if it has state of its own. */
  readonly stateKey: string | undefined;
  varianceOf(statement: StatementShape, plan: Plan): Variance | Promise<Variance>;
  /** Absent where a prepared statement saves no planning. */
  readonly cachedPlans?: CachedPlans;
  /** The ParameterStatus values of the login. */
  greet(): Promise<ReadonlyMap<string, string>>;
  planOf(statement: StatementShape): Plan | Promise<Plan>;
  /** Sends a point read down a shared pipeline, if it can go there. */
  share(step: Step, plan: Plan, arrivedAt: number): SharedRead | undefined;
  /** Equal for sessions in which a statement means the same. */
  readonly sessionKey: string;
  /** Why its statement may not wait for a row in the gateway, or, if it is `alone`, be merged. */
  mergeObstacle(plan: Plan, alone: boolean): string | undefined;
  /** Undefined if a merged statement cannot run just now. */
  siteFor(statement: StatementShape, plan: Plan): Site | undefined;
  /** How long the server lets its statements wait for a lock. */
  timeLimit(): TimeLimit | undefined;
  /** Undefined while the session is tied to one connection. */
  venues(): Venues | undefined;
  hasServerAt(destination: string): boolean;
  /** For a session that can run a statement on another server without leaving its lease. Undefined: at home again. */
  sendTo?(destination: string | undefined): void;
  /** `defaults`: settings that the lender's server must take on, unless the client has its own. */
  acquire(lane: Lane, lender?: Account, defaults?: ReadonlyMap<string, string>): Task<Lease>;
  /** Brackets a wait in a queue. */
  setQueued(queued: boolean): void;
  /** Call before a step is sent. */
  note(step: Step, plans: readonly Plan[], run?: StatementRun): void;
  /** What the statement resets of the client's start-up settings, which the server does not know as defaults. */
  loginSettingsResetBy(statement: StatementShape): [string, string][];
  onServerError(error: ServerError): void;
  /** The session is idle. It gives the lease back, or returns the work that must be done first. */
  endTransaction(): Task | undefined;
  /** Call after `endTransaction`. Gives back a lease that the session could do without. */
  vacate(): void;
  /** Call when an idle client has nothing to send. */
  rest(): void;
  /** Gives up a lease that cannot be used any more. */
  drop(): void;
  /** Settles when nothing of this client runs on the server. */
  leave(): Promise<void>;
}
