const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** `setTimeout` fires at once for a delay that it cannot hold, such as a limit that is switched off. */
export function deadline(delayMs: number, expire: () => void): NodeJS.Timeout {
  return setTimeout(expire, Math.min(delayMs, LONGEST_TIMER_MS)).unref();
}
