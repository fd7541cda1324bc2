import type { DuckDBConnection, DuckDBDataChunk, DuckDBResult } from '@duckdb/node-api';
import { GatewayError, SqlError } from '../../errors.js';
import { fromDuckDb, isFatal } from './errors.js';

const INTERRUPT_INTERVAL_MS = 2;
const MAX_PARKED_ROWS = 500_000;

/** A signal for work that must run to its end. */
export const uninterrupted = (): AbortSignal => new AbortController().signal;

export interface Chunks {
  next(): Promise<DuckDBDataChunk | undefined>;
  close(): void;
}

/** A DuckDB connection that can be cancelled, fails with `SqlError`s, and lets several results be open. */
export class Runner {
  /** Reads the rest of the streaming result into memory, since DuckDB runs nothing beside it. */
  private park: (() => Promise<void>) | undefined;

  private dropStream: (() => void) | undefined;
  /** A cancelled stream that DuckDB's threads have not let go of yet. */
  private stopping: Promise<void> | undefined;
  private working: Promise<unknown> | undefined;
  private closing: Promise<void> | undefined;
  private closed: SqlError | undefined;

  /** Rewords a failure for the client. */
  explain: (error: SqlError) => SqlError = (error) => error;

  constructor(
    readonly connection: DuckDBConnection,
    private readonly onFatal?: (error: SqlError) => void,
  ) {}

  /** What DuckDB is doing for it at this moment. */
  get inFlight(): Promise<unknown> | undefined {
    return this.working;
  }

  /** Work that ends well counts as done even if it was cancelled meanwhile: it may have committed. */
  async use<T>(signal: AbortSignal, work: (connection: DuckDBConnection) => Promise<T>): Promise<T> {
    if (this.stopping !== undefined) await this.stopping;
    const park = this.park;
    if (park !== undefined) await this.interruptible(signal, park);
    return this.interruptible(signal, () => work(this.connection));
  }

  run(sql: string, signal: AbortSignal = uninterrupted()): Promise<DuckDBResult> {
    return this.use(signal, (connection) => connection.run(sql));
  }

  /** Takes over the result of the last `use`. */
  chunksOf(result: DuckDBResult, signal: AbortSignal): Chunks {
    const parked: DuckDBDataChunk[] = [];
    let failure: SqlError | undefined;
    let open = true;
    const finish = (free = (): void => result.closeSync()): void => {
      if (!open) return;
      if (this.park === park) this.park = this.dropStream = undefined;
      open = false;
      free();
    };
    const close = (): void => finish(streaming ? (): void => this.abandon(result, signal) : undefined);
    const fetch = async (): Promise<DuckDBDataChunk | undefined> => {
      const chunk = await result.fetchChunk().catch((error: unknown) => {
        failure = this.explain(fromDuckDb(error));
        finish();
        throw failure;
      });
      if (chunk !== null && chunk.rowCount > 0) return chunk;
      finish();
      return undefined;
    };
    const park = async (): Promise<void> => {
      let rows = 0;
      for (let chunk = await fetch(); chunk !== undefined; chunk = await fetch()) {
        parked.push(chunk);
        rows += chunk.rowCount;
        if (rows <= MAX_PARKED_ROWS) continue;
        parked.length = 0;
        close();
        failure = new GatewayError(
          'limit-exceeded',
          `another statement ran while this result had more than ${MAX_PARKED_ROWS} unread rows`,
        );
        return;
      }
    };
    const streaming = result.isStreaming;
    if (streaming) [this.park, this.dropStream] = [park, close];
    return {
      close,
      next: async (): Promise<DuckDBDataChunk | undefined> => {
        if (failure ?? this.closed) throw failure ?? this.closed;
        if (!open) return parked.shift();
        return streaming ? this.interruptible(signal, fetch) : fetch();
      },
    };
  }

  /** Stops what runs, rolls back and disconnects. All later work fails. */
  close(): Promise<void> {
    this.closing ??= this.disconnect();
    return this.closing;
  }

  private async disconnect(): Promise<void> {
    this.closed = new GatewayError('shutting-down', 'the connection to DuckDB is closed');
    const timer = this.keepInterrupting();
    await this.working?.catch(() => {});
    clearInterval(timer);
    this.dropStream?.();
    await this.stopping;
    // Disconnecting would roll back too, but on the event loop. With no transaction open this fails.
    await this.connection.run('ROLLBACK').catch(() => {});
    this.connection.closeSync();
  }

  /**
   * DuckDB works ahead of a stream's reader, and closing the stream blocks the event loop until that work pauses,
   * which it may never do uninterrupted. Reading on to the interrupt waits without blocking, but aborts the
   * transaction, so it is kept for a statement that has failed anyway.
   */
  private abandon(stream: DuckDBResult, signal: AbortSignal): void {
    this.connection.interrupt();
    if (signal.aborted || this.closed !== undefined) this.stopping = this.readToInterrupt(stream);
    else stream.closeSync();
  }

  private async readToInterrupt(stream: DuckDBResult): Promise<void> {
    const timer = this.keepInterrupting();
    while ((await stream.fetchChunk().catch(() => null))?.rowCount);
    clearInterval(timer);
    stream.closeSync();
    this.stopping = undefined;
  }

  /** DuckDB forgets an interrupt that comes before its thread has begun the statement. */
  private keepInterrupting(): NodeJS.Timeout {
    return setInterval(() => this.connection.interrupt(), INTERRUPT_INTERVAL_MS);
  }

  private async interruptible<T>(signal: AbortSignal, work: () => Promise<T>): Promise<T> {
    if (this.closed !== undefined) throw this.closed;
    signal.throwIfAborted();
    let timer: NodeJS.Timeout | undefined;
    const interrupt = (): void => {
      timer = this.keepInterrupting();
    };
    signal.addEventListener('abort', interrupt);
    try {
      const working = work();
      this.working = working;
      return await working;
    } catch (error) {
      const failure = error instanceof SqlError ? error : this.explain(fromDuckDb(error));
      if (isFatal(failure)) this.onFatal?.(failure);
      throw failure.sqlState === '57014' ? (this.closed ?? signal.reason ?? failure) : failure;
    } finally {
      signal.removeEventListener('abort', interrupt);
      clearInterval(timer);
      this.working = undefined;
    }
  }
}
