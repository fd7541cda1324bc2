import type { HotRowHost } from '../host.js';

/** Asks the servers who waits for a lock, and raises the alert. */
export class LockWatch {
  constructor(readonly host: HotRowHost) {}

  async close(): Promise<void> {}
}
