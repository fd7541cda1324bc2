import { LRUCache } from 'lru-cache';
import { ByteWriter } from '../../wire/byte-writer.js';
import { ServerStream } from '../../wire/server-stream.js';
import { Capability, Command, FULL_PACKET, HEADER_BYTES, Status } from '../protocol/codes.js';
import { QUIT } from '../protocol/endings.js';
import { int, packets } from '../protocol/fields.js';
import type { ServerLink } from '../server-link.js';
import { Answer } from './answer.js';
import { Reply, type ReplyListener, ReplyReader } from './reply-reader.js';
import { SessionState } from './session-state.js';

const header: Buffer = Buffer.alloc(HEADER_BYTES);

/** A prepared statement, as a connection's cache knows it before and after its first run. */
export interface StatementKeys {
  readonly unusedKey: string;
  readonly key: string;
}

export interface ConnectionOptions {
  readonly database: string;
  readonly capabilities: number;
  readonly preparedStatementLimit: number;
}

/** One session on a server, and what is known of its state. */
export class ServerConnection extends ServerStream {
  readonly out = new ByteWriter();
  readonly replies: ReplyReader;
  /** The server's ids of prepared statements. One that is pushed out is closed, and one that is deleted is not. */
  readonly statements: LRUCache<string, number>;
  /** What variables were before anything here set them, as literals. Undefined: the server has no such variable. */
  readonly originals = new Map<string, string | undefined>();
  state: SessionState;
  /** LAST_INSERT_ID(), if it is known. */
  insertId: number | bigint | undefined = 0;
  /** Identifies the statement whose warnings the session may still show. */
  warnings: object | undefined = undefined;
  /** The client whose statements may have left state here that the gateway does not know of. */
  soiledBy: object | undefined = undefined;
  holder: { wake(): void } | undefined = undefined;
  private isAbandoned = false;

  constructor(
    readonly link: ServerLink,
    { database, capabilities, preparedStatementLimit }: ConnectionOptions,
  ) {
    super(link, QUIT);
    this.replies = new ReplyReader((capabilities & Capability.DeprecateEof) === 0, link.status);
    this.state = SessionState.atStart(database, (capabilities & Capability.MultiStatements) !== 0, link.status);
    this.statements = new LRUCache({
      maxSize: preparedStatementLimit,
      sizeCalculation: (): number => 1,
      dispose: (id: number, _key: string, reason: LRUCache.DisposeReason): void => {
        if (reason !== 'delete') this.closeStatement(id);
      },
    });
    this.listen();
  }

  get busy(): boolean {
    return this.replies.busy;
  }

  /** Call before it goes back to its pool. Nobody may inherit a transaction, however that came to be left open. */
  vacate(): void {
    this.holder = undefined;
    this.usable &&= (this.replies.status & Status.InTransaction) === 0;
    this.flush();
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

  /** The server's id of a statement that is about to run. One that was just prepared takes the place of an older. */
  idOf({ key, unusedKey }: StatementKeys): number | undefined {
    const { statements } = this;
    const unused = key === unusedKey ? undefined : statements.peek(unusedKey);
    if (unused === undefined) return statements.get(key);
    statements.delete(unusedKey);
    statements.set(key, unused);
    return unused;
  }

  closeStatement(id: number): void {
    this.write(Buffer.concat([Buffer.of(Command.StmtClose), int(4, id)]));
  }

  protected wakeUser(): void {
    this.holder?.wake();
  }

  protected forgetUser(): void {
    this.isAbandoned = true;
    this.holder = undefined;
  }

  protected feed(chunk: Buffer): void {
    if (!this.isAbandoned) this.replies.feed(chunk);
  }
}
