import type { LiveConfig } from '../config/config.js';

/** Applies `idle-transaction-timeout` to one client, with no timer call on most statements. */
export class IdleWatch {
  private since: number | undefined;
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly config: LiveConfig,
    private readonly onTimeout: () => void,
  ) {}

  /** The client is in a transaction and it is its turn. */
  start(): void {
    const limitMs = this.config().idleTransactionTimeoutMs;
    if (limitMs === Number.POSITIVE_INFINITY) return;
    this.since ??= performance.now();
    this.timer ??= setTimeout(() => this.check(), this.since + limitMs - performance.now());
  }

  stop(): void {
    this.since = undefined;
  }

  close(): void {
    clearTimeout(this.timer);
  }

  private check(): void {
    this.timer = undefined;
    if (this.since === undefined) return;
    if (performance.now() - this.since >= this.config().idleTransactionTimeoutMs) this.onTimeout();
    else this.start();
  }
}
