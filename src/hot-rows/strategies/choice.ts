import { randomUUID } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { GatewayError } from '../../errors.js';
import type { RowTable, TableColumn } from '../../statement/rows/table.js';
import {
  type CounterDefinition,
  type CounterTableDefinition,
  type EarlyStrategy,
  isEarly,
  type StoredColumn,
  storesOf,
  type TablePlace,
  titleOf,
} from './definition.js';
import { isFreeStamp, keyOf, obstacleOf } from './suitability.js';

/** PostgreSQL's limit, less `_shards`. */
const LONGEST_SHARDED_NAME_BYTES = 56;

/** What an admin has asked for. */
export interface Choice {
  readonly place: TablePlace;
  readonly counter: CounterDefinition;
  /** Needed for an early strategy only, so that a table which is gone can be set back. */
  readonly table: RowTable | undefined;
}

export function refusal({ place, counter }: Choice, why: string): GatewayError {
  const what = `${titleOf(place)}.${counter.column}`;
  return new GatewayError('bad-value', `cannot use the strategy ${counter.strategy} for ${what}: ${why}`);
}

/** The table's definition with the choice made. Throws if the table does not allow it. */
export function withChoice(before: CounterTableDefinition | undefined, choice: Choice): CounterTableDefinition {
  const { place, counter, table } = choice;
  const { column: name, strategy } = counter;
  const base = before ?? { ...place, counters: [], stores: {}, key: [], columns: [], sharded: [] };
  const others = base.counters.filter(({ column }) => column !== name);
  const counters = strategy === 'merge' ? others : [...others, counter];
  if (!isEarly(strategy)) return { ...base, counters };

  const column = table?.columns.find((each) => each.name === name);
  if (!table || !column) throw refusal(choice, 'there is no such column');
  const obstacle = obstacleOf(table, column);
  if (obstacle !== undefined) throw refusal(choice, obstacle);
  const key = (keyOf(table) ?? []).map(stored);
  const columns = union(base.columns, [column]);
  const isAltered = ({ name, scale }: StoredColumn): boolean => name === column.name && scale !== column.scale;
  const nameOf = ({ name }: StoredColumn): string => name;
  if (
    storesOf(base).length > 0 &&
    (!isDeepStrictEqual(key.map(nameOf), base.key.map(nameOf)) || base.columns.some(isAltered))
  ) {
    throw refusal(choice, "the table's key or the counter's scale has changed; first set all its counters to merge");
  }
  const stamps = table.columns.filter((each) => isFreeStamp(table, each));
  const sharded = strategy === 'shard' ? union(base.sharded, [column, ...stamps]) : base.sharded;
  if (strategy === 'shard' && [...key, ...sharded].some((each) => each.name === 'slot')) {
    throw refusal(choice, 'the side table needs the column name slot for itself');
  }
  if (strategy === 'shard' && Buffer.byteLength(place.name) > LONGEST_SHARDED_NAME_BYTES) {
    throw refusal(choice, `a table name of over ${LONGEST_SHARDED_NAME_BYTES} bytes leaves no room for _shards`);
  }
  const stores = { ...base.stores, [strategy]: base.stores[strategy] ?? randomUUID() };
  return { ...base, counters, stores, key, columns, sharded };
}

export function withoutStore(table: CounterTableDefinition, strategy: EarlyStrategy): CounterTableDefinition {
  const { [strategy]: _id, ...stores } = table.stores;
  const next = { ...table, stores, sharded: strategy === 'shard' ? [] : table.sharded };
  return storesOf(next).length > 0 ? next : { ...next, key: [], columns: [] };
}

function stored({ name, kind, type, scale }: TableColumn): StoredColumn {
  return { name, kind, type, scale };
}

/** Keeps the order, since PostgreSQL lets a view gain columns only at its end. */
function union(known: readonly StoredColumn[], added: readonly TableColumn[]): StoredColumn[] {
  return [...new Map([...known, ...added.map(stored)].map((column) => [column.name, column])).values()];
}
