import { LRUCache } from 'lru-cache';
import type { Poolable } from '../../pool/loan.js';
import { ByteWriter } from '../../wire/byte-writer.js';
import { receive, send } from '../../wire/socket-io.js';
import { Capability, Command, FULL_PACKET, HEADER_BYTES } from '../protocol/codes.js';
import { int, packets } from '../protocol/fields.js';
import type { ServerLink } from '../server-link.js';
import { Answer } from './answer.js';
import { Reply, type ReplyListener, ReplyReader } from './reply-reader.js';
import { SessionState } from './session-state.js';

const FIRST_CANCEL_REPEAT_MS = 100;
const LONGEST_CANCEL_REPEAT_MS = 5000;
const CLOSE_TIMEOUT_MS = 5000;
const QUIT: Buffer = packets(Buffer.of(Command.Quit), 0);
const header: Buffer = Buffer.alloc(HEADER_BYTES);

export interface ConnectionOptions {
  readonly database: string;
  readonly capabilities: number;
  readonly preparedStatementLimit: number;
}

/** One session on a server, and what is known of its state. */
export class ServerConnection implements Poolable {
  readonly out = new ByteWriter();
  readonly replies: ReplyReader;
  /** The server's ids of prepared statements. One that is pushed out is closed, and one that is deleted is not. */
  readonly statements: LRUCache<string, number>;
  /** What variables were before anything here set them, as literals. Undefined: the server has no such variable. */
  readonly originals = new Map<string, string | undefined>();
  readonly closed: Promise<void>;
  state: SessionState;
  /** LAST_INSERT_ID(), if it is known. */
  insertId: number | bigint | undefined = 0;
  /** Identifies the statement whose warnings the session may still show. */
  warnings: object | undefined = undefined;
  /** The client whose statements may have left state here that the gateway does not know of. */
  soiledBy: object | undefined = undefined;
  /** Woken when a chunk has been read, or the connection has room again, has finished a cancel, or has closed. */
  holder: { wake(): void } | undefined = undefined;
  usable = true;
  lost = false;
  cancelsInFlight = 0;
  private paused = false;
  private isAbandoned = false;

  constructor(
    readonly link: ServerLink,
    { database, capabilities, preparedStatementLimit }: ConnectionOptions,
  ) {
    const { stream } = link;
    this.replies = new ReplyReader((capabilities & Capability.DeprecateEof) === 0, link.status);
    this.state = new SessionState(database, (capabilities & Capability.MultiStatements) !== 0);
    this.statements = new LRUCache({
      maxSize: preparedStatementLimit,
      sizeCalculation: (): number => 1,
      dispose: (id: number, _key: string, reason: LRUCache.DisposeReason): void => {
        if (reason !== 'delete') this.closeStatement(id);
      },
    });
    this.closed = new Promise((resolve) => {
      stream.once('close', () => {
        this.usable = false;
        this.lost = true;
        resolve();
        this.holder?.wake();
      });
    });
    // The 'close' that follows an error tells the holder.
    stream.on('error', () => undefined);
    stream.on('end', () => stream.destroy());
    stream.on('drain', () => this.holder?.wake());
    receive(stream, (chunk: Buffer) => this.onData(chunk));
  }

  get pid(): number {
    return this.link.pid;
  }

  get busy(): boolean {
    return this.replies.busy;
  }

  /** The server has not taken what was sent, so no more should be added. */
  get isCongested(): boolean {
    return this.out.length > 256 * 1024 || this.link.stream.writableNeedDrain;
  }

  /** Adds a command that gets no reply. */
  write(payload: Buffer): void {
    if (payload.length >= FULL_PACKET) {
      this.out.bytes(packets(payload, 0));
      return;
    }
    header.writeUIntLE(payload.length, 0, 3);
    this.out.bytes(header).bytes(payload);
  }

  send(payload: Buffer, reply: Reply, listener: ReplyListener): void {
    this.write(payload);
    this.replies.expect(reply, listener);
  }

  /** Adds a command of the gateway's own. */
  ask(command: Command, argument: string | Buffer, onDone?: (answer: Answer) => void): Answer {
    const answer = new Answer(onDone);
    const reply = command === Command.StmtPrepare ? Reply.Prepared : Reply.Results;
    this.send(Buffer.concat([Buffer.of(command), Buffer.from(argument)]), reply, answer);
    return answer;
  }

  closeStatement(id: number): void {
    this.write(Buffer.concat([Buffer.of(Command.StmtClose), int(4, id)]));
  }

  flush(): void {
    if (this.out.length > 0) send(this.link.stream, this.out.take());
  }

  setPaused(paused: boolean): void {
    if (paused === this.paused) return;
    this.paused = paused;
    if (paused) this.link.stream.pause();
    else this.link.stream.resume();
  }

  async cancel(): Promise<void> {
    this.cancelsInFlight++;
    // A KILL whose fate is unknown could still hit the next user.
    if (!(await this.link.cancel())) this.usable = false;
    this.cancelsInFlight--;
    this.holder?.wake();
  }

  /** Ends an idle session. */
  close(): void {
    this.hangUp(QUIT);
    const timer = setTimeout(() => this.link.stream.destroy(), CLOSE_TIMEOUT_MS).unref();
    void this.closed.then(() => clearTimeout(timer));
  }

  /** Ends a busy session. A server reads the hang-up only between commands, so each statement is killed until then. */
  async abandon(): Promise<void> {
    this.hangUp(Buffer.alloc(0));
    for (let delay = FIRST_CANCEL_REPEAT_MS; !this.lost; delay = Math.min(2 * delay, LONGEST_CANCEL_REPEAT_MS)) {
      await this.link.cancel();
      await Promise.race([this.closed, new Promise((resolve) => setTimeout(resolve, delay).unref())]);
    }
  }

  private hangUp(lastWords: Buffer): void {
    this.usable = false;
    this.isAbandoned = true;
    this.holder = undefined;
    this.out.take();
    this.link.stream.resume();
    if (this.link.stream.writable) this.link.stream.end(lastWords);
  }

  private onData(chunk: Buffer): void {
    if (this.isAbandoned) return;
    try {
      this.replies.feed(chunk);
    } catch (error) {
      this.usable = false;
      this.link.stream.destroy(error as Error);
    }
    this.holder?.wake();
  }
}
