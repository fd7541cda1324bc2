import type { Redis } from 'ioredis';
import type { Logger } from 'pino';
import { messageOf } from '../../../own-connections/connection.js';

const TIMEOUT_MS = 2000;
const RECONNECT_MS = 200;

export const NO_APPEND_ONLY =
  "Redis's append-only file is off, so increments are lost if Redis and the gateway both crash. Set appendonly yes";

/** The gateway's one connection to `counters.redis-url`. It never sends a command twice. */
export class RedisLink {
  /** Why it cannot be used. */
  trouble: string | undefined;
  /** Called at each connection. */
  readonly onReady = new Set<() => void>();
  private client: Redis | undefined;
  private opening: Promise<void> | undefined;
  private isClosed = false;

  constructor(
    private readonly url: string | undefined,
    private readonly log: Logger,
    private readonly onChange: () => void,
  ) {}

  /** Undefined while it is down. */
  get redis(): Redis | undefined {
    return this.client?.status === 'ready' ? this.client : undefined;
  }

  /** Settles after the first attempt. It goes on trying by itself. */
  open(): Promise<void> {
    this.opening ??= this.connect();
    return this.opening;
  }

  /** False too if Redis does not say. */
  async isAppendOnly(): Promise<boolean> {
    const info = await this.redis?.info('persistence').catch(() => '');
    return info?.includes('aof_enabled:1') ?? false;
  }

  /** For a connection that has stopped answering. */
  reset(): void {
    this.redis?.stream.destroy(new Error(`no answer within ${TIMEOUT_MS} ms`));
  }

  close(): void {
    this.isClosed = true;
    this.client?.disconnect();
  }

  private async connect(): Promise<void> {
    if (this.url === undefined) return this.setTrouble('counters.redis-url is not set');
    const { Redis } = await import('ioredis');
    if (this.isClosed) return;
    const client = new Redis(this.url, {
      lazyConnect: true,
      enableOfflineQueue: false,
      autoResendUnfulfilledCommands: false,
      // Fails the commands that are under way when the connection is lost. They would otherwise never settle.
      maxRetriesPerRequest: 0,
      retryStrategy: (): number => RECONNECT_MS,
      connectTimeout: TIMEOUT_MS,
      commandTimeout: TIMEOUT_MS,
    });
    this.client = client;
    client.on('error', (error: unknown) => this.setTrouble(messageOf(error)));
    client.on('close', () => this.setTrouble(this.trouble ?? 'the connection was lost'));
    client.on('ready', async () => {
      this.setTrouble(undefined);
      for (const listener of this.onReady) listener();
      if (!(await this.isAppendOnly()) && this.redis) this.log.warn(NO_APPEND_ONLY);
    });
    // A Redis that is loading its data accepts the connection, and may take minutes to be ready.
    await new Promise<unknown>((resolve) => {
      setTimeout(resolve, 2 * TIMEOUT_MS).unref();
      client.connect().then(resolve, resolve);
    });
    if (!this.redis) this.setTrouble(this.trouble ?? 'it is not ready');
  }

  private setTrouble(trouble: string | undefined): void {
    this.trouble = trouble;
    if (!this.isClosed) this.onChange();
  }
}
