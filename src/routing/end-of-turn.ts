export interface Flushable {
  /** Only this file writes to it. */
  flushIsDue: boolean;
  flush(): void;
}

let due: Flushable[] = [];

/**
 * Puts writes off until the event loop has read all that is ready. A write wakes another process, which may take the
 * core and empty its caches, so it costs less to do all the deciding first.
 */
export function flushAtEndOfTurn(flushable: Flushable): void {
  if (flushable.flushIsDue) return;
  flushable.flushIsDue = true;
  if (due.push(flushable) === 1) setImmediate(flushAll);
}

function flushAll(): void {
  const flushables = due;
  due = [];
  for (const flushable of flushables) {
    flushable.flushIsDue = false;
    flushable.flush();
  }
}
