import { setImmediate as nextTurn } from 'node:timers/promises';
import type { ClientActivity, StatementRun } from '../../catalog/activity.js';
import type { QUERY_LOG } from '../../catalog/query-log/entry.js';
import { describeShortcut, SHORTCUT_KINDS, type Shortcut } from '../../catalog/shortcuts.js';
import type { Sources } from '../../catalog/sources.js';
import { shownText } from '../../catalog/statement-text.js';
import { instantOf } from '../../catalog/tables/table.js';
import { truncate } from '../../catalog/text.js';
import type { Query } from '../api/contract/index.js';
import { isWaiting, queueTimeMs } from '../monitor/readings.js';

export const LISTED_TEXT = 2048;
export const FULL_TEXT = 16_384;
const BYTES_A_TURN = 64 * 1024;

/** A line of the log. One that an older release wrote may lack keys. */
export type LogEntry = Readonly<Partial<Record<keyof typeof QUERY_LOG.columns, unknown>>>;

/** Masking passwords lexes the text, which each poll should not repeat. */
const masked = new WeakMap<StatementRun, string>();

export function liveText(run: StatementRun, maxLength: number): string {
  const text = masked.get(run) ?? shownText(run, FULL_TEXT);
  masked.set(run, text);
  return truncate(text, maxLength);
}

/** Readies `liveText` for many runs. Other clients get turns meanwhile: a list of bulk inserts takes seconds to lex. */
export async function maskTexts(runs: readonly (StatementRun | undefined)[]): Promise<void> {
  let bytes = 0;
  for (const run of runs) {
    if (!run || masked.has(run)) continue;
    liveText(run, FULL_TEXT);
    bytes += run.text.bytes.length;
    if (bytes < BYTES_A_TURN) continue;
    bytes = 0;
    await nextTurn();
  }
}

export function liveQuery(
  { queryLog }: Sources,
  client: ClientActivity,
  run: StatementRun,
  maxTextLength: number,
): Query {
  const { warehouse, database, user, applicationName } = client.facts;
  const now = performance.now();
  return {
    id: queryLog.idOf(run.sequence),
    status: isWaiting(run) ? 'waiting' : 'running',
    stage: run.stage,
    query: liveText(run, maxTextLength),
    digest: run.statement.digest,
    command_tag: run.statement.commandTag,
    warehouse,
    database,
    user,
    application_name: applicationName,
    client_address: client.address,
    pid: client.pid,
    queue: run.placement?.queue ?? null,
    classifier: run.placement?.classifier ?? null,
    fixed_plan: run.fixedPlan,
    shortcuts: described(run.shortcuts),
    computing_resource: run.resource,
    started_at: instantOf(run.arrivedAt),
    duration_ms: Math.ceil(now - run.arrivedAt),
    queue_time_ms: Math.ceil(queueTimeMs(run, now)),
    result_rows: run.resultRows,
    affected_rows: run.affectedRows,
    sql_state: null,
    message: null,
    failed_stage: null,
    cause: null,
    reason: run.detour?.reason ?? null,
    rerun_of: run.detour?.rerunOf ? queryLog.idOf(run.detour.rerunOf) : null,
  };
}

/** A later release may have logged kinds that this one does not know. */
function described(shortcuts: readonly Shortcut[] = []): Query['shortcuts'] {
  return shortcuts
    .filter(({ kind }) => SHORTCUT_KINDS.includes(kind))
    .map((shortcut) => ({ ...shortcut, description: describeShortcut(shortcut) }));
}

export function loggedQuery(entry: LogEntry, maxTextLength: number): Query {
  const detail = (entry.query_detail ?? {}) as { pid?: number; fixed_plan?: boolean; [key: string]: unknown };
  const text = (value: unknown): string => String(value ?? '');
  const textOrNull = (value: unknown): string | null => (value === undefined || value === null ? null : String(value));
  return {
    id: text(entry.query_id),
    status: entry.status === 'SUCCESS' ? 'succeeded' : 'failed',
    stage: null,
    query: truncate(text(entry.query), maxTextLength),
    digest: text(entry.digest),
    command_tag: text(entry.command_tag),
    warehouse: text(entry.warehouse_name),
    database: text(entry.datname),
    user: text(entry.usename),
    application_name: text(entry.application_name),
    client_address: text(entry.client_addr),
    pid: detail.pid ?? null,
    queue: textOrNull(entry.query_queue_name),
    classifier: textOrNull(entry.classifier_name),
    fixed_plan: detail.fixed_plan ?? false,
    shortcuts: described(detail.shortcuts as Shortcut[] | undefined),
    computing_resource: text(entry.computing_resource),
    started_at: text(entry.query_start),
    duration_ms: Number(entry.duration ?? 0),
    queue_time_ms: Number(entry.queue_time_ms ?? 0),
    result_rows: Number(entry.result_rows ?? 0),
    affected_rows: Number(entry.affected_rows ?? 0),
    sql_state: textOrNull(entry.sql_state),
    message: textOrNull(entry.message),
    failed_stage: textOrNull(detail.failed_stage),
    cause: textOrNull(detail.cause),
    reason: textOrNull(detail.reason),
    rerun_of: textOrNull(entry.rerun_of),
  };
}
