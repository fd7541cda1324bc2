import { setTimeout as delay } from 'node:timers/promises';
import { LRUCache } from 'lru-cache';
import { GatewayError, SqlError } from '../../errors.js';
import type { Pool } from '../../pool/pool.js';
import { mayLimitSpillSql } from './engine-settings.js';
import { runErrand } from './errand.js';
import type { ServerConnection } from './server-connection.js';
import type { Settings } from './settings.js';

const FRESH_MS = 5000;
/** A login waits no longer for a busy or silent server, so that the system tables stay within reach. */
const PATIENCE_MS = 2000;

const ASK = `
SELECT (SELECT reset_val FROM pg_catalog.pg_settings WHERE name = 'statement_timeout'),
  (SELECT reset_val FROM pg_catalog.pg_settings WHERE name = 'lock_timeout'),
  pg_catalog.current_setting('max_connections')::int - pg_catalog.current_setting('superuser_reserved_connections')::int
    - COALESCE(pg_catalog.current_setting('reserved_connections', true)::int, 0),
  EXISTS (SELECT FROM pg_catalog.pg_sequence WHERE seqcache > 1),
  EXISTS (SELECT FROM pg_catalog.pg_db_role_setting, pg_catalog.unnest(setconfig) AS setting WHERE setting LIKE 'role=%'
    AND setrole IN (0, (SELECT oid FROM pg_catalog.pg_roles WHERE rolname = session_user))),
  (SELECT reset_val FROM pg_catalog.pg_settings WHERE name = 'work_mem')`;

/** What every supported server reports by default. It serves only logins made before the server has ever answered. */
const BEFORE_FIRST_CONTACT: ReadonlyMap<string, string> = new Map([
  ['server_version', '14.0 (Sluice: the server has not answered yet)'],
  ['server_encoding', 'UTF8'],
  ['client_encoding', 'UTF8'],
  ['DateStyle', 'ISO, MDY'],
  ['IntervalStyle', 'postgres'],
  ['TimeZone', 'UTC'],
  ['integer_datetimes', 'on'],
  ['standard_conforming_strings', 'on'],
]);

/** What the server says of an account apart from any client's settings. */
export interface AccountFacts {
  readonly statementTimeoutMs: number;
  readonly lockTimeoutMs: number;
  readonly connectionsAllowed: number;
  readonly hasCachedSequences: boolean;
  /** Its sessions may begin with a role set, so that having none is a choice to carry along. */
  readonly hasDefaultRoles: boolean;
  readonly workMemKb: number;
  /** It may set `temp_file_limit`. */
  readonly mayLimitSpill: boolean;
}

interface Greeting {
  readonly askedAt: number;
  readonly parameters: Promise<ReadonlyMap<string, string>>;
}

/** The ParameterStatus values that a login with given start-up settings gets, asked of the server and kept briefly. */
export class Greetings {
  private readonly recent = new LRUCache<string, Greeting>({ max: 256 });
  private latest: ReadonlyMap<string, string> = BEFORE_FIRST_CONTACT;

  constructor(
    private readonly pool: Pool<ServerConnection>,
    private readonly learn: (facts: AccountFacts) => void,
  ) {}

  /** Rejects with the server's error if it refuses the account or a setting. */
  for(settings: Settings): Promise<ReadonlyMap<string, string>> {
    const known = this.recent.get(settings.key);
    if (known && performance.now() - known.askedAt < FRESH_MS) return known.parameters;
    const patience = new AbortController();
    const parameters = Promise.race([this.ask(settings), delay(PATIENCE_MS, undefined, { signal: patience.signal })])
      .catch((error: unknown) => {
        this.recent.delete(settings.key);
        if (!isOutage(error)) throw error;
      })
      .then((answered) => answered ?? this.guess(settings))
      .finally(() => patience.abort());
    this.recent.set(settings.key, { askedAt: performance.now(), parameters });
    return parameters;
  }

  forget(): void {
    this.recent.clear();
  }

  private async ask(settings: Settings): Promise<ReadonlyMap<string, string>> {
    const sql = (connection: ServerConnection): string =>
      `${ASK}, ${mayLimitSpillSql(connection.parameters.get('server_version'), 'session_user')}`;
    const { rows, parameters } = await runErrand(this.pool, settings, sql, []);
    const [statementTimeout, lockTimeout, allowed, cached, defaultRoles, workMem, mayLimitSpill] = rows[0] ?? [];
    this.learn({
      statementTimeoutMs: Number(statementTimeout),
      lockTimeoutMs: Number(lockTimeout),
      connectionsAllowed: Number(allowed),
      hasCachedSequences: cached === 't',
      hasDefaultRoles: defaultRoles === 't',
      workMemKb: Number(workMem),
      mayLimitSpill: mayLimitSpill === 't',
    });
    const defaults = [...parameters].filter(([name]) => !settings.values.has(name.toLowerCase()));
    this.latest = new Map([...this.latest, ...defaults]);
    return parameters;
  }

  /** The client hears of any difference with its first answer from the server. */
  private guess(settings: Settings): ReadonlyMap<string, string> {
    const guessed = new Map([['application_name', ''], ...this.latest]);
    for (const name of ['application_name', 'client_encoding', 'TimeZone']) {
      const chosen = settings.values.get(name.toLowerCase());
      if (chosen !== undefined) guessed.set(name, name === 'client_encoding' ? chosen.toUpperCase() : chosen);
    }
    return guessed;
  }
}

function isOutage(error: unknown): boolean {
  return error instanceof GatewayError || (error instanceof SqlError && /^(57|53300)/.test(error.sqlState));
}
