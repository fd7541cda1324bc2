export interface Rate {
  readonly perSecond: number;
  /** Counts a statement. False if it is one too many. */
  take(now: number): boolean | Promise<boolean>;
}

/** A token bucket that holds one second's worth, and at least one token unless the rate is zero. */
export class RateLimit implements Rate {
  private tokens: number;
  private readonly burst: number;

  constructor(
    readonly perSecond: number,
    private filledAt: number,
  ) {
    this.burst = this.tokens = perSecond === 0 ? 0 : Math.max(1, perSecond);
  }

  take(now: number): boolean {
    this.tokens = Math.min(this.burst, this.tokens + ((now - this.filledAt) * this.perSecond) / 1000);
    this.filledAt = now;
    if (this.tokens < 1) return false;
    this.tokens--;
    return true;
  }
}
