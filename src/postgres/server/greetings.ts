import { setTimeout as delay } from 'node:timers/promises';
import { LRUCache } from 'lru-cache';
import { GatewayError, SqlError } from '../../errors.js';
import type { Pool } from '../../pool/pool.js';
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
  EXISTS (SELECT FROM pg_catalog.pg_sequence WHERE seqcache > 1)`;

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
    const { rows, parameters } = await runErrand(this.pool, settings, ASK, []);
    const [statementTimeout, lockTimeout, allowed, cached] = rows[0] ?? [];
    this.learn({
      statementTimeoutMs: Number(statementTimeout),
      lockTimeoutMs: Number(lockTimeout),
      connectionsAllowed: Number(allowed),
      hasCachedSequences: cached === 't',
    });
    this.latest = parameters;
    return parameters;
  }

  /** The client hears of any difference with its first answer from the server. */
  private guess(settings: Settings): ReadonlyMap<string, string> {
    return new Map([...this.latest, ['application_name', settings.values.get('application_name') ?? '']]);
  }
}

function isOutage(error: unknown): boolean {
  return error instanceof GatewayError || (error instanceof SqlError && /^(57|53300)/.test(error.sqlState));
}
