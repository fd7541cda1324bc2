import type { Assignment } from '../../statement/rows/form.js';
import type { IncrementPlan, RowPlan } from '../../statement/rows/plan.js';
import type { TableColumn } from '../../statement/rows/table.js';
import type { RowJob, Values } from '../job.js';
import {
  type CounterOptions,
  type CounterTableDefinition,
  DEFAULT_OPTIONS,
  type EarlyStrategy,
  isEarly,
  type StoredColumn,
} from './definition.js';
import { isStampValue, type Stamp } from './stamp.js';
import { isFreeStamp, obstacleOf } from './suitability.js';

const NO_STAMPS: readonly Stamp[] = [];
const HAS_OFFSET = /^.{11}.*[Z+-]/;
const INSTANT_TYPE = /^timestamptz$|with time zone$/;
const LOCAL_TYPE = /^timestamp(?: without time zone)?$/;

interface StampSource {
  readonly column: TableColumn;
  /** Undefined for a column that the server sets at each update. */
  readonly assignment: Assignment | undefined;
}

/** What an increment's plan allows, whatever its values are. */
export interface Terms {
  readonly columns: readonly string[];
  /** It sets nothing but counters and timestamps, and has no guard, with which it could use up all headroom unseen. */
  readonly isSum: boolean;
  /** Neither its effect nor its answer depends on the counter's value. */
  readonly commutes: boolean;
  /** Undefined if it must go to its row. */
  readonly strategy: EarlyStrategy | undefined;
  readonly options: CounterOptions;
  readonly stamps: readonly StampSource[];
}

export function termsOf(definition: CounterTableDefinition, row: RowPlan, { form, counters }: IncrementPlan): Terms {
  const { table } = row;
  const stamps = table.columns.flatMap((column): StampSource[] => {
    const assignment = form.assignments.find((each) => each.column === column.name);
    return assignment || column.follows.includes('*') ? [{ column, assignment }] : [];
  });
  const isSum = form.guards.length === 0 && stamps.every(({ column }) => isFreeStamp(table, column));
  const commutes = isSum && form.returned === undefined && form.insertId === undefined;
  const chosen = counters.map(({ column }) => definition.counters.find((each) => each.column === column.name));
  const strategy = chosen[0]?.strategy ?? 'merge';
  // The table may have been altered, or made anew, since the strategy was set.
  const isIn = (stored: readonly StoredColumn[], { name, type }: StoredColumn): boolean =>
    stored.some((each) => each.name === name && each.type === type);
  const { key, columns, sharded } = definition;
  // A fold reads every counter of the side table, even one that has left `shard`.
  const isFoldable = sharded.every(
    ({ name, kind }) => kind === 'time' || table.columns.some((each) => each.name === name),
  );
  const mayBeEarly =
    commutes &&
    !form.conditionsReadClock &&
    chosen.every((each) => each?.strategy === strategy) &&
    counters.every(({ column }) => isIn(columns, column) && obstacleOf(table, column) === undefined) &&
    key.every((column) => isIn(table.columns, column)) &&
    table.keys.some((names) => names.every((name) => key.some((column) => column.name === name))) &&
    (strategy !== 'shard' || (isFoldable && stamps.every(({ column }) => isIn(sharded, column))));
  const least = (option: keyof CounterOptions): number =>
    Math.min(...chosen.map((each) => each?.options[option] ?? DEFAULT_OPTIONS[option]));
  return {
    columns: counters.map(({ column }) => column.name),
    isSum,
    commutes,
    strategy: mayBeEarly && isEarly(strategy) ? strategy : undefined,
    options: { window_ms: least('window_ms'), max_hits: least('max_hits'), shards: least('shards') },
    stamps,
  };
}

/** Undefined unless another session could write the same. */
export function stampsOf({ stamps }: Terms, job: RowJob): readonly Stamp[] | undefined {
  if (stamps.length === 0) return NO_STAMPS;
  const values = job.values();
  const read: Stamp[] = [];
  for (const source of stamps) {
    const value = values && stampValue(source, values);
    if (value === undefined || !isStampValue(value)) return undefined;
    read.push({ column: source.column.name, value, zone: job.timeZone });
  }
  return read;
}

function stampValue({ column, assignment }: StampSource, values: Values): string | undefined {
  if (!assignment) return `now(${/\((\d)\)/.exec(column.type)?.[1] ?? ''})`;
  const { clock, slot } = assignment;
  if (clock) return clock.isCall ? `${clock.name}(${clock.precision ? values.text(clock.precision) : ''})` : clock.name;
  const text = slot && !slot.negated ? values.text(slot) : undefined;
  if (!slot || text === undefined || !/^\d/.test(text)) return undefined;
  // What an offset means to a column without a zone depends on the type that the client gave the value.
  const isInstant = INSTANT_TYPE.test(column.type);
  const isPlain = slot.casts.every((type) => (isInstant ? INSTANT_TYPE : LOCAL_TYPE).test(type));
  return isPlain && (isInstant || !HAS_OFFSET.test(text)) ? text : undefined;
}
