import { type Rate, RateLimit } from '../admission/rate-limit.js';
import type { Membership } from './membership.js';
import { NOW_IN_LUA, redisKey, type Store } from './store.js';

/** A gateway takes this part of a second's tokens ahead, so that few statements wait for Redis. */
const STOCK_PART = 1 / 50;
const STOCK_KEEPS_MS = 1000;

/** The same bucket as `RateLimit`. It gives the tokens taken, and the milliseconds until there is another. */
const TAKE = `${NOW_IN_LUA}
  local perSecond, wanted = tonumber(ARGV[1]), tonumber(ARGV[2])
  local burst = math.max(1, perSecond)
  local stored = redis.call('HMGET', KEYS[1], 'tokens', 'at')
  local tokens = math.min(burst, (stored[1] or burst) + math.max(0, now - (stored[2] or now)) * perSecond / 1000)
  local taken = math.min(wanted, math.floor(tokens))
  redis.call('HSET', KEYS[1], 'tokens', tokens - taken, 'at', now)
  redis.call('PEXPIRE', KEYS[1], math.ceil(1000 * burst / perSecond))
  return { taken, math.floor(1000 * math.max(0, 1 - tokens + taken) / perSecond) }`;

/** A rate that all gateways share, in a bucket in Redis. Without Redis each has an equal part of it. */
export class SharedRate implements Rate {
  private stock = 0;
  private stockUntil = 0;
  private emptyUntil = 0;
  private readonly waiters: ((passes: boolean) => void)[] = [];
  private share: RateLimit | undefined;

  constructor(
    private readonly key: string,
    readonly perSecond: number,
    private readonly store: Store,
    private readonly membership: Pick<Membership, 'outage' | 'place'>,
  ) {}

  take(now: number): boolean | Promise<boolean> {
    if (this.membership.outage || this.perSecond === 0) return this.takeFromShare(now);
    if (this.stock > 0 && now < this.stockUntil) {
      this.stock--;
      return true;
    }
    if (now < this.emptyUntil) return false;
    return new Promise((resolve) => {
      if (this.waiters.push(resolve) === 1) void this.fetch();
    });
  }

  private async fetch(): Promise<void> {
    const { waiters, perSecond } = this;
    const wanted = waiters.length + Math.floor(perSecond * STOCK_PART);
    const answer = await this.store
      .use((redis) => redis.eval(TAKE, 1, redisKey(this.key), perSecond, wanted) as Promise<[number, number]>)
      .catch(() => undefined);
    const now = performance.now();
    if (answer) {
      const [taken, nextInMs] = answer;
      const served = waiters.splice(0, taken);
      for (const resolve of served) resolve(true);
      this.stock = taken - served.length;
      this.stockUntil = now + STOCK_KEEPS_MS;
      this.emptyUntil = now + nextInMs;
      if (taken === wanted && waiters.length > 0) return this.fetch();
    }
    for (const resolve of waiters.splice(0)) resolve(!answer && this.takeFromShare(now));
  }

  private takeFromShare(now: number): boolean {
    const perSecond = this.perSecond / this.membership.place.size;
    if (this.share?.perSecond !== perSecond) this.share = new RateLimit(perSecond, now);
    return this.share.take(now);
  }
}
