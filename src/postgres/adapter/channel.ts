import { Duplex } from 'node:stream';
import { setImmediate } from 'node:timers/promises';
import { Frontend } from '../protocol/codes.js';
import { MessageFramer } from '../protocol/framer.js';
import { MessageWriter } from '../protocol/writer.js';

/** PostgreSQL's own limit. The gateway's is lower, and is checked before a message gets here. */
const MAX_MESSAGE_BYTES = 2 ** 30;
const INPUT_BYTES = 256 * 1024;
const OUTPUT_BYTES = 64 * 1024;

/** The server's end of a link: messages in, replies out, with back-pressure both ways. */
export class Channel {
  readonly stream: Duplex;
  /** Replies wait here for `flush` or `relieve`. */
  readonly out: MessageWriter = new MessageWriter();
  private readonly framer = new MessageFramer(() => MAX_MESSAGE_BYTES);
  private inbox: Buffer[] = [];
  private taken = 0;
  private inboxBytes = 0;
  private acceptMore: (() => void) | undefined;
  private readerIsBehind = false;
  private wake: (() => void) | undefined;

  constructor(onClose: () => void) {
    this.stream = new Duplex({
      write: (chunk: Buffer, _encoding, done): void => this.receive(chunk, done),
      read: (): void => {
        this.readerIsBehind = false;
        this.wake?.();
      },
      final: (done): void => {
        done();
        this.stream.destroy();
      },
      destroy: (error, done): void => {
        onClose();
        this.wake?.();
        done(error);
      },
    });
  }

  /** The type of the message that `next` would give at once. */
  get upcoming(): number | undefined {
    return this.inbox[this.taken]?.[0];
  }

  /** The message that `next` would give at once. */
  peek(): Buffer | undefined {
    return this.inbox[this.taken];
  }

  /** A message of this type has arrived, and is among the next few. */
  isAmongNext(type: number, count: number): boolean {
    for (let ahead = 0; ahead < count; ahead++) if (this.inbox[this.taken + ahead]?.[0] === type) return true;
    return false;
  }

  /** Undefined: the link is closed. */
  async next(): Promise<Buffer | undefined> {
    if (this.upcoming === undefined) this.flush();
    await this.until(() => this.upcoming !== undefined);
    if (this.stream.destroyed) return undefined;
    const message = this.inbox[this.taken++] as Buffer;
    this.inboxBytes -= message.length;
    if (this.taken === this.inbox.length) {
      const acceptMore = this.acceptMore;
      [this.inbox, this.taken, this.acceptMore] = [[], 0, undefined];
      acceptMore?.();
    } else if (this.taken > 1024 && this.taken * 2 > this.inbox.length) {
      [this.inbox, this.taken] = [this.inbox.slice(this.taken), 0];
    }
    return message;
  }

  flush(): void {
    if (this.out.length > 0) this.push(this.out.take());
  }

  /** Whole messages, which are not copied. */
  send(bytes: Buffer): void {
    this.flush();
    this.push(bytes);
  }

  get congested(): boolean {
    return this.readerIsBehind || this.out.length >= OUTPUT_BYTES;
  }

  /** Sends what has piled up, gives other clients a turn, and waits for a slow reader. */
  async relieve(): Promise<void> {
    this.flush();
    await setImmediate();
    await this.until(() => !this.readerIsBehind);
  }

  private push(bytes: Buffer): void {
    if (!this.stream.destroyed) this.readerIsBehind = !this.stream.push(bytes);
  }

  private receive(chunk: Buffer, done: (error?: Error) => void): void {
    this.framer.push(chunk);
    try {
      for (let message = this.framer.next(); message !== undefined; message = this.framer.next()) {
        // It does not wait its turn, so that it also stops a statement that is running.
        if (message[0] === Frontend.Terminate) this.stream.destroy();
        this.inbox.push(message);
        this.inboxBytes += message.length;
      }
    } catch (error) {
      done(error as Error);
      return;
    }
    this.wake?.();
    if (this.inboxBytes > INPUT_BYTES) this.acceptMore = done;
    else done();
  }

  private async until(condition: () => boolean): Promise<void> {
    while (!condition() && !this.stream.destroyed) {
      await new Promise<void>((resolve) => {
        this.wake = resolve;
      });
    }
  }
}
