import { ServerStream } from '../../wire/server-stream.js';
import { decodeParameterStatus } from '../protocol/backend.js';
import { Backend } from '../protocol/codes.js';
import { TERMINATE } from '../protocol/frontend.js';
import { MessageWriter } from '../protocol/writer.js';
import type { ServerLink } from '../server-link.js';
import { sharedCopy } from './parameter-sets.js';
import { ReplyFramer, type ReplySink } from './reply-framer.js';
import { Settings } from './settings.js';
import { StatementCache } from './statement-cache.js';

/** Whoever uses a connection at the moment. */
export interface Receiver extends ReplySink {
  /** A chunk has been handed over, or the connection has room again, has finished a cancel, or has closed. */
  wake(): void;
}

/** One session on a server, and what is known of its state. */
export class ServerConnection extends ServerStream implements ReplySink {
  readonly out = new MessageWriter();
  readonly statements: StatementCache;
  /** ParameterStatus values, the latest last. A change gives a new map. */
  parameters: ReadonlyMap<string, string>;
  receiver: Receiver | undefined = undefined;
  settings: Settings = Settings.NONE;
  /** The `Settings.planKey` that its cached plans were made under. Undefined: several. */
  planKey: string | undefined = '';
  /** The client whose statements may have left state here that the gateway does not know of. */
  soiledBy: number | undefined = undefined;
  /** The last client that may have called `nextval` here. */
  sequenceOwner: number | undefined = undefined;
  mayHaveUsedTemp = false;
  private readonly framer: ReplyFramer = new ReplyFramer(this);

  constructor(link: ServerLink, preparedStatementLimit: number) {
    super(link, TERMINATE);
    this.statements = new StatementCache(preparedStatementLimit);
    this.parameters = sharedCopy(link.parameters);
    this.listen();
  }

  get isInsideRow(): boolean {
    return this.framer.isInsideRow;
  }

  get rowBytesLeft(): number {
    return this.framer.rowBytesLeft;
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

  protected wakeUser(): void {
    this.receiver?.wake();
  }

  protected forgetUser(): void {
    this.receiver = undefined;
  }

  protected feed(chunk: Buffer): void {
    this.framer.feed(chunk);
  }
}
