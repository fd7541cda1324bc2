import { RecentOrigins } from '../../routing/recent-origins.js';
import type { Account } from './account.js';
import { runErrand } from './errand.js';
import { Settings } from './settings.js';

/** A server's own configuration may set these, and they change what a statement means or how its result reads. */
const RESULT_SETTINGS = [
  'array_nulls',
  'backslash_quote',
  'bytea_output',
  'client_encoding',
  'client_min_messages',
  'datestyle',
  'default_text_search_config',
  'extra_float_digits',
  'intervalstyle',
  'lc_monetary',
  'lc_numeric',
  'lc_time',
  'quote_all_identifiers',
  'row_security',
  'search_path',
  'standard_conforming_strings',
  'timezone',
  'timezone_abbreviations',
  'transform_null_equals',
  'xmlbinary',
  'xmloption',
];

/** In hexadecimal with its prefix, or in decimal. */
export const TIMELINE = `CASE WHEN pg_catalog.pg_is_in_recovery()
  THEN (SELECT min_recovery_end_timeline::pg_catalog.text FROM pg_catalog.pg_control_recovery())
  ELSE pg_catalog.concat('0x', pg_catalog.left(pg_catalog.pg_walfile_name(pg_catalog.pg_current_wal_lsn()), 8)) END`;

/** The insert position covers commits that are not yet flushed. */
export const WRITTEN_OR_REPLAYED = `CASE WHEN pg_catalog.pg_is_in_recovery() THEN pg_catalog.pg_last_wal_replay_lsn()
  ELSE pg_catalog.pg_current_wal_insert_lsn() END`;

/** A replica is sent only what is flushed, and the log's tail stays unflushed until some transaction commits. */
export const FLUSH_LOG = `CASE WHEN pg_catalog.pg_is_in_recovery() THEN NULL
  WHEN pg_catalog.pg_current_wal_insert_lsn() > pg_catalog.pg_current_wal_flush_lsn() THEN pg_catalog.txid_current() END`;

const ASK = `
SELECT ${WRITTEN_OR_REPLAYED},
  (SELECT system_identifier FROM pg_catalog.pg_control_system()),
  (SELECT pg_catalog.json_object_agg(pg_catalog.lower(name), reset_val) FROM pg_catalog.pg_settings
    WHERE pg_catalog.lower(name) = ANY ($1) AND reset_val IS NOT NULL),
  pg_catalog.pg_is_in_recovery(), ${TIMELINE}, ${FLUSH_LOG}`;

const recentOrigins: RecentOrigins<Promise<Origin>> = new RecentOrigins();

/** What another server must match, to answer as a warehouse would at this moment. */
export interface Origin {
  readonly position: bigint;
  readonly cluster: string;
  readonly isReplica: boolean;
  /** Each promotion begins a new one. */
  readonly timeline: number;
  /** The account's defaults, one character per byte. */
  readonly defaults: ReadonlyMap<string, string>;
}

export async function askOrigin({ pool }: Account): Promise<Origin> {
  const { rows, parameters } = await runErrand(pool, Settings.NONE.forCatalog, ASK, [`{${RESULT_SETTINGS}}`]);
  const [position, cluster, json, inRecovery, timeline] = rows[0] as readonly string[];
  const defaults = new Map(Object.entries<string>(JSON.parse(json as string)));
  for (const [name, value] of defaults) defaults.set(name, Buffer.from(value).toString('latin1'));
  // A session starts out in its database's encoding.
  if (defaults.get('client_encoding') === 'SQL_ASCII')
    defaults.set('client_encoding', parameters.get('server_encoding') as string);
  return {
    position: readPosition(position as string),
    cluster: cluster as string,
    isReplica: inRecovery === 't',
    timeline: Number(timeline),
    defaults,
  };
}

/** Only its defaults are of use. */
export function recentOrigin(account: Account): Promise<Origin> {
  const recent = recentOrigins.of(account);
  const known = recent.get('');
  if (known) return known;
  const origin = askOrigin(account);
  recent.set('', origin);
  origin.catch(() => recent.delete(''));
  return origin;
}

/** A log position such as `16/B374D848`. */
export function readPosition(text: string): bigint {
  const [high, low] = text.split('/');
  return (BigInt(`0x${high}`) << 32n) + BigInt(`0x${low}`);
}
