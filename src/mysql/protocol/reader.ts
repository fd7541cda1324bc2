import { GatewayError } from '../../errors.js';

const NULL = 0xfb;

/** Reads the fields of one payload. Reading past its end is a protocol violation. */
export class PayloadReader {
  constructor(
    private readonly payload: Buffer,
    public offset = 0,
    private readonly end: number = payload.length,
  ) {}

  get remaining(): number {
    return this.end - this.offset;
  }

  /** Unsigned, of one to six bytes. */
  int(size: number): number {
    return this.payload.readUIntLE(this.skip(size), size);
  }

  /** A length-encoded integer. It is a bigint only if a number could not hold it. */
  count(): number | bigint {
    const first = this.int(1);
    if (first < NULL) return first;
    if (first === 0xfc) return this.int(2);
    if (first === 0xfd) return this.int(3);
    if (first !== 0xfe) throw malformed();
    const wide = this.payload.readBigUInt64LE(this.skip(8));
    return wide <= Number.MAX_SAFE_INTEGER ? Number(wide) : wide;
  }

  bytes(size: number = this.remaining): Buffer {
    return this.payload.subarray(this.skip(size), this.offset);
  }

  /** A length-encoded string. */
  counted(): Buffer {
    return this.bytes(Number(this.count()));
  }

  /** A field of a text row. */
  nullable(): Buffer | null {
    if (this.remaining === 0 || this.payload[this.offset] !== NULL) return this.counted();
    this.offset++;
    return null;
  }

  /** Up to a zero byte. */
  terminated(): Buffer {
    const value = this.bytes(this.payload.indexOf(0, this.offset) - this.offset);
    this.skip(1);
    return value;
  }

  /** Returns where the skipped bytes begin. */
  skip(size: number): number {
    if (size < 0 || size > this.remaining) throw malformed();
    this.offset += size;
    return this.offset - size;
  }
}

export function malformed(): GatewayError {
  return new GatewayError('protocol-violation', 'Malformed communication packet');
}
