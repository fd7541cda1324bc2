const SLAB_BYTES = 16 * 1024;
/** Below this, a loop beats the call into native code. */
const SHORT_BYTES = 64;

/** Builds messages back to back. What `take` returns is never written to again. */
export class MessageWriter {
  private buffer: Buffer = Buffer.alloc(0);
  private start = 0;
  private offset = 0;
  /** Where the open message's length goes, counted from `start`. */
  private lengthAt = 0;

  get length(): number {
    return this.offset - this.start;
  }

  /** Opens a message. Start-up packets have no type. */
  begin(type?: number): this {
    if (type !== undefined) this.byte(type);
    this.lengthAt = this.length;
    return this.int32(0);
  }

  end(): this {
    this.buffer.writeInt32BE(this.length - this.lengthAt, this.start + this.lengthAt);
    return this;
  }

  byte(value: number): this {
    this.reserve(1);
    this.buffer[this.offset++] = value;
    return this;
  }

  int16(value: number): this {
    this.reserve(2);
    this.buffer[this.offset++] = value >> 8;
    this.buffer[this.offset++] = value;
    return this;
  }

  int32(value: number): this {
    this.reserve(4);
    this.offset = this.buffer.writeInt32BE(value | 0, this.offset);
    return this;
  }

  bytes(source: Buffer, from = 0, to: number = source.length): this {
    this.reserve(to - from);
    const buffer = this.buffer;
    if (to - from > SHORT_BYTES) {
      this.offset += source.copy(buffer, this.offset, from, to);
      return this;
    }
    let offset = this.offset;
    for (let index = from; index < to; index++) buffer[offset++] = source[index] as number;
    this.offset = offset;
    return this;
  }

  text(value: string, encoding: 'utf8' | 'latin1' = 'utf8'): this {
    this.reserve(Buffer.byteLength(value, encoding));
    this.offset += this.buffer.write(value, this.offset, encoding);
    return this;
  }

  /** A zero byte inside the text would end it early and shift every later field, so it becomes a space. */
  cstring(value: string, encoding: 'utf8' | 'latin1' = 'utf8'): this {
    return value === '' ? this.byte(0) : this.text(value.replaceAll('\0', ' '), encoding).byte(0);
  }

  take(): Buffer {
    const taken = this.buffer.subarray(this.start, this.offset);
    this.start = this.offset;
    if (this.buffer.length > 4 * SLAB_BYTES) {
      this.buffer = Buffer.alloc(0);
      this.start = this.offset = 0;
    }
    return taken;
  }

  private reserve(size: number): void {
    if (this.offset + size <= this.buffer.length) return;
    const grown = Buffer.allocUnsafeSlow(Math.max(SLAB_BYTES, 2 * this.length + size));
    this.offset = this.buffer.copy(grown, 0, this.start, this.offset);
    this.start = 0;
    this.buffer = grown;
  }
}
