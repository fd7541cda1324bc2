import { GatewayError } from '../../errors.js';
import { HEADER_BYTES } from './codes.js';

/** Reads the fields of one whole message. A field that overruns it is a `protocol-violation`. */
export class MessageReader {
  constructor(
    private readonly message: Buffer,
    public offset: number = HEADER_BYTES,
  ) {}

  get remaining(): number {
    return this.message.length - this.offset;
  }

  byte(): number {
    return this.message[this.advance(1)] as number;
  }

  uint16(): number {
    return this.message.readUInt16BE(this.advance(2));
  }

  int32(): number {
    return this.message.readInt32BE(this.advance(4));
  }

  uint32(): number {
    return this.message.readUInt32BE(this.advance(4));
  }

  /** A view into the message. */
  bytes(length: number): Buffer {
    return this.message.subarray(this.advance(length), this.offset);
  }

  /** A value with its length in front, where -1 is NULL. */
  value(): Buffer | null {
    const length = this.int32();
    return length === -1 ? null : this.bytes(length);
  }

  cstringBytes(): Buffer {
    const start = this.skipCstring();
    return this.message.subarray(start, this.offset - 1);
  }

  cstring(encoding: 'utf8' | 'latin1' = 'utf8'): string {
    const start = this.skipCstring();
    return start === this.offset - 1 ? '' : this.message.toString(encoding, start, this.offset - 1);
  }

  /** A 16-bit count, then that many items. */
  list<Item>(read: () => Item): Item[] {
    const items: Item[] = [];
    for (let count = this.uint16(); count > 0; count--) items.push(read());
    return items;
  }

  finish(): void {
    if (this.remaining !== 0) throw new GatewayError('protocol-violation', 'invalid message format');
  }

  private skipCstring(): number {
    const start = this.offset;
    let end = start;
    // Names are short, and for them a loop beats the call into native code.
    while (end < this.message.length && end - start < 16 && this.message[end] !== 0) end++;
    if (this.message[end] !== 0) end = this.message.indexOf(0, end);
    if (end < 0) throw new GatewayError('protocol-violation', 'invalid string in message');
    this.offset = end + 1;
    return start;
  }

  private advance(length: number): number {
    if (length < 0 || length > this.remaining) {
      throw new GatewayError('protocol-violation', 'insufficient data left in message');
    }
    this.offset += length;
    return this.offset - length;
  }
}
