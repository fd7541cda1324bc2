import { GatewayError } from '../../errors.js';
import { HEADER_BYTES } from './codes.js';

/** Cuts a byte stream into whole typed messages. Each byte is copied at most once, however the stream is split. */
export class MessageFramer {
  private chunks: Buffer[] = [];
  /** Bytes of the first chunk that were handed out already. */
  private consumed = 0;
  private size = 0;

  /**
   * `limitOf` gives the greatest length for a message type, and may throw for an unknown type.
   * A message that equals one of `common` is handed out as that very buffer, which spares making a view.
   */
  constructor(
    private readonly limitOf: (type: number) => number,
    private readonly common: readonly Buffer[] = [],
  ) {}

  get buffered(): number {
    return this.size;
  }

  /** The chunk must not be written to afterwards. */
  push(chunk: Buffer): void {
    if (chunk.length === 0) return;
    this.chunks.push(chunk);
    this.size += chunk.length;
  }

  /** The next message with its header, or undefined until all of it is here. A bad length throws at once. */
  next(): Buffer | undefined {
    if (this.size < HEADER_BYTES) return undefined;
    this.join(HEADER_BYTES);
    const head = this.chunks[0] as Buffer;
    const length = head.readInt32BE(this.consumed + 1);
    const limit = this.limitOf(head[this.consumed] as number);
    if (length < 4) throw new GatewayError('protocol-violation', `invalid message length ${length}`);
    if (length > limit) {
      throw new GatewayError('protocol-violation', `a message of ${length} bytes is over the limit of ${limit} bytes`);
    }
    return this.size > length ? this.take(length + 1) : undefined;
  }

  endsWith(bytes: Buffer): boolean {
    return (
      this.size >= bytes.length && Buffer.concat(this.chunks.slice(-bytes.length)).subarray(-bytes.length).equals(bytes)
    );
  }

  /** Everything that was not handed out. */
  rest(): Buffer {
    return this.size === 0 ? Buffer.alloc(0) : this.take(this.size);
  }

  private take(length: number): Buffer {
    this.join(length);
    const head = this.chunks[0] as Buffer;
    const taken = length === head.length ? head : this.viewOf(head, length);
    this.size -= length;
    this.consumed += length;
    if (this.consumed === head.length) {
      // Emptying the list by `shift` would free its storage each time.
      if (this.chunks.length === 1) this.chunks.pop();
      else this.chunks.shift();
      this.consumed = 0;
    }
    return taken;
  }

  private viewOf(head: Buffer, length: number): Buffer {
    const from = this.consumed;
    for (const message of this.common) {
      if (message.length !== length) continue;
      let same = 0;
      while (same < length && message[same] === head[from + same]) same++;
      if (same === length) return message;
    }
    return head.subarray(from, from + length);
  }

  /** Makes the first chunk hold at least `length` unread bytes. */
  private join(length: number): void {
    const head = this.chunks[0] as Buffer;
    if (head.length - this.consumed >= length) return;
    this.chunks[0] = head.subarray(this.consumed);
    this.consumed = 0;
    let count = 0;
    let total = 0;
    while (total < length) total += (this.chunks[count++] as Buffer).length;
    const last = this.chunks[count - 1] as Buffer;
    const joined = Buffer.concat(this.chunks.slice(0, count), length);
    const tail = total > length ? [last.subarray(last.length - (total - length))] : [];
    this.chunks = [joined, ...tail, ...this.chunks.slice(count)];
  }
}
