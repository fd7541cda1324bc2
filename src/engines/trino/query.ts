import type { IncomingHttpHeaders } from 'node:http';
import { setTimeout as delay } from 'node:timers/promises';
import type { LiveConfig } from '../../config/config.js';
import { type EngineValues, valueOrDefault } from '../../config/engine-values.js';
import { GatewayError, SqlError } from '../../errors.js';
import { unreachable } from '../../wire/server-socket.js';
import { type Headers, type Reply, StaleConnection, type TrinoEndpoint } from './endpoint.js';
import { type Locate, refusal, TrinoFailure } from './errors.js';
import { unenforcedExcess } from './memory-limits.js';
import { type Page, readPage, type TrinoError } from './page.js';

/** Trino abandons a query that nobody has asked about for `query.client.timeout`, which is at least 5 s. */
const HEARTBEAT_MS = 2000;
const RETRY_PAUSE_MS = 100;
const MAX_RETRY_MS = 60_000;
/** Larger pages are no faster. */
const MAX_PAGE_BYTES = 2 * 1024 * 1024;
const TRY_AGAIN: ReadonlySet<number> = new Set([429, 502, 503, 504]);

export interface QueryRequest {
  readonly endpoint: TrinoEndpoint;
  readonly config: LiveConfig;
  readonly sql: string;
  readonly headers: Headers;
  readonly values: EngineValues;
  readonly signal: AbortSignal;
  readonly locate?: Locate | undefined;
  onPage?(page: Page, headers: IncomingHttpHeaders): void;
}

/**
 * One statement on Trino. The POST only registers it, and the first GET starts it. A GET may be repeated, since Trino
 * keeps its last reply. So the statement is never sent twice once it may have run.
 */
export class TrinoQuery {
  id = '';
  hasStarted = false;
  /** Settles when Trino has reported its end, or cannot be asked any more. */
  readonly ended: Promise<void>;
  /** What the requests after the first carry. */
  readonly identity: Headers;
  private markEnded!: () => void;
  private isOver = false;
  private wantsStop = false;
  /** Why the gateway itself stops it. */
  private excess: TrinoError | undefined;
  private next: string | undefined;
  private last: string | undefined;
  private ahead: Promise<Page> | undefined;
  private heartbeat: NodeJS.Timeout | undefined;
  private readonly aheadBytes: number;
  private readonly pageBytes: number;

  constructor(readonly request: QueryRequest) {
    const { headers, values, signal } = request;
    this.identity = { 'x-trino-user': headers['x-trino-user'] as string };
    this.aheadBytes = valueOrDefault(values, 'exchange.max-buffer-size');
    const wanted = Math.min(MAX_PAGE_BYTES, valueOrDefault(values, 'exchange.max-response-size'), this.aheadBytes / 2);
    this.pageBytes = Math.floor(wanted);
    this.ended = new Promise((resolve) => {
      this.markEnded = resolve;
    });
    signal.addEventListener('abort', this.askToStop);
  }

  /**
   * The next page, or undefined after the last. After an abort the pages go on until Trino has stopped, and show
   * whether it had finished first.
   */
  async read(): Promise<Page | undefined> {
    if (this.isOver && !this.ahead) return undefined;
    const coming = this.ahead ?? this.fetch();
    this.ahead = undefined;
    const page = await coming;
    const { locate, config } = this.request;
    const error = (page.error?.errorName === 'USER_CANCELED' && this.excess) || page.error;
    if (error) throw new TrinoFailure(error, page.id, locate, config().http.stackTraceVisible);
    if (page.data && !this.isOver && 2 * page.data.length <= this.aheadBytes) {
      this.ahead = this.fetch();
      this.ahead.catch(() => undefined);
    }
    return page;
  }

  /** Call when no `read` is under way. Never rejects. */
  async stop(): Promise<void> {
    if (!this.wantsStop) this.askToStop();
    try {
      while (await this.read());
    } catch {
      // That it ends is all that matters.
    }
  }

  private readonly askToStop = (): void => {
    this.wantsStop = true;
    if (this.hasStarted && this.next) this.tell('DELETE', this.next);
  };

  private tell(method: string, path: string): void {
    this.request.endpoint.send(method, path, this.identity).catch(() => undefined);
  }

  private async fetch(): Promise<Page> {
    clearInterval(this.heartbeat);
    try {
      if (!this.hasStarted) this.request.signal.throwIfAborted();
      const reply = this.next === undefined ? await this.submit() : await this.poll(this.next);
      const page = readPage(reply.body);
      this.id = page.id;
      [this.last, this.next] = [this.next, page.nextUri && new URL(page.nextUri).pathname];
      this.request.onPage?.(page, reply.headers);
      this.excess ??= unenforcedExcess(this.request.values, page.stats.peakMemoryBytes);
      if (!this.next) this.end();
      // The request may have been lost, or have named a page that is gone by now.
      else if (this.wantsStop || this.excess) this.askToStop();
      else if (this.last) this.heartbeat = setInterval(() => this.tell('HEAD', this.last as string), HEARTBEAT_MS);
      return page;
    } catch (error) {
      this.askToStop();
      this.end();
      throw error;
    }
  }

  private async submit(): Promise<Reply> {
    const { endpoint, sql, headers, signal } = this.request;
    try {
      const all = { ...headers, 'content-type': 'text/plain; charset=utf-8' };
      const reply = await endpoint.send('POST', '/v1/statement', all, sql, signal);
      if (reply.status !== 200) throw refusal(reply);
      return reply;
    } catch (error) {
      signal.throwIfAborted();
      if (error instanceof StaleConnection) return this.submit();
      throw error instanceof SqlError ? error : unreachable(endpoint.backend, causeOf(error));
    }
  }

  private async poll(path: string): Promise<Reply> {
    const { endpoint, config } = this.request;
    this.hasStarted = true;
    for (let giveUpAt: number | undefined; ; await delay(RETRY_PAUSE_MS)) {
      const reply = await endpoint
        .send('GET', `${path}?targetResultSize=${this.pageBytes}B`, this.identity)
        .catch(causeOf);
      if (typeof reply !== 'string' && reply.status === 200) return reply;
      giveUpAt ??= performance.now() + Math.min(config().pool.connectTimeoutMs, MAX_RETRY_MS);
      if (performance.now() < giveUpAt && (typeof reply === 'string' || TRY_AGAIN.has(reply.status))) continue;
      const cause = typeof reply === 'string' ? reply : `HTTP ${reply.status}`;
      throw new GatewayError('server-lost', `contact with Trino was lost during query ${this.id} (${cause})`);
    }
  }

  private end(): void {
    this.isOver = true;
    this.next = undefined;
    this.request.signal.removeEventListener('abort', this.askToStop);
    this.markEnded();
  }
}

function causeOf(error: unknown): string {
  const { message, code } = error as NodeJS.ErrnoException;
  return message || String(code);
}
