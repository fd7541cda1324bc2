import { quotedIdentifier, quotedString } from '@duckdb/node-api';
import { SqlError } from '../../errors.js';
import type { SessionIndexes } from '../../indexes/session-indexes.js';
import type { Bindings } from './conflicts/claims.js';
import type { Entry, Ledger } from './conflicts/ledger.js';
import type { Write } from './conflicts/writes.js';
import { fold } from './lexer.js';
import { type Runner, uninterrupted } from './runner.js';
import { durationMs } from './setting-definitions.js';
import type { Settings } from './settings.js';

/**
 * Keeps a DuckDB connection in step with its client's transaction and settings. It does so just before a
 * statement, since DuckDB can neither roll a setting back nor make an open transaction read-only.
 */
export class Workspace {
  /** The client's transaction, which DuckDB may not have heard of yet. */
  block: 'implicit' | 'explicit' | undefined;
  indexes: SessionIndexes | undefined;
  /** DuckDB's. */
  private open: { readonly readOnly: boolean } | undefined;
  /** The ledger's, for as long as DuckDB's is open and may write. */
  private entry: Entry | undefined;
  private hasRunStatement = false;
  private zone = 'UTC';
  private searchPath: string | undefined;

  constructor(
    readonly runner: Runner,
    readonly settings: Settings,
    readonly user: string,
    private readonly ledger: Ledger,
  ) {}

  async ready(): Promise<void> {
    await this.applySettings();
    const readOnly = this.settings.get('transaction_read_only') === 'on';
    if (this.block === undefined) await this.rollBackDuckDb();
    // Outside a block, only a transaction of its own makes a statement read-only.
    if (this.open === undefined && (this.block !== undefined || readOnly)) {
      if (!readOnly) this.entry ??= this.ledger.open(true);
      await this.runner.run(readOnly ? 'BEGIN READ ONLY' : 'BEGIN');
      this.open = { readOnly };
      this.hasRunStatement = false;
    }
  }

  /** Runs a statement once the ledger admits its writes. They must be over when `work` resolves. */
  async run<T>(writes: readonly Write[], bindings: Bindings, signal: AbortSignal, work: () => Promise<T>): Promise<T> {
    const isFirst = this.open === undefined || !this.hasRunStatement;
    this.hasRunStatement = true;
    if (writes.length === 0 || this.open?.readOnly) return work();
    const lockTimeoutMs = durationMs(this.settings.get('lock_timeout'));
    const entry = this.entry ?? this.ledger.open(false);
    try {
      const isStale = await this.ledger.admit(entry, { writes, bindings, isFirst, signal, lockTimeoutMs });
      if (isStale && entry.isBlock) await this.runner.run('ROLLBACK; BEGIN');
      return await work();
    } finally {
      // An error may follow the commit, as when the result's types have changed.
      if (!entry.isBlock) this.ledger.close(entry, true);
    }
  }

  /** A value that DuckDB refuses does not stay set. */
  async set(name: string, value: string | undefined, local: boolean): Promise<void> {
    const before = this.settings.find(name);
    this.settings.set(name, value, local);
    if (name === 'transaction_read_only') this.setReadOnly(this.settings.get(name) === 'on');
    await this.applySettings().catch((error: unknown) => {
      this.settings.set(name, before, local);
      throw error;
    });
  }

  private async applySettings(): Promise<void> {
    const [zone, searchPath] = [this.settings.get('TimeZone'), this.settings.get('search_path')];
    if (zone !== this.zone) await this.runner.run(`SET SESSION TimeZone = ${quotedString(zone)}`);
    this.zone = zone;
    if (searchPath !== this.searchPath) await this.applySearchPath(searchPath);
    this.searchPath = searchPath;
  }

  /** A schema on the search path may have come or gone. */
  schemasChanged(): void {
    this.searchPath = undefined;
  }

  async begin(implicit: boolean): Promise<void> {
    if (this.block === undefined) await this.rollBackDuckDb();
    this.block = implicit ? 'implicit' : 'explicit';
    this.settings.begin();
  }

  setReadOnly(readOnly: boolean): void {
    if (this.block !== undefined && this.open !== undefined && this.open.readOnly !== readOnly) {
      throw new SqlError('25001', 'transaction read-write mode must be set before any query');
    }
    this.settings.set('transaction_read_only', readOnly ? 'on' : 'off', true);
  }

  async commit(): Promise<void> {
    try {
      if (this.open !== undefined) {
        // COMMIT alone would succeed on a transaction that DuckDB has aborted, and roll it back.
        await this.runner.run('SELECT 1');
        this.open = undefined;
        await this.runner.run('COMMIT');
        this.leaveLedger(true);
      }
    } catch (error) {
      await this.rollback();
      throw error;
    }
    this.block = undefined;
    this.settings.end(true);
    this.indexes?.endTransaction();
  }

  async rollback(): Promise<void> {
    this.block = undefined;
    this.settings.end(false);
    this.indexes?.endTransaction();
    await this.rollBackDuckDb();
  }

  close(): Promise<void> {
    return this.runner.close().finally(() => {
      this.leaveLedger(false);
      this.indexes?.endTransaction();
    });
  }

  /** For one statement of the client's that takes several of DuckDB's. */
  async atomically<T>(work: () => Promise<T>): Promise<T> {
    if (this.block !== undefined) return work();
    await this.begin(true);
    try {
      await this.ready();
      const result = await work();
      await this.commit();
      return result;
    } catch (error) {
      await this.rollback();
      throw error;
    }
  }

  private async rollBackDuckDb(): Promise<void> {
    if (this.open !== undefined) await this.runner.run('ROLLBACK');
    this.open = undefined;
    this.leaveLedger(false);
  }

  private leaveLedger(hasCommitted: boolean): void {
    if (this.entry !== undefined) this.ledger.close(this.entry, hasCommitted);
    this.entry = undefined;
  }

  /** PostgreSQL passes over a schema that does not exist, and DuckDB refuses it. */
  private async applySearchPath(path: string): Promise<void> {
    const wanted = [...path.matchAll(/"((?:[^"]|"")*)"|[^\s,]+/g)]
      .map(([plain, quoted]) => quoted?.replaceAll('""', '"') ?? plain)
      .map((name) => fold(name === '$user' ? this.user : name));
    const schemas = await this.runner.use(uninterrupted(), (connection) =>
      connection.runAndReadAll('SELECT schema_name FROM duckdb_schemas() WHERE database_name = current_database()'),
    );
    const existing = new Set(schemas.getRows().map(([name]) => fold(String(name))));
    const found = wanted.filter((name) => existing.has(name)).map(quotedIdentifier);
    await this.runner.run(`SET SESSION search_path = ${quotedString(found.join(',') || 'main')}`);
  }
}
