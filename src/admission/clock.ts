export interface Clock {
  /** Milliseconds that never go backwards. */
  now(): number;
  /** Returns a function that calls the timer off. */
  after(delayMs: number, callback: () => void): () => void;
}

export const systemClock: Clock = {
  now: (): number => performance.now(),
  after(delayMs: number, callback: () => void): () => void {
    const timer = setTimeout(callback, Math.ceil(delayMs));
    return (): void => clearTimeout(timer);
  },
};
