import type { TableColumn } from '../../statement/rows/table.js';
import type { StrategyName } from './strategy.js';

/** The strategies that answer before the counter's own row has changed. */
const EARLY_STRATEGIES = ['window', 'shard', 'redis'] as const;
export type EarlyStrategy = (typeof EARLY_STRATEGIES)[number];

export interface CounterOptions {
  readonly window_ms: number;
  readonly max_hits: number;
  readonly shards: number;
}

export const DEFAULT_OPTIONS: CounterOptions = { window_ms: 200, max_hits: 500, shards: 16 };

export const OPTIONS_OF: Readonly<Record<StrategyName, readonly (keyof CounterOptions)[]>> = {
  merge: [],
  window: ['window_ms', 'max_hits'],
  shard: ['shards', 'window_ms'],
  redis: ['window_ms', 'max_hits'],
  off: [],
};

export type StoredColumn = Pick<TableColumn, 'name' | 'kind' | 'type' | 'scale'>;

export interface CounterDefinition {
  readonly column: string;
  readonly strategy: StrategyName;
  /** An absent option has its default. */
  readonly options: Partial<CounterOptions>;
}

export interface TablePlace {
  readonly warehouse: string;
  /** Empty on MySQL, where the schema is the database and any connection reaches it. */
  readonly database: string;
  readonly schema: string;
  readonly name: string;
}

/** Plain data, stored as it is. A table is listed while a counter has another strategy than `merge`, or a store is left. */
export interface CounterTableDefinition extends TablePlace {
  readonly counters: readonly CounterDefinition[];
  /** The id of each store that may hold amounts. One outlives its last counter until it is empty. */
  readonly stores: Readonly<Partial<Record<EarlyStrategy, string>>>;
  /** The unique key by which the stores name a row. */
  readonly key: readonly StoredColumn[];
  /** Every counter that a store may hold amounts of. */
  readonly columns: readonly StoredColumn[];
  /** The counters and timestamps of the side table. */
  readonly sharded: readonly StoredColumn[];
}

export function isEarly(strategy: StrategyName): strategy is EarlyStrategy {
  return strategy !== 'merge' && strategy !== 'off';
}

export function isSameTable(a: TablePlace, b: TablePlace): boolean {
  return a.name === b.name && a.schema === b.schema && a.database === b.database && a.warehouse === b.warehouse;
}

export function isAt(place: TablePlace, database: string): boolean {
  return place.database === '' || place.database === database;
}

export function titleOf({ schema, name }: TablePlace): string {
  return `${schema}.${name}`;
}

export function storesOf({ stores }: CounterTableDefinition): EarlyStrategy[] {
  return EARLY_STRATEGIES.filter((strategy) => stores[strategy] !== undefined);
}

/** The stores that no counter uses any more. */
export function leftoversOf(table: CounterTableDefinition): EarlyStrategy[] {
  return storesOf(table).filter((store) => !table.counters.some(({ strategy }) => strategy === store));
}
