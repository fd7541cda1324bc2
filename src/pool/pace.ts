/** Past this a server that reads for many clients is waiting for its disk, or computing, and not just answering. */
const SLOW_READ_MS = 0.15;
/** Waking the server and then this process takes this much longer than it does at best, however small the batch. */
const WAKE_UP_MS = 0.5;
/** How much of its weight each batch leaves to those before it. */
const MEMORY = 15 / 16;
/** No batch counts for more than this above the usual, so that a wait for a lock does not pass for a slow server. */
const MOST_SURPRISE_MS = 10;

/** How fast a server answers batches of point reads. */
export class Pace {
  usualBatchMs = 0;
  private roundTripMs = Number.POSITIVE_INFINITY;
  private workMs = 0;
  private reads = 0;

  get isSlow(): boolean {
    return this.backlogMs(SLOW_READ_MS) > 0;
  }

  /** How much longer the recent reads took than they would have at `readMs` each. */
  backlogMs(readMs: number): number {
    return this.workMs - readMs * this.reads;
  }

  forgetReads(): void {
    this.workMs = this.reads = 0;
  }

  /** `sinceLastMs`: the time since the batch before it on the same connection was answered. */
  onBatch(reads: number, elapsedMs: number, sinceLastMs: number): void {
    const cappedMs = Math.min(elapsedMs, 2 * this.usualBatchMs + MOST_SURPRISE_MS);
    this.usualBatchMs += (cappedMs - this.usualBatchMs) / 8;
    this.roundTripMs = Math.min(this.roundTripMs, elapsedMs);
    this.workMs = MEMORY * this.workMs + Math.max(0, Math.min(cappedMs - this.roundTripMs - WAKE_UP_MS, sinceLastMs));
    this.reads = MEMORY * this.reads + reads;
  }
}
