import { Residue } from '../../statement/plan.js';
import type { MysqlPlan, Statement } from '../dialect/statement.js';
import { Status } from '../protocol/codes.js';

/** What a client has on its connection that no other connection could be given. */
export class Holdings {
  /** Until it leaves or resets its session. */
  forGood = false;
  hasTemporaryTables = false;
  hasNamedLocks = false;
  hasTableLocks = false;
  cursors = 0;
  /** A SET TRANSACTION. A server keeps it through statements on tables without transactions, and SET autocommit. */
  private hasCharacteristics = false;
  private inTransaction = false;
  /** FLUSH TABLES WITH READ LOCK outlasts a BEGIN, which LOCK TABLES does not. */
  private globalLock = false;
  /** Without autocommit a server keeps savepoints and metadata locks until the commit, but may report no transaction. */
  private unreportedTransaction = false;

  get isEmpty(): boolean {
    return !(this.isLasting || this.hasCharacteristics || this.unreportedTransaction || this.cursors > 0);
  }

  get isLasting(): boolean {
    return this.forGood || this.hasTableLocks;
  }

  /** A SET TRANSACTION has yet to apply. */
  get nextTransaction(): boolean {
    return this.hasCharacteristics && !this.inTransaction;
  }

  /** Others may be waiting for it to finish. */
  get isMidWork(): boolean {
    return this.hasTableLocks || this.unreportedTransaction;
  }

  /** Call when a text has been answered. `completed`: how many of its statements certainly succeeded. */
  add(statements: readonly Statement[], plans: readonly MysqlPlan[], completed: number, status: number): void {
    const autocommit = (status & Status.Autocommit) !== 0;
    this.inTransaction = (status & Status.InTransaction) !== 0;
    for (const { residue } of plans) this.forGood ||= residue >= Residue.Inspectable;
    if (statements.length === 1 && completed === 1 && plans[0]?.isTransactional && autocommit) this.onTableUsed(status);
    for (let index = 0; index < statements.length; index++) {
      const statement = statements[index] as Statement;
      if (index < completed) this.letGo(statement);
      this.take(statement, autocommit);
    }
    if (autocommit) this.unreportedTransaction = false;
  }

  /** A table with transactions has been used, by the client or by the gateway in its place. */
  onTableUsed(status: number): void {
    this.inTransaction = (status & Status.InTransaction) !== 0;
    this.unreportedTransaction = (status & Status.Autocommit) === 0;
    this.hasCharacteristics &&= this.inTransaction || this.unreportedTransaction;
  }

  private letGo({ action: { kind }, unlocksTables, changesCatalog }: Statement): void {
    if (unlocksTables || (kind === 'begin' && !this.globalLock)) this.hasTableLocks = this.globalLock = false;
    const endsTransaction = kind === 'commit' || kind === 'rollback' || changesCatalog;
    if (endsTransaction || kind === 'begin') this.unreportedTransaction = false;
    if (endsTransaction && !this.inTransaction) this.hasCharacteristics = false;
  }

  private take({ action, hold, usesTables, changesCatalog, normalized }: Statement, autocommit: boolean): void {
    if (!autocommit && !changesCatalog)
      this.unreportedTransaction ||= usesTables || action.kind === 'other-transaction';
    if (hold === undefined) return;
    this.hasCharacteristics ||= hold === 'next-transaction';
    this.hasTableLocks ||= hold === 'table-locks';
    this.globalLock ||= hold === 'table-locks' && /^flush/i.test(normalized);
    this.hasTemporaryTables ||= hold === 'temporary-tables';
    this.hasNamedLocks ||= /get_lock/i.test(normalized);
    this.forGood ||= hold === 'temporary-tables' || hold === 'session';
  }
}
