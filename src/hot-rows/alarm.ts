import type { Clock } from '../admission/clock.js';

/**
 * Wakes a waiter by its deadline. Nearly every wait ends long before, so the timer is left to run, and serves the later
 * waits too: a needless wake costs less than a timer for each.
 */
export class Alarm {
  private ringsAt = Number.POSITIVE_INFINITY;
  private stopTimer: (() => void) | undefined = undefined;

  constructor(
    private readonly clock: Clock,
    private readonly waiter: { wake(): void },
  ) {}

  /** If it has not, the waiter is woken no later than then. */
  hasPassed(deadline: number): boolean {
    if (this.ringsAt <= deadline) return false;
    const leftMs = deadline - this.clock.now();
    if (leftMs <= 0) return true;
    this.stop();
    this.ringsAt = deadline;
    this.stopTimer = this.clock.after(leftMs, () => {
      this.stop();
      this.waiter.wake();
    });
    return false;
  }

  stop(): void {
    this.stopTimer?.();
    this.stopTimer = undefined;
    this.ringsAt = Number.POSITIVE_INFINITY;
  }
}
