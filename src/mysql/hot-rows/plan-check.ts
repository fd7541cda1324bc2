import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { awaitPromise, type Task, type Waiter } from '../../routing/task.js';
import type { Plan } from '../../statement/plan.js';
import type { RowPlan } from '../../statement/rows/plan.js';
import type { MysqlPlan } from '../dialect/statement.js';

/** The planner renews a plan that is in use after two seconds, so a busy row never waits for this. */
const OLDEST_CATALOG_MS = 3000;
const PATIENCE_MS = 500;
const POLL_MS = 2;

/** A plan is replaced at each renewal. One that has been waited for in vain must not hold up the next batch too. */
const overdue: WeakSet<Plan> = new WeakSet();

/**
 * Whether a recent reading of the catalog still gives this plan. The server cannot check that within a transaction,
 * and the planner serves an old plan while it renews one that has lain idle.
 */
export function* isStillTrue(row: RowPlan, current: () => Plan | Promise<Plan>, waiter: Waiter): Task<boolean> {
  const giveUpAt = performance.now() + PATIENCE_MS;
  for (;;) {
    const found = current();
    const plan = (found instanceof Promise ? yield* awaitPromise(found, waiter) : found) as MysqlPlan;
    if (!plan.fixed || plan.readAt === undefined || !isDeepStrictEqual(plan.row, row)) return false;
    const now = performance.now();
    if (now - plan.readAt < OLDEST_CATALOG_MS) return true;
    if (now > giveUpAt) overdue.add(plan);
    if (overdue.has(plan)) return false;
    yield* awaitPromise(sleep(POLL_MS), waiter);
  }
}
