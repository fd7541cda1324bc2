import { SqlError } from '../../errors.js';
import { notSerializable } from './transaction-control.js';

export interface SettingDefinition {
  /** As PostgreSQL spells it. */
  readonly name: string;
  readonly initial: string;
  /** Gives the form that SHOW prints, or throws. Absent: it cannot be set. */
  readonly check?: Check;
  readonly reported?: boolean;
}

type Check = (value: string, name: string) => string;

export const SERVER_VERSION = '15.0';
const UNIT_MS: Readonly<Record<string, number>> = { d: 86_400_000, h: 3_600_000, min: 60_000, s: 1000, ms: 1 };
const ISOLATION = 'repeatable read';

function invalid(name: string, value: string, hint: string): SqlError {
  return new SqlError('22023', `invalid value for parameter "${name}": "${value}"`, { hint });
}

function only(accepted: RegExp, hint: string, shown?: string): Check {
  return (value, name) => {
    if (!accepted.test(value)) throw invalid(name, value, `This warehouse supports ${hint}.`);
    return shown ?? value.toLowerCase();
  };
}

const ON = /^(on|true|yes|1)$/i;
const OFF = /^(off|false|no|0)$/i;
const anything: Check = (value) => value;
const flag: Check = (value, name) => (ON.test(value) ? 'on' : only(OFF, 'on and off', 'off')(value, name));
const encoding: Check = (value, name) =>
  /^sql_?ascii$/i.test(value) ? 'SQL_ASCII' : only(/^'?(utf-?8|unicode)'?$/i, 'only UTF8', 'UTF8')(value, name);

const isolation: Check = (value, name) => {
  if (value.toLowerCase() === 'serializable') throw notSerializable();
  return only(/^(read (un)?committed|repeatable read)$/i, ISOLATION, ISOLATION)(value, name);
};

const dateStyle: Check = (value, name) => {
  only(/^(\s*(iso|mdy|dmy|ymd)\s*(,|$))+$/i, 'only ISO')(value, name);
  return `ISO, ${/mdy|dmy|ymd/i.exec(value)?.[0].toUpperCase() ?? 'MDY'}`;
};

export function durationMs(value: string): number {
  const [, count, unit = 'ms'] = /^\s*(\d+(?:\.\d+)?)\s*(ms|s|min|h|d)?\s*$/.exec(value) ?? [];
  return Math.round(Number(count) * (UNIT_MS[unit] as number));
}

const duration: Check = (value, name) => {
  const ms = durationMs(value);
  if (!(ms < 2 ** 31)) throw invalid(name, value, 'Give a time of under 24 days in ms, s, min, h or d.');
  const [unit, size] = Object.entries(UNIT_MS).find(([, size]) => ms % size === 0) as [string, number];
  return ms === 0 ? '0' : `${ms / size}${unit}`;
};

/** A bare number counts hours east, while `+02:00`, `UTC+2` and `Etc/GMT+2` count them west. */
const timeZone: Check = (value, name) => {
  if (/^(etc\/)?(utc|gmt|z)$/i.test(value)) return 'UTC';
  const [, prefix, hours, minutes] = /^(utc|gmt)?([+-]?\d\d?)(:00)?$/i.exec(value) ?? [];
  const west = Number(hours) * (prefix || minutes ? 1 : -1);
  const zone = hours === undefined ? value : `Etc/GMT${west < 0 ? '' : '+'}${west}`;
  try {
    // Newer runtimes take `+05:30` for a zone, with the opposite sign to PostgreSQL's.
    if (!/^[a-z]/i.test(zone)) throw new RangeError();
    const known = new Intl.DateTimeFormat('en-US', { timeZone: zone }).resolvedOptions().timeZone;
    return known.toLowerCase() === zone.toLowerCase() ? known : zone;
  } catch {
    throw invalid(name, value, 'Give a zone name such as Asia/Kolkata, or an offset in whole hours.');
  }
};

const DEFINITIONS: readonly SettingDefinition[] = [
  { name: 'application_name', initial: '', check: anything, reported: true },
  { name: 'client_encoding', initial: 'UTF8', check: encoding, reported: true },
  { name: 'DateStyle', initial: 'ISO, MDY', check: dateStyle, reported: true },
  { name: 'default_transaction_read_only', initial: 'off', check: flag, reported: true },
  { name: 'in_hot_standby', initial: 'off', reported: true },
  { name: 'integer_datetimes', initial: 'on', reported: true },
  { name: 'IntervalStyle', initial: 'postgres', check: only(/^postgres$/i, 'only postgres'), reported: true },
  { name: 'is_superuser', initial: 'off', reported: true },
  { name: 'server_encoding', initial: 'UTF8', reported: true },
  { name: 'server_version', initial: SERVER_VERSION, reported: true },
  { name: 'session_authorization', initial: '', reported: true },
  { name: 'standard_conforming_strings', initial: 'on', check: only(ON, 'only on', 'on'), reported: true },
  { name: 'TimeZone', initial: 'UTC', check: timeZone, reported: true },
  { name: 'bytea_output', initial: 'hex', check: only(/^hex$/i, 'only hex') },
  {
    name: 'client_min_messages',
    initial: 'notice',
    check: only(/^(debug[1-5]?|log|info|notice|warning|error)$/i, 'debug to error'),
  },
  { name: 'default_transaction_isolation', initial: ISOLATION, check: isolation },
  { name: 'extra_float_digits', initial: '1', check: only(/^[123]$/, '1 to 3, which all give the exact value') },
  { name: 'idle_in_transaction_session_timeout', initial: '0', check: only(/^0$/, 'only 0') },
  { name: 'lock_timeout', initial: '0', check: duration },
  { name: 'max_identifier_length', initial: '63' },
  { name: 'search_path', initial: '"$user", public', check: anything },
  { name: 'server_version_num', initial: '150000' },
  { name: 'statement_timeout', initial: '0', check: duration },
  { name: 'synchronous_commit', initial: 'on', check: only(ON, 'only on', 'on') },
  { name: 'transaction_isolation', initial: ISOLATION, check: isolation },
  { name: 'transaction_read_only', initial: 'off', check: flag },
];

export const SETTINGS: ReadonlyMap<string, SettingDefinition> = new Map(
  DEFINITIONS.map((definition) => [definition.name.toLowerCase(), definition]),
);

/** A name with a dot is the application's own. */
export function definitionOf(name: string): SettingDefinition | undefined {
  const key = name.toLowerCase();
  return SETTINGS.get(key) ?? (key.includes('.') ? { name: key, initial: '', check: anything } : undefined);
}
