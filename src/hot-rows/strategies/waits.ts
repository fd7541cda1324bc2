import type { LiveConfig } from '../../config/config.js';
import { GatewayError } from '../../errors.js';
import { awaitPromise, type Task, type Waiter } from '../../routing/task.js';
import type { RowJob } from '../job.js';
import type { CounterTable } from './counter-table.js';
import { type EarlyStrategy, titleOf } from './definition.js';
import type { Demand } from './dues.js';
import type { Touch } from './touches.js';
import { BRIEF_MS, type WriteBack } from './write-back.js';

/** Amounts that a job wants written before it runs. */
export interface Need extends Demand {
  readonly table: CounterTable;
  readonly strategy: EarlyStrategy;
  readonly writeBack: WriteBack;
  /** It gives up soon, and the job runs all the same. */
  readonly isBrief: boolean;
}

/** One for each store that owes something. */
export function needsOf({ table, row }: Pick<Touch, 'table' | 'row'>, mark: number, isBrief: boolean): Need[] {
  const demand = { rowId: row?.targetId, mark };
  const owing = [...table.stores].filter(([, { writeBack }]) => writeBack.owes(demand));
  return owing.map(([strategy, { writeBack }]) => ({ ...demand, table, strategy, writeBack, isBrief }));
}

/** Where one client waits for write-backs, within its own time limit and until it cancels. */
export class Waits {
  constructor(
    private readonly client: Waiter,
    private readonly config: LiveConfig,
  ) {}

  /** Waits for all at once. It fails if a need that is not brief cannot be met. */
  *meet(job: RowJob, needs: readonly Need[]): Task {
    if (needs.length === 0) return;
    this.checkRoom(needs);
    const limit = job.timeLimit();
    const waits = needs.map((need) => {
      const ms = need.isBrief ? BRIEF_MS : Number.POSITIVE_INFINITY;
      return need.writeBack.wait(need, Math.min(ms, limit?.ms ?? ms), need.isBrief);
    });
    try {
      const outcomes = yield* this.during(job, Promise.all(waits.map(({ outcome }) => outcome)));
      const unmet = needs.find(({ isBrief }, at) => !isBrief && !outcomes[at]);
      if (!unmet) return;
      const { trouble } = unmet.writeBack;
      if (limit && trouble === undefined) throw limit.error;
      const what = `the acknowledged increments of ${titleOf(unmet.table.definition)}`;
      throw new GatewayError('server-unreachable', `cannot first write ${what}: ${trouble ?? 'the server was away'}`);
    } finally {
      for (const wait of waits) wait.stop();
    }
  }

  /** Shows the wait in `hg_stat_activity`. */
  *during<Value>({ run }: RowJob, promise: Promise<Value>): Task<Value> {
    const { stage } = run;
    run.stage = 'waiting for write-back';
    try {
      return yield* awaitPromise(promise, this.client);
    } finally {
      run.stage = stage;
    }
  }

  private checkRoom(needs: readonly Need[]): void {
    const { maxWaiters } = this.config().hotRows;
    const full = needs.find(({ writeBack, isBrief }) => !isBrief && writeBack.waiting >= maxWaiters);
    if (!full) return;
    const { definition } = full.table;
    const what = `the write-back of ${titleOf(definition)} in warehouse ${definition.warehouse}`;
    throw new GatewayError('row-full', `too many statements wait for ${what}: hot-rows.max-waiters is ${maxWaiters}`, {
      hint: 'sluice.lock_waits shows who holds the row.',
    });
  }
}
