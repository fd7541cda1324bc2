import { type PlanCacheActivity, RELAY_REASONS } from '../../catalog/plan-cache-activity.js';
import { counter, type Family, gauge, type Value } from './families.js';

function perCache(values: (activity: PlanCacheActivity, warehouse: string) => Value[]): Family['values'] {
  return ({ sources }): Value[] =>
    [...sources.config().warehouses.keys()].flatMap((warehouse) => {
      const activity = sources.planCacheOf?.(warehouse);
      return activity ? values(activity, warehouse) : [];
    });
}

export const PLAN_CACHE_METRICS: readonly Family[] = [
  gauge(
    'plan_cache_statements',
    'Statements that the plan cache keeps prepared.',
    perCache(({ statements }, warehouse) => [[{ warehouse }, statements]]),
  ),
  counter(
    'plan_cache_evicted_total',
    'Statements that the limit or the timeout closed.',
    perCache(({ evicted }, warehouse) => [[{ warehouse }, evicted]]),
  ),
  counter(
    'plan_cache_relayed_total',
    'Runs of repeated statements that went to the server as text.',
    perCache(({ relayed }, warehouse) => RELAY_REASONS.map((reason) => [{ warehouse, reason }, relayed[reason]])),
  ),
];
