import type { Sources } from '../../../catalog/sources.js';
import { COUNTERS } from '../../../catalog/tables/counters.js';
import { instantOf, roundMs } from '../../../catalog/tables/table.js';
import type { RowActivity } from '../../../hot-rows/activity.js';
import type { Caller } from '../caller.js';
import type { HOT_ROW_ROUTES } from '../contract/hot-rows.js';
import type { Counter, HotRow } from '../contract/index.js';
import type { Handlers } from '../handler.js';
import { runCalls, SET_STRATEGY } from '../run-calls.js';

function quoted(name: string, mark: string): string {
  return /^[a-z_][a-z0-9_]*$/.test(name) ? name : mark + name.replaceAll(mark, mark + mark) + mark;
}

/** The procedure's refusals begin with what they are about. */
function fieldOf({ message }: Error): string {
  const isOption = /^invalid (window_ms|max_hits|shards) | has no option /.test(message);
  return /^(?:invalid )?(table|column) /.exec(message)?.[1] ?? (isOption ? 'options' : 'strategy');
}

function hotRowOf({ counters, waitedMs, longestWaitMs: _unshown, reason, lastSeenAt, ...same }: RowActivity): HotRow {
  return {
    ...same,
    counters: [...counters],
    merge_ratio: same.updates > 0 ? roundMs(same.statements / same.updates) : null,
    waited_ms: Math.round(waitedMs),
    reason: reason ?? null,
    last_seen_at: instantOf(lastSeenAt),
  };
}

/** Leaves out the stores that are only being emptied, which belong to no column. */
function countersOf(sources: Sources, caller: Caller): Counter[] {
  return [...(COUNTERS.rows?.(sources, caller) ?? [])]
    .filter(({ state }) => state === 'active')
    .map((row) => ({
      warehouse: String(row.warehouse_name),
      database: String(row.datname),
      schema: String(row.schema_name),
      table: String(row.table_name),
      column: String(row.column_name),
      strategy: row.strategy as Counter['strategy'],
      options: JSON.parse(String(row.options)),
      pending: Number(row.pending_rows),
      failures: Number(row.failures),
      error: row.trouble === undefined ? null : String(row.trouble),
    }));
}

export const HOT_ROW_HANDLERS: Handlers<keyof typeof HOT_ROW_ROUTES> = {
  'GET /api/hot-rows': ({ sources, caller, query }) => ({
    rows: sources.hotRows.rows.activity().filter(caller.within(query.warehouse)).slice(0, query.limit).map(hotRowOf),
    counters: countersOf(sources, caller).filter(caller.within(query.warehouse)),
  }),

  'GET /api/lock-waits': async ({ sources, lockReports, caller, query }) => {
    const names = query.warehouse ? [caller.warehouse(query.warehouse)] : [...sources.config().warehouses.keys()];
    return { reports: await Promise.all(names.map((name) => lockReports.recent(name, query.limit))) };
  },

  'GET /api/advice': ({ sources: { hotRows }, caller, query }) => {
    const isWanted = caller.within(query.warehouse);
    const sightings = hotRows.advisor.sightings().filter(({ client }) => isWanted(client));
    return {
      advice: sightings.slice(0, query.limit).map(({ advice, client, digest, query: text, calls }) => ({
        warehouse: client.warehouse,
        database: client.database,
        user: client.user,
        digest,
        query: text,
        calls,
        rule: advice.rule,
        table: advice.table ?? null,
        reason: advice.reason,
        cure: advice.cure,
      })),
    };
  },

  'PUT /api/counters/strategy': ({ sources, caller, body }) => {
    const { schema, table, column, strategy, options } = body;
    const mark =
      sources.config().warehouses.get(caller.warehouse(body.warehouse))?.backend.kind === 'mysql' ? '`' : '"';
    const name = (schema ? [schema, table] : [table]).map((part) => quoted(part, mark)).join('.');
    const values = [name, quoted(column, mark), strategy, ...(options ? [JSON.stringify(options)] : [])];
    const steps = [{ procedure: SET_STRATEGY, arguments: values, field: fieldOf }];
    return runCalls(sources, caller, body, steps);
  },
};
