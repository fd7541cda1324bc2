import type { Shortcut } from '../../catalog/shortcuts.js';
import { Fifo } from '../../pool/fifo.js';
import type { Revision } from '../../statement/shape.js';
import { ServerError, withPosition } from '../protocol/backend.js';
import { Backend, Frontend, Status, type TransactionStatus } from '../protocol/codes.js';
import { FLUSH, SYNC } from '../protocol/frontend.js';
import { decodeShortcut, SHORTCUT } from '../protocol/shortcut.js';
import type { Receiver, ServerConnection } from './server-connection.js';

/** How much of a reply the client sees. */
export enum Show {
  All,
  /** What a simple Query would have produced: no ParseComplete, BindComplete or NoData. */
  AsSimpleQuery,
  ErrorsOnly,
  Nothing,
}

export type Outcome = 'done' | 'failed' | 'skipped';

/** Follows the reply to one message. It sees each part before the client does. */
export interface Watcher {
  /** The next part answers a statement of the gateway's, and is kept from the client. */
  readonly hiding?: boolean;
  /** True to keep this error from the client, and from the holder. */
  absorbs?(error: ServerError): boolean;
  editError?(response: Buffer): Buffer;
  onRows?(chunk: Buffer, from: number, to: number, count: number): void;
  onMessage?(type: number, chunk: Buffer, from: number, to: number): void;
  onShortcut?(shortcut: Shortcut): void;
  onEnd?(outcome: Outcome, error?: ServerError): void;
}

export interface LeaseHolder {
  relay(chunk: Buffer, from: number, to: number): void;
  /** It belongs to no statement. */
  relayNotification(chunk: Buffer, from: number, to: number): void;
  /** Offers an error before it is relayed. True if the holder has dealt with it. */
  intercept(error: ServerError, lease: Lease): boolean;
  /** An error was relayed. */
  onServerError(error: ServerError, lease: Lease): void;
  wake(): void;
}

/** For a lease that serves no client. */
export function silentHolder(wake: () => void): LeaseHolder {
  const ignore = (): void => undefined;
  return { wake, relay: ignore, relayNotification: ignore, intercept: (): boolean => false, onServerError: ignore };
}

interface Expectation {
  /** The type of the message that was sent. */
  readonly type: number;
  readonly show: Show;
  readonly watcher: Watcher | undefined;
  readonly revision: Revision | undefined;
}

/**
 * One holder's use of a connection. Every message sent is matched with its reply, so that the gateway can mix
 * messages of its own among the client's. ReadyForQuery is never relayed: the holder decides when the client gets one.
 */
export class Lease implements Receiver {
  /** As of the last ReadyForQuery. */
  status: TransactionStatus = Status.Idle;
  /** Something was sent that no ReadyForQuery has closed yet. */
  unsynced = false;
  /** The server waits for COPY data. */
  copying = false;
  /** How often it has done so. */
  copies = 0;
  /** How many notices the server has sent. */
  notices = 0;
  /** The server said why it ends the session, and the client was told. */
  ended = false;
  /** A statement that prepares the session failed, so the client's own must not run here. */
  setupError: ServerError | undefined = undefined;
  /** The client's statement that the server will hold as its unnamed one, once it has read all that was sent. */
  unnamed: object | undefined = undefined;
  /** Set while the messages that are sent concern a text that the gateway has revised. */
  revision: Revision | undefined = undefined;
  private parsedUnnamed: object | undefined = undefined;
  private readonly expected = new Fifo<Expectation>();
  /** After an error the server ignores everything up to a Sync. */
  private skipping = false;

  constructor(
    readonly connection: ServerConnection,
    private readonly holder: LeaseHolder,
  ) {
    connection.receiver = this;
  }

  get busy(): boolean {
    return this.expected.length > 0;
  }

  /** The last message sent is one that a ReadyForQuery answers. */
  get awaitsReady(): boolean {
    const { last } = this.expected;
    return last !== undefined && endsWithReady(last.type);
  }

  /** The batch has failed on the server. */
  get isSkipping(): boolean {
    return this.skipping;
  }

  /** Announces the message that the caller writes to `connection.out`. */
  expect(type: number, show: Show, watcher?: Watcher): void {
    this.unsynced = true;
    if (type === Frontend.Sync) this.skipping = false;
    if (this.skipping) watcher?.onEnd?.('skipped');
    else this.expected.push({ type, show, watcher, revision: this.revision });
  }

  /** `expect` for a Parse of the unnamed statement. */
  expectUnnamed(statement: object, show: Show, watcher?: Watcher): void {
    this.unnamed = statement;
    this.expect(Frontend.Parse, show, {
      onEnd: (outcome: Outcome, error?: ServerError): void => {
        if (outcome !== 'skipped') this.parsedUnnamed = outcome === 'done' ? statement : undefined;
        if (outcome !== 'done') this.unnamed = this.parsedUnnamed;
        watcher?.onEnd?.(outcome, error);
      },
    });
  }

  /** A Query drops it. */
  forgetUnnamed(): void {
    this.unnamed = this.parsedUnnamed = undefined;
  }

  send(message: Buffer, show: Show, watcher?: Watcher): void {
    this.connection.out.bytes(message);
    this.expect(message[0] as number, show, watcher);
  }

  sync(show: Show, watcher?: Watcher): void {
    this.send(SYNC, show, watcher);
  }

  /** Makes the server send the replies that it is holding back. */
  askForReplies(): void {
    if (this.busy) this.connection.out.bytes(FLUSH);
  }

  /** Passes on CopyData, CopyDone or CopyFail. */
  sendCopy(message: Buffer): void {
    this.connection.out.bytes(message);
    if (message[0] === Frontend.CopyData) return;
    this.copying = false;
    if (this.expected.first?.type === Frontend.Execute) this.askForReplies();
  }

  wake(): void {
    this.holder.wake();
  }

  onRows(chunk: Buffer, from: number, to: number, count: number): void {
    const head = this.head();
    head.watcher?.onRows?.(chunk, from, to, count);
    if (head.show <= Show.AsSimpleQuery && !head.watcher?.hiding) this.holder.relay(chunk, from, to);
  }

  onMessage(type: number, chunk: Buffer, from: number, to: number): void {
    if (type === Backend.ErrorResponse) {
      this.onError(chunk, from, to);
    } else if (type === Backend.NotificationResponse) {
      this.holder.relayNotification(chunk, from, to);
    } else if (type === Backend.NoticeResponse) {
      this.notices++;
      const notice = this.inClientsText(chunk.subarray(from, to));
      if ((this.expected.first?.show ?? Show.All) <= Show.AsSimpleQuery) this.holder.relay(notice, 0, notice.length);
    } else if (type === Backend.ReadyForQuery) {
      this.onReady(chunk[to - 1] as TransactionStatus);
    } else if (type === SHORTCUT) {
      this.expected.first?.watcher?.onShortcut?.(decodeShortcut(chunk, from, to));
    } else {
      this.onReply(type, chunk, from, to);
    }
  }

  private onReply(type: number, chunk: Buffer, from: number, to: number): void {
    const head = this.head();
    const shown = head.show === Show.All || (head.show === Show.AsSimpleQuery && !isAcknowledgement(type));
    const hidden = head.watcher?.hiding;
    head.watcher?.onMessage?.(type, chunk, from, to);
    if (shown && !hidden) this.holder.relay(chunk, from, to);
    if (type === Backend.CopyInResponse) this.beginCopy();
    if (endsWithReady(head.type) || !isLastOfReply(type)) return;
    this.expected.shift();
    head.watcher?.onEnd?.('done');
  }

  private beginCopy(): void {
    this.copying = true;
    this.copies++;
    // A server in COPY mode swallows a Sync, so none is answered.
    const last = this.expected.pop() as Expectation;
    if (last.type !== Frontend.Sync) this.expected.push(last);
  }

  private onReady(status: TransactionStatus): void {
    const head = this.head();
    if (!endsWithReady(head.type)) throw new Error('the server sent an early ReadyForQuery');
    this.expected.shift();
    this.status = status;
    this.unsynced = this.busy;
    head.watcher?.onEnd?.('done');
  }

  private onError(chunk: Buffer, from: number, to: number): void {
    const response = this.inClientsText(chunk.subarray(from, to));
    const error = new ServerError(response);
    const head = this.expected.first;
    this.copying = false;
    const isHidden = head?.show === Show.Nothing || head?.watcher?.absorbs?.(error);
    if ((error.fatal || !isHidden) && !this.holder.intercept(error, this)) {
      const edited = head?.watcher?.editError?.(response) ?? response;
      this.holder.relay(edited, 0, edited.length);
      this.holder.onServerError(error, this);
    }
    if (error.fatal || !head) {
      this.ended = true;
      this.connection.destroy();
    } else if (!endsWithReady(head.type)) {
      this.expected.shift();
      head.watcher?.onEnd?.('failed', error);
      while (this.busy && this.head().type !== Frontend.Sync) this.expected.shift()?.watcher?.onEnd?.('skipped');
      this.skipping = !this.busy;
    }
  }

  private inClientsText(report: Buffer): Buffer {
    const revision = this.expected.first?.revision;
    return revision ? withPosition(report, (position) => revision.positionForClient(position)) : report;
  }

  private head(): Expectation {
    const head = this.expected.first;
    if (!head) throw new Error('the server sent a reply to nothing');
    return head;
  }
}

function endsWithReady(sent: number): boolean {
  return sent === Frontend.Query || sent === Frontend.Sync || sent === Frontend.FunctionCall;
}

function isAcknowledgement(type: number): boolean {
  return type === Backend.ParseComplete || type === Backend.BindComplete || type === Backend.NoData;
}

function isLastOfReply(type: number): boolean {
  switch (type) {
    case Backend.ParameterDescription:
    case Backend.CopyInResponse:
    case Backend.CopyOutResponse:
    case Backend.CopyDone:
      return false;
    default:
      return true;
  }
}
