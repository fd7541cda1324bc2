import type { Socket } from 'node:net';
import type { ReplySpool } from '../spill/reply-spool.js';
import { MemoryGrant } from './memory-grant.js';
import type { OutputOwner } from './output-owner.js';
import { send } from './socket-io.js';

/** A client that catches up within this time was not slow, and costs no disk. */
const PATIENCE_MS = 50;

/** What a client is owed beyond its socket's queue. It feeds the socket by itself, so it can outlive the session. */
export class Backlog {
  /** The one that takes new replies. */
  last!: ReplySpool;
  /** A held result joins as the spool that it is. */
  private readonly spools: ReplySpool[] = [];
  private grant: MemoryGrant | undefined;
  private patience: NodeJS.Timeout | undefined;
  private endsSocket = false;

  constructor(
    private readonly socket: Socket,
    private readonly owner: OutputOwner,
  ) {
    socket.on('drain', this.onProgress).on('close', this.close);
  }

  get memoryBytes(): number {
    return this.spools.reduce((sum, { memoryBytes }) => sum + memoryBytes, 0);
  }

  get isCaughtUp(): boolean {
    return this.isEmpty && !this.last.cutAt && !this.socket.writableNeedDrain;
  }

  add(spool: ReplySpool): void {
    const { owner } = this;
    this.grant?.release();
    this.grant = new MemoryGrant(owner.limits());
    const { limits } = this.grant;
    this.spools.push(spool);
    this.last = spool;
    spool.onProgress = this.onProgress;
    spool.limit(limits, undefined);
    if (!limits.spills) return;
    const disk = owner.newDisk();
    clearTimeout(this.patience);
    this.patience = setTimeout(() => {
      for (const each of this.spools) each.limit(limits, disk);
      owner.wake();
    }, PATIENCE_MS);
  }

  send(): void {
    const { socket, spools } = this;
    while (socket.writable && !socket.writableNeedDrain && spools[0]) {
      const bytes = spools[0].take();
      if (bytes) send(socket, bytes);
      else if (spools[0].isEmpty && spools.length > 1) spools.shift();
      else break;
    }
    // The client may be inside a row, where nothing can be said to it.
    if (spools[0]?.damage) socket.destroy();
    else if (this.endsSocket && this.isEmpty) socket.end();
  }

  /** Ends the socket once everything has been sent. */
  end(): void {
    this.endsSocket = true;
    this.send();
  }

  readonly close = (): void => {
    clearTimeout(this.patience);
    this.grant?.release();
    this.socket.off('drain', this.onProgress).off('close', this.close);
    for (const spool of this.spools) spool.close();
  };

  private get isEmpty(): boolean {
    return this.spools.every(({ isEmpty }) => isEmpty);
  }

  private readonly onProgress = (): void => {
    this.send();
    this.owner.wake();
  };
}
