import type { LiveConfig } from '../../config/config.js';
import { Fifo } from '../../pool/fifo.js';
import { HangUp } from '../../wire/hang-up.js';
import { FULL_PACKET, HEADER_BYTES } from '../protocol/codes.js';
import { QUIT } from '../protocol/endings.js';
import { MysqlError } from '../protocol/errors.js';

const READ_AHEAD_BYTES = 256 * 1024;
const EMPTY: Buffer = Buffer.alloc(0);

/** A client's payloads, checked for order and size as soon as their headers are here. */
export class ClientInput {
  /** The session can do nothing until more arrives. */
  starved = false;
  /** The number that follows the last packet read. */
  sequence = 0;
  private readonly chunks = new Fifo<Buffer>();
  private offset = 0;
  private buffered = 0;
  /** Of the packet whose header has been read. */
  private length: number | undefined;
  private readonly pieces: Buffer[] = [];

  constructor(private readonly config: LiveConfig) {}

  /** Enough is waiting, so the socket should not be read for now. */
  get isFull(): boolean {
    return !this.starved && this.buffered > READ_AHEAD_BYTES;
  }

  get isInsideCommand(): boolean {
    return this.length !== undefined;
  }

  get endsWithQuit(): boolean {
    return !this.starved && this.buffered > 0 && (this.chunks.last?.subarray(-QUIT.length).equals(QUIT) ?? false);
  }

  push(chunk: Buffer): void {
    if (chunk.length === 0) return;
    this.starved = false;
    this.buffered += chunk.length;
    this.chunks.push(chunk);
  }

  /** `sequence` is the number that its first packet must have. */
  next(sequence: number): Buffer | undefined {
    const { pieces } = this;
    for (;;) {
      if (this.length === undefined && this.buffered >= HEADER_BYTES) this.readHeader(sequence + pieces.length);
      this.starved = this.length === undefined || this.buffered < this.length;
      if (this.starved) return undefined;
      const piece = this.take(this.length as number);
      this.length = undefined;
      if (piece.length < FULL_PACKET) return pieces.length === 0 ? piece : Buffer.concat([...pieces.splice(0), piece]);
      pieces.push(piece);
    }
  }

  private readHeader(sequence: number): void {
    this.length = this.takeByte() | (this.takeByte() << 8) | (this.takeByte() << 16);
    const number = this.takeByte();
    this.sequence = number + 1;
    if (number !== (sequence & 0xff)) throw new HangUp(new MysqlError(1156, '08S01', 'Got packets out of order'));
    const { maxMessageBytes } = this.config();
    if (this.pieces.length * FULL_PACKET + this.length > maxMessageBytes) {
      throw new HangUp(
        new MysqlError(1153, '08S01', `Got a packet bigger than max-message-size (${maxMessageBytes} bytes)`),
      );
    }
  }

  private takeByte(): number {
    const first = this.chunks.first as Buffer;
    return first[this.advance(first, 1) - 1] as number;
  }

  private take(size: number): Buffer {
    let first = this.chunks.first ?? EMPTY;
    if (size <= first.length - this.offset) return first.subarray(this.offset, this.advance(first, size));
    const joined = Buffer.allocUnsafe(size);
    for (let filled = 0; filled < size; first = this.chunks.first ?? EMPTY) {
      const copied = first.copy(joined, filled, this.offset);
      filled += copied;
      this.advance(first, copied);
    }
    return joined;
  }

  /** Returns where the bytes that were passed end. */
  private advance(first: Buffer, size: number): number {
    const end = this.offset + size;
    this.buffered -= size;
    this.offset = end === first.length ? 0 : end;
    if (end === first.length) this.chunks.shift();
    return end;
  }
}
