import type { EventEmitter } from 'node:events';
import { expect, vi } from 'vitest';

/** How long a test waits for something that should happen. Only a failing test waits it out. */
export const PATIENCE_MS = 15_000;

/** Asks again until the answer equals `expected`. */
export async function eventually<Answer>(ask: () => Answer | Promise<Answer>, expected: Answer): Promise<void> {
  await vi.waitFor(async () => expect(await ask()).toEqual(expected), { timeout: PATIENCE_MS, interval: 25 });
}

/** Whether the event comes in time. This runs for each reply, and `once` with a signal costs many times as much. */
export function happens(emitter: EventEmitter, event: string): Promise<boolean> {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, PATIENCE_MS, false).unref();
    emitter.once(event, () => {
      clearTimeout(timer);
      resolve(true);
    });
  });
}
