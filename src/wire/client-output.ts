import type { Socket } from 'node:net';
import type { GatewayError } from '../errors.js';
import type { OutputTap } from '../reuse/job.js';
import { ReplySpool } from '../spill/reply-spool.js';
import { Backlog } from './backlog.js';
import { HeldOutput } from './held-output.js';
import { SOCKET_BYTES } from './output-limits.js';
import type { OutputOwner } from './output-owner.js';
import { send } from './socket-io.js';

/** Below this, joining the pieces is cheaper than a vectored write. */
const JOIN_BELOW_BYTES = 8 * 1024;
const MOST_DROPPED_BYTES = 16 * 1024;
/** Up to this much is queued without a look at the limits. */
const ALWAYS_QUEUED_BYTES = 64 * 1024;

/** Gathers what one turn has for a client into one write. What a slow client is owed waits in a backlog. */
export class ClientOutput {
  /** Set while others wait for a copy of the reply. */
  tap: OutputTap | undefined = undefined;
  /** Set as the session starts. */
  owner!: OutputOwner;
  private pieces: Buffer[] = [];
  private size = 0;
  private dropped = 0;
  /** The latest piece, kept as a range so that its neighbour in the same chunk can extend it. */
  private chunk: Buffer | undefined;
  private from = 0;
  private to = 0;
  private backlog: Backlog | undefined = undefined;
  private held: HeldOutput | undefined = undefined;

  constructor(private readonly socket: Socket) {}

  /** There is no room for more, so no more should be fetched for the client. */
  get isCongested(): boolean {
    const { backlog, tap } = this;
    if (tap?.isBehind || this.held?.spool?.isFull) return true;
    if (backlog)
      return this.size > SOCKET_BYTES || (backlog.last.isFull && backlog.memoryBytes > (tap?.aheadBytes ?? 0));
    const queued = this.socket.writableLength + this.size;
    return queued > ALWAYS_QUEUED_BYTES && queued > (tap?.aheadBytes ?? this.owner.limits().socketBytes);
  }

  /** The client has much left to read. It begins no transaction until it has, so it is never owed more than one. */
  get isBehind(): boolean {
    return this.backlog !== undefined || this.isCongested;
  }

  get isHolding(): boolean {
    return this.held !== undefined;
  }

  /** What is kept in memory for the client. */
  get bufferedBytes(): number {
    return this.socket.writableLength + this.size + (this.backlog?.memoryBytes ?? 0) + (this.held?.memoryBytes ?? 0);
  }

  /** Why the disk takes no more of the backlog. */
  get spillFailure(): GatewayError | undefined {
    return this.backlog?.last.failure;
  }

  /** The client has gone, and more was dropped than a server would have sent before it noticed. */
  get isUnheard(): boolean {
    return this.dropped > MOST_DROPPED_BYTES;
  }

  /** It goes ahead of what is held. */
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

  /** For a message about the session, which is still sent if the result around it is cut short. */
  appendLasting(message: Buffer): void {
    this.backlog?.last.keep(message);
    this.append(message);
  }

  /** For part of the reply to a statement, which may be held. */
  appendReply(chunk: Buffer, from: number, to: number): void {
    if (!this.held) {
      this.append(chunk, from, to);
      return;
    }
    this.held.append(chunk, from, to);
    if (this.held.overflows) this.release();
  }

  /** Holds replies back until `release` or `discard`, or until there is no room for them. */
  hold(mostBytes: number): void {
    this.held = new HeldOutput(this.owner, mostBytes);
  }

  release(): void {
    const { held } = this;
    this.held = undefined;
    if (held?.spool) {
      this.flush();
      if (this.tap) this.showToTap(held.spool);
      this.fallBehind(held.spool);
    } else if (held && held.small.length > 0) {
      this.append(held.small.take());
    }
  }

  discard(): void {
    this.held?.spool?.close();
    this.held = undefined;
  }

  /** The result of a plain read may be cut short after `ahead` more bytes of it. */
  markRow(ahead: number, sequence: number): void {
    if (this.held) this.held.spool?.mark(ahead, sequence);
    else this.backlog?.last.mark(this.size + ahead, sequence);
  }

  /** Drops the unsent rows of a plain read, and all that follows until `resume`. False if there is nothing to cut. */
  cut(): boolean {
    if (this.held?.spool) this.release();
    if (!this.backlog) return false;
    this.flush();
    return this.backlog?.last.cut() ?? false;
  }

  /** `ending` is given the number of its first packet. */
  resume(ending: (sequence: number) => Buffer): void {
    this.flush();
    const spool = this.backlog?.last;
    if (spool?.cutAt) spool.resume(ending(spool.cutAt.sequence));
    this.flush();
  }

  flush(): void {
    if (this.held?.overflows) this.release();
    if (this.backlog) {
      this.feedBacklog(this.backlog);
    } else if (this.chunk) {
      this.write(this.takeLatest(this.chunk));
      const queued = this.socket.writableLength;
      if (queued > ALWAYS_QUEUED_BYTES) this.considerBacklog(queued);
    }
  }

  /** Ends the socket after all that the client is owed. True if some of that is still in the backlog. */
  end(): boolean {
    this.discard();
    this.flush();
    if (this.backlog) this.backlog.end();
    else this.socket.end();
    return this.backlog !== undefined;
  }

  private write(latest: Buffer): void {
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

  private showToTap(spool: ReplySpool): void {
    const blocks = spool.peek();
    if (!blocks) this.tap?.end('too_large');
    for (const block of blocks ?? []) this.tap?.onOutput(block, 0, block.length);
  }

  private considerBacklog(queued: number): void {
    const limits = this.owner.limits();
    if (limits.allowsBacklog && queued > limits.socketBytes) this.fallBehind(new ReplySpool(limits, this.owner.wake));
  }

  private fallBehind(spool: ReplySpool): void {
    this.backlog ??= new Backlog(this.socket, this.owner);
    this.backlog.add(spool);
  }

  private feedBacklog(backlog: Backlog): void {
    if (this.chunk) this.pieces.push(this.takeLatest(this.chunk));
    for (const piece of this.pieces.splice(0)) backlog.last.push(piece, 0, piece.length);
    this.size = 0;
    backlog.send();
    if (this.socket.writable && !backlog.isCaughtUp) return;
    backlog.close();
    this.backlog = undefined;
  }

  private takeLatest(chunk: Buffer): Buffer {
    this.chunk = undefined;
    return this.to - this.from === chunk.length ? chunk : chunk.subarray(this.from, this.to);
  }
}
