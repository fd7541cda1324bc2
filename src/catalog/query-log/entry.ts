import { GatewayError } from '../../errors.js';
import type { ClientActivity, StatementRun } from '../activity.js';
import { shownFallback, shownMessage, shownText } from '../statement-text.js';
import { defineTable, instantOf, type RecordOf } from '../tables/table.js';

const MAX_QUERY_LENGTH = 16_384;

/** Its column names are also the keys on disk. Add to them freely: older entries read as NULL. */
export const QUERY_LOG = defineTable({
  schema: 'hologres',
  name: 'hg_query_log',
  columns: {
    query_id: 'int64',
    usename: 'text',
    datname: 'text',
    application_name: 'text',
    client_addr: 'text',
    command_tag: 'text',
    digest: 'text',
    query: 'text',
    query_start: 'timestamptz',
    duration: 'int64',
    status: 'text',
    message: 'text',
    result_rows: 'int64',
    affected_rows: 'int64',
    engine_type: 'text',
    query_detail: 'json',
    warehouse_name: 'text',
    query_queue_name: 'text',
    classifier_name: 'text',
    queue_time_ms: 'int64',
    computing_resource: 'text',
    rerun_of: 'int64',
    sql_state: 'text',
  },
});

export function entryOf(
  client: ClientActivity,
  run: StatementRun,
  { idOf, durationMs, redact }: { idOf: (sequence: number) => string; durationMs: number; redact: boolean },
): RecordOf<typeof QUERY_LOG.columns> {
  const { detour = {} } = run;
  return {
    query_id: idOf(run.sequence),
    usename: client.facts.user,
    datname: client.facts.database,
    application_name: client.facts.applicationName,
    client_addr: client.address,
    command_tag: run.statement.commandTag,
    digest: run.statement.digest,
    query: shownText(run, MAX_QUERY_LENGTH, redact),
    query_start: instantOf(run.arrivedAt),
    duration: Math.ceil(durationMs),
    status: run.error ? 'FAILED' : 'SUCCESS',
    message: shownMessage(run, redact),
    result_rows: run.resultRows,
    affected_rows: run.affectedRows,
    engine_type: client.engine,
    query_detail: {
      pid: client.pid,
      fixed_plan: run.fixedPlan,
      query_bytes: run.text.bytes.length,
      reason: detour.reason,
      ran_on: detour.ranOn,
      replica: run.replica,
      fallback: shownFallback(run, redact),
      estimated_cost: run.estimatedCost,
      trino_query_id: run.engineQueryId,
      shortcuts: run.shortcuts,
      spilled_bytes: run.spill?.writtenBytes,
      spill_files: run.spill?.files,
      would_have: detour.wouldHave,
      failed_stage: run.error && run.stage,
      cause: run.error instanceof GatewayError ? run.error.reason : undefined,
    },
    warehouse_name: client.facts.warehouse,
    query_queue_name: run.placement?.queue,
    classifier_name: run.placement?.classifier,
    queue_time_ms: Math.ceil(run.queuedMs),
    computing_resource: run.resource,
    rerun_of: detour.rerunOf && idOf(detour.rerunOf),
    sql_state: run.error?.sqlState,
  };
}
