import { LRUCache } from 'lru-cache';

const TEXT_RUNS_FIRST = 2;
/** Planning is a small part of a longer statement, which a worse plan could make much longer. */
const LONGEST_MS = 250;
/** Prepared runs between two of the text. Those that take nearly as long may hide a text that has become quick. */
const COMPARE_AFTER = { usually: 64, inDoubt: 4 };
const LITTLE_GAIN = 0.8;
/** In runs of the text: what a statement may lose at first, and the most that it can save up against a stall. */
const CREDIT = { first: 8, most: 256 };
const PAUSE = { perLostMs: 20, mostMs: 30_000 };
const SLOW_VALUES = { times: 5, plusMs: 5, shunnedPerMs: 500, mostMs: 600_000, kept: 64 };

/**
 * Keeps a statement prepared only while that saves time. A server that has settled on one plan for all values never
 * looks back, so the prepared statement's runs are held against runs of the text, of which there are always a few.
 */
export class Payoff {
  private textRuns = 0;
  /** A moving average. */
  private textMs = 0;
  private savedMs = 0;
  private pausedUntil = 0;
  private sinceText = { runs: 0, ms: 0 };
  private slowValues: LRUCache<string, true> | undefined = undefined;

  get hasSlowValues(): boolean {
    return this.slowValues !== undefined;
  }

  /** Whether the next run should be of the prepared statement. */
  isPromising(now: number): boolean {
    const { runs, ms } = this.sinceText;
    const gainsLittle = ms > LITTLE_GAIN * runs * this.textMs;
    if (runs >= (gainsLittle ? COMPARE_AFTER.inDoubt : COMPARE_AFTER.usually)) {
      this.sinceText = { runs: 0, ms: 0 };
      return false;
    }
    return this.textRuns >= TEXT_RUNS_FIRST && this.textMs < LONGEST_MS && now >= this.pausedUntil;
  }

  shuns(values: string): boolean {
    return this.slowValues?.has(values) ?? false;
  }

  onText(ms: number): void {
    // The first run also fills the server's caches.
    if (++this.textRuns > TEXT_RUNS_FIRST) this.textMs += (ms - this.textMs) / 4;
    else this.textMs = this.textRuns === 1 ? ms : Math.min(this.textMs, ms);
  }

  /** False if the statement has lost more than it had saved. It is then relayed for a while. */
  onPrepared(ms: number, now: number, values: () => string): boolean {
    const { textMs } = this;
    this.sinceText.runs++;
    this.sinceText.ms += ms;
    if (ms > SLOW_VALUES.times * textMs + SLOW_VALUES.plusMs) {
      this.slowValues ??= new LRUCache({ max: SLOW_VALUES.kept });
      const ttl = Math.ceil(Math.min(SLOW_VALUES.shunnedPerMs * ms, SLOW_VALUES.mostMs));
      this.slowValues.set(values(), true, { ttl });
    }
    this.savedMs = Math.min(this.savedMs + textMs - ms, CREDIT.most * textMs);
    if (this.savedMs >= -CREDIT.first * textMs) return true;
    this.pausedUntil = now + Math.min(-this.savedMs * PAUSE.perLostMs, PAUSE.mostMs);
    this.savedMs = 0;
    return false;
  }
}
