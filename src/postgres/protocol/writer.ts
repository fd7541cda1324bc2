import { ByteWriter } from '../../wire/byte-writer.js';

/** Below this, a loop beats the call into native code. */
const SHORT_TEXT = 48;

/** Builds messages back to back. */
export class MessageWriter extends ByteWriter {
  /** Where the open message's length goes, counted from `start`. */
  private lengthAt = 0;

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

  text(value: string, encoding: 'utf8' | 'latin1' = 'utf8'): this {
    this.reserve(Buffer.byteLength(value, encoding));
    this.offset += this.buffer.write(value, this.offset, encoding);
    return this;
  }

  /** A text after its length in bytes. */
  field(value: string): this {
    const { length } = value;
    if (length > SHORT_TEXT) return this.int32(Buffer.byteLength(value)).text(value);
    this.reserve(4 + 3 * length);
    const { buffer } = this;
    const from = this.offset + 4;
    let size = 0;
    for (; size < length && value.charCodeAt(size) < 0x80; size++) buffer[from + size] = value.charCodeAt(size);
    if (size < length) size = buffer.write(value, from);
    buffer[from - 4] = buffer[from - 3] = buffer[from - 2] = 0;
    buffer[from - 1] = size;
    this.offset = from + size;
    return this;
  }

  /** A zero byte inside the text would end it early and shift every later field, so it becomes a space. */
  cstring(value: string, encoding: 'utf8' | 'latin1' = 'utf8'): this {
    return value === '' ? this.byte(0) : this.text(value.replaceAll('\0', ' '), encoding).byte(0);
  }
}
