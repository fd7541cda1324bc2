import { LRUCache } from 'lru-cache';

const KEPT_MS = 5000;
const MOST_PER_ACCOUNT = 64;

/**
 * What a warehouse lately said of an account's sessions, which a session on another server must match. A read that
 * allows lag needs only the defaults in that, so it need not ask each time.
 */
export class RecentOrigins<Origin extends object> {
  private readonly byAccount = new WeakMap<object, LRUCache<string, Origin>>();

  /** By whatever else the answer depends on. */
  of(account: object): LRUCache<string, Origin> {
    const recent = this.byAccount.get(account) ?? new LRUCache<string, Origin>({ max: MOST_PER_ACCOUNT, ttl: KEPT_MS });
    this.byAccount.set(account, recent);
    return recent;
  }
}
