import type { Redis } from 'ioredis';
import { messageOf } from './connection.js';

const TIMEOUT_MS = 2000;
const RECONNECT_MS = 200;

/** A connection to Redis that comes back by itself, and never sends a command twice. */
export class RedisConnection {
  /** Why it cannot be used. */
  trouble: string | undefined;
  /** Called at each connection. */
  readonly onReady = new Set<() => void>();
  private client: Redis | undefined;
  private opening: Promise<void> | undefined;
  private isClosed = false;

  constructor(
    private readonly property: string,
    private readonly url: string | undefined,
    private readonly onChange: () => void,
  ) {}

  /** Undefined while it is down. */
  get redis(): Redis | undefined {
    return this.client?.status === 'ready' && this.trouble === undefined ? this.client : undefined;
  }

  /** Settles after the first attempt. It goes on trying by itself. */
  open(): Promise<void> {
    this.opening ??= this.connect();
    return this.opening;
  }

  /** For a connection that has stopped answering, or that `cause` shows to be of no more use. */
  reset(cause: Error = new Error(`no answer within ${TIMEOUT_MS} ms`)): void {
    this.redis?.stream.destroy(cause);
  }

  close(): void {
    this.isClosed = true;
    this.client?.disconnect();
  }

  private async connect(): Promise<void> {
    if (this.url === undefined) return this.setTrouble(`${this.property} is not set`);
    const { Redis } = await import('ioredis');
    if (this.isClosed) return;
    const client = new Redis(this.url, {
      lazyConnect: true,
      enableOfflineQueue: false,
      autoResendUnfulfilledCommands: false,
      // The library does not catch a failure of its own SUBSCRIBE, which would end the process.
      autoResubscribe: false,
      // Fails the commands that are under way when the connection is lost. They would otherwise never settle.
      maxRetriesPerRequest: 0,
      retryStrategy: (): number => RECONNECT_MS,
      connectTimeout: TIMEOUT_MS,
      commandTimeout: TIMEOUT_MS,
    });
    this.client = client;
    let lacksDatabase = false;
    client.on('connect', () => (lacksDatabase = false));
    client.on('error', (error: Error & { command?: { name: string } }) => {
      lacksDatabase ||= error.command?.name === 'select';
      this.setTrouble(messageOf(error));
    });
    client.on('close', () => this.setTrouble(this.trouble ?? 'the connection was lost'));
    client.on('ready', () => {
      // The library would go on in database 0.
      if (lacksDatabase) return client.disconnect(true);
      this.setTrouble(undefined);
      for (const listener of this.onReady) listener();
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
