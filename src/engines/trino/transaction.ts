import { GatewayError, SqlError } from '../../errors.js';
import type { TransactionControl } from '../engine.js';
import type { Runner } from './runner.js';
import { type DriverSettings, WEAKEST_ISOLATION } from './settings.js';
import { unknownOutcome } from './write-outcome.js';

type Modes = Pick<TransactionControl, 'readOnly' | 'isolation'>;

const NEVER: AbortSignal = new AbortController().signal;

/**
 * A client's transaction block. Trino's own transaction starts only once it makes a difference: at the first write,
 * or at the first statement under a stronger isolation level. A driver's BEGIN around reads costs no round trip.
 */
export class TrinoTransaction {
  block: 'implicit' | 'explicit' | undefined;
  /** Trino's, once it has one. */
  id: string | undefined;
  hasWritten = false;

  constructor(
    readonly settings: DriverSettings,
    private readonly runner: Runner,
  ) {}

  async begin({ implicit, ...modes }: Modes & { readonly implicit: boolean }): Promise<void> {
    this.block = implicit ? 'implicit' : 'explicit';
    this.settings.begin();
    await this.setModes(modes, false);
  }

  async setModes({ readOnly, isolation }: Modes, asDefault: boolean): Promise<void> {
    const prefix = asDefault ? 'default_transaction' : 'transaction';
    if (readOnly !== undefined) await this.set(`${prefix}_read_only`, String(readOnly), false);
    if (isolation !== undefined) await this.set(`${prefix}_isolation`, isolation, false);
  }

  async set(name: string, value: string | undefined, local: boolean): Promise<void> {
    if (name === 'transaction_isolation' && this.id !== undefined) {
      throw new SqlError('25001', 'SET TRANSACTION ISOLATION LEVEL must be called before any query');
    }
    this.settings.set(name, value, local);
  }

  setReadOnly(readOnly: boolean): void {
    this.settings.set('transaction_read_only', String(readOnly), false);
  }

  /** Call before a statement is sent. */
  async enter(writes: boolean, signal: AbortSignal): Promise<void> {
    if (writes && this.settings.get('transaction_read_only') === 'on') {
      throw new SqlError('25006', 'cannot execute a write in a read-only transaction');
    }
    const isolation = this.settings.get('transaction_isolation');
    if (this.block === undefined || this.id !== undefined || (!writes && isolation === WEAKEST_ISOLATION)) return;
    const reply = await this.runner.command(`START TRANSACTION ISOLATION LEVEL ${isolation}`, signal, 'NONE');
    this.id = reply['x-trino-started-transaction-id'] as string | undefined;
    if (this.id === undefined) throw new GatewayError('protocol-violation', 'Trino started no transaction');
  }

  async commit(): Promise<void> {
    const { id, hasWritten } = this;
    let isCommitted = false;
    try {
      await this.runner.settle();
      // Trino fails a transaction whose read was left unfinished, which matters only if it has something to keep.
      if (id === undefined || !hasWritten) await this.abandon();
      else await this.runner.command('COMMIT', NEVER, id);
      isCommitted = true;
    } catch (error) {
      throw unknownOutcome(error) ?? error;
    } finally {
      this.end(isCommitted);
    }
  }

  async rollback(): Promise<void> {
    await this.runner.settle();
    await this.abandon();
    this.end(false);
  }

  /**
   * Ends Trino's transaction, and not the block, whose portals may still be open. One that cannot be ended is rolled
   * back when Trino finds it idle.
   */
  async abandon(): Promise<void> {
    const { id } = this;
    this.id = undefined;
    if (id !== undefined) await this.runner.command('ROLLBACK', NEVER, id).catch(() => undefined);
  }

  private end(isCommitted: boolean): void {
    this.block = this.id = undefined;
    this.hasWritten = false;
    this.settings.end(isCommitted);
  }
}
