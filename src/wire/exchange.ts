import type { Socket } from 'node:net';

const NOTHING: Buffer = Buffer.alloc(0);

/** The peer went away, so there is nobody to report to. */
export class ConnectionClosed extends Error {}

/** An `error` event without a listener would end the process; `close` follows it anyway. */
export function ignoreError(): void {}

/** For the errors of a TLS socket, which `close` does not follow by itself. */
export function destroySocket(this: Socket): void {
  this.destroy();
}

/** Turn-by-turn reading of a socket. It reads only while somebody waits, so a peer cannot make it buffer much. */
export class Exchange {
  private buffer: Buffer = NOTHING;
  private failure: Error | undefined;
  private wake: (() => void) | undefined;

  constructor(readonly socket: Socket) {
    socket.on('data', this.onData).on('error', this.fail).on('end', this.onEnd).on('close', this.onEnd);
    if (socket.destroyed) this.onEnd();
  }

  get hasUnread(): boolean {
    return this.buffer.length > 0 || this.socket.readableLength > 0;
  }

  get closed(): boolean {
    return this.failure !== undefined;
  }

  send(bytes: Buffer): void {
    if (this.socket.writable) this.socket.write(bytes);
  }

  async peek(length: number): Promise<Buffer> {
    while (this.buffer.length < length) {
      if (this.failure) throw this.failure;
      await new Promise<void>((resolve) => {
        this.wake = resolve;
        this.socket.resume();
      });
    }
    return this.buffer.subarray(0, length);
  }

  async take(length: number): Promise<Buffer> {
    const bytes = await this.peek(length);
    this.buffer = this.buffer.length > length ? this.buffer.subarray(length) : NOTHING;
    return bytes;
  }

  /** Leaves the socket paused and without these listeners, and returns what was read but not taken. */
  release(): Buffer {
    this.socket
      .pause()
      .off('data', this.onData)
      .off('error', this.fail)
      .off('end', this.onEnd)
      .off('close', this.onEnd);
    const unread = this.buffer;
    this.buffer = NOTHING;
    this.onEnd();
    return unread;
  }

  private readonly onData = (chunk: Buffer): void => {
    this.buffer = this.buffer.length === 0 ? chunk : Buffer.concat([this.buffer, chunk]);
    if (this.wake) this.notify();
    else this.socket.pause();
  };

  private readonly onEnd = (): void => this.fail(undefined);

  private readonly fail = (cause: Error | undefined): void => {
    this.failure ??= new ConnectionClosed(cause?.message ?? 'the connection was closed', { cause });
    this.notify();
  };

  private notify(): void {
    this.wake?.();
    this.wake = undefined;
  }
}
