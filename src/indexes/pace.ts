import { setImmediate } from 'node:timers/promises';

const SLICE_MS = 4;

/** Lets other clients have the event loop during long work: `if (pace.isDue) await pace.rest()`. */
export class Pace {
  private since = performance.now();

  get isDue(): boolean {
    return performance.now() - this.since > SLICE_MS;
  }

  async rest(): Promise<void> {
    await setImmediate();
    this.since = performance.now();
  }
}
