import { SqlError } from '../../errors.js';
import { Cursor } from '../duckdb/cursor.js';
import { SETTINGS } from '../duckdb/setting-definitions.js';
import { Settings } from '../duckdb/settings.js';
import type { TrinoState } from './state.js';
import { ISOLATION_LEVELS } from './statement-text.js';

/** Trino's own default, and the only level that every connector has. */
export const WEAKEST_ISOLATION = 'read uncommitted';
/** Under such a name `Settings` keeps any value, and undoes it at a rollback. */
const ISOLATION = {
  transaction_isolation: 'transaction_level.trino',
  default_transaction_isolation: 'default_level.trino',
};
const isIsolation = (name: string): name is keyof typeof ISOLATION => Object.hasOwn(ISOLATION, name);

/** Trino lacks `EST`, `PST` and their like, but not these. */
const SHORT_ZONES = /^(UTC|CET|EET|MET|WET|PRC|ROK)$/i;

export function isDriverSetting(name: string): boolean {
  return SETTINGS.has(name.toLowerCase());
}

/** PostgreSQL's settings, which its drivers set on connect and read back. */
export class DriverSettings extends Settings {
  constructor(
    user: string,
    startup: ReadonlyMap<string, string>,
    private readonly state: TrinoState,
  ) {
    const kept = [...startup].filter(([name]) => isDriverSetting(name) && name !== 'search_path');
    super(user, new Map(kept.map(([name, value]) => stored(name, value) as [string, string])));
  }

  /** `TimeZone`, by a name that Trino knows. */
  get zone(): string {
    const timeZone = this.get('TimeZone');
    if (!/^[a-z]{3}$/i.test(timeZone) || SHORT_ZONES.test(timeZone)) return timeZone;
    return new Intl.DateTimeFormat('en-US', { timeZone }).resolvedOptions().timeZone;
  }

  override find(name: string): string | undefined {
    const key = name.toLowerCase();
    if (key === 'search_path') return this.state.place.schema;
    if (!isIsolation(key)) return super.find(name);
    return super.find(ISOLATION[key]) || super.find(ISOLATION.default_transaction_isolation) || WEAKEST_ISOLATION;
  }

  override set(name: string, value: string | undefined, local: boolean): void {
    if (name !== 'search_path') super.set(...stored(name, value), local);
    else if (local) throw new SqlError('0A000', "Trino's schema cannot be set for one transaction only");
    else this.state.useSchema(value === undefined ? this.state.atLogin.schema : firstSchema(value));
  }
}

function stored(name: string, value: string | undefined): [string, string | undefined] {
  if (!isIsolation(name)) return [name, value];
  if (value === undefined || ISOLATION_LEVELS.includes(value.toLowerCase()))
    return [ISOLATION[name], value?.toLowerCase()];
  throw new SqlError('22023', `invalid value for parameter "${name}": "${value}"`);
}

/** Trino looks for a table in one schema only. */
export function firstSchema(searchPath: string): string {
  const cursor = new Cursor(searchPath);
  return (cursor.done ? [] : cursor.list(() => cursor.name())).find((name) => name !== '$user') ?? '';
}
