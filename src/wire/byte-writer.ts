const SLAB_BYTES = 16 * 1024;
/** Below this, a loop beats the call into native code. */
const SHORT_BYTES = 64;

/** Gathers bytes for a socket. What `take` returns is never written to again. */
export class ByteWriter {
  protected buffer: Buffer = Buffer.alloc(0);
  protected start = 0;
  protected offset = 0;

  get length(): number {
    return this.offset - this.start;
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

  take(): Buffer {
    const taken = this.buffer.subarray(this.start, this.offset);
    this.start = this.offset;
    if (this.buffer.length > 4 * SLAB_BYTES) {
      this.buffer = Buffer.alloc(0);
      this.start = this.offset = 0;
    }
    return taken;
  }

  protected reserve(size: number): void {
    if (this.offset + size <= this.buffer.length) return;
    const grown = Buffer.allocUnsafeSlow(Math.max(SLAB_BYTES, 2 * this.length + size));
    this.offset = this.buffer.copy(grown, 0, this.start, this.offset);
    this.start = 0;
    this.buffer = grown;
  }
}
