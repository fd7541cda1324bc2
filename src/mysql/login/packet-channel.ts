import type { Exchange } from '../../wire/exchange.js';
import { FULL_PACKET, HEADER_BYTES } from '../protocol/codes.js';
import { MysqlError } from '../protocol/errors.js';
import { packetCount, packets } from '../protocol/fields.js';
import type { PayloadChannel } from './client-login.js';

/** Numbered packets, turn by turn, on either side of the gateway. */
export class PacketChannel implements PayloadChannel {
  private sequence = 0;

  constructor(
    /** Replaced when TLS starts. The numbering goes on. */
    public exchange: Exchange,
    private readonly limit: number,
  ) {}

  send(payload: Buffer): void {
    this.exchange.send(this.frame(payload));
  }

  /** Begins a new conversation with a server. */
  command(payload: Buffer): void {
    this.sequence = 0;
    this.send(payload);
  }

  /** The payload as the next packets, for the caller to write. */
  frame(payload: Buffer): Buffer {
    const framed = packets(payload, this.sequence);
    this.sequence = (this.sequence + packetCount(payload.length)) & 0xff;
    return framed;
  }

  async next(): Promise<Buffer> {
    const parts: Buffer[] = [];
    for (let total = 0; ; ) {
      const header = await this.exchange.take(HEADER_BYTES);
      const length = header.readUIntLE(0, 3);
      const expected = this.sequence;
      this.sequence = (expected + 1) & 0xff;
      if (header[3] !== expected) throw new MysqlError(1156, '08S01', 'Got packets out of order');
      total += length;
      if (total > this.limit) {
        throw new MysqlError(1153, '08S01', `Got a packet bigger than ${this.limit} bytes, the limit here`);
      }
      parts.push(await this.exchange.take(length));
      if (length < FULL_PACKET) return Buffer.concat(parts);
    }
  }
}
