import { type DuckDBType, type DuckDBValue, DuckDBTypeId as Id } from '@duckdb/node-api';

/**
 * A value as a string that sorts as DuckDB sorts the value, and is equal where DuckDB finds values equal.
 * Keys are stored, so their form is part of the index format.
 */
export type Key = string;

/** From `from` up to but not including `to`. */
export interface Range {
  readonly from: Key;
  readonly to: Key | undefined;
}

/** The values that a condition lets through. */
export type Test = { readonly points: readonly Key[] } | Range;

const INTEGERS: ReadonlySet<Id> = new Set([
  ...[Id.TINYINT, Id.SMALLINT, Id.INTEGER, Id.BIGINT, Id.HUGEINT],
  ...[Id.UTINYINT, Id.USMALLINT, Id.UINTEGER, Id.UBIGINT],
]);
/** Beyond every value of every type. */
const FAR = 1n << 130n;
const MICROS_PER_DAY = 86_400_000_000n;
const FLOAT_BITS = new DataView(new ArrayBuffer(8));

export const isInteger = (type: DuckDBType): boolean => INTEGERS.has(type.typeId);

/** Undefined for a type that is no exact number. */
export function scaleOf(type: DuckDBType): number | undefined {
  if (type.typeId === Id.DECIMAL) return type.scale;
  return isInteger(type) ? 0 : undefined;
}

export function numberKey(value: bigint): Key {
  const clamped = value < -FAR ? -FAR : value > FAR ? FAR : value;
  return (clamped + 2n * FAR).toString(16);
}

/** For a column that has `excess` fewer decimal places. A value between two of the column's sorts between them. */
export function decimalKey(digits: bigint, excess: number): Key {
  const unit = 10n ** BigInt(excess);
  const rest = ((digits % unit) + unit) % unit;
  return numberKey((digits - rest) / unit) + (rest === 0n ? '' : '.');
}

/** One character for each byte, since DuckDB sorts text by its bytes. */
export function bytesKey(bytes: Uint8Array): Key {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString('latin1');
}

/** The least key that is greater. */
export const after = (key: Key): Key => `${key}\0`;

/** To DuckDB, -0 is 0, and NaN equals itself and exceeds everything else. */
function floatKey(value: number): Key {
  if (Number.isNaN(value)) return numberKey(FAR);
  FLOAT_BITS.setFloat64(0, Math.abs(value));
  return numberKey(value < 0 ? -FLOAT_BITS.getBigInt64(0) : FLOAT_BITS.getBigInt64(0));
}

function timeKey({ isFinite: finite }: { isFinite: boolean }, ticks: bigint): Key {
  return numberKey(finite ? ticks : ticks * FAR);
}

/** Text arrives as bytes: the driver's decoder would drop a byte order mark. */
const KEYS: Readonly<Partial<Record<Id, (value: never) => Key>>> = {
  [Id.BOOLEAN]: (value: boolean): Key => numberKey(BigInt(value)),
  [Id.FLOAT]: floatKey,
  [Id.DOUBLE]: floatKey,
  [Id.DECIMAL]: ({ value }: { value: bigint }): Key => numberKey(value),
  [Id.VARCHAR]: ({ bytes }: { bytes: Uint8Array }): Key => bytesKey(bytes),
  [Id.UUID]: ({ hugeint }: { hugeint: bigint }): Key => numberKey(hugeint),
  [Id.DATE]: (date: { isFinite: boolean; days: number }): Key => timeKey(date, BigInt(date.days) * MICROS_PER_DAY),
  [Id.TIMESTAMP]: (time: { isFinite: boolean; micros: bigint }): Key => timeKey(time, time.micros),
  [Id.TIMESTAMP_TZ]: (time: { isFinite: boolean; micros: bigint }): Key => timeKey(time, time.micros),
  [Id.TIMESTAMP_NS]: (time: { isFinite: boolean; nanos: bigint }): Key => timeKey(time, time.nanos),
};

/** Undefined for a type that cannot be indexed. */
export function keyMaker(type: DuckDBType): ((value: DuckDBValue) => Key) | undefined {
  if (type.alias) return undefined;
  if (isInteger(type)) return (value): Key => numberKey(BigInt(value as number | bigint));
  return KEYS[type.typeId] as ((value: DuckDBValue) => Key) | undefined;
}

export function overlap(one: Range, other: Range): Range {
  return { from: [one.from, other.from].sort()[1] as Key, to: [one.to, other.to].sort()[0] };
}

export function passes(test: Test): (key: Key) => boolean {
  if (!('points' in test)) return (key): boolean => key >= test.from && (test.to === undefined || key < test.to);
  const points = new Set(test.points);
  return (key): boolean => points.has(key);
}
