import type { Duplex } from 'node:stream';
import type { Poolable } from '../pool/loan.js';
import type { ByteWriter } from './byte-writer.js';
import { ignoreError } from './exchange.js';
import { receive, send } from './socket-io.js';

const FIRST_CANCEL_REPEAT_MS = 100;
const LONGEST_CANCEL_REPEAT_MS = 5000;
const CLOSE_TIMEOUT_MS = 5000;

interface Link {
  readonly stream: Duplex;
  readonly pid: number;
  cancel(): Promise<boolean>;
}

/** The life of a logged-in server connection, whatever it speaks. */
export abstract class ServerStream implements Poolable {
  abstract readonly out: ByteWriter;
  readonly closed: Promise<void>;
  usable = true;
  lost = false;
  cancelsInFlight = 0;
  private paused = false;

  /** `goodbye`: the message that ends an idle session. */
  constructor(
    private readonly ends: Link,
    private readonly goodbye: Buffer,
  ) {
    const { stream } = ends;
    this.closed = new Promise((resolve) => {
      stream.once('close', () => {
        this.usable = false;
        this.lost = true;
        resolve();
        this.wakeUser();
      });
    });
    stream.on('error', ignoreError);
    stream.on('end', () => stream.destroy());
    stream.on('drain', () => this.wakeUser());
  }

  get pid(): number {
    return this.ends.pid;
  }

  /** The server has not taken what was sent, so no more should be added. */
  get isCongested(): boolean {
    return this.out.length > 256 * 1024 || this.ends.stream.writableNeedDrain;
  }

  /** A chunk has been read, or the connection has room again, has finished a cancel, or has closed. */
  protected abstract wakeUser(): void;

  protected abstract forgetUser(): void;

  /** Throws if the server has broken the protocol. */
  protected abstract feed(chunk: Buffer): void;

  flush(): void {
    if (this.out.length > 0) send(this.ends.stream, this.out.take());
  }

  setPaused(paused: boolean): void {
    if (paused === this.paused) return;
    this.paused = paused;
    if (paused) this.ends.stream.pause();
    else this.ends.stream.resume();
  }

  async cancel(): Promise<void> {
    this.cancelsInFlight++;
    // A cancel whose fate is unknown could still hit the next user.
    if (!(await this.ends.cancel())) this.usable = false;
    this.cancelsInFlight--;
    this.wakeUser();
  }

  /** Ends an idle session. */
  close(): void {
    this.hangUp(this.goodbye);
    const timer = setTimeout(() => this.destroy(), CLOSE_TIMEOUT_MS).unref();
    void this.closed.then(() => clearTimeout(timer));
  }

  /** Ends a busy session. A server reads the hang-up only between statements, so each one is cancelled until then. */
  async abandon(): Promise<void> {
    this.hangUp(Buffer.alloc(0));
    for (let delay = FIRST_CANCEL_REPEAT_MS; !this.lost; delay = Math.min(2 * delay, LONGEST_CANCEL_REPEAT_MS)) {
      await this.ends.cancel();
      await Promise.race([this.closed, new Promise((resolve) => setTimeout(resolve, delay).unref())]);
    }
  }

  destroy(error?: Error): void {
    this.usable = false;
    this.ends.stream.destroy(error);
  }

  /** Call once `feed` can work. */
  protected listen(): void {
    receive(this.ends.stream, (chunk: Buffer) => {
      try {
        this.feed(chunk);
      } catch (error) {
        this.destroy(error as Error);
      }
      this.wakeUser();
    });
  }

  private hangUp(lastWords: Buffer): void {
    const { stream } = this.ends;
    this.usable = false;
    this.forgetUser();
    this.out.take();
    stream.resume();
    if (stream.writable) stream.end(lastWords);
  }
}
