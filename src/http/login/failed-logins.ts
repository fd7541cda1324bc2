import ipaddr from 'ipaddr.js';
import { LRUCache } from 'lru-cache';
import { storedName } from '../../accounts/stored-name.js';
import { ApiError } from '../api/api-error.js';

const WINDOW_MS = 60_000;
const FOR_USER = 10;
const FOR_ADDRESS = 100;
const MAX_COUNTS = 20_000;

export interface Guess {
  readonly address: string;
  readonly user: string;
  /** Of all the credentials and their origin. */
  readonly digest: string;
}

interface Count {
  failures: number;
  readonly until: number;
}

/** Limits the guesses of an address. No count is by user alone, or a stranger could lock an admin out. */
export class FailedLogins {
  private readonly counts = new LRUCache<string, Count>({ max: MAX_COUNTS });

  /** Throws 429 if the address has failed too often. */
  check(guess: Guess): void {
    for (const [key, limit] of limitsOf(guess)) {
      const count = this.current(key);
      if (!count || count.failures < limit) continue;
      const retryAfterSec = Math.ceil((count.until - performance.now()) / 1000);
      throw new ApiError(429, `too many failed logins: try again in ${retryAfterSec} s`, { retryAfterSec });
    }
  }

  /** An attempt counts as failed from its start, or many at once would all pass. The result takes it back. */
  begin(guess: Guess): () => void {
    this.check(guess);
    // A repeat guesses nothing new. Counted as one, a script with an old password would keep its whole address out.
    const isRepeat = (this.current(guess.digest)?.failures ?? 0) > 0;
    const keys = isRepeat ? [guess.digest] : limitsOf(guess).map(([key]) => key);
    const counts = keys.map((key) => {
      const count = this.current(key) ?? { failures: 0, until: performance.now() + WINDOW_MS };
      this.counts.set(key, count);
      count.failures++;
      return count;
    });
    return (): void => {
      for (const count of counts) count.failures--;
    };
  }

  private current(key: string): Count | undefined {
    const count = this.counts.get(key);
    return count && count.until > performance.now() ? count : undefined;
  }
}

function limitsOf({ address, user, digest }: Guess): [key: string, limit: number][] {
  // One IPv6 host commonly has a whole /64.
  const network = ipaddr.IPv6.isValid(address) ? ipaddr.IPv6.parse(address).parts.slice(0, 4).join(':') : address;
  return [
    [network, FOR_ADDRESS],
    [`${network} ${storedName(user)}`, FOR_USER],
    [digest, FOR_USER],
  ];
}
