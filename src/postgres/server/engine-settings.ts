import type { EngineValues } from '../../config/engine-values.js';
import { memoryCeilingOf } from '../../config/session-properties.js';
import type { AccountFacts } from './greetings.js';
import type { Lease, Show, Watcher } from './lease.js';
import { runOwn } from './own-statements.js';

// PostgreSQL's settings for the engine properties. Each is written as the server shows it, so the two can be compared.

export const TEMP_FILE_LIMIT = 'temp_file_limit';
/** These also hold against a higher value of the client's own. */
export const CAPPED: ReadonlySet<string> = new Set(['work_mem', TEMP_FILE_LIMIT, 'max_parallel_workers']);

const MOST_WORKERS = 1024;
const MOST_KILOBYTES = 2 ** 31 - 1;
const UNITS: Readonly<Record<string, number>> = { TB: 2 ** 30, GB: 2 ** 20, MB: 2 ** 10, kB: 1, B: 2 ** -10 };

/** `facts`: a limit on a whole query only ever lowers the account's `work_mem`. */
export function settingsFor(values: EngineValues, facts: AccountFacts | undefined): Map<string, string> {
  const settings = new Map<string, string>();
  const joins = values['optimizer.max-reordered-joins'];
  if (joins !== undefined) settings.set('from_collapse_limit', `${joins}`).set('join_collapse_limit', `${joins}`);
  if (values['optimizer.join-reordering-strategy'] === 'NONE') settings.set('join_collapse_limit', '1');

  const concurrency = values['task.concurrency'];
  // The session's own process works too.
  if (concurrency !== undefined) settings.set('max_parallel_workers_per_gather', `${concurrency - 1}`);
  const threads = values['task.max-worker-threads'];
  if (threads !== undefined) settings.set('max_parallel_workers', `${Math.min(threads, MOST_WORKERS)}`);

  const perNode = values['query.max-memory-per-node'];
  const ceiling = memoryCeilingOf(values);
  if (perNode !== undefined || ceiling < 1024 * (facts?.workMemKb ?? 0)) settings.set('work_mem', sizeText(ceiling));

  const spill = values['experimental.spill-enabled'] === false ? 0 : values['experimental.query-max-spill-per-node'];
  if (spill !== undefined) settings.set(TEMP_FILE_LIMIT, sizeText(spill));
  return settings;
}

export function sizeText(bytes: number): string {
  const kilobytes = Math.min(Math.floor(bytes / 1024), MOST_KILOBYTES);
  const [unit, factor] = Object.entries(UNITS).find(([, each]) => kilobytes % each === 0) as [string, number];
  return kilobytes === 0 ? '0' : `${kilobytes / factor}${unit}`;
}

/** A value that cannot be read counts as higher, as does -1, which is no limit. */
export function isWithin(value: string, cap: string): boolean {
  return amountOf(value) <= amountOf(cap);
}

function amountOf(text: string): number {
  const [, amount, unit = 'kB'] = /^\s*(\d+(?:\.\d+)?)\s*([kMGT]?B)?\s*$/.exec(text) ?? [];
  return Number(amount) * (UNITS[unit] as number);
}

export interface Change {
  readonly name: string;
  /** Undefined: the account's default. */
  readonly value: string | undefined;
  /** It ends with the transaction. */
  readonly isLocal?: boolean;
  /** A value that is lower already stays. */
  readonly onlyLowers?: boolean;
  /** Any value but the account's default stays. */
  readonly onlyAtDefault?: boolean;
}

/** It cannot fail for want of a privilege, which a role may lose at any time: it then changes nothing. */
export function supply(lease: Lease, change: Change, show: Show, watcher?: Watcher): void {
  const { name, value, isLocal = false, onlyLowers, onlyAtDefault } = change;
  const conditions = ['true'];
  if (name === TEMP_FILE_LIMIT)
    conditions.push(mayLimitSpillSql(lease.connection.parameters.get('server_version'), 'current_user'));
  if (onlyAtDefault) conditions.push('(SELECT setting = reset_val FROM pg_catalog.pg_settings WHERE name = $1)');
  if (onlyLowers) {
    const bytes = 'pg_catalog.pg_size_bytes';
    conditions.push(`${bytes}(pg_catalog.current_setting($1)) NOT BETWEEN 0 AND ${bytes}($2)`);
  }
  const call = `pg_catalog.set_config($1, ${value === undefined ? 'NULL' : '$2'}, ${isLocal})`;
  const values = (value === undefined ? [name] : [name, value]).map((text) => Buffer.from(text, 'latin1'));
  runOwn(lease, { sql: `SELECT ${call} WHERE ${conditions.join(' AND ')}`, values, amidClient: true }, show, watcher);
}

/** The right to set one parameter came with version 15. */
export function mayLimitSpillSql(serverVersion: string | undefined, role: 'current_user' | 'session_user'): string {
  return Number.parseInt(serverVersion ?? '', 10) >= 15
    ? `pg_catalog.has_parameter_privilege(${role}, '${TEMP_FILE_LIMIT}', 'SET')`
    : `(SELECT rolsuper FROM pg_catalog.pg_roles WHERE rolname = ${role})`;
}
