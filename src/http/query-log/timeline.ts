import type { Reason } from '../../errors.js';
import type { Phase, Query } from '../api/contract/index.js';

const REFUSALS: readonly (string | null)[] = [
  'queue-full',
  'row-full',
  'rate-exceeded',
  'queue-timeout',
  'queue-cleared',
  'pool-timeout',
  'suspended',
] satisfies Reason[];
const WAITS: readonly (string | null)[] = ['queued', 'paused'];
const CANCELLED_STATES: readonly (string | null)[] = ['57014', '70100'];

/** It was cancelled as big, and then started again. */
export function isRerun({ cause, message }: Query): boolean {
  return cause === 'big-query' && (message?.includes('; it is rerun on ') ?? false);
}

/** One try of a statement. Its waits are shown as one, at the start. */
export function timelineOf(query: Query): Phase[] {
  const { id, started_at, duration_ms, queue_time_ms, computing_resource, stage, message } = query;
  const phase = (
    kind: Phase['kind'],
    fromMs: number,
    toMs: number,
    outcome: Phase['outcome'],
    detail: string | null,
  ): Phase => ({
    query_id: id,
    kind,
    computing_resource,
    started_at: new Date(Date.parse(started_at) + fromMs).toISOString(),
    duration_ms: toMs - fromMs,
    outcome,
    detail,
  });
  const outcome = outcomeOf(query);
  const where = query.queue === null ? null : `in queue ${query.queue}`;
  if (WAITS.includes(stage)) return [phase('waited', 0, duration_ms, null, stage === 'paused' ? stage : where)];
  if (outcome === 'refused' || WAITS.includes(query.failed_stage))
    return [phase('waited', 0, duration_ms, outcome, message)];
  const ran = phase(
    query.rerun_of === null ? 'ran' : 'rerun',
    queue_time_ms,
    duration_ms,
    outcome,
    message ?? query.reason,
  );
  return queue_time_ms > 0 ? [phase('waited', 0, queue_time_ms, 'admitted', where), ran] : [ran];
}

function outcomeOf({ status, sql_state, cause, failed_stage }: Query): Phase['outcome'] {
  if (status === 'succeeded') return 'succeeded';
  if (status !== 'failed') return null;
  if (REFUSALS.includes(cause) || (cause === 'big-query' && failed_stage !== 'running')) return 'refused';
  return CANCELLED_STATES.includes(sql_state) ? 'cancelled' : 'failed';
}
