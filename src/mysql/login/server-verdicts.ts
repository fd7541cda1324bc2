import { digestOf } from '../../accounts/digest.js';
import { Trials } from '../../accounts/trials.js';
import type { LiveConfig, MysqlBackend } from '../../config/config.js';
import { accountsOf } from '../../config/server-address.js';
import { GatewayError } from '../../errors.js';
import { MysqlError } from '../protocol/errors.js';
import type { Applicant } from './applicant.js';
import type { Findings } from './catalog-connection.js';
import { errandLogin } from './connect-server.js';
import { type Credentials, nativeKeyOf } from './credentials.js';
import { type RecentLogin, RecentLogins } from './recent-logins.js';
import { ACCESS_DENIED, accessDenied, Denial, isFull } from './refusals.js';
import { PluginMismatch } from './server-authentication.js';
import type { ServerProfile } from './server-profile.js';
import { dial } from './server-transport.js';
import { readStanding, type Standing, sameAccount } from './standing.js';
import { hangUp } from './text-query.js';

/** Bounds what the grant tables do not show: a password that ages out, or a lock after failed logins. */
const TRUSTED_MS = 10_000;
const SHUTTING_DOWN = 1053;
/** MariaDB's number for a refusal of an account that has no password plugin. */
const DENIED_WITHOUT_PASSWORD = 1698;

export type Verdict = Pick<RecentLogin, 'standing' | 'fingerprint'>;

export function isDown(error: unknown): boolean {
  if (error instanceof MysqlError) return error.code === SHUTTING_DOWN;
  return error instanceof GatewayError && error.reason === 'server-unreachable';
}

/**
 * Locks, expiry, roles and database privileges have too many rules to repeat, so the server decides: the gateway logs
 * in as the client would. That verdict is reused while the grant tables stay the same.
 */
export class ServerVerdicts {
  private readonly trials = new Trials<RecentLogin>();
  private recent = new RecentLogins();

  constructor(
    private readonly backend: MysqlBackend,
    private readonly config: LiveConfig,
  ) {}

  /** Trials under way keep the old store, so that they cannot bring back what has just been revoked. */
  forget(): void {
    this.recent = new RecentLogins();
  }

  remembered(applicant: Applicant, profile: ServerProfile): RecentLogin | undefined {
    return this.recent.find(applicant, digestOfAccounts(applicant.user, profile));
  }

  /** As `remembered`, if that login had this password. */
  rememberedWith(applicant: Applicant, credentials: Credentials, profile: ServerProfile): RecentLogin | undefined {
    const known = this.remembered(applicant, profile);
    return known?.passwordDigest === digestOfPassword(credentials) ? known : undefined;
  }

  /** Rejects with the server's refusal. */
  async ask(applicant: Applicant, credentials: Credentials, { profile, databaseExists }: Findings): Promise<Verdict> {
    const { user, database, address, isWaiting } = applicant;
    const known = this.rememberedWith(applicant, credentials, profile);
    const unchanged = known?.stamp === profile.stamp ? known : undefined;
    // Under passthrough, the password may be kept outside the grant tables.
    const seesAll = profile.stamp && (database === '' || databaseExists) && this.config().auth.method !== 'passthrough';
    if (unchanged && seesAll && performance.now() - unchanged.triedAt < TRUSTED_MS) return unchanged;
    const key = JSON.stringify([user, database, credentials, profile.stamp]);
    try {
      return await this.trials.run(key, () => this.try(applicant, credentials, profile), isWaiting);
    } catch (error) {
      // The connections that fill a limit may be the pool's own.
      if (unchanged && (isFull(error) || isDown(error))) return unchanged;
      if (error instanceof PluginMismatch) throw new Denial(user, address, error.obstacle);
      const isDenied = error instanceof MysqlError && [ACCESS_DENIED, DENIED_WITHOUT_PASSWORD].includes(error.code);
      // The server's message has the gateway's address in it.
      throw isDenied ? accessDenied(user, address) : error;
    }
  }

  /** An account's two passwords, during a rotation, share a fingerprint where the directory shows them. */
  fingerprint(standing: Standing | undefined, credentials: Credentials, { directory }: ServerProfile): string {
    const stored = standing && directory?.candidates(standing.account.user);
    const version = stored?.find((each) => standing && sameAccount(each, standing.account))?.version;
    const password = version ?? digestOfPassword(credentials);
    return digestOf([accountsOf(this.backend), standing?.account, standing?.grants, password]);
  }

  private async try(applicant: Applicant, credentials: Credentials, profile: ServerProfile): Promise<RecentLogin> {
    const { user, database } = applicant;
    const { recent } = this;
    const passwordDigest = digestOfPassword(credentials);
    const triedAt = performance.now();
    const dialing = { timeoutMs: this.config().pool.connectTimeoutMs };
    const standing = await dial(this.backend, errandLogin(user, credentials), dialing, (line) =>
      readStanding(line, database).finally(() => hangUp(line)),
    ).catch((error: unknown) => {
      if (!isFull(error) && !isDown(error)) recent.forget(user, passwordDigest);
      throw error;
    });
    const fingerprint = this.fingerprint(standing, credentials, profile);
    const accountsDigest = digestOfAccounts(user, profile);
    const login = { standing, passwordDigest, stamp: profile.stamp, accountsDigest, fingerprint, triedAt };
    recent.add(applicant, login);
    return login;
  }
}

function digestOfAccounts(user: string, { directory }: ServerProfile): string {
  return digestOf(directory?.candidates(user) ?? null);
}

function digestOfPassword(credentials: Credentials): string {
  return digestOf(nativeKeyOf(credentials).toString('hex'));
}
