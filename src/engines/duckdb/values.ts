import * as duck from '@duckdb/node-api';
import { DuckDBTypeId as Id } from '@duckdb/node-api';
import { SqlError } from '../../errors.js';
import type { ScalarKind, Value, ValueType } from '../engine.js';

/** Turns a value that is not NULL into the engine interface's form. */
export type Convert = (value: never) => Value;

export interface Mapping {
  readonly type: ValueType;
  readonly convert: Convert;
}

const same = (value: Value): Value => value;
const INFINITE_TIME = 2n ** 63n - 1n;
const INFINITE_DATE = 2 ** 31 - 1;

function instant(count: bigint, toMicros: (count: bigint) => bigint): Value {
  if (count === INFINITE_TIME || count === -INFINITE_TIME) return Number(count) * Infinity;
  return toMicros(count);
}

const micros = (value: { micros: bigint }): Value => instant(value.micros, BigInt);
const nanos = (value: { nanos: bigint }): Value => instant(value.nanos, (n) => (n < 0n ? n - 999n : n) / 1000n);
const bytes = (value: { bytes: Uint8Array }): Value => value.bytes;
const days = (value: { days: number }): Value => value.days * (Math.abs(value.days) === INFINITE_DATE ? Infinity : 1);

const SCALARS: Readonly<Partial<Record<Id, readonly [ScalarKind, Convert]>>> = {
  [Id.BOOLEAN]: ['boolean', same],
  [Id.TINYINT]: ['int16', same],
  [Id.UTINYINT]: ['int16', same],
  [Id.SMALLINT]: ['int16', same],
  [Id.USMALLINT]: ['int32', same],
  [Id.INTEGER]: ['int32', same],
  [Id.UINTEGER]: ['int64', BigInt],
  [Id.BIGINT]: ['int64', same],
  [Id.UBIGINT]: ['decimal', String],
  [Id.HUGEINT]: ['decimal', String],
  [Id.UHUGEINT]: ['decimal', String],
  [Id.BIGNUM]: ['decimal', String],
  [Id.FLOAT]: ['float32', same],
  [Id.DOUBLE]: ['float64', same],
  [Id.VARCHAR]: ['text', same],
  [Id.BLOB]: ['bytes', bytes],
  [Id.GEOMETRY]: ['bytes', bytes],
  [Id.UUID]: ['uuid', String],
  [Id.BIT]: ['bits', String],
  [Id.DATE]: ['date', days],
  [Id.TIME]: ['time', micros],
  [Id.TIME_NS]: ['time', nanos],
  [Id.TIME_TZ]: ['timetz', same],
  [Id.TIMESTAMP]: ['timestamp', micros],
  [Id.TIMESTAMP_S]: ['timestamp', (value: { seconds: bigint }): Value => instant(value.seconds, (n) => n * 1000000n)],
  [Id.TIMESTAMP_MS]: ['timestamp', (value: { millis: bigint }): Value => instant(value.millis, (n) => n * 1000n)],
  [Id.TIMESTAMP_NS]: ['timestamp', nanos],
  [Id.TIMESTAMP_TZ]: ['timestamptz', micros],
  [Id.TIMESTAMP_TZ_NS]: ['timestamptz', nanos],
  [Id.INTERVAL]: ['interval', same],
  [Id.STRUCT]: ['json', toJson],
  [Id.MAP]: ['json', toJson],
  [Id.UNION]: ['json', toJson],
  [Id.VARIANT]: ['json', toJson],
};

export function mappingOf(type: duck.DuckDBType): Mapping {
  if (type.alias === 'JSON') return { type: { kind: 'json' }, convert: same };
  if (type.typeId === Id.DECIMAL) {
    return { type: { kind: 'decimal', precision: type.width, scale: type.scale }, convert: decimalText };
  }
  if (type.typeId === Id.LIST || type.typeId === Id.ARRAY) {
    // PostgreSQL's arrays are rectangular, and a list of lists need not be.
    if ([Id.LIST, Id.ARRAY].includes(type.valueType.typeId)) return { type: { kind: 'json' }, convert: toJson };
    const element = mappingOf(type.valueType);
    return {
      type: { ...element.type, array: true },
      convert: (list: { items: never[] }): Value =>
        list.items.map((item) => (item === null ? null : element.convert(item))),
    };
  }
  const [kind, convert] = SCALARS[type.typeId] ?? ['text', String];
  return { type: { kind }, convert };
}

function decimalText({ value, scale }: duck.DuckDBDecimalValue): string {
  if (scale === 0) return String(value);
  const digits = String(value < 0n ? -value : value).padStart(scale + 1, '0');
  return `${value < 0n ? '-' : ''}${digits.slice(0, -scale)}.${digits.slice(-scale)}`;
}

/** Written by hand, as `JSON.stringify` cannot keep the digits of a bigint or a decimal. */
function toJson(value: duck.DuckDBValue): string {
  if (value === null || typeof value === 'boolean' || typeof value === 'bigint') return String(value);
  if (typeof value === 'number' && Number.isFinite(value)) return String(value);
  if (value instanceof duck.DuckDBDecimalValue) return decimalText(value);
  if (value instanceof duck.DuckDBVariantValue) return toJson(value.value);
  if (value instanceof duck.DuckDBUnionValue) return jsonObject([[value.tag, value.value]]);
  if (value instanceof duck.DuckDBStructValue) return jsonObject(Object.entries(value.entries));
  if (value instanceof duck.DuckDBMapValue) return jsonObject(value.entries.map((entry) => [entry.key, entry.value]));
  if (typeof value === 'object' && 'items' in value) return `[${value.items.map(toJson).join(',')}]`;
  if (value instanceof duck.DuckDBTimestampTZValue && value.isFinite) {
    return `"${new duck.DuckDBTimestampValue(value.micros)}+00"`;
  }
  return JSON.stringify(String(value));
}

function jsonObject(entries: readonly (readonly [duck.DuckDBValue, duck.DuckDBValue])[]): string {
  return `{${entries.map(([key, value]) => `${JSON.stringify(String(key))}:${toJson(value)}`).join(',')}}`;
}

export const INTEGER_BITS: Readonly<Partial<Record<ScalarKind, number>>> = { int16: 16, int32: 32, int64: 64 };
const NUMBERS: readonly ScalarKind[] = ['int16', 'int32', 'int64', 'decimal', 'float32', 'float64'];

/** DuckDB plans again for each set of parameter values, so a column may come in another type than was promised. */
export function converterTo(promised: ValueType, actual: duck.DuckDBType): Convert {
  const { type, convert } = mappingOf(actual);
  if (actual.typeId === Id.SQLNULL || (type.kind === promised.kind && !type.array === !promised.array)) return convert;
  if (type.array || promised.array) throw resultTypeChanged();
  if (promised.kind === 'text') return String;
  if (!NUMBERS.includes(type.kind) || !NUMBERS.includes(promised.kind)) throw resultTypeChanged();
  if (promised.kind === 'decimal' && !type.kind.startsWith('float')) return (value) => String(convert(value));
  if (promised.kind === 'float64') return (value) => Number(convert(value));
  if (promised.kind === 'float32') return (value) => Math.fround(Number(convert(value)));
  const bits = INTEGER_BITS[promised.kind];
  if (bits === undefined) throw resultTypeChanged();
  return (value) => {
    const text = String(convert(value));
    if (!/^-?\d+$/.test(text)) throw new SqlError('22P02', `invalid input syntax for type integer: "${text}"`);
    if (BigInt.asIntN(bits, BigInt(text)) !== BigInt(text)) throw new SqlError('22003', 'integer out of range');
    return bits === 64 ? BigInt(text) : Number(text);
  };
}

/** Drivers know this message, and prepare the statement again. */
export function resultTypeChanged(): SqlError {
  return new SqlError('0A000', 'cached plan must not change result type', { routine: 'RevalidateCachedQuery' });
}
