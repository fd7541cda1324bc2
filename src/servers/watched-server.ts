import { once } from 'node:events';
import type { ServerBackend } from '../config/config.js';
import { addressOf } from '../config/server-address.js';
import { type Connection, messageOf } from '../own-connections/connection.js';
import { connectProbe, probe, type Sighting } from './probe.js';
import { unlessGivenUp } from './unless-given-up.js';

export interface Watcher {
  /** Undefined: leave the server alone for now. */
  timing(): { readonly intervalMs: number; readonly timeoutMs: number } | undefined;
  onChecked(server: WatchedServer): void;
}

const WHILE_LEFT_ALONE_MS = 200;

/** One server, and what its last health check found. A slow one holds up no other's checks. */
export class WatchedServer {
  readonly address: string;
  /** Undefined while it is down. */
  sighting: Sighting | undefined = undefined;
  failure: string | undefined = undefined;
  /** It failed by not answering, so its other connections will not end by themselves either. */
  isSilent = false;
  /** When the last finished check began. */
  checkedAt: number | undefined = undefined;
  /** It has all that the primary had committed at this moment. */
  freshAt: number = Number.NEGATIVE_INFINITY;
  runningReads = 0;
  totalReads = 0;
  private connection: Connection | undefined;
  private running: Promise<void> | undefined;
  private timer: NodeJS.Timeout | undefined;
  private isClosed = false;

  constructor(
    readonly backend: ServerBackend,
    private readonly watcher: Watcher,
  ) {
    this.address = addressOf(backend);
  }

  /** Joins the check that is under way, if there is one. It never rejects, and the checks go on from there. */
  check(): Promise<void> {
    clearTimeout(this.timer);
    this.running ??= this.checkOnce().finally(() => {
      this.running = undefined;
      const pauseMs = this.watcher.timing()?.intervalMs ?? WHILE_LEFT_ALONE_MS;
      if (!this.isClosed) this.timer = setTimeout(() => void this.check(), pauseMs).unref();
    });
    return this.running;
  }

  /** Settles after a check that began after this call. */
  async checkAfresh(): Promise<void> {
    await this.running;
    await this.check();
  }

  close(): void {
    this.isClosed = true;
    clearTimeout(this.timer);
    this.disconnect();
  }

  private async checkOnce(): Promise<void> {
    const timing = this.isClosed ? undefined : this.watcher.timing();
    if (!timing) return this.disconnect();
    const startedAt = performance.now();
    const silence = AbortSignal.timeout(timing.timeoutMs);
    const cut = (): void => this.connection?.destroy();
    silence.addEventListener('abort', cut);
    try {
      this.sighting = await this.ask(silence, startedAt + timing.timeoutMs);
      this.failure = undefined;
    } catch (error) {
      this.sighting = undefined;
      this.failure = silence.aborted ? `no answer within ${timing.timeoutMs} ms` : messageOf(error);
    }
    silence.removeEventListener('abort', cut);
    this.isSilent = !this.sighting && silence.aborted;
    this.checkedAt = startedAt;
    if (this.isClosed) this.disconnect();
    else this.watcher.onChecked(this);
  }

  private async ask(silence: AbortSignal, deadline: number): Promise<Sighting> {
    const { backend } = this;
    if (this.connection?.isOpen) {
      try {
        return await probe(backend, this.connection);
      } catch {
        // The server may have closed a kept connection, which says nothing about a new one.
        this.connection.destroy();
      }
    }
    silence.throwIfAborted();
    const opening = connectProbe(backend, Math.max(1, deadline - performance.now()) + 50);
    this.connection = await unlessGivenUp(opening, once(silence, 'abort'), (late) => late.destroy());
    if (!this.connection) throw silence.reason;
    return probe(backend, this.connection);
  }

  private disconnect(): void {
    if (this.connection?.isOpen) this.connection.end().catch(() => {});
    this.connection = undefined;
  }
}
