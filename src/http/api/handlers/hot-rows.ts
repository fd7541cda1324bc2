import { instantOf, roundMs } from '../../../catalog/tables/table.js';
import type { Caller } from '../caller.js';
import type { HOT_ROW_ROUTES } from '../contract/hot-rows.js';
import type { Handlers } from '../handler.js';
import { runCalls } from '../run-calls.js';

/** A test for the warehouse that the request names, which every one passes if it names none. */
function within(caller: Caller, name: string | undefined): (item: { readonly warehouse: string }) => boolean {
  const wanted = name && caller.warehouse(name);
  return ({ warehouse }): boolean => warehouse === (wanted ?? warehouse);
}

function quoted(name: string, mark: string): string {
  return /^[a-z_][a-z0-9_]*$/.test(name) ? name : mark + name.replaceAll(mark, mark + mark) + mark;
}

export const HOT_ROW_HANDLERS: Handlers<keyof typeof HOT_ROW_ROUTES> = {
  'GET /api/hot-rows': ({ sources: { hotRows }, caller, query }) => ({
    rows: hotRows.rows
      .activity()
      .filter(within(caller, query.warehouse))
      .slice(0, query.limit)
      .map(
        ({
          warehouse,
          database,
          schema,
          table,
          key,
          strategy,
          statements,
          updates,
          waits,
          waiting,
          digest,
          ...row
        }) => ({
          ...{ warehouse, database, schema, table, key, strategy, statements, updates, waits, waiting, digest },
          counters: [...row.counters],
          merge_ratio: updates > 0 ? roundMs(statements / updates) : null,
          waited_ms: Math.round(row.waitedMs),
          reason: row.reason ?? null,
          last_seen_at: instantOf(row.lastSeenAt),
        }),
      ),
    counters: [],
  }),

  'GET /api/lock-waits': async ({ sources, lockReports, caller, query }) => {
    const names = query.warehouse ? [caller.warehouse(query.warehouse)] : [...sources.config().warehouses.keys()];
    return { reports: await Promise.all(names.map((name) => lockReports.recent(name, query.limit))) };
  },

  'GET /api/advice': ({ sources: { hotRows }, caller, query }) => {
    const isWanted = within(caller, query.warehouse);
    const sightings = hotRows.advisor.sightings().filter(({ client }) => isWanted(client));
    return {
      advice: sightings.slice(0, query.limit).map(({ advice, client, digest, query: text, calls }) => ({
        ...{ warehouse: client.warehouse, database: client.database, user: client.user, digest, query: text, calls },
        ...{ rule: advice.rule, table: advice.table ?? null, reason: advice.reason, cure: advice.cure },
      })),
    };
  },

  'PUT /api/counters/strategy': async ({ sources, caller, body }) => {
    const { schema, table, column, strategy, options } = body;
    const mark =
      sources.config().warehouses.get(caller.warehouse(body.warehouse))?.backend.kind === 'mysql' ? '`' : '"';
    const name = (schema ? [schema, table] : [table]).map((part) => quoted(part, mark)).join('.');
    const values = [name, quoted(column, mark), strategy, ...(options ? [JSON.stringify(options)] : [])];
    const steps = [{ procedure: 'sluice.set_counter_strategy', arguments: values, field: 'strategy' }];
    if (body.preview) return runCalls(sources, caller, body, steps);
    // The procedure looks the table up as its caller's session would.
    const { session, driver } = await caller.connect(body);
    return runCalls(sources, caller, body, steps, session).finally(driver.sayGoodbye);
  },
};
