import type { ClientFacts, Placement } from '../admission/ticket.js';
import type { SqlText, StatementShape } from '../statement/shape.js';

/** One statement, or one message of several, from its arrival to its last reply. Times are `performance.now()`. */
export interface StatementRun {
  /** Counts up from 1 in each process. */
  readonly sequence: number;
  readonly text: SqlText;
  /** The first governed statement of the text, or else its first. */
  readonly statement: StatementShape;
  readonly arrivedAt: number;
  stage: 'planning' | 'queued' | 'waiting for connection' | 'running';
  /** Undefined for a fixed plan, and for a statement that no queue governs. */
  placement: Placement | undefined;
  fixedPlan: boolean;
  queuedMs: number;
  resultRows: number;
  affectedRows: number;
  error: { readonly sqlState: string; readonly message: string } | undefined;
}

/** A connected client, as the system tables and the log see it. */
export interface ClientActivity {
  /** The id that the client was given at login. */
  readonly pid: number;
  readonly serverPid: number | undefined;
  readonly facts: ClientFacts;
  readonly address: string;
  readonly isAdmin: boolean;
  readonly engine: 'postgres' | 'duckdb';
  readonly state: 'active' | 'idle' | 'idle in transaction' | 'idle in transaction (aborted)';
  /** The oldest unfinished statement, or the last one when idle. */
  readonly run: StatementRun | undefined;
  cancel(): void;
  terminate(): void;
}

/** One row of `sluice.pools`. */
export interface PoolActivity {
  readonly warehouse: string;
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
