import type { LiveConfig } from '../../config/config.js';
import { GatewayError } from '../../errors.js';
import { Frontend } from '../protocol/codes.js';
import { MessageFramer } from '../protocol/framer.js';
import { DESCRIBE_PORTAL, EXECUTE, SYNC, TERMINATE } from '../protocol/frontend.js';

/** The server's own limit for messages that hold no text or data. */
const SMALL_MESSAGE_BYTES = 10_000;
const READ_AHEAD_BYTES = 256 * 1024;
const COMMON_MESSAGES: readonly Buffer[] = [DESCRIBE_PORTAL, EXECUTE, SYNC];

/** A client's messages, checked for type and size as soon as their headers are here. */
export class ClientInput {
  /** The session can do nothing until more arrives. */
  starved = false;
  private readonly framer: MessageFramer;
  private peeked: Buffer | undefined;

  constructor(config: LiveConfig) {
    this.framer = new MessageFramer((type) => limitOf(type, config), COMMON_MESSAGES);
  }

  /** Enough is waiting, so the socket should not be read for now. */
  get isFull(): boolean {
    return !this.starved && this.framer.buffered > READ_AHEAD_BYTES;
  }

  get endsWithTerminate(): boolean {
    return (!this.starved && this.framer.endsWith(TERMINATE)) || this.peeked?.[0] === Frontend.Terminate;
  }

  push(chunk: Buffer): void {
    this.starved = false;
    this.framer.push(chunk);
  }

  peek(): Buffer | undefined {
    this.peeked ??= this.framer.next();
    this.starved = this.peeked === undefined;
    return this.peeked;
  }

  /** Passes the next message if it is here and of this type. */
  skip(type: number): boolean {
    const matches = this.peek()?.[0] === type;
    if (matches) this.advance();
    return matches;
  }

  /** Passes the message that `peek` gave. */
  advance(): void {
    this.peeked = undefined;
  }
}

function limitOf(type: number, config: LiveConfig): number {
  switch (type) {
    case Frontend.Query:
    case Frontend.Parse:
    case Frontend.Bind:
    case Frontend.CopyData:
    case Frontend.FunctionCall:
      return config().maxMessageBytes;
    case Frontend.Sync:
    case Frontend.Flush:
      return 4;
    case Frontend.Describe:
    case Frontend.Execute:
    case Frontend.Close:
    case Frontend.CopyDone:
    case Frontend.CopyFail:
    case Frontend.Terminate:
      return SMALL_MESSAGE_BYTES;
    default:
      throw new GatewayError('protocol-violation', `invalid frontend message type ${type}`);
  }
}
