import { quotedIdentifier, quotedString } from '@duckdb/node-api';
import { SqlError } from '../../errors.js';
import { type Runner, uninterrupted } from './runner.js';
import type { Settings } from './settings.js';

/**
 * Keeps a DuckDB connection in step with its client's transaction and settings. It does so just before a
 * statement, since DuckDB can neither roll a setting back nor make an open transaction read-only.
 */
export class Workspace {
  /** The client's transaction, which DuckDB may not have heard of yet. */
  block: 'implicit' | 'explicit' | undefined;
  /** DuckDB's. */
  private open: { readonly readOnly: boolean } | undefined;
  private zone = 'UTC';
  private searchPath: string | undefined;

  constructor(
    readonly runner: Runner,
    readonly settings: Settings,
    readonly user: string,
  ) {}

  async ready(): Promise<void> {
    await this.applySettings();
    const readOnly = this.settings.get('transaction_read_only') === 'on';
    if (this.block === undefined) await this.rollBackDuckDb();
    // Outside a block, only a transaction of its own makes a statement read-only.
    if (this.open === undefined && (this.block !== undefined || readOnly)) {
      await this.runner.run(readOnly ? 'BEGIN READ ONLY' : 'BEGIN');
      this.open = { readOnly };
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
      }
    } catch (error) {
      await this.rollback();
      throw error;
    }
    this.block = undefined;
    this.settings.end(true);
  }

  async rollback(): Promise<void> {
    this.block = undefined;
    this.settings.end(false);
    await this.rollBackDuckDb();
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
    if (this.open === undefined) return;
    await this.runner.run('ROLLBACK');
    this.open = undefined;
  }

  /** PostgreSQL passes over a schema that does not exist, and DuckDB refuses it. */
  private async applySearchPath(path: string): Promise<void> {
    const wanted = [...path.matchAll(/"((?:[^"]|"")*)"|[^\s,]+/g)]
      .map(([plain, quoted]) => quoted?.replaceAll('""', '"') ?? plain)
      .map((name) => (name === '$user' ? this.user : name).toLowerCase());
    const schemas = await this.runner.use(uninterrupted(), (connection) =>
      connection.runAndReadAll(
        'SELECT lower(schema_name) FROM duckdb_schemas() WHERE database_name = current_database()',
      ),
    );
    const existing = new Set(schemas.getRows().flat());
    const found = wanted.filter((name) => existing.has(name)).map(quotedIdentifier);
    await this.runner.run(`SET SESSION search_path = ${quotedString(found.join(',') || 'main')}`);
  }
}
