import { type Plan, Residue } from '../../statement/plan.js';
import { detailsOf, type Statement } from '../dialect/statement.js';
import { Status } from '../protocol/codes.js';

/** What a client has on its connection that no other connection could be given. */
export class Holdings {
  /** Until it leaves or resets its session. */
  forGood = false;
  hasTemporaryTables = false;
  hasNamedLocks = false;
  hasTableLocks = false;
  cursors = 0;
  /** A SET TRANSACTION that has yet to apply. */
  nextTransaction = false;
  /** FLUSH TABLES WITH READ LOCK outlasts a BEGIN, which LOCK TABLES does not. */
  private globalLock = false;
  /** Without autocommit a server keeps savepoints and metadata locks until the commit, but may report no transaction. */
  private unreportedTransaction = false;

  get isEmpty(): boolean {
    return !(this.isLasting || this.nextTransaction || this.unreportedTransaction || this.cursors > 0);
  }

  get isLasting(): boolean {
    return this.forGood || this.hasTableLocks;
  }

  /** Others may be waiting for it to finish. */
  get isMidWork(): boolean {
    return this.hasTableLocks || this.unreportedTransaction;
  }

  /** Call when a text has been answered. `completed`: how many of its statements certainly succeeded. */
  add(statements: readonly Statement[], plans: readonly Plan[], completed: number, status: number): void {
    for (const { residue } of plans) this.forGood ||= residue >= Residue.Inspectable;
    for (let index = 0; index < statements.length; index++) {
      const statement = detailsOf(statements[index] as Statement);
      if (index < completed) this.letGo(statement);
      this.take(statement, (status & Status.Autocommit) !== 0);
    }
    if (status & Status.Autocommit) this.unreportedTransaction = false;
  }

  /** Call when a statement of the gateway's has used a table in the client's place. */
  onTableUsed(status: number): void {
    this.unreportedTransaction = (status & Status.Autocommit) === 0;
    this.nextTransaction = false;
  }

  private letGo({ action: { kind }, unlocksTables, changesCatalog, governedAs, usesTables }: Statement): void {
    if (unlocksTables || (kind === 'begin' && !this.globalLock)) this.hasTableLocks = this.globalLock = false;
    if (kind === 'commit' || kind === 'rollback' || kind === 'begin' || changesCatalog) {
      this.unreportedTransaction = this.nextTransaction = false;
    }
    if (governedAs && usesTables) this.nextTransaction = false;
  }

  private take({ action, hold, usesTables, changesCatalog, normalized }: Statement, autocommit: boolean): void {
    if (!autocommit && !changesCatalog)
      this.unreportedTransaction ||= usesTables || action.kind === 'other-transaction';
    if (hold === undefined) return;
    this.nextTransaction ||= hold === 'next-transaction';
    this.hasTableLocks ||= hold === 'table-locks';
    this.globalLock ||= hold === 'table-locks' && /^flush/i.test(normalized);
    this.hasTemporaryTables ||= hold === 'temporary-tables';
    this.hasNamedLocks ||= /get_lock/i.test(normalized);
    this.forGood ||= hold === 'temporary-tables' || hold === 'session';
  }
}
