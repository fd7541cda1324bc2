import type { ScalarKind, Value, ValueType } from '../engine.js';
import type { Json } from './json-reader.js';
import { withoutExponent } from './literals.js';
import type { Field, TrinoColumn, TypeSignature } from './page.js';
import { readDate, readInstant, readInterval, readTime, readTimestamp, readZonedTime } from './time-values.js';

const KINDS: ReadonlyMap<string, ScalarKind> = new Map<string, ScalarKind>([
  ['boolean', 'boolean'],
  ['tinyint', 'int16'],
  ['smallint', 'int16'],
  ['integer', 'int32'],
  ['bigint', 'int64'],
  ['real', 'float32'],
  ['double', 'float64'],
  ['varbinary', 'bytes'],
  ['json', 'json'],
  ['uuid', 'uuid'],
  ['date', 'date'],
  ['interval year to month', 'interval'],
  ['interval day to second', 'interval'],
]);
const NESTED = /^(array|map|row)\(/;
const NUMBER = /^(tinyint|smallint|integer|bigint|real|double)$/;
/** PostgreSQL's times hold microseconds, and drivers misread more digits. */
const MOST_TIME_DIGITS = 6;

/** What PostgreSQL has no exact type for is text, or JSON if it has parts. */
export function typeNamed(trinoType: string): ValueType {
  const name = trinoType.toLowerCase();
  const element = /^array\((.*)\)$/s.exec(name)?.[1];
  if (element !== undefined && !NESTED.test(element)) return { kind: typeNamed(element).kind, array: true };
  if (NESTED.test(name)) return { kind: 'json' };
  const [, precision, scale] = /^decimal\((\d+), ?(\d+)\)$/.exec(name) ?? [];
  if (precision) return { kind: 'decimal', precision: Number(precision), scale: Number(scale) };
  const [, time, digits = 3, zoned] = /^(time|timestamp)(?:\((\d+)\))?( with time zone)?$/.exec(name) ?? [];
  if (time && Number(digits) <= MOST_TIME_DIGITS) return { kind: `${time}${zoned ? 'tz' : ''}` as ScalarKind };
  return { kind: KINDS.get(name) ?? 'text' };
}

export type ValueReader = (json: Json) => Value;

export function valueReader(column: TrinoColumn, onAmbiguous: (text: string) => void): ValueReader {
  const { kind, array } = typeNamed(column.type);
  const scalar = scalarReader(kind, onAmbiguous) as ValueReader;
  if (array) return (json) => (json as Json[] | null)?.map((item) => (item === null ? null : scalar(item))) ?? null;
  const read = NESTED.test(column.type) ? jsonWriter(column.typeSignature) : scalar;
  return (json) => (json === null ? null : read(json));
}

function scalarReader(kind: ScalarKind, onAmbiguous: (text: string) => void): (text: string) => Value {
  switch (kind) {
    case 'int16':
    case 'int32':
    case 'float64':
      return Number;
    case 'float32':
      return (text) => Math.fround(Number(text));
    case 'int64':
      return BigInt;
    case 'decimal':
      return withoutExponent;
    case 'bytes':
      return (text) => Buffer.from(text, 'base64');
    case 'date':
      return readDate;
    case 'time':
      return readTime;
    case 'timetz':
      return readZonedTime;
    case 'timestamp':
      return readTimestamp;
    case 'timestamptz':
      return (text) => readInstant(text, onAmbiguous);
    case 'interval':
      return readInterval;
    case 'boolean':
      return Boolean;
    default:
      return (json: Json) => (typeof json === 'string' ? json : plainJson(json));
  }
}

function plainJson(json: Json): string {
  return JSON.stringify(json, (_, value) => (value instanceof Map ? Object.fromEntries(value) : value));
}

function jsonWriter(signature: TypeSignature): (json: Json) => string {
  const write = presentJsonWriter(signature) as (json: Json) => string;
  return (json) => (json === null ? 'null' : write(json));
}

function presentJsonWriter({ rawType, arguments: parts }: TypeSignature): (json: never) => string {
  if (rawType === 'json') return String;
  if (rawType === 'decimal') return withoutExponent;
  if (NUMBER.test(rawType)) return (text: string) => (/^-?\d/.test(text) ? text : `"${text}"`);
  if (rawType === 'row') return rowWriter(parts.map(({ value }) => value as Field));
  if (rawType !== 'array' && rawType !== 'map') return plainJson;
  const write = jsonWriter(parts.at(-1)?.value as TypeSignature);
  if (rawType === 'array') return (items: Json[]) => `[${items.map(write)}]`;
  return (map: Map<string, Json>) => `{${[...map].map(([key, item]) => `${JSON.stringify(key)}:${write(item)}`)}}`;
}

/** An object, unless that would lose a field without a name of its own. */
function rowWriter(fields: readonly Field[]): (items: Json[]) => string {
  const names = fields.flatMap(({ fieldName }) => fieldName?.name ?? []);
  const keys = new Set(names).size === fields.length ? names.map((name) => `${JSON.stringify(name)}:`) : undefined;
  const writers = fields.map(({ typeSignature }) => jsonWriter(typeSignature));
  return (items) => {
    const members = writers.map((write, index) => (keys?.[index] ?? '') + write(items[index] ?? null));
    return keys ? `{${members}}` : `[${members}]`;
  };
}
