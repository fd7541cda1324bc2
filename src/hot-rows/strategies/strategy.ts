import type { ClientFacts } from '../../admission/ticket.js';
import type { Task, Waiter } from '../../routing/task.js';
import type { Plan } from '../../statement/plan.js';
import type { RowTable } from '../../statement/rows/table.js';
import type { Amounts, RowAccess } from '../access.js';
import type { RowJob } from '../job.js';

export type StrategyName = 'merge' | 'window' | 'shard' | 'redis' | 'off';

export interface CounterClient extends Waiter {
  readonly pid: number;
  readonly facts: ClientFacts;
}

/** An increment that could be summed. */
export interface Increment {
  readonly row: RowAccess;
  readonly amounts: Amounts;
}

/** One client's dealings with the counters that have a strategy of their own. */
export interface CounterSession {
  /** False while its warehouse has no such counter and nothing left to write back. Nothing below is called then. */
  readonly isInvolved: boolean;
  /** Whether a point read must take the plain path, and so come to `meet`. */
  isBehind(plan: Plan): boolean;
  readsCounters(plan: Plan): boolean;
  /**
   * Called before every execution that goes to a server, and before any wait for its row. It orders the job after
   * what has been acknowledged, or deals with it. True: the job has been answered. `row` is given for a point statement.
   */
  meet(job: RowJob, row: RowAccess | undefined, increment: Increment | undefined): Task<boolean>;
  /** The last job that `meet` passed on has ended. `changedRow`: without an error, and with a row counted. */
  endStatement(changedRow: boolean): void;
  /** Also when the client leaves. */
  endTransaction(): void;
}

export interface Strategies {
  sessionOf(client: CounterClient): CounterSession;
  strategyOf(where: Pick<ClientFacts, 'warehouse' | 'database'>, table: RowTable, column: string): StrategyName;
}

/** Where a strategy reports its work, for `sluice.hot_rows`. */
export interface RowCounts {
  /** It sent one update for the row with this `RowAccess.id`. */
  countUpdate(where: Pick<ClientFacts, 'warehouse' | 'database'>, rowId: string): void;
}
