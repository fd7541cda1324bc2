import { orNoLimit } from '../../admission/queue-properties.js';
import { maySee } from '../access.js';
import type { DigestEntry } from '../statistics/digests.js';
import type { Tally } from '../statistics/tally.js';
import { queuesInForce } from './definitions.js';
import { defineTable, type RecordOf, roundMs } from './table.js';

const TALLY_COLUMNS = {
  calls: 'int64',
  errors: 'int64',
  total_ms: 'float64',
  total_queue_ms: 'float64',
  mean_ms: 'float64',
  p50_ms: 'float64',
  p95_ms: 'float64',
  p99_ms: 'float64',
  max_ms: 'float64',
} as const;

function tallyRecord(tally: Tally): RecordOf<typeof TALLY_COLUMNS> {
  const ifAny = (ms: number): number | null => (tally.calls > 0 ? roundMs(ms) : null);
  return {
    calls: tally.calls,
    errors: tally.errors,
    total_ms: roundMs(tally.totalMs),
    total_queue_ms: roundMs(tally.queuedMs),
    mean_ms: ifAny(tally.totalMs / tally.calls),
    p50_ms: ifAny(tally.percentileMs(50)),
    p95_ms: ifAny(tally.percentileMs(95)),
    p99_ms: ifAny(tally.percentileMs(99)),
    max_ms: ifAny(tally.maxMs),
  };
}

export const QUEUES = defineTable({
  schema: 'sluice',
  name: 'queues',
  columns: {
    warehouse_name: 'text',
    query_queue_name: 'text',
    max_concurrency: 'int32',
    max_queue_size: 'int32',
    queue_timeout_ms: 'int32',
    running: 'int32',
    waiting: 'int32',
    longest_wait_ms: 'float64',
    admitted: 'int64',
    queued: 'int64',
    refused: 'int64',
    timed_out: 'int64',
    cleared: 'int64',
    abandoned: 'int64',
    over_limit: 'int64',
    ...TALLY_COLUMNS,
    weight: 'int32',
    rate_limited: 'int64',
    killed: 'int64',
    rerun: 'int64',
    moved: 'int64',
    refused_as_big: 'int64',
    would_delay: 'int64',
    would_refuse: 'int64',
    would_move: 'int64',
    would_kill: 'int64',
  },
  *rows(sources) {
    for (const { warehouse, name } of queuesInForce(sources)) {
      const live = sources.admission.queue(warehouse, name);
      const tally = sources.statistics.ofQueue(warehouse, name);
      if (!live || !tally) continue;
      const { limits } = live.queue;
      const activity = live.queue.activity();
      const { rateLimited, killed, rerun, moved, refusedAsBig, wouldHave } = live.policy.totals;
      const { timedOut, overLimit, ...totals } = activity.totals;
      yield {
        warehouse_name: warehouse,
        query_queue_name: name,
        max_concurrency: orNoLimit(activity.concurrency),
        max_queue_size: orNoLimit(limits.size),
        queue_timeout_ms: orNoLimit(limits.timeoutMs),
        running: activity.running,
        waiting: activity.waiting,
        longest_wait_ms: roundMs(activity.longestWaitMs),
        timed_out: timedOut,
        over_limit: overLimit,
        ...totals,
        ...tallyRecord(tally),
        weight: limits.weight,
        rate_limited: rateLimited,
        killed,
        rerun,
        moved,
        refused_as_big: refusedAsBig,
        would_delay: wouldHave.delayed,
        would_refuse: wouldHave.refused,
        would_move: wouldHave.moved,
        would_kill: wouldHave.killed,
      };
    }
  },
});

const DIGEST_COLUMNS = {
  warehouse_name: 'text',
  datname: 'text',
  usename: 'text',
  digest: 'text',
  command_tag: 'text',
  query: 'text',
  fixed_plan_calls: 'int64',
  total_rows: 'int64',
  ...TALLY_COLUMNS,
  plan_cache_calls: 'int64',
  file_index_calls: 'int64',
  shared_result_calls: 'int64',
  cte_reuse_calls: 'int64',
} as const;

function digestRecord(tally: Tally, entry?: DigestEntry): RecordOf<typeof DIGEST_COLUMNS> {
  return {
    warehouse_name: entry?.client.warehouse,
    datname: entry?.client.database,
    usename: entry?.client.user,
    digest: entry?.digest,
    command_tag: entry?.commandTag,
    query: entry?.text ?? '(evicted digests)',
    fixed_plan_calls: tally.fixedPlans,
    total_rows: tally.rows,
    ...tallyRecord(tally),
    plan_cache_calls: tally.shortcuts.plan_cache ?? 0,
    file_index_calls: tally.shortcuts.file_index ?? 0,
    shared_result_calls: tally.shortcuts.shared_result ?? 0,
    cte_reuse_calls: tally.shortcuts.cte_reuse ?? 0,
  };
}

export const DIGESTS = defineTable({
  schema: 'sluice',
  name: 'digests',
  columns: DIGEST_COLUMNS,
  *rows({ statistics: { digests } }, viewer) {
    const visible = digests.entries.filter((entry) => maySee(viewer, entry.client));
    if (viewer.isAdmin && digests.evicted.calls > 0) yield digestRecord(digests.evicted);
    for (const entry of visible) yield digestRecord(entry.tally, entry);
  },
});

export const QUERY_LOG_STATUS = defineTable({
  schema: 'sluice',
  name: 'query_log_status',
  columns: { written: 'int64', dropped: 'int64', last_error: 'text' },
  rows: ({ queryLog: { written, dropped, lastError } }) => [{ written, dropped, last_error: lastError }],
});
