import { EventEmitter, once } from 'node:events';
import { connect, type Socket } from 'node:net';
import type { MysqlEndpoint } from '../mysql-endpoint.js';
import { PATIENCE_MS } from '../wait.js';
import { FULL_PACKET, le } from './bytes.js';

export class Closed extends Error {}

export function frame(payload: Buffer, sequence: number): Buffer[] {
  const packets = [];
  for (let start = 0; start <= payload.length; start += FULL_PACKET) {
    const part = payload.subarray(start, start + FULL_PACKET);
    packets.push(Buffer.concat([le(3, part.length), le(1, sequence + packets.length), part]));
  }
  return packets;
}

/** Frames payloads in both directions, and checks the number of each packet that it reads. */
export class PacketSocket {
  readonly socket: Socket;
  /** The number of the next packet, in either direction. Undefined accepts any. */
  sequence: number | undefined = 0;
  private readonly changed = new EventEmitter();
  private chunks: Buffer[] = [];
  private buffered = 0;

  constructor({ host, port }: MysqlEndpoint) {
    this.socket = connect({ host, port, noDelay: true });
    this.socket.on('data', (chunk) => {
      this.chunks.push(chunk);
      this.buffered += chunk.length;
      this.changed.emit('change');
    });
    // A reset is one more way to be closed.
    this.socket.on('error', () => {});
    this.socket.on('close', () => this.changed.emit('change'));
  }

  get hasUnread(): boolean {
    return this.buffered > 0;
  }

  /** Continues the exchange that is under way. */
  write(payload: Buffer): void {
    const packets = frame(payload, this.sequence ?? 0);
    this.sequence = ((this.sequence ?? 0) + packets.length) % 256;
    this.socket.write(Buffer.concat(packets));
  }

  /** Throws `Closed` at the end of the connection. */
  async read(): Promise<Buffer> {
    const header = await this.take(4);
    const number = header.readUInt8(3);
    if (number !== (this.sequence ?? number)) throw new Error(`Packet ${number} came in place of ${this.sequence}`);
    this.sequence = (number + 1) % 256;
    const part = await this.take(header.readUIntLE(0, 3));
    return part.length < FULL_PACKET ? part : Buffer.concat([part, await this.read()]);
  }

  private async take(size: number): Promise<Buffer> {
    while (this.buffered < size) {
      if (this.socket.closed) throw new Closed('The connection closed');
      await this.change();
    }
    const [first = Buffer.alloc(0)] = this.chunks;
    if (first.length < size) this.chunks = [Buffer.concat(this.chunks)];
    const [bytes = first] = this.chunks;
    this.chunks[0] = bytes.subarray(size);
    this.buffered -= size;
    return bytes.subarray(0, size);
  }

  private async change(): Promise<void> {
    const timer = setTimeout(() => this.changed.emit('error', new Error('No packet came')), PATIENCE_MS);
    await once(this.changed, 'change').finally(() => clearTimeout(timer));
  }
}
