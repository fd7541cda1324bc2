import { LRUCache } from 'lru-cache';

const FIRST_LIMIT = 2;
const MOST = 1000;
const LEAST_ROUND_MS = 100;
const LEAST_SAMPLES = 4;
const ROUNDS_HELD_AFTER_CUT = 8;
const PROBE_EVERY_MS = 30_000;
const LEAST_STALL_MS = 2000;
/** Latency under this share of the baseline shows that the baseline was taken under load, or with a cold cache. */
const CLEARLY_FASTER = 0.8;
const MOST_DIGESTS = 1000;
/** Statements that have not been seen before are judged together. */
const STRANGERS = '';

interface Baseline {
  meanMs: number;
  /** The limit that it was measured at. */
  limit: number;
}

/**
 * Finds `max_concurrency` with TCP Vegas (Brakmo and Peterson, 1995). A round compares its throughput with what the
 * same statements would reach at their unloaded latency. The gap is the backlog: statements that only add delay.
 */
export class AutoLimit {
  limit = FIRST_LIMIT;
  private phase: 'doubling' | 'steady' | 'probing' = 'doubling';
  private heldRounds = 0;
  private probeAt: number;
  private roundMeanMs = 0;
  private stalls = 0;
  /** For each digest, since a queue's statements differ far more than load makes them. */
  private readonly baselines = new LRUCache<string, Baseline>({ max: MOST_DIGESTS });
  private readonly seen = new LRUCache<string, true>({ max: MOST_DIGESTS });
  private samples = new Map<string, { count: number; totalMs: number }>();
  private count = 0;
  private wasFull = false;

  constructor(private roundStart: number) {
    this.probeAt = roundStart + PROBE_EVERY_MS;
  }

  /** How long a full queue may go without a statement ending before `onStall` is due. */
  get stallMs(): number {
    return Math.min(Math.max(LEAST_STALL_MS, 4 * this.roundMeanMs) * 2 ** this.stalls, 2 ** 30);
  }

  /** What runs may be blocked or idle, and then no sample would ever let the rest in. */
  onStall(): void {
    this.stalls++;
    this.limit = Math.min(MOST, this.limit + 1);
  }

  /** `isFull`: the limit was holding a statement back. */
  onEnded(digest: string, startedAt: number, now: number, isFull: boolean): void {
    this.stalls = 0;
    if (startedAt < this.roundStart) return;
    const key = this.seen.get(digest) ? digest : STRANGERS;
    if (key === STRANGERS) this.seen.set(digest, true);
    const sample = this.samples.get(key) ?? { count: 0, totalMs: 0 };
    this.samples.set(key, sample);
    sample.count++;
    sample.totalMs += now - startedAt;
    this.wasFull ||= isFull;
    if (++this.count >= Math.max(LEAST_SAMPLES, this.limit) && now - this.roundStart >= LEAST_ROUND_MS) {
      this.endRound(now);
    }
  }

  private endRound(now: number): void {
    const efficiency = this.learn();
    if (this.wasFull) this.adjust(efficiency, now);
    this.samples = new Map();
    this.count = 0;
    this.wasFull = false;
    this.roundStart = now;
  }

  /** Returns actual over expected throughput, which by Little's law is unloaded over actual latency. */
  private learn(): number | undefined {
    let unloadedMs = 0;
    let actualMs = 0;
    let allMs = 0;
    for (const [key, { count, totalMs }] of this.samples) {
      const meanMs = totalMs / count;
      const baseline = this.baselines.get(key);
      allMs += totalMs;
      if (!baseline) {
        this.baselines.set(key, { meanMs, limit: this.limit });
        continue;
      }
      unloadedMs += count * baseline.meanMs;
      actualMs += totalMs;
      const isLighter = this.limit < baseline.limit;
      if (this.limit > baseline.limit && meanMs >= CLEARLY_FASTER * baseline.meanMs) continue;
      baseline.meanMs += (meanMs - baseline.meanMs) * (isLighter ? 1 : count / (count + LEAST_SAMPLES));
      baseline.limit = Math.min(baseline.limit, this.limit);
    }
    this.roundMeanMs = allMs / this.count;
    return actualMs > 0 ? unloadedMs / actualMs : undefined;
  }

  private adjust(efficiency: number | undefined, now: number): void {
    const { limit } = this;
    if (efficiency === undefined) return;
    if (now >= this.probeAt || (this.phase === 'probing' && efficiency > 1 / CLEARLY_FASTER)) {
      // Vegas's weakness is a baseline taken under load, so it is taken again at half the limit, as long as that helps.
      this.probeAt = now + PROBE_EVERY_MS;
      this.phase = 'probing';
      this.limit = Math.ceil(limit / 2);
      return;
    }
    if (this.phase === 'probing') this.phase = 'doubling';
    const backlog = limit * (1 - efficiency);
    const alpha = Math.max(0.4, 0.1 * limit);
    if (backlog > 2 * alpha) {
      this.limit = Math.max(1, limit - Math.ceil(backlog / 2));
      this.heldRounds = ROUNDS_HELD_AFTER_CUT;
    } else if (this.heldRounds > 0) {
      this.heldRounds--;
    } else if (backlog < alpha) {
      this.limit = Math.min(MOST, this.phase === 'doubling' ? 2 * limit : limit + Math.floor(Math.sqrt(limit)));
    }
    if (backlog >= alpha) this.phase = 'steady';
  }
}
