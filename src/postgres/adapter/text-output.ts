import type { ScalarKind, Value, ValueType, ZonedTime } from '../../engines/engine.js';
import { dateText, intervalText, offsetText, timestampText, timeText } from './time-text.js';
import type { Zone } from './time-zone.js';

/** Writes a value that is not NULL. The value's form follows from its type, which the compiler cannot see. */
export type TextEncoder = (value: never, zone: Zone) => string;

const SCALARS: Readonly<Record<ScalarKind, TextEncoder>> = {
  boolean: (value: boolean): string => (value ? 't' : 'f'),
  int16: String,
  int32: String,
  int64: String,
  float32: (value: number): string => floatText(shortestFloat32(value), 1e6),
  float64: (value: number): string => floatText(value, 1e15),
  decimal: String,
  text: String,
  json: String,
  uuid: String,
  bits: String,
  bytes: (value: Uint8Array): string => `\\x${Buffer.from(value).toString('hex')}`,
  date: (value: number): string => dateText(value),
  time: timeText,
  timetz: (value: ZonedTime): string => timeText(value.micros) + offsetText(value.offset),
  timestamp: (value: bigint | number): string => timestampText(value),
  timestamptz: timestampText,
  interval: intervalText,
};

export function textEncoder(type: ValueType): TextEncoder {
  const scalar = SCALARS[type.kind];
  if (!type.array) return scalar;
  return (items: readonly Value[], zone) =>
    `{${items.map((item) => (item === null ? 'NULL' : arrayElement(scalar(item as never, zone)))).join(',')}}`;
}

function arrayElement(text: string): string {
  return /^$|^null$|[{},"\\ \t\n\r\v\f]/i.test(text) ? `"${text.replace(/["\\]/g, '\\$&')}"` : text;
}

/** The double with the fewest digits that still rounds to this float. */
function shortestFloat32(value: number): number {
  if (value === 0) return value;
  for (let digits = 1; digits <= 9; digits++) {
    const short = Number(value.toPrecision(digits));
    if (Math.fround(short) === value) return short;
  }
  return value;
}

/** PostgreSQL uses an exponent below 0.0001, and for numbers with more whole digits than the type is sure of. */
function floatText(value: number, sureBelow: number): string {
  if (value === 0) return Object.is(value, -0) ? '-0' : '0';
  const size = Math.abs(value);
  if (!Number.isFinite(value) || (size >= 1e-4 && size < sureBelow)) return String(value);
  return value.toExponential().replace(/(e[+-])(\d)$/, '$10$2');
}
