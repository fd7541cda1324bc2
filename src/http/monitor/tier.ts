import { percentileMs } from '../../catalog/statistics/latencies.js';
import type { Point } from '../api/contract/index.js';
import { merge, type Sample } from './sampler.js';

/** A step keeps its totals and its busiest queues, up to this many series in all. */
const MAX_SERIES = 64;

export type Row = readonly [
  warehouse: Sample['warehouse'],
  queue: Sample['queue'],
  running: number,
  waiting: number,
  finished: number,
  failed: number,
  refused: number,
  killed: number,
  rerun: number,
  p50: number | null,
  p95: number | null,
  p99: number | null,
];

export interface Step {
  /** Its end. */
  readonly at: number;
  readonly rows: readonly Row[];
}

export interface StoredTier {
  readonly steps: readonly Step[];
  readonly openUntil: number;
  readonly open: readonly Sample[];
}

/** The history at one resolution. The open step keeps whole histograms, so percentiles are never averaged. */
export class Tier {
  private closed: Step[] = [];
  private openUntil = 0;
  private readonly open = new Map<string, Sample>();
  /** Each step is encoded once, or a save would hold up the clients. */
  private readonly encoded = new WeakMap<Step, string>();

  constructor(
    readonly stepMs: number,
    readonly rangeMs: number,
  ) {}

  steps(now: number): Step[] {
    return this.closed.filter(({ at }) => at > now - this.rangeMs);
  }

  /** The samples are of the time just before `at`. */
  add(at: number, samples: readonly Sample[]): void {
    const until = Math.ceil(at / this.stepMs) * this.stepMs;
    if (until !== this.openUntil) this.close();
    this.openUntil = until;
    for (const sample of samples) {
      const key = JSON.stringify([sample.warehouse, sample.queue]);
      const known = this.open.get(key);
      if (known) merge(known, sample, Math.max);
      else this.open.set(key, { ...sample, buckets: [...sample.buckets] });
    }
    if (at === until) this.close();
  }

  restore({ steps, openUntil, open }: StoredTier): void {
    this.closed = [...steps];
    if (openUntil > 0) this.add(openUntil - 1, open);
  }

  /** The JSON of a `StoredTier`. */
  encode(): string {
    const steps = this.closed.map((step) => {
      const text = this.encoded.get(step) ?? JSON.stringify(step);
      this.encoded.set(step, text);
      return text;
    });
    return `{"steps":[${steps.join(',')}],"openUntil":${this.openUntil},"open":${JSON.stringify(this.busiest())}}`;
  }

  private close(): void {
    const at = this.openUntil;
    if (at === 0) return;
    // After the clock was set back, the later steps give way.
    const kept = this.closed.filter((step) => step.at > at - this.rangeMs && step.at < at);
    this.closed = [...kept, { at, rows: this.busiest().map(rowOf) }];
    this.open.clear();
    this.openUntil = 0;
  }

  private busiest(): Sample[] {
    const samples = [...this.open.values()];
    if (samples.length <= MAX_SERIES) return samples;
    const weight = (sample: Sample): number =>
      sample.queue === true ? Number.MAX_SAFE_INTEGER : finishedOf(sample) + sample.running + sample.waiting;
    return samples.sort((one, other) => weight(other) - weight(one)).slice(0, MAX_SERIES);
  }
}

function finishedOf({ buckets }: Sample): number {
  return buckets.reduce((sum, count) => sum + count, 0);
}

function rowOf(sample: Sample): Row {
  const { warehouse, queue, running, waiting, failed, refused, killed, rerun, buckets } = sample;
  const latency = [percentileMs(buckets, 50), percentileMs(buckets, 95), percentileMs(buckets, 99)] as const;
  return [warehouse, queue, running, waiting, finishedOf(sample), failed, refused, killed, rerun, ...latency];
}

export function pointOf(at: number, row: Row): Point {
  const [, , running, waiting, finished, failed, refused, killed, rerun, p50_ms, p95_ms, p99_ms] = row;
  return { at, running, waiting, finished, failed, refused, killed, rerun, p50_ms, p95_ms, p99_ms };
}
