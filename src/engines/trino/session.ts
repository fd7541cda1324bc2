import { bare, tokenize } from '../duckdb/lexer.js';
import { durationMs } from '../duckdb/setting-definitions.js';
import type { BeginOptions, EngineSession, Prepared, Row, Statement, ValueType } from '../engine.js';
import { prepareLocally } from './local-statements.js';
import { Parameters } from './parameters.js';
import { psqlEquivalent } from './psql.js';
import { Runner, type TrinoHost } from './runner.js';
import { DriverSettings, firstSchema, isDriverSetting } from './settings.js';
import { type Place, TrinoState } from './state.js';
import { TrinoStatement } from './statement.js';
import { isKnownVerb, splitStatements } from './statement-text.js';
import { TrinoTransaction } from './transaction.js';

export interface TrinoLogin {
  readonly user: string;
  readonly place: Place;
  /** Those that are not PostgreSQL's are Trino's session properties. */
  readonly settings: ReadonlyMap<string, string>;
}

/** One client's session on Trino, which keeps none itself. It holds no connection. */
export class TrinoSession implements EngineSession {
  readonly state: TrinoState;
  readonly runner: Runner;
  readonly transaction: TrinoTransaction;
  /** Settles when nothing of it runs on Trino any more. */
  readonly closed: Promise<void>;
  private markClosed!: () => void;

  constructor(host: TrinoHost, { user, place, settings }: TrinoLogin) {
    const searchPath = settings.get('search_path');
    const schema = searchPath === undefined ? place.schema : firstSchema(searchPath);
    const properties = new Map([...settings].filter(([name]) => !isDriverSetting(name)));
    this.state = new TrinoState(user, { ...place, schema }, properties);
    const driverSettings = new DriverSettings(user, settings, this.state);
    this.runner = new Runner(host, this.state, driverSettings);
    this.transaction = new TrinoTransaction(driverSettings, this.runner);
    this.closed = new Promise((resolve) => {
      this.markClosed = resolve;
    });
  }

  get statementTimeoutMs(): number {
    return durationMs(this.transaction.settings.get('statement_timeout'));
  }

  get stateKey(): string {
    return this.state.key + this.transaction.settings.key;
  }

  settings(): ReadonlyMap<string, string> {
    return this.transaction.settings.reported;
  }

  async split(text: string): Promise<readonly Statement[]> {
    return splitStatements(text);
  }

  async prepare(given: string, types: readonly (ValueType | undefined)[], signal: AbortSignal): Promise<Prepared> {
    const { runner } = this;
    const text = psqlEquivalent(given) ?? given;
    const tokens = tokenize(text);
    const local = prepareLocally(text, tokens, this.state, this.transaction);
    if (local) return local;
    const parameters = new Parameters(text, tokens, types);
    // Trino sees other statements only when they run, but a session counts on Parse to refuse what is not SQL.
    if (!isKnownVerb(bare(tokens[0]))) await runner.prepare(parameters.withMarkers(), signal);
    // Outside the transaction, which a failed guess would abort.
    await parameters.infer({
      input: (sql): Promise<Row[]> => runner.describe('INPUT', { sql, signal }),
      table: (name): Promise<Row[]> => runner.rows({ sql: `DESCRIBE ${name}`, signal }),
    });
    return new TrinoStatement(text, tokens, parameters, this).prepared();
  }

  begin(options: BeginOptions): Promise<void> {
    return this.transaction.begin(options);
  }

  commit(): Promise<void> {
    return this.transaction.commit();
  }

  rollback(): Promise<void> {
    return this.transaction.rollback();
  }

  settle(): Promise<void> {
    return this.runner.settle();
  }

  close(): Promise<void> {
    return this.transaction.rollback().finally(this.markClosed);
  }
}
