import { Duplex } from 'node:stream';
import { deadline } from '../../wire/deadline.js';
import { ignoreError } from '../../wire/exchange.js';

/** One end of a connection inside this process, with as much of a socket as sessions and drivers use. */
export class LocalSocket extends Duplex {
  private peer!: LocalSocket;
  /** Completes the peer's write, once this end wants more. */
  private onRoom: (() => void) | undefined;

  /** `encrypted`: the way from the user to this process is. */
  private constructor(readonly encrypted: boolean) {
    super({ allowHalfOpen: false });
    this.on('error', ignoreError);
  }

  static pair(encrypted: boolean): [LocalSocket, LocalSocket] {
    const [one, other] = [new LocalSocket(encrypted), new LocalSocket(encrypted)];
    one.peer = other;
    other.peer = one;
    return [one, other];
  }

  connect(): void {
    process.nextTick(() => this.emit('connect'));
  }

  /** No write is ever delayed. */
  setNoDelay(): void {}

  setTimeout(delayMs: number, expire: () => void): void {
    const timer = deadline(delayMs, expire);
    this.once('close', () => clearTimeout(timer));
  }

  override _read(): void {
    const { onRoom } = this;
    this.onRoom = undefined;
    onRoom?.();
  }

  /** Each write takes a turn of the event loop, so that a large result leaves time for other clients. */
  override _writev(chunks: { chunk: Buffer }[], done: (error?: Error) => void): void {
    const bytes = Buffer.concat(chunks.map(({ chunk }) => chunk));
    const { peer } = this;
    setImmediate(() => {
      try {
        if (peer.destroyed || peer.push(bytes)) done();
        else peer.onRoom = done;
      } catch (error) {
        // A driver that cannot read a reply throws from its listener, which must not end the gateway.
        peer.destroy(error as Error);
      }
    });
  }

  override _final(done: () => void): void {
    this.peer.push(null);
    done();
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    const { peer } = this;
    if (!this.writableFinished) setImmediate(() => peer.destroy());
    this._read();
    done(error);
  }
}
