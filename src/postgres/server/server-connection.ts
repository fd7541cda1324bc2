import type { Poolable } from '../../pool/loan.js';
import { receive, send } from '../../wire/socket-io.js';
import { decodeParameterStatus } from '../protocol/backend.js';
import { Backend } from '../protocol/codes.js';
import { TERMINATE } from '../protocol/frontend.js';
import { MessageWriter } from '../protocol/writer.js';
import type { ServerLink } from '../server-link.js';
import { sharedCopy } from './parameter-sets.js';
import { ReplyFramer, type ReplySink } from './reply-framer.js';
import { Settings } from './settings.js';
import { StatementCache } from './statement-cache.js';

const FIRST_CANCEL_REPEAT_MS = 100;
const LONGEST_CANCEL_REPEAT_MS = 5000;
const CLOSE_TIMEOUT_MS = 5000;

/** Whoever uses a connection at the moment. */
export interface Receiver extends ReplySink {
  /** A chunk has been handed over, or the connection has room again, has finished a cancel, or has closed. */
  wake(): void;
}

/** One session on a server, and what is known of its state. */
export class ServerConnection implements Poolable, ReplySink {
  readonly out = new MessageWriter();
  readonly statements: StatementCache;
  /** ParameterStatus values, the latest last. A change gives a new map. */
  parameters: ReadonlyMap<string, string>;
  readonly closed: Promise<void>;
  receiver: Receiver | undefined = undefined;
  settings: Settings = Settings.NONE;
  /** The client whose statements may have left state here that the gateway does not know of. */
  soiledBy: number | undefined = undefined;
  /** The last client that may have called `nextval` here. */
  sequenceOwner: number | undefined = undefined;
  mayHaveUsedTemp = false;
  usable = true;
  lost = false;
  cancelsInFlight = 0;
  private paused = false;
  private readonly framer: ReplyFramer = new ReplyFramer(this);

  constructor(
    private readonly link: ServerLink,
    preparedStatementLimit: number,
  ) {
    this.statements = new StatementCache(preparedStatementLimit);
    this.parameters = sharedCopy(link.parameters);
    const { stream } = link;
    this.closed = new Promise((resolve) => {
      stream.once('close', () => {
        this.usable = false;
        this.lost = true;
        resolve();
        this.receiver?.wake();
      });
    });
    // The 'close' that follows an error tells the receiver.
    stream.on('error', () => undefined);
    stream.on('end', () => stream.destroy());
    stream.on('drain', () => this.receiver?.wake());
    receive(stream, (chunk: Buffer) => this.onData(chunk));
  }

  get pid(): number {
    return this.link.pid;
  }

  get isInsideRow(): boolean {
    return this.framer.isInsideRow;
  }

  /** The server has not taken what was sent, so no more should be added. */
  get isCongested(): boolean {
    return this.out.length > 256 * 1024 || this.link.stream.writableNeedDrain;
  }

  flush(): void {
    if (this.out.length === 0) return;
    send(this.link.stream, this.out.take());
  }

  setPaused(paused: boolean): void {
    if (paused === this.paused) return;
    this.paused = paused;
    if (paused) this.link.stream.pause();
    else this.link.stream.resume();
  }

  async cancel(): Promise<void> {
    this.cancelsInFlight++;
    // A cancel whose fate is unknown could still hit the next user.
    if (!(await this.link.cancel())) this.usable = false;
    this.cancelsInFlight--;
    this.receiver?.wake();
  }

  /** Ends an idle session. */
  close(): void {
    this.hangUp(TERMINATE);
    const timer = setTimeout(() => this.destroy(), CLOSE_TIMEOUT_MS).unref();
    void this.closed.then(() => clearTimeout(timer));
  }

  /** Ends a busy session. A server reads the hang-up only between statements, so each one is cancelled until then. */
  async abandon(): Promise<void> {
    this.hangUp(Buffer.alloc(0));
    for (let delay = FIRST_CANCEL_REPEAT_MS; !this.lost; delay = Math.min(2 * delay, LONGEST_CANCEL_REPEAT_MS)) {
      await this.link.cancel();
      await Promise.race([this.closed, new Promise((resolve) => setTimeout(resolve, delay).unref())]);
    }
  }

  destroy(): void {
    this.usable = false;
    this.link.stream.destroy();
  }

  onRows(chunk: Buffer, from: number, to: number, count: number): void {
    this.receiver?.onRows(chunk, from, to, count);
  }

  onMessage(type: number, chunk: Buffer, from: number, to: number): void {
    if (type === Backend.ParameterStatus) {
      const [name, value] = decodeParameterStatus(chunk.subarray(from, to));
      const parameters = new Map(this.parameters);
      parameters.delete(name);
      this.parameters = sharedCopy(parameters.set(name, value));
    } else if (this.receiver) {
      this.receiver.onMessage(type, chunk, from, to);
    } else if (type === Backend.ErrorResponse && this.usable) {
      // An idle session is sent an error only as it is being ended.
      this.destroy();
    }
  }

  private hangUp(lastWords: Buffer): void {
    this.usable = false;
    this.receiver = undefined;
    this.out.take();
    this.link.stream.resume();
    if (this.link.stream.writable) this.link.stream.end(lastWords);
  }

  private onData(chunk: Buffer): void {
    try {
      this.framer.feed(chunk);
    } catch (error) {
      this.usable = false;
      this.link.stream.destroy(error as Error);
    }
    this.receiver?.wake();
  }
}
