import type { DuckDBDataChunk } from '@duckdb/node-api';
import duckdb from '@duckdb/node-bindings';
import type { MessageWriter } from '../../postgres/protocol/writer.js';

/** DuckDB's string is a length, and then up to 12 bytes, or 4 of them and a pointer to all. */
const ENTRY_BYTES = 16;
const MOST_INLINE = 12;
const MOST_RUN_BYTES = 1024 * 1024;

/**
 * Gives a chunk's VARCHAR values as the bytes that they are. The library's own reader calls native code for each one,
 * and drops a byte order mark. Here, strings that lie next to each other in memory are fetched in one call.
 */
export class TextColumn {
  private readonly entries: Buffer;
  private readonly validity: Uint8Array | null;
  private run: Buffer = Buffer.alloc(0);
  private runAddress = 0;

  constructor(
    /** Kept, since it owns the memory. */
    private readonly chunk: DuckDBDataChunk,
    index: number,
    private readonly rowCount: number = chunk.rowCount,
  ) {
    const vector = duckdb.data_chunk_get_vector(this.chunk.chunk, index);
    this.entries = asBuffer(duckdb.vector_get_data(vector, rowCount * ENTRY_BYTES));
    this.validity = duckdb.vector_get_validity(vector, 8 * Math.ceil(rowCount / 64));
  }

  write(out: MessageWriter, row: number): void {
    const length = this.lengthAt(row);
    out.int32(length);
    if (length < 0) return;
    if (length <= MOST_INLINE) {
      out.bytes(this.entries, row * ENTRY_BYTES + 4, row * ENTRY_BYTES + 4 + length);
      return;
    }
    const start = this.placeInRun(row, length);
    out.bytes(this.run, start, start + length);
  }

  read(row: number): string | null {
    const length = this.lengthAt(row);
    if (length < 0) return null;
    const start = length <= MOST_INLINE ? row * ENTRY_BYTES + 4 : this.placeInRun(row, length);
    return (length <= MOST_INLINE ? this.entries : this.run).toString('utf8', start, start + length);
  }

  private placeInRun(row: number, length: number): number {
    const address = this.addressAt(row);
    if (address < this.runAddress || address + length > this.runAddress + this.run.length) this.fetchRun(row);
    return address - this.runAddress;
  }

  /** Only bytes of the strings themselves are read. Stored ones lie in descending order, and computed ones ascending. */
  private fetchRun(first: number): void {
    let lowest = first;
    let from = this.addressAt(first);
    let to = from + this.lengthAt(first);
    for (let row = first + 1; row < this.rowCount && to - from < MOST_RUN_BYTES; row++) {
      const length = this.lengthAt(row);
      if (length <= MOST_INLINE) continue;
      const address = this.addressAt(row);
      if (address > to || address + length < from) break;
      if (address < from) [lowest, from] = [row, address];
      to = Math.max(to, address + length);
    }
    const { buffer, byteOffset } = this.entries;
    const pointerAt = byteOffset + lowest * ENTRY_BYTES + 8;
    this.run = asBuffer(duckdb.get_data_from_pointer(buffer as ArrayBuffer, pointerAt, to - from));
    this.runAddress = from;
  }

  /** -1 for NULL. */
  private lengthAt(row: number): number {
    const isNull = this.validity && ((this.validity[row >> 3] as number) & (1 << (row & 7))) === 0;
    return isNull ? -1 : this.entries.readUInt32LE(row * ENTRY_BYTES);
  }

  private addressAt(row: number): number {
    const at = row * ENTRY_BYTES + 8;
    return this.entries.readUInt32LE(at) + this.entries.readUInt32LE(at + 4) * 2 ** 32;
  }
}

function asBuffer({ buffer, byteOffset, byteLength }: Uint8Array): Buffer {
  return Buffer.from(buffer, byteOffset, byteLength);
}
