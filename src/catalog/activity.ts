import type { Measure } from '../admission/policy.js';
import type { ClientFacts, Placement } from '../admission/ticket.js';
import type { SpillAccount } from '../spill/account.js';
import type { SqlText, StatementShape } from '../statement/shape.js';
import type { ClientSettings } from './client-settings.js';
import type { Shortcut } from './shortcuts.js';

/** One statement, or one message of several, from its arrival to its last reply. Times are `performance.now()`. */
export interface StatementRun {
  /** Counts up from 1 in each process. */
  readonly sequence: number;
  readonly text: SqlText;
  /** The first governed statement of the text, or else its first. */
  readonly statement: StatementShape;
  readonly arrivedAt: number;
  stage:
    | 'paused'
    | 'planning'
    | 'queued'
    | 'estimating'
    | 'waiting for replica'
    | 'waiting for row'
    | 'merging'
    | 'sharing'
    | 'waiting for write-back'
    | 'waiting for connection'
    | 'running';
  /** Undefined for a fixed plan, and for a statement that no queue governs. */
  placement: Placement | undefined;
  fixedPlan: boolean;
  queuedMs: number;
  /** `local`, `serverless` or another warehouse. */
  resource: string;
  /** Set when a queue's policy or a client's choice took it off the usual way. */
  detour: Detour | undefined;
  estimatedCost: number | undefined;
  /** The replica that a read was balanced to. */
  replica?: string | undefined;
  /** What Trino calls it, or the last statement of its text. */
  engineQueryId?: string;
  /** Add to them with `noteShortcut`. */
  shortcuts: Shortcut[] | undefined;
  /** Set once its result goes to disk. */
  spill?: SpillAccount;
  /** Percent done, where the engine reports it. */
  progress?: number;
  resultRows: number;
  affectedRows: number;
  error: { readonly sqlState: string; readonly message: string } | undefined;
}

export interface Detour {
  /** The sequence number of the first try. */
  rerunOf?: number;
  /** Why it did not run, or not to its end, on its warehouse's own slots. */
  reason?: string;
  ranOn?: 'other server' | 'separate pool' | 'own connection';
  /** Why the other server did not run it. */
  fallback?: string;
  wouldHave?: Measure[];
}

/** It is not on its way to a server, and passes the warehouse's door again before it goes. */
export function waitsItsTurn(run: StatementRun | undefined): boolean {
  return run?.stage === 'queued' || run?.stage === 'waiting for row' || run?.stage === 'sharing';
}

export function detourOf(run: StatementRun): Detour {
  run.detour ??= {};
  return run.detour;
}

/** A connected client, as the system tables and the log see it. */
export interface ClientActivity {
  /** The id that the client was given at login. */
  readonly pid: number;
  readonly serverPid: number | undefined;
  readonly facts: ClientFacts;
  readonly address: string;
  readonly isAdmin: boolean;
  readonly engine: 'postgres' | 'mysql' | 'duckdb' | 'trino';
  readonly state: 'active' | 'idle' | 'idle in transaction' | 'idle in transaction (aborted)';
  /** The oldest unfinished statement, or the last one when idle. */
  readonly run: StatementRun | undefined;
  readonly settings: ClientSettings;
  /** Whether it has a statement or a transaction on the warehouse's server, or is on its way there. */
  worksOn(warehouse: string): boolean;
  /** Settles when the request can no longer hit a later statement. */
  cancel(): Promise<void>;
  terminate(): void;
}

/** One row of `sluice.pools`. */
export interface PoolActivity {
  readonly warehouse: string;
  /** `local`, `separate pool`, `serverless`, or `guests from` another warehouse. */
  readonly resource: string;
  readonly database: string;
  readonly user: string;
  readonly poolSize: number;
  readonly connections: number;
  readonly idle: number;
  readonly pinned: number;
  readonly pipelines: number;
  readonly waiting: number;
  readonly longestWaitMs: number;
}
