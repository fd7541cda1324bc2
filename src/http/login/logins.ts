import { randomBytes } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import { digestOf } from '../../accounts/digest.js';
import { EMBEDDED_DATABASE } from '../../accounts/embedded-password.js';
import { cite } from '../../catalog/text.js';
import type { Backend } from '../../config/config.js';
import type { Gateway } from '../../gateway/gateway.js';
import { ApiError } from '../api/api-error.js';
import type { InputOf } from '../api/contract/index.js';
import { type Account, type Credentials, type Origin, verify } from '../connection/connect.js';
import { FailedLogins } from './failed-logins.js';
import { Pass } from './pass.js';
import { isAboutDatabase, isUndecided, refusalOf } from './refusals.js';

const MAX_SESSIONS = 10_000;
const MAX_SESSIONS_OF_ACCOUNT = 20;
const MAX_BASIC_PASSES = 1000;
/** For a request that only reads. One that changes something is always checked. */
const TRUSTED_MS = 5000;

export type LoginForm = InputOf<'POST /api/session'>['body'];

export function defaultDatabase(backend: Backend): string {
  return backend.kind === 'duckdb' ? EMBEDDED_DATABASE : backend.database;
}

/** Who is logged in over HTTP. It is kept in memory only, so a restart logs everybody out. */
export class Logins {
  private readonly failures = new FailedLogins();
  /** By the digest of the cookie. */
  private readonly sessions = new LRUCache<string, Pass>({ max: MAX_SESSIONS });
  /** By the digest of the credentials. They let a script go on while its server cannot judge logins. */
  private readonly basic = new LRUCache<string, Pass>({ max: MAX_BASIC_PASSES });
  private readonly attempts = new Map<string, Promise<Pass>>();

  constructor(
    private readonly gateway: Gateway,
    private readonly onFailure: () => void,
  ) {}

  async openSession(form: LoginForm, origin: Origin): Promise<{ token: string; pass: Pass }> {
    const { credentials, account } = await this.attempt(form, origin);
    const pass = new Pass(this.gateway, credentials, account, origin);
    const { user, warehouse, isAdmin } = account;
    let kept = 0;
    for (const [key, other] of [...this.sessions.entries()]) {
      const isOwn = other.account.user === user && other.account.warehouse === warehouse;
      if (other.expiresAt <= Date.now() || (isOwn && ++kept >= MAX_SESSIONS_OF_ACCOUNT)) this.sessions.delete(key);
    }
    const token = randomBytes(32).toString('base64url');
    this.sessions.set(digestOf(token), pass);
    this.gateway.log.info({ user, warehouse, address: origin.address, admin: isAdmin }, 'console login');
    return { token, pass };
  }

  closeSession(token: string, why: string): void {
    const account = this.sessions.get(digestOf(token))?.account;
    this.sessions.delete(digestOf(token));
    if (account) this.gateway.log.info({ user: account.user, warehouse: account.warehouse, why }, 'console logout');
  }

  async ofSession(token: string, origin: Origin, onlyReads: boolean): Promise<Pass | undefined> {
    const pass = this.sessions.get(digestOf(token));
    if (await pass?.isValid(origin, onlyReads ? TRUSTED_MS : 0)) return pass;
    if (pass?.revocation) this.closeSession(token, pass.revocation);
    return undefined;
  }

  async ofBasic(form: LoginForm, origin: Origin): Promise<Pass> {
    // Also for credentials that are known, or the answer would tell a right guess from a wrong one.
    const key = digestOf([form, origin]);
    if (!this.attempts.has(key)) this.failures.check({ address: origin.address, user: form.user, digest: key });
    const known = this.basic.get(key);
    if (await known?.isValid(origin, 0)) return known as Pass;
    this.basic.delete(key);
    const pass = await this.attempt(form, origin);
    const { user, warehouse, isAdmin } = pass.account;
    if (!this.basic.has(key))
      this.gateway.log.info({ user, warehouse, address: origin.address, admin: isAdmin }, 'API login');
    this.basic.set(key, pass);
    return pass;
  }

  /** Equal attempts at the same time are one, so a script's parallel requests do not count as so many guesses. */
  private attempt(form: LoginForm, origin: Origin): Promise<Pass> {
    const key = digestOf([form, origin]);
    const attempt = this.attempts.get(key) ?? this.logIn(form, origin, key).finally(() => this.attempts.delete(key));
    this.attempts.set(key, attempt);
    return attempt;
  }

  private async logIn(form: LoginForm, origin: Origin, digest: string): Promise<Pass> {
    const { gateway } = this;
    const { user, password, warehouse = gateway.catalog.defaultWarehouse(user) } = form;
    const backend = gateway.config().warehouses.get(warehouse)?.backend;
    if (!backend) throw new ApiError(400, `warehouse ${cite(warehouse)} does not exist`, { field: 'warehouse' });
    let credentials: Credentials = { user, password, warehouse, database: form.database ?? defaultDatabase(backend) };
    const forgive = this.failures.begin({ address: origin.address, user, digest });
    try {
      const account = await verify(gateway, credentials, origin).catch((error: unknown): Promise<Account> => {
        // A MySQL account needs no database, and may have no right to the one in the URL.
        if (backend.kind !== 'mysql' || form.database !== undefined || !isAboutDatabase(error)) throw error;
        credentials = { ...credentials, database: '' };
        return verify(gateway, credentials, origin);
      });
      forgive();
      return new Pass(gateway, credentials, account, origin);
    } catch (error) {
      if (isUndecided(error)) forgive();
      else this.onFailure();
      const { message, reason } = error as Error & { reason?: string };
      gateway.log.info({ user, warehouse, address: origin.address, reason }, `HTTP login refused: ${message}`);
      throw refusalOf(error, 401);
    }
  }
}
