import { LRUCache } from 'lru-cache';
import { type AccountKey, nameOf } from '../../accounts/account-lookup.js';
import type { Standing } from './standing.js';

const LIMIT = 10_000;
const LIFETIME_MS = 60 * 60 * 1000;

/** A login that the server itself accepted. */
export interface RecentLogin {
  readonly standing: Standing;
  /** Stands for the password. */
  readonly passwordDigest: string;
  /** The profile's, from before the server was asked. */
  readonly stamp: string | undefined;
  /** Stands for the user's rows in the directory. */
  readonly accountsDigest: string;
  readonly fingerprint: string;
  /** By `performance.now()`. */
  readonly triedAt: number;
}

/** They spare the server a connection while nothing changes, and stand in for it while it is down. */
export class RecentLogins {
  private readonly logins = new LRUCache<string, RecentLogin>({ max: LIMIT, ttl: LIFETIME_MS });
  /** The latest of each user, so that a change seen with one database counts for all. */
  private readonly latest = new LRUCache<string, RecentLogin>({ max: LIMIT });

  add(key: AccountKey, login: RecentLogin): void {
    if (login.standing.databaseError) this.logins.delete(nameOf(key));
    else this.logins.set(nameOf(key), login);
    this.latest.set(key.user, login);
  }

  /** The server has refused this password. Another's wrong guess changes nothing. */
  forget(user: string, passwordDigest: string): void {
    if (this.latest.peek(user)?.passwordDigest === passwordDigest) this.latest.delete(user);
  }

  find(key: AccountKey, accountsDigest: string): RecentLogin | undefined {
    const login = this.logins.get(nameOf(key));
    const isCurrent = login?.fingerprint === this.latest.get(key.user)?.fingerprint;
    return isCurrent && login?.accountsDigest === accountsDigest ? login : undefined;
  }
}
