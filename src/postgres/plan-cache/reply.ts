import { BIND_COMPLETE, PARSE_COMPLETE } from '../protocol/backend.js';
import { Backend } from '../protocol/codes.js';
import type { Client } from '../session/client.js';
import type { Progress } from '../session/progress.js';
import type { Offer } from './offer.js';

/**
 * Turns the replies to a prepared run into those that the client's own messages would have had. Nothing is shown before
 * the first row or the end. A Query describes the rows of a write only when it has succeeded, and reports its statement
 * complete only after the commit.
 */
export class Reply {
  isShown = false;
  private description: Buffer | undefined = undefined;
  private completion: Buffer | undefined = undefined;

  constructor(
    private readonly client: Client,
    private readonly progress: Progress,
    private readonly offer: Offer,
  ) {}

  onRows(chunk: Buffer, from: number, to: number, count: number): void {
    this.show();
    this.progress.onRows(chunk, from, to, count);
    this.client.relay(chunk, from, to);
  }

  onMessage(type: number, chunk: Buffer, from: number, to: number): void {
    const { isQuery } = this.offer;
    if (type === Backend.RowDescription || (type === Backend.NoData && !isQuery)) {
      this.description = chunk.subarray(from, to);
    } else if (type === Backend.CommandComplete) {
      this.show();
      this.completion = chunk.subarray(from, to);
      if (!isQuery) this.complete();
    }
  }

  /** Call before the client gets an error of the execution or of its commit. */
  onError(): void {
    const { isQuery, statement } = this.offer;
    if (isQuery && statement.governedAs !== 'SELECT') this.description = undefined;
    this.completion = undefined;
    this.show();
  }

  /** For a Query, call at the ReadyForQuery. */
  complete(): void {
    const { completion } = this;
    if (!completion) return;
    this.progress.onMessage(Backend.CommandComplete, completion, 0, completion.length);
    this.client.relay(completion);
  }

  private show(): void {
    if (this.isShown) return;
    const { client, description } = this;
    this.isShown = true;
    this.progress.onShortcut({ kind: 'plan_cache' });
    if (!this.offer.isQuery) {
      client.names.confirm();
      client.relay(PARSE_COMPLETE);
      client.relay(BIND_COMPLETE);
    }
    if (description) client.relay(description);
  }
}
