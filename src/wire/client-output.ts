import type { Socket } from 'node:net';
import type { OutputTap } from '../reuse/job.js';
import { send } from './socket-io.js';

/** Below this, joining the pieces is cheaper than a vectored write. */
const JOIN_BELOW_BYTES = 8 * 1024;
const MOST_DROPPED_BYTES = 16 * 1024;
const CONGESTED_BYTES = 256 * 1024;

/** Gathers what one turn has for a client into one write. */
export class ClientOutput {
  /** Set while others wait for a copy of the reply. */
  tap: OutputTap | undefined = undefined;
  private pieces: Buffer[] = [];
  private size = 0;
  private dropped = 0;
  /** The latest piece, kept as a range so that its neighbour in the same chunk can extend it. */
  private chunk: Buffer | undefined;
  private from = 0;
  private to = 0;

  constructor(private readonly socket: Socket) {}

  /** The client has not read what it was sent, so no more should be fetched for it. */
  get isCongested(): boolean {
    const { tap } = this;
    return this.socket.writableLength + this.size > (tap?.aheadBytes ?? CONGESTED_BYTES) || tap?.isBehind === true;
  }

  /** The client has gone, and more was dropped than a server would have sent before it noticed. */
  get isUnheard(): boolean {
    return this.dropped > MOST_DROPPED_BYTES;
  }

  append(chunk: Buffer, from = 0, to: number = chunk.length): void {
    this.size += to - from;
    if (chunk !== this.chunk || from !== this.to) {
      if (this.chunk) this.pieces.push(this.takeLatest(this.chunk));
      this.chunk = chunk;
      this.from = from;
    }
    this.to = to;
    this.tap?.onOutput(chunk, from, to);
  }

  flush(): void {
    if (!this.chunk) return;
    const latest = this.takeLatest(this.chunk);
    const { pieces, size, socket } = this;
    this.size = 0;
    if (!socket.writable) this.dropped += size;
    if (pieces.length === 0) {
      send(socket, latest);
      return;
    }
    this.pieces = [];
    pieces.push(latest);
    if (!socket.writable) return;
    if (size < JOIN_BELOW_BYTES) {
      send(socket, Buffer.concat(pieces, size));
      return;
    }
    socket.cork();
    for (const piece of pieces) socket.write(piece);
    socket.uncork();
  }

  private takeLatest(chunk: Buffer): Buffer {
    this.chunk = undefined;
    return this.to - this.from === chunk.length ? chunk : chunk.subarray(this.from, this.to);
  }
}
