const STEPS = [1, 1.25, 1.5, 2, 2.5, 3, 4, 5, 6, 8];

/** The upper edges of the buckets, from 0.1 ms to 800 s. One more bucket takes the rest. */
export const EDGES_MS: readonly number[] = [-1, 0, 1, 2, 3, 4, 5].flatMap((power) =>
  STEPS.map((step) => Number(`${step}e${power}`)),
);

/** Finished statements by duration. Unlike a `Tally`, two readings can be subtracted to give the time between them. */
export class Latencies {
  readonly buckets = new Float64Array(EDGES_MS.length + 1);
  calls = 0;
  errors = 0;
  totalMs = 0;

  count(durationMs: number, failed: boolean): void {
    let low = 0;
    for (let high = EDGES_MS.length; low < high; ) {
      const middle = (low + high) >> 1;
      if (durationMs <= (EDGES_MS[middle] as number)) high = middle;
      else low = middle + 1;
    }
    (this.buckets[low] as number)++;
    this.calls++;
    this.totalMs += durationMs;
    if (failed) this.errors++;
  }
}

/** Null without any statement. */
export function percentileMs(buckets: readonly number[], percentile: number): number | null {
  let rank = (buckets.reduce((sum, count) => sum + count, 0) * percentile) / 100;
  for (const [index, count] of buckets.entries()) {
    if (count > 0 && rank <= count) {
      const from = EDGES_MS[index - 1] ?? 0;
      return Number((from + (((EDGES_MS[index] ?? from) - from) * rank) / count).toPrecision(3));
    }
    rank -= count;
  }
  return null;
}
