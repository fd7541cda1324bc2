import type { StatementShape } from '../../statement/shape.js';
import { Status, type TransactionStatus } from '../protocol/codes.js';

const TAKES_NO_LOCK: ReadonlySet<string> = new Set(['BEGIN', 'START TRANSACTION', 'SET', 'SHOW', 'SAVEPOINT']);

export function controlsTransaction(statement: StatementShape | undefined): boolean {
  const kind = statement?.action.kind;
  return kind === 'begin' || kind === 'commit' || kind === 'rollback' || kind === 'other-transaction';
}

/** Whether a text begins a transaction before it comes to a statement that a queue could refuse. */
export function beginsTransaction(statements: readonly StatementShape[]): boolean {
  return statements.find(({ action, governedAs }) => action.kind === 'begin' || governedAs)?.action.kind === 'begin';
}

/** A client's transaction as the client sees it, and its batch: the messages since its last ReadyForQuery. */
export class Transaction {
  /** As the server last reported it, unless the transaction is held. */
  status: TransactionStatus = Status.Idle;
  /** The BEGIN of a transaction that no server has. */
  held: string | undefined = undefined;
  mayHoldLocks = false;
  /** The client was sent an error, so the rest of its batch is skipped. */
  batchFailed = false;
  /** Part of the batch has gone to a server. */
  batchStarted = false;
  /** More than preparing was done there. */
  batchRan = false;
  /** That part may have begun or ended a transaction, so `status` cannot be relied on. */
  batchControls = false;
  /** Part of it is under the breaker. */
  batchIsTimed = false;

  get isIdle(): boolean {
    return this.status === Status.Idle && !this.batchStarted;
  }

  get isOnServer(): boolean {
    return this.batchStarted || (this.status !== Status.Idle && this.held === undefined);
  }

  /** A statement that ends the batch would be a transaction by itself. */
  get isFresh(): boolean {
    return this.status === Status.Idle && !this.batchRan;
  }

  /** A transaction block that is open on a server, and has done no work yet. */
  get holdsNoLock(): boolean {
    return this.status === Status.InTransaction && !this.batchControls && !this.mayHoldLocks;
  }

  get isAborted(): boolean {
    return this.status === Status.Failed && !this.batchControls;
  }

  hold(begin: string, status: TransactionStatus): void {
    this.held = begin;
    this.status = status;
  }

  endHeld(): void {
    this.held = undefined;
    this.status = Status.Idle;
  }

  onSent(statements: readonly StatementShape[]): void {
    this.batchStarted = this.batchRan = true;
    for (const statement of statements) {
      this.batchControls ||= controlsTransaction(statement);
      this.mayHoldLocks ||= !TAKES_NO_LOCK.has(statement.commandTag);
    }
  }

  /** A statement of the gateway's runs in the client's place. */
  onOwnSent(): void {
    this.batchStarted = this.batchRan = this.mayHoldLocks = true;
  }

  fail(): void {
    this.batchFailed = true;
    if (this.held !== undefined) this.status = Status.Failed;
  }

  endBatch(): void {
    this.batchFailed = this.batchStarted = this.batchRan = this.batchControls = this.batchIsTimed = false;
    if (this.status === Status.Idle) this.mayHoldLocks = false;
  }
}
