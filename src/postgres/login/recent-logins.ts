import { LRUCache } from 'lru-cache';
import { type AccountKey, nameOf } from '../../accounts/account-lookup.js';
import type { AccountFacts, RoleFacts } from './account-facts.js';

const LIMIT = 10_000;
const LIFETIME_MS = 60 * 60 * 1000;

export interface RecentLogin {
  readonly facts: AccountFacts;
  /** Stands for the password that the server accepted, with `auth.method=passthrough`. */
  readonly passwordDigest: string | undefined;
}

/** The logins that succeeded lately, by which clients are checked while their server is down. */
export class RecentLogins {
  private readonly logins = new LRUCache<string, RecentLogin>({ max: LIMIT, ttl: LIFETIME_MS });
  /** The latest that is known of each user, so that a change seen in one database counts in all. */
  private readonly latest = new LRUCache<string, string>({ max: LIMIT });

  add(key: AccountKey, login: RecentLogin): void {
    this.logins.set(nameOf(key), login);
    this.latest.set(key.user, stateOf(login));
  }

  /** Forgets what fresh facts contradict. */
  update(key: AccountKey, facts: AccountFacts): void {
    const login = this.logins.peek(nameOf(key));
    if (login && JSON.stringify(login.facts.database) !== JSON.stringify(facts.database)) {
      this.logins.delete(nameOf(key));
    }
    if (!this.latest.peek(key.user)?.startsWith(JSON.stringify(facts.role))) this.latest.delete(key.user);
  }

  /** Where verifiers are hidden, the server's refusal is the only sign that a password has changed. */
  forgetPassword(user: string, passwordDigest: string): void {
    if (this.latest.peek(user)?.endsWith(passwordDigest)) this.latest.delete(user);
  }

  find(key: AccountKey): RecentLogin | undefined {
    const login = this.logins.get(nameOf(key));
    if (!login || this.latest.get(key.user) !== stateOf(login)) return undefined;
    return hasExpired(login.facts.role) ? undefined : login;
  }
}

function stateOf({ facts, passwordDigest }: RecentLogin): string {
  return JSON.stringify(facts.role) + (passwordDigest ?? '');
}

function hasExpired(role: RoleFacts | null): boolean {
  return (role?.validUntil ?? Number.POSITIVE_INFINITY) * 1000 < Date.now();
}
