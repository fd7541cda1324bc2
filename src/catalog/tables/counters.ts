import type { CounterTable } from '../../hot-rows/strategies/counter-table.js';
import type { Counters } from '../../hot-rows/strategies/counters.js';
import {
  type CounterDefinition,
  DEFAULT_OPTIONS,
  isEarly,
  leftoversOf,
  OPTIONS_OF,
  type TablePlace,
} from '../../hot-rows/strategies/definition.js';
import type { StrategyName } from '../../hot-rows/strategies/strategy.js';
import { defineTable, type RecordOf, type Table } from './table.js';

const PLACE = { warehouse_name: 'text', datname: 'text', schema_name: 'text', table_name: 'text' } as const;

function placeOf({ warehouse, database, schema, name }: TablePlace): RecordOf<typeof PLACE> {
  return { warehouse_name: warehouse, datname: database || schema, schema_name: schema, table_name: name };
}

function optionsOf({ strategy, options }: CounterDefinition): string {
  return JSON.stringify(
    Object.fromEntries(OPTIONS_OF[strategy].map((name) => [name, options[name] ?? DEFAULT_OPTIONS[name]])),
  );
}

const WORK = {
  pending_rows: 'int32',
  early_increments: 'int64',
  updates: 'int64',
  failures: 'int32',
  trouble: 'text',
} as const;

function workOf({ redis }: Counters, table: CounterTable | undefined, strategy: StrategyName): RecordOf<typeof WORK> {
  const store = isEarly(strategy) ? table?.stores.get(strategy) : undefined;
  const ofRedis = strategy === 'redis' && redis.trouble !== undefined ? `Redis: ${redis.trouble}` : undefined;
  return {
    pending_rows: store?.writeBack.dues.size ?? 0,
    early_increments: store?.writeBack.totals.increments ?? 0,
    updates: store?.writeBack.totals.updates ?? 0,
    failures: store?.kept().length ?? 0,
    trouble: store && (store.writeBack.trouble ?? ofRedis ?? table?.hindrance),
  };
}

export const COUNTERS = defineTable({
  schema: 'sluice',
  name: 'counters',
  columns: { ...PLACE, column_name: 'text', strategy: 'text', options: 'text', state: 'text', ...WORK },
  rows: ({ hotRows: { counters } }, viewer) =>
    (viewer.isAdmin ? counters.definitions : []).flatMap((definition) => {
      const table = counters.tableAt(definition);
      const chosen = definition.counters.map((counter) => ({
        column_name: counter.column,
        strategy: counter.strategy,
        options: optionsOf(counter),
        state: 'active',
      }));
      const left = leftoversOf(definition).map((strategy) => ({
        column_name: null,
        strategy,
        options: null,
        state: 'leaving',
      }));
      return [...chosen, ...left].map((row) => ({
        ...placeOf(definition),
        ...row,
        ...workOf(counters, table, row.strategy),
      }));
    }),
});

const COUNTER_FAILURES = defineTable({
  schema: 'sluice',
  name: 'counter_failures',
  columns: {
    failure_id: 'text',
    ...PLACE,
    strategy: 'text',
    row_key: 'text',
    column_name: 'text',
    amount: 'text',
    reason: 'text',
    failed_at: 'timestamptz',
  },
  *rows({ hotRows }, viewer) {
    for (const { stores, site } of viewer.isAdmin ? hotRows.counters.tables : []) {
      for (const [strategy, store] of stores) {
        for (const { id, key, amounts, reason, at } of store.kept()) {
          const failure = {
            failure_id: id,
            ...placeOf(site.definition),
            strategy,
            row_key: site.describe(key),
            reason,
          };
          const shown = [...amounts].map(([column, units]) => [column, site.show(column, units)]);
          for (const [column_name, amount] of shown.length > 0 ? shown : [[]]) {
            yield { ...failure, column_name, amount, failed_at: new Date(at).toISOString() };
          }
        }
      }
    }
  },
});

export const COUNTER_TABLES: readonly Table[] = [COUNTERS, COUNTER_FAILURES];
