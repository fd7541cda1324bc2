import type { LiveConfig, ServerBackend } from '../config/config.js';
import { GatewayError } from '../errors.js';
import { deadline } from '../wire/deadline.js';
import { unreachable } from '../wire/server-socket.js';

const BATCH_SIZE = 500;

export interface AccountKey {
  readonly user: string;
  readonly database: string;
}

/** One text for both names, as the key of a map. */
export function nameOf({ user, database }: AccountKey): string {
  return `${user}\0${database}`;
}

export interface LookupConnection<Facts> {
  /** One answer for each key. After a rejection the connection is closed. */
  lookUp(keys: readonly AccountKey[], timeoutMs: number): Promise<Facts[]>;
  close(): void;
}

interface Lookup<Facts> extends AccountKey {
  readonly waiters: { resolve(facts: Facts): void; reject(error: unknown): void }[];
}

/**
 * Reads accounts from a server's catalog over one connection, opened on demand. Logins that arrive during a batch go
 * into the next, so that each sees every change committed before it began.
 */
export class AccountLookup<Facts> {
  private readonly waiting = new Map<string, Lookup<Facts>>();
  private connection: LookupConnection<Facts> | undefined;
  /** Batches and disconnects take turns. */
  private turn: Promise<void> = Promise.resolve();
  private idleTimer: NodeJS.Timeout | undefined;
  /** Set while a batch is overdue. */
  private stall: GatewayError | undefined;
  private closed = false;

  constructor(
    private readonly backend: ServerBackend,
    private readonly config: LiveConfig,
    private readonly open: (timeoutMs: number) => Promise<LookupConnection<Facts>>,
  ) {}

  find({ user, database }: AccountKey): Promise<Facts> {
    if (this.stall) return Promise.reject(this.stall);
    if (this.waiting.size === 0) this.scheduleBatch();
    const key = nameOf({ user, database });
    const lookup = this.waiting.get(key) ?? { user, database, waiters: [] };
    this.waiting.set(key, lookup);
    return new Promise((resolve, reject) => lookup.waiters.push({ resolve, reject }));
  }

  /** The next lookup connects again. */
  disconnect(): Promise<void> {
    this.turn = this.turn.then(() => this.dropConnection());
    return this.turn;
  }

  /** Does not wait for a server that hangs. */
  close(): void {
    this.closed = true;
    this.dropConnection();
    void this.disconnect();
  }

  private scheduleBatch(): void {
    this.turn = this.turn.then(() => this.runBatch());
  }

  private async runBatch(): Promise<void> {
    const batch: Lookup<Facts>[] = [];
    for (const [key, lookup] of this.waiting) {
      this.waiting.delete(key);
      if (batch.push(lookup) === BATCH_SIZE) break;
    }
    if (batch.length === 0) return;
    if (this.waiting.size > 0) this.scheduleBatch();
    clearTimeout(this.idleTimer);
    const overdue = this.watchForStall(batch);
    try {
      const found = await this.query(batch);
      for (const [index, facts] of found.entries()) {
        for (const waiter of batch[index]?.waiters ?? []) waiter.resolve(facts);
      }
      this.idleTimer = deadline(this.config().pool.idleTimeoutMs, () => void this.disconnect());
    } catch (error) {
      this.dropConnection();
      rejectAll(batch, error);
    } finally {
      clearTimeout(overdue);
      this.stall = undefined;
    }
  }

  /** A server that hangs must count as down while its clients still have time to log in without it. */
  private watchForStall(batch: readonly Lookup<Facts>[]): NodeJS.Timeout {
    const patienceMs = Math.ceil(this.config().loginTimeoutMs / 2);
    return deadline(patienceMs, () => {
      this.stall = unreachable(this.backend, `no answer within ${patienceMs} ms, half of login-timeout`);
      rejectAll([...batch, ...this.waiting.values()], this.stall);
      this.waiting.clear();
    });
  }

  private async query(keys: readonly AccountKey[]): Promise<Facts[]> {
    const timeoutMs = this.config().pool.connectTimeoutMs;
    // The server may have closed a kept connection, which says nothing about a new one.
    const found = await this.connection?.lookUp(keys, timeoutMs).catch(() => undefined);
    if (found) return found;
    if (this.closed) throw new GatewayError('shutting-down', 'the warehouse is being closed');
    this.connection = await this.open(timeoutMs);
    return this.connection.lookUp(keys, timeoutMs);
  }

  private dropConnection(): void {
    clearTimeout(this.idleTimer);
    this.connection?.close();
    this.connection = undefined;
  }
}

function rejectAll<Facts>(lookups: readonly Lookup<Facts>[], error: unknown): void {
  for (const waiter of lookups.flatMap((lookup) => lookup.waiters)) waiter.reject(error);
}
