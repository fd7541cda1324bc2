import type { EngineSession, Notice, TransactionControl } from '../../engines/engine.js';
import { SqlError } from '../../errors.js';
import { Status, type TransactionStatus } from '../protocol/codes.js';

/** PostgreSQL's transaction blocks, on top of an engine that only begins, commits and rolls back. */
export class Transaction {
  /** In a failed block the engine has rolled back already. */
  private state: 'none' | 'implicit' | 'explicit' | 'failed' = 'none';

  constructor(
    private readonly session: EngineSession,
    private readonly notice: (notice: Notice) => void,
    private readonly dropPortals: () => void,
  ) {}

  get status(): TransactionStatus {
    if (this.state === 'failed') return Status.Failed;
    return this.state === 'explicit' ? Status.InTransaction : Status.Idle;
  }

  /** A failed block takes only the statements that end it. */
  admit(control?: TransactionControl): void {
    if (this.state !== 'failed' || (control !== undefined && control.action !== 'begin')) return;
    throw new SqlError('25P02', 'current transaction is aborted, commands ignored until end of transaction block');
  }

  async beginImplicit(): Promise<void> {
    if (this.state !== 'none') return;
    await this.session.begin({ implicit: true });
    this.state = 'implicit';
  }

  async endImplicit(): Promise<void> {
    if (this.status === Status.Idle) await this.end('commit');
  }

  /** Returns the command tag. */
  async control({ action, command, readOnly, isolation }: TransactionControl): Promise<string> {
    if (action === 'begin') {
      if (this.state === 'explicit') this.warn('25001', 'there is already a transaction in progress');
      else await this.session.begin({ implicit: false, readOnly, isolation });
      this.state = 'explicit';
      return command;
    }
    if (this.status === Status.Idle) this.warn('25P01', 'there is no transaction in progress');
    const tag = this.state === 'failed' ? 'ROLLBACK' : command;
    await this.end(action);
    return tag;
  }

  async fail(): Promise<void> {
    const state = this.state;
    if (this.status === Status.Idle) return this.end('rollback');
    this.state = 'failed';
    if (state === 'explicit') await this.session.rollback();
  }

  private async end(action: 'commit' | 'rollback'): Promise<void> {
    const open = this.state === 'implicit' || this.state === 'explicit';
    this.state = 'none';
    this.dropPortals();
    if (open) await this.session[action]();
    else if (this.session.settle) await this.session.settle();
  }

  private warn(sqlState: string, message: string): void {
    this.notice({ severity: 'WARNING', sqlState, message });
  }
}
