import { RERUN } from '../../changes/queue-fields';
import type { Queue } from '../../data/contract';
import { count, duration } from '../../lib/format';
import { NO_LIMIT } from '../../lib/queues';

type Properties = Queue['properties'];

/** What a queue does besides limiting its running and waiting statements, in a few words each. */
export function rulesOf(set: Properties, defaults: Properties): string[] {
  const all = { ...defaults, ...set };
  const limit = (key: string, say: (value: number) => string): string | false => {
    const value = all[key];
    return typeof value === 'number' && value !== NO_LIMIT && value !== defaults[key] && say(value);
  };
  const fate = all[RERUN] ? `rerun on ${all.rerun_big_query_on_computing_resource}` : 'killed';
  return [
    all.dry_run === true && 'dry run',
    all.max_concurrency === 0 && all.max_queue_size === 0 && 'block list',
    all.max_concurrency === 'auto' && 'automatic limit',
    all.computing_resource === 'serverless' && 'runs on serverless',
    limit('queue_timeout_ms', (ms) => `waits up to ${duration(ms)}`),
    limit('big_query_execution_time_threshold_sec', (seconds) => `${fate} after ${duration(seconds * 1000)}`),
    limit('big_query_cost_threshold', (cost) => `big above cost ${count(cost)}`),
    limit('big_query_watch_sec', (seconds) => `remembers big queries for ${duration(seconds * 1000)}`),
    limit('max_concurrency_per_user', (most) => `${count(most)} for each user`),
    limit('max_rate_per_sec', (rate) => `${rate} a second`),
    limit('weight', (weight) => `weight ${weight}`),
    ...Object.entries(set).map(([key, value]) => !(key in defaults) && `${key} = ${value}`),
  ].filter((rule) => rule !== false);
}
