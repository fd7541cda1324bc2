import { LRUCache } from 'lru-cache';

/** One trip may be a lock or an unusual value. */
const TRIPS_IN_A_ROW = 2;
const MOST_DIGESTS = 1000;

export interface Suspect {
  readonly database: string;
  readonly digest: string;
}

export interface Watch extends Suspect {
  trips: number;
  until: number;
}

/** The digests that keep tripping one queue's breaker. When a watch has run out, the next trip renews it. */
export class WatchList {
  private readonly watches = new LRUCache<string, Watch>({ max: MOST_DIGESTS });

  constructor(private readonly watchMs: number) {}

  onTripped(suspect: Suspect, now: number): void {
    const watch = this.watches.get(keyOf(suspect)) ?? { ...suspect, trips: 0, until: Number.NEGATIVE_INFINITY };
    if (++watch.trips >= TRIPS_IN_A_ROW) watch.until = now + this.watchMs;
    this.watches.set(keyOf(suspect), watch);
  }

  onEndedInTime(suspect: Suspect, now: number): void {
    if (this.watches.size > 0 && this.remainingMs(suspect, now) === 0) this.watches.delete(keyOf(suspect));
  }

  remainingMs(suspect: Suspect, now: number): number {
    return Math.max(0, (this.watches.get(keyOf(suspect))?.until ?? now) - now);
  }

  inForce(now: number): Watch[] {
    return [...this.watches.values()].filter(({ until }) => until > now);
  }
}

function keyOf({ database, digest }: Suspect): string {
  return digest + database;
}
