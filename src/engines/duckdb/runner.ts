import type { DuckDBConnection, DuckDBDataChunk, DuckDBResult } from '@duckdb/node-api';
import { GatewayError, type SqlError } from '../../errors.js';
import { fromDuckDb } from './errors.js';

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

  constructor(readonly connection: DuckDBConnection) {}

  /** Work that ends well counts as done even if it was cancelled meanwhile: it may have committed. */
  async use<T>(signal: AbortSignal, work: (connection: DuckDBConnection) => Promise<T>): Promise<T> {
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
    const close = (): void => {
      if (this.park === park) this.park = undefined;
      open = false;
      result.closeSync();
    };
    const fetch = async (): Promise<DuckDBDataChunk | undefined> => {
      const chunk = await result.fetchChunk().catch((error: unknown) => {
        failure = fromDuckDb(error);
        close();
        throw failure;
      });
      if (chunk !== null && chunk.rowCount > 0) return chunk;
      close();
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
    if (streaming) this.park = park;
    return {
      close,
      next: async (): Promise<DuckDBDataChunk | undefined> => {
        if (failure !== undefined) throw failure;
        if (!open) return parked.shift();
        return streaming ? this.interruptible(signal, fetch) : fetch();
      },
    };
  }

  private async interruptible<T>(signal: AbortSignal, work: () => Promise<T>): Promise<T> {
    signal.throwIfAborted();
    let timer: NodeJS.Timeout | undefined;
    // DuckDB forgets an interrupt that comes before its thread has begun the statement.
    const interrupt = (): void => {
      timer = setInterval(() => this.connection.interrupt(), INTERRUPT_INTERVAL_MS);
    };
    signal.addEventListener('abort', interrupt);
    try {
      return await work();
    } catch (error) {
      const failure = fromDuckDb(error);
      throw signal.aborted && failure.sqlState === '57014' ? signal.reason : failure;
    } finally {
      signal.removeEventListener('abort', interrupt);
      clearInterval(timer);
    }
  }
}
