import { GatewayError } from '../../errors.js';
import { awaitPromise, type Task, type Waiter } from '../../routing/task.js';
import type { RowJob } from '../job.js';
import type { CounterTable } from './counter-table.js';
import { titleOf } from './definition.js';
import type { Demand } from './dues.js';
import { BRIEF_MS, type WriteBack } from './write-back.js';

/** Amounts that a job wants written before it runs. */
export interface Need extends Demand {
  readonly table: CounterTable;
  readonly writeBack: WriteBack;
  /** It gives up soon, and the job runs all the same. */
  readonly isBrief: boolean;
}

/** Waits for all at once. It fails if a need that is not brief cannot be met. */
export function* awaitNeeds(job: RowJob, needs: readonly Need[], waiter: Waiter, maxWaiters: number): Task {
  const full = needs.find(({ writeBack, isBrief }) => !isBrief && writeBack.waiting >= maxWaiters);
  if (full) {
    const what = `the write-back of ${titleOf(full.table.definition)}`;
    throw new GatewayError('row-full', `${maxWaiters} statements, the limit of hot-rows.max-waiters, wait for ${what}`);
  }
  const limit = job.timeLimit();
  const waits = needs.map((need) => {
    const ms = need.isBrief ? BRIEF_MS : Number.POSITIVE_INFINITY;
    return need.writeBack.wait(need, Math.min(ms, limit?.ms ?? ms), need.isBrief);
  });
  try {
    const outcomes = yield* during(job, Promise.all(waits.map(({ outcome }) => outcome)), waiter);
    const unmet = needs.find(({ isBrief }, at) => !isBrief && !outcomes[at]);
    if (!unmet) return;
    const { trouble } = unmet.writeBack;
    if (limit && trouble === undefined) throw limit.error;
    const what = `the acknowledged increments of ${titleOf(unmet.table.definition)}`;
    throw new GatewayError('server-unreachable', `cannot first write ${what}: ${trouble ?? 'the gateway is stopping'}`);
  } finally {
    for (const wait of waits) wait.stop();
  }
}

/** Shows the wait in `hg_stat_activity`. */
export function* during<Value>({ run }: RowJob, promise: Promise<Value>, waiter: Waiter): Task<Value> {
  const { stage } = run;
  run.stage = 'waiting for write-back';
  try {
    return yield* awaitPromise(promise, waiter);
  } finally {
    run.stage = stage;
  }
}
