import { LRUCache } from 'lru-cache';

const TEXT_RUNS = { first: 2, afterLoss: 4 };
/** Planning is a small part of a longer statement, which a worse plan could make much longer. */
const LONGEST_MS = 250;
/** Prepared runs between two of the text. Those that take nearly as long may hide a text that has become quick. */
const COMPARE_AFTER = { usually: 64, inDoubt: 4 };
const LITTLE_GAIN = 0.8;
/** In runs of the text: what a statement may lose at first, and the most that it can save up against a stall. */
const CREDIT = { first: 8, most: 256 };
const PAUSE = { mostPerLostMs: 20, mostMs: 30_000 };
const SLOW_VALUES = { times: 5, plusMs: 5, shunnedPerMs: 500, mostMs: 600_000, kept: 64 };

/** Values whose last prepared run was slow. */
interface Suspect {
  readonly slowAt: number;
  readonly shunnedUntil: number;
}

/**
 * Keeps a statement prepared only while that saves time. A server that has settled on one plan for all values never
 * looks back, so the prepared statement's runs are held against runs of the text, of which there are always a few.
 * A stall or a rise in load looks like a bad plan, so only a loss that repeats has lasting consequences.
 */
export class Payoff {
  private textRuns = 0;
  private textRunsDue = TEXT_RUNS.first;
  /** A moving average. */
  private textMs = 0;
  private savedMs = 0;
  /** What has been lost and not won back, and how often the statement has been stopped since it began to owe. */
  private owed = { ms: 0, stops: 0 };
  private stoppedAt = 0;
  private pausedUntil = 0;
  private sinceText = { runs: 0, ms: 0 };
  private suspects: LRUCache<string, Suspect> | undefined = undefined;

  /** Whether the next run should be of the prepared statement. */
  isPromising(now: number): boolean {
    const { runs, ms } = this.sinceText;
    const gainsLittle = ms > LITTLE_GAIN * runs * this.textMs;
    if (runs >= (gainsLittle ? COMPARE_AFTER.inDoubt : COMPARE_AFTER.usually)) {
      this.sinceText = { runs: 0, ms: 0 };
      return false;
    }
    return this.textRuns >= this.textRunsDue && this.textMs < LONGEST_MS && now >= this.pausedUntil;
  }

  shuns(values: () => string, now: number): boolean {
    return now < (this.suspects?.get(values())?.shunnedUntil ?? 0);
  }

  onText(ms: number): void {
    // The first run also fills the server's caches.
    if (++this.textRuns > TEXT_RUNS.first) this.textMs += (ms - this.textMs) / 4;
    else this.textMs = this.textRuns === 1 ? ms : Math.min(this.textMs, ms);
  }

  /** False if the statement has lost more than it had saved. It is then relayed for a while. */
  onPrepared(since: number, now: number, values: () => string): boolean {
    // One stall holds up all the runs that are under way.
    if (since < this.stoppedAt) return true;
    const { textMs, owed } = this;
    const ms = now - since;
    this.sinceText.runs++;
    this.sinceText.ms += ms;
    if (ms > SLOW_VALUES.times * textMs + SLOW_VALUES.plusMs) this.suspect(values(), since, now);
    else this.suspects?.delete(values());
    owed.ms = Math.min(Math.max(owed.ms + ms - textMs, 0), PAUSE.mostMs);
    if (owed.ms === 0) owed.stops = 0;
    this.savedMs = Math.min(this.savedMs + textMs - ms, CREDIT.most * textMs);
    if (this.savedMs >= -CREDIT.first * textMs) return true;
    this.stop(now);
    return false;
  }

  private suspect(values: string, since: number, now: number): void {
    this.suspects ??= new LRUCache({ max: SLOW_VALUES.kept });
    const before = this.suspects.get(values);
    if (before && since < before.slowAt) return;
    const shunnedMs = before ? Math.min(SLOW_VALUES.shunnedPerMs * (now - since), SLOW_VALUES.mostMs) : 0;
    this.suspects.set(values, { slowAt: now, shunnedUntil: now + shunnedMs });
  }

  private stop(now: number): void {
    const perLostMs = Math.min(Math.floor(2 ** (this.owed.stops++ - 1)), PAUSE.mostPerLostMs);
    this.stoppedAt = now;
    this.pausedUntil = now + Math.min(-this.savedMs * perLostMs, PAUSE.mostMs);
    this.textRunsDue = this.textRuns + TEXT_RUNS.afterLoss;
    this.savedMs = 0;
  }
}
