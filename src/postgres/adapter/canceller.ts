import { SqlError } from '../../errors.js';

/** Aims cancel requests and the statement timeout at the work in hand, and at nothing later. */
export class Canceller {
  private running: AbortController | undefined;
  /** Messages are being handled. A request that falls between two of them waits for the next. */
  private busy = false;
  private waiting: SqlError | undefined;
  private closed: SqlError | undefined;

  /** `queued`: a message has arrived that nobody has looked at yet. */
  cancel(queued: boolean): void {
    const reason = new SqlError('57014', 'canceling statement due to user request');
    if (this.running !== undefined) this.running.abort(reason);
    else if (this.busy || queued) this.waiting = reason;
  }

  close(): void {
    this.closed = new SqlError('57014', 'the client went away');
    this.running?.abort(this.closed);
  }

  setBusy(busy: boolean): void {
    this.busy = busy;
    if (!busy) this.waiting = undefined;
  }

  async guard<T>(controller: AbortController, timeoutMs: number | undefined, work: () => Promise<T>): Promise<T> {
    const early = this.closed ?? this.waiting;
    this.waiting = undefined;
    if (early !== undefined) throw early;
    const expire = (): void => controller.abort(new SqlError('57014', 'canceling statement due to statement timeout'));
    const timer = timeoutMs ? setTimeout(expire, timeoutMs) : undefined;
    this.running = controller;
    try {
      return await work();
    } finally {
      this.running = undefined;
      clearTimeout(timer);
    }
  }
}
