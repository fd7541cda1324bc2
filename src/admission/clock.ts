export interface Clock {
  /** Milliseconds that never go backwards. */
  now(): number;
  /** Milliseconds since 1970. */
  date(): number;
  /** Returns a function that calls the timer off. */
  after(delayMs: number, callback: () => void): () => void;
}

export const systemClock: Clock = {
  now: (): number => performance.now(),
  date: (): number => Date.now(),
  after(delayMs: number, callback: () => void): () => void {
    const timer = setTimeout(callback, Math.ceil(delayMs)).unref();
    return (): void => clearTimeout(timer);
  },
};
