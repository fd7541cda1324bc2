import { LRUCache } from 'lru-cache';

const MOST_DIGESTS = 1000;
/** A difference within this many standard errors may be chance. */
const SURE = 2;
/** A round is precise once its standard error is down to this share of the latency. */
const PRECISION = 0.08;
const NOISE_MEMORY = 32;
const BASELINE_MEMORY = 256;
/** A clock cannot tell shorter statements apart, and a logarithm needs more than zero. */
const LEAST_MS = 0.01;

/** Means and variances are of the logarithm of latency, so that one outlier does not decide a round. */
class Digest {
  baseline = 0;
  baselineCount = 0;
  /** From the differences between successive statements, which a change of load hardly touches. */
  variance = 0;
  count = 0;
  private total = 0;
  private seen = 0;
  private last = 0;

  get mean(): number {
    return this.total / this.count;
  }

  /** Of the difference between this round's mean and the baseline. */
  get error(): number {
    return Math.sqrt(this.variance * (1 / this.count + 1 / this.baselineCount));
  }

  add(latencyMs: number): void {
    const value = Math.log(latencyMs);
    if (this.seen > 0) this.variance += ((value - this.last) ** 2 / 2 - this.variance) / this.seen;
    this.seen = Math.min(this.seen + 1, NOISE_MEMORY);
    this.last = value;
    this.count++;
    this.total += value;
  }

  learn(isUnloaded: boolean): void {
    const gap = this.mean - this.baseline;
    const hasMoved = this.baselineCount === 0 || Math.abs(gap) > SURE * this.error;
    if (isUnloaded || this.baselineCount === 0 || (hasMoved && gap < 0)) {
      // Among many rounds some are fast by chance, so under load a round only ever pulls the baseline part of the way.
      const kept = hasMoved && isUnloaded ? 0 : this.baselineCount;
      this.baseline += (gap * this.count) / (this.count + kept);
      this.baselineCount = Math.min(this.count + kept, BASELINE_MEMORY);
    }
  }

  clearRound(): void {
    this.count = this.total = 0;
  }
}

/** Actual over expected throughput, which by Little's law is unloaded over actual latency. */
export interface Efficiency {
  readonly likely: number;
  /** With the benefit of the doubt. */
  readonly atBest: number;
}

/** A round's latencies beside the unloaded ones. By digest, since statements differ far more than load makes them. */
export class Latencies {
  count = 0;
  totalMs = 0;
  private totalVariance = 0;
  /** Statements that have not been seen before are judged together. */
  private readonly strangers = new Digest();
  private readonly digests = new LRUCache<string, Digest>({ max: MOST_DIGESTS });
  private readonly inRound = new Set<Digest>();

  get isPrecise(): boolean {
    return Math.sqrt(this.totalVariance) <= PRECISION * this.count;
  }

  add(key: string, latencyMs: number): void {
    const digest = this.digests.get(key) ?? this.strangers;
    if (digest === this.strangers) this.digests.set(key, new Digest());
    digest.add(Math.max(LEAST_MS, latencyMs));
    this.inRound.add(digest);
    this.count++;
    this.totalMs += latencyMs;
    this.totalVariance += digest.variance;
  }

  /** Statements without a baseline give no sign of load. */
  efficiency(): Efficiency {
    let actualMs = 0;
    let unloadedMs = 0;
    let doubt = 0;
    for (const digest of this.inRound) {
      if (digest.baselineCount === 0) continue;
      const typicalMs = digest.count * Math.exp(digest.baseline);
      unloadedMs += typicalMs;
      actualMs += digest.count * Math.exp(digest.mean);
      doubt += (typicalMs * digest.error) ** 2;
    }
    if (actualMs === 0) return { likely: 1, atBest: 1 };
    const likely = unloadedMs / actualMs;
    return { likely, atBest: likely * Math.exp((SURE * Math.sqrt(doubt)) / unloadedMs) };
  }

  /** `isUnloaded`: the round ran at a concurrency that the server is known to bear. */
  endRound(isUnloaded: boolean): void {
    for (const digest of this.inRound) digest.learn(isUnloaded);
    this.discardRound();
  }

  discardRound(): void {
    for (const digest of this.inRound) digest.clearRound();
    this.inRound.clear();
    this.count = this.totalMs = this.totalVariance = 0;
  }
}
