import type { Result, Row, Value } from '../../engines/engine.js';
import { GatewayError } from '../../errors.js';

const MIB = 1024 * 1024;
const MAX_RESULT_BYTES = 64 * MIB;
const MAX_HELD_BYTES = 256 * MIB;
const BYTES_PER_VALUE = 24;

/** Results are read in full at once, so that a client that reads slowly keeps no sandbox from another. */
export class HeldResults {
  private heldBytes = 0;

  async hold(source: Result): Promise<Result> {
    const batches: (readonly Row[])[] = [];
    let bytes = 0;
    const close = (): void => {
      this.heldBytes -= bytes;
      bytes = batches.length = 0;
    };
    try {
      for (let rows = await source.next(); rows; rows = await source.next()) {
        const size = sizeOf(rows);
        batches.push(rows);
        bytes += size;
        this.heldBytes += size;
        if (bytes > MAX_RESULT_BYTES) throw tooLarge('a result from system tables is', MAX_RESULT_BYTES);
        if (this.heldBytes > MAX_HELD_BYTES) throw tooLarge('unread results from system tables are', MAX_HELD_BYTES);
      }
    } catch (error) {
      close();
      throw error;
    } finally {
      source.close();
    }
    return { next: async (): Promise<readonly Row[] | undefined> => batches.shift(), close };
  }
}

function sizeOf(value: Value): number {
  if (Array.isArray(value)) return value.reduce((sum: number, item: Value) => sum + sizeOf(item), BYTES_PER_VALUE);
  return BYTES_PER_VALUE + (typeof value === 'string' || value instanceof Uint8Array ? value.length : 0);
}

function tooLarge(subject: string, limit: number): GatewayError {
  return new GatewayError('limit-exceeded', `${subject} limited to ${limit / MIB} MiB`, {
    hint: 'Ask for fewer rows or columns.',
  });
}
