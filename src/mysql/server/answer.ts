import { ByteWriter } from '../../wire/byte-writer.js';
import { FULL_PACKET, HEADER_BYTES } from '../protocol/codes.js';
import type { MysqlError } from '../protocol/errors.js';
import type { Outcome } from '../protocol/outcome.js';
import { PayloadReader } from '../protocol/reader.js';
import { Part, type ReplyListener } from './reply-reader.js';

/** Gathers one result as payloads. */
export class Answer implements ReplyListener {
  head: Buffer | undefined = undefined;
  readonly definitions: Buffer[] = [];
  outcome: Outcome | undefined = undefined;
  /** The packet that the outcome came in, with its header. */
  ending: Buffer | undefined = undefined;
  private rowBytes: ByteWriter | undefined;

  /** `onDone` is called before any later reply is read. */
  constructor(private readonly onDone?: (answer: Answer) => void) {}

  get error(): MysqlError | undefined {
    return this.outcome?.error;
  }

  onPart(part: Part, chunk: Buffer, from: number, to: number): void {
    const payload = chunk.subarray(from + HEADER_BYTES, to);
    if (part === Part.Head) this.head = payload;
    else if (part === Part.Definition) this.definitions.push(payload);
  }

  onRow(chunk: Buffer, from: number, to: number): void {
    this.rowBytes ??= new ByteWriter();
    this.rowBytes.bytes(chunk, from, to);
  }

  onOutcome(outcome: Outcome, isLast: boolean, chunk: Buffer, from: number, to: number): void {
    this.outcome = outcome;
    this.ending = chunk.subarray(from, to);
    if (isLast) this.onDone?.(this);
  }

  takeRows(): Buffer[] {
    const reader = new PayloadReader(this.rowBytes?.take() ?? Buffer.alloc(0));
    const rows: Buffer[] = [];
    for (let pieces: Buffer[] = []; reader.remaining > 0; ) {
      const length = reader.int(3);
      reader.skip(1);
      pieces.push(reader.bytes(length));
      if (length < FULL_PACKET) rows.push(Buffer.concat(pieces.splice(0)));
    }
    return rows;
  }

  /** The fields of the first row of a text result. Empty if there is none. */
  takeFields(): (Buffer | null)[] {
    const [row] = this.takeRows();
    const reader = row && new PayloadReader(row);
    return reader ? this.definitions.map(() => reader.nullable()) : [];
  }
}
