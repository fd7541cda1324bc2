import { Backend, HEADER_BYTES } from '../protocol/codes.js';

/** Takes a server's messages as ranges of a chunk, which may be kept but not changed. */
export interface ReplySink {
  /** DataRow and CopyData messages, which may begin or end in another chunk. `count` of them begin in this range. */
  onRows(chunk: Buffer, from: number, to: number, count: number): void;
  /** Any other message, whole. */
  onMessage(type: number, chunk: Buffer, from: number, to: number): void;
}

/** Finds the message boundaries in a server's stream. Rows stream through, however large, and are never copied. */
export class ReplyFramer {
  /** Of the row that has last been passed on. */
  rowBytesLeft = 0;
  private held: Buffer[] = [];
  private missing = 0;

  constructor(private readonly sink: ReplySink) {}

  /** Part of a row has been passed on, so nothing else can be sent after it. */
  get isInsideRow(): boolean {
    return this.rowBytesLeft > 0;
  }

  feed(arrived: Buffer): void {
    let chunk = arrived;
    if (this.held.length > 0) {
      this.held.push(arrived);
      this.missing -= arrived.length;
      if (this.missing > 0) return;
      chunk = Buffer.concat(this.held);
      this.held = [];
    }
    const size = chunk.length;
    let rowsFrom = 0;
    let rows = 0;
    let at = this.rowBytesLeft;
    while (at + HEADER_BYTES <= size) {
      const type = chunk[at] as number;
      const end = at + 1 + lengthAt(chunk, at + 1);
      if (end < at + HEADER_BYTES) throw new Error('the server sent a message with an invalid length');
      if (type === Backend.DataRow || type === Backend.CopyData) {
        rows++;
      } else {
        if (end > size) break;
        this.rowBytesLeft = 0;
        if (at > rowsFrom) this.sink.onRows(chunk, rowsFrom, at, rows);
        this.sink.onMessage(type, chunk, at, end);
        rowsFrom = end;
        rows = 0;
      }
      at = end;
    }
    const rowsTo = Math.min(at, size);
    this.rowBytesLeft = at - rowsTo;
    if (rowsTo > rowsFrom) this.sink.onRows(chunk, rowsFrom, rowsTo, rows);
    if (at >= size) return;
    this.held = [chunk.subarray(at)];
    this.missing = at + (at + HEADER_BYTES > size ? HEADER_BYTES : 1 + lengthAt(chunk, at + 1)) - size;
  }
}

function lengthAt(chunk: Buffer, at: number): number {
  return (
    ((chunk[at] as number) << 24) |
    ((chunk[at + 1] as number) << 16) |
    ((chunk[at + 2] as number) << 8) |
    (chunk[at + 3] as number)
  );
}
