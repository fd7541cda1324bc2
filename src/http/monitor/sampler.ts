import type { Latencies } from '../../catalog/statistics/latencies.js';
import type { Reading } from './readings.js';

/** What happened to one series during some time. It is plain data, and is stored as it is. */
export interface Sample {
  /** Null for the whole gateway. */
  readonly warehouse: string | null;
  /** Null for statements outside the queues, and `true` for all together. */
  readonly queue: string | null | true;
  running: number;
  waiting: number;
  failed: number;
  refused: number;
  killed: number;
  rerun: number;
  readonly buckets: number[];
}

const COUNTS = ['failed', 'refused', 'killed', 'rerun'] as const;

type Totals = Pick<Sample, (typeof COUNTS)[number]> & { readonly calls: number; readonly buckets: Float64Array };

/** Turns counts since the start into counts since the last call. */
export class Sampler {
  private readonly before = new WeakMap<Latencies, Totals>();

  /** Leaves out idle series, and adds the totals of each warehouse and of the gateway. */
  take(readings: readonly Reading[]): Sample[] {
    const samples = readings.flatMap((reading) => this.sample(reading) ?? []);
    const totals = new Map<string | null, Sample>();
    for (const sample of samples) {
      for (const warehouse of [sample.warehouse, null]) {
        const total = totals.get(warehouse);
        if (total) merge(total, sample, (one, other) => one + other);
        else totals.set(warehouse, { ...sample, warehouse, queue: true, buckets: [...sample.buckets] });
      }
    }
    return [...totals.values(), ...samples];
  }

  private sample({
    warehouse,
    queue,
    running,
    waiting,
    refused,
    killed,
    rerun,
    latencies,
  }: Reading): Sample | undefined {
    const before = this.before.get(latencies);
    const now = { failed: latencies.errors, refused, killed, rerun, calls: latencies.calls };
    const since = (name: keyof typeof now): number => now[name] - (before?.[name] ?? 0);
    if (running + waiting + since('calls') === 0 && COUNTS.every((name) => since(name) === 0)) return undefined;
    this.before.set(latencies, { ...now, buckets: latencies.buckets.slice() });
    return {
      warehouse,
      queue,
      running,
      waiting,
      failed: since('failed'),
      refused: since('refused'),
      killed: since('killed'),
      rerun: since('rerun'),
      buckets: Array.from(latencies.buckets, (count, index) => count - (before?.buckets[index] ?? 0)),
    };
  }
}

/** Counts add up. `gauge` combines the numbers of statements running and waiting. */
export function merge(into: Sample, other: Sample, gauge: (one: number, other: number) => number): void {
  into.running = gauge(into.running, other.running);
  into.waiting = gauge(into.waiting, other.waiting);
  for (const name of COUNTS) into[name] += other[name];
  other.buckets.forEach((count, index) => {
    into.buckets[index] = (into.buckets[index] ?? 0) + count;
  });
}
