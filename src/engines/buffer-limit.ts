import type { MemoryLimits } from '../config/memory-limits.js';
import { SqlError } from '../errors.js';
import type { Prepared, Result, Row } from './engine.js';

/** A client, as far as its memory goes. */
export interface MemoryUser {
  /** Of the statements that it is running. */
  memoryLimits(): MemoryLimits | undefined;
  /** Its results that wait in the gateway's memory. */
  bufferedBytes(): number;
}

/**
 * Fails a read whose unsent rows take more than its total leaves them. They grow only by a fetch, so each one checks.
 * A write has committed before its rows are sent, and must not be reported as failed.
 */
export function withBufferLimit(prepared: Prepared, user: MemoryUser): Prepared {
  const isRead = prepared.command === 'SELECT' || prepared.copy?.direction === 'out';
  if (!isRead || prepared.mayWrite) return prepared;
  return {
    ...prepared,
    execute(values, execution): Promise<Result> {
      const running = prepared.execute(values, execution);
      if (user.memoryLimits()?.buffers === undefined) return running;
      return running.then((result) => ({
        get rowCount(): number | undefined {
          return result.rowCount;
        },
        close: (): void => result.close(),
        next: (): Promise<readonly Row[] | undefined> => checkedNext(result, user),
      }));
    },
  };
}

async function checkedNext(result: Result, user: MemoryUser): Promise<readonly Row[] | undefined> {
  const rows = await result.next();
  const allowed = user.memoryLimits()?.buffers;
  if (rows === undefined || allowed === undefined || user.bufferedBytes() <= allowed.bytes) return rows;
  throw new SqlError('53200', `the query's unread rows took too much of the gateway's memory (${allowed.cause})`, {
    hint: 'Read them sooner, lower sink.max-buffer-size, or set experimental.spill-enabled.',
  });
}
