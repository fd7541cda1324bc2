import { SqlError } from '../../errors.js';
import type { Argument, ScalarKind, ValueType } from '../engine.js';

export interface Parameter {
  readonly type: ValueType;
  /** Trino's type, where PostgreSQL has none like it and the value comes as text or JSON. */
  readonly castTo?: string | undefined;
}

const TYPE_NAMES: Readonly<Record<ScalarKind, string>> = {
  boolean: 'BOOLEAN',
  int16: 'SMALLINT',
  int32: 'INTEGER',
  int64: 'BIGINT',
  float32: 'REAL',
  float64: 'DOUBLE',
  decimal: 'DECIMAL',
  text: 'VARCHAR',
  json: 'JSON',
  uuid: 'UUID',
  bits: 'VARCHAR',
  bytes: 'VARBINARY',
  date: 'DATE',
  time: 'TIME',
  timetz: 'TIME WITH TIME ZONE',
  timestamp: 'TIMESTAMP',
  timestamptz: 'TIMESTAMP WITH TIME ZONE',
  interval: 'INTERVAL DAY TO SECOND',
};

/** Trino refuses an `ARRAY[…]` with more. */
const MAX_ARRAY_ITEMS = 254;
const MOMENT = /^(\d{4,}-\d\d?-\d\d?)?[T ]?(\d\d?:\d\d(?::\d\d(?:\.\d+)?)?)? ?(Z|[+-]\d\d(?::?\d\d)?|[a-z][\w/+-]+)?$/i;
/** They stand where a zone would, and to drop one would change the value. */
const NOT_A_ZONE = /^(bc|am|pm)$/i;
/** As psycopg sends one. */
const BARE_UUID = /^(\w{8})(\w{4})(\w{4})(\w{4})(\w{12})$/;
const INTERVAL_PART = /([+-]?\d+(?:\.\d+)?) *([a-z]+)|([+-]?)(\d+):(\d\d)(?::(\d\d(?:\.\d+)?))?|[ ,]+|(.)/gis;
const UNITS: readonly (readonly [RegExp, 'months' | 'ms', number])[] = [
  [/^years?$/i, 'months', 12],
  [/^mon(th)?s?$/i, 'months', 1],
  [/^weeks?$/i, 'ms', 604_800_000],
  [/^days?$/i, 'ms', 86_400_000],
  [/^hours?$/i, 'ms', 3_600_000],
  [/^min(ute)?s?$/i, 'ms', 60_000],
  [/^sec(ond)?s?$/i, 'ms', 1000],
  [/^(ms|milliseconds?)$/i, 'ms', 1],
];

export function quote(text: string): string {
  return `'${text.replaceAll("'", "''")}'`;
}

export function typedNull({ type: { kind, array }, castTo }: Parameter): string {
  return `CAST(NULL AS ${castTo ?? (array ? `ARRAY(${TYPE_NAMES[kind]})` : TYPE_NAMES[kind])})`;
}

/** Each value keeps its own precision and length, which a cast to a column's type would cut. */
export function literalOf(value: Argument, parameter: Parameter, zone: string): string {
  const { type, castTo } = parameter;
  // It may be a guess, and a bare NULL fits anywhere.
  if (value === null) return type.kind === 'text' && !type.array && !castTo ? 'NULL' : typedNull(parameter);
  if (Array.isArray(value) && value.length === 0) return `slice(coalesce(${typedNull(parameter)}, ARRAY[]), 1, 0)`;
  const literal = Array.isArray(value)
    ? arrayOf(value.map((item) => literalOf(item, { type: { kind: type.kind } }, zone)))
    : scalar(value as string | Uint8Array, type.kind, zone);
  return castTo ? `CAST(${literal} AS ${castTo})` : literal;
}

function arrayOf(items: readonly string[]): string {
  if (items.length <= MAX_ARRAY_ITEMS) return `ARRAY[${items}]`;
  const parts: string[] = [];
  for (let at = 0; at < items.length; at += MAX_ARRAY_ITEMS) parts.push(arrayOf(items.slice(at, at + MAX_ARRAY_ITEMS)));
  return `flatten(${arrayOf(parts)})`;
}

function scalar(value: string | Uint8Array, kind: ScalarKind, zone: string): string {
  if (typeof value !== 'string') return `X'${Buffer.from(value).toString('hex')}'`;
  switch (kind) {
    case 'text':
    case 'bits':
      return quote(value);
    case 'float32':
    case 'float64':
      return `${TYPE_NAMES[kind]} ${quote(value.replace(/inf(inity)?$/i, 'Infinity').replace(/^nan$/i, 'NaN'))}`;
    case 'decimal':
      return `DECIMAL ${quote(withoutExponent(value))}`;
    case 'date':
    case 'time':
    case 'timetz':
    case 'timestamp':
    case 'timestamptz':
      return moment(value, kind, zone);
    case 'uuid':
      return `UUID ${quote(value.replace(BARE_UUID, '$1-$2-$3-$4-$5'))}`;
    case 'interval':
      return interval(value);
    default:
      return `${TYPE_NAMES[kind]} ${quote(value)}`;
  }
}

/** Trino's decimals have at most 38 digits, so it is left to refuse a longer exponent. */
export function withoutExponent(text: string): string {
  const [, sign, whole = '', fraction = '', exponent] = /^([+-]?)(\d*)\.?(\d*)e([+-]?\d\d?)$/i.exec(text) ?? [];
  if (!exponent) return text;
  const digits = whole + fraction;
  const point = whole.length + Number(exponent);
  if (point <= 0) return `${sign}0.${'0'.repeat(-point)}${digits}`;
  return (
    sign + (point < digits.length ? `${digits.slice(0, point)}.${digits.slice(point)}` : digits.padEnd(point, '0'))
  );
}

/** As in PostgreSQL, parts that the type has no room for are dropped. node-postgres sends every Date whole. */
function moment(text: string, kind: ScalarKind, sessionZone: string): string {
  const [, date, time, zone] = MOMENT.exec(text.trim()) ?? [];
  const isTime = kind === 'time' || kind === 'timetz';
  if (!(isTime ? time : date) || NOT_A_ZONE.test(zone ?? '')) {
    throw new SqlError(
      '22007',
      `invalid input syntax for type ${TYPE_NAMES[kind].toLowerCase()}: "${text.slice(0, 200)}"`,
    );
  }
  const offset = zone?.replace(/^z$/i, '+00').replace(/^([+-]\d\d):?(\d\d)?$/, (_, h, m = '00') => `${h}:${m}`);
  if (kind === 'date') return `DATE '${date}'`;
  if (kind === 'time') return `TIME '${time}'`;
  if (kind === 'timetz') return offset ? `TIME '${time}${offset}'` : `CAST(TIME '${time}' AS TIME(6) WITH TIME ZONE)`;
  return `TIMESTAMP ${quote(`${date} ${time ?? '00:00:00'}${kind === 'timestamp' ? '' : ` ${offset ?? sessionZone}`}`)}`;
}

function interval(text: string): string {
  const sum = { months: 0, ms: 0 };
  for (const [, count, unit, sign, hours, minutes, seconds = 0, stray] of text.matchAll(INTERVAL_PART)) {
    const known = unit === undefined ? undefined : UNITS.find(([pattern]) => pattern.test(unit));
    if (known) sum[known[1]] += Number(count) * known[2];
    else if (hours) sum.ms += Number(`${sign}1000`) * (Number(hours) * 3600 + Number(minutes) * 60 + Number(seconds));
    else if (unit ?? stray)
      throw new SqlError('22007', `invalid input syntax for type interval: "${text.slice(0, 200)}"`);
  }
  const ms = Math.round(sum.ms);
  if (Math.abs(sum.ms - ms) > 1e-4 || !Number.isInteger(sum.months) || (ms !== 0 && sum.months !== 0)) {
    throw new SqlError(
      '22015',
      `Trino's intervals hold either whole months or whole milliseconds: "${text.slice(0, 200)}"`,
    );
  }
  if (sum.months !== 0) return `INTERVAL '${sum.months}' MONTH`;
  const clock = new Date(Math.abs(ms) % 86_400_000).toISOString().slice(11, -1);
  return `INTERVAL ${ms < 0 ? '-' : ''}'${Math.floor(Math.abs(ms) / 86_400_000)} ${clock}' DAY TO SECOND`;
}
