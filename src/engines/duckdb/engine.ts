import { mkdir, readdir, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { DuckDBInstance, DuckDBResultReader } from '@duckdb/node-api';
import { version } from '@duckdb/node-api';
import type { Logger } from 'pino';
import { FIRST_WAREHOUSE, type LiveConfig } from '../../config/config.js';
import type { EngineValues } from '../../config/engine-values.js';
import { ceilingOf } from '../../config/memory-limits.js';
import { GatewayError, SqlError } from '../../errors.js';
import { FileIndexes } from '../../indexes/file-indexes.js';
import { SessionIndexes } from '../../indexes/session-indexes.js';
import type { EngineSession } from '../engine.js';
import { Ledger } from './conflicts/ledger.js';
import { Tables } from './conflicts/tables.js';
import { sessionMacros } from './dialect.js';
import { contains, realPath } from './file-access.js';
import { openLockedInstance } from './instance.js';
import { Runner, uninterrupted } from './runner.js';
import { DuckDbSession } from './session.js';
import { Settings } from './settings.js';
import { connectionSetup, TUNED_SETTINGS } from './tuning/instance-settings.js';
import { type TunedClient, UNGOVERNED } from './tuning/seat.js';
import { chooseSpillFolder } from './tuning/spill.js';
import { Tuner } from './tuning/tuner.js';
import { Workspace } from './workspace.js';

/** DuckDB's file lock belongs to the process, so it does not keep out a second instance within it. */
const filesOpenInProcess: Set<string> = new Set();

export interface DuckDbOptions {
  readonly file: string;
  readonly warehouse?: string;
  readonly config: LiveConfig;
  readonly log: Logger;
}

export interface DuckDbClient {
  readonly user: string;
  readonly database: string;
  /** What `pg_backend_pid()` gives. */
  readonly pid?: number;
  /** The start-up parameters that are settings, by lower-case name. */
  readonly settings: ReadonlyMap<string, string>;
  /** The engine properties of the statement in hand. */
  readonly values?: () => EngineValues;
  readonly tuned?: TunedClient;
  readonly onClosed?: () => void;
}

/** One DuckDB database file, shared by all its clients. */
export class DuckDbEngine {
  private readonly runners = new Set<Runner>();
  private readonly ledger = new Ledger(new Tables((sql, parameters) => this.query(sql, parameters)));
  private closing: Promise<void> | undefined;
  private name = '';
  private tuner: Tuner | undefined;
  indexes: FileIndexes | undefined;
  /** Set once it is of no more use. */
  fatal: SqlError | undefined;

  private constructor(
    private readonly instance: DuckDBInstance,
    private readonly options: DuckDbOptions,
  ) {}

  static async open({ file: given, warehouse = FIRST_WAREHOUSE, config, log }: DuckDbOptions): Promise<DuckDbEngine> {
    const file = await realPath(given);
    const { dataDir, embedded } = config();
    const allowedDirectories = await Promise.all(embedded.allowedDirectories.map(realPath));
    const spillFolder = await realPath(await chooseSpillFolder(file, config));
    for (const secret of [file, await realPath(dataDir), spillFolder]) {
      const folder = allowedDirectories.find((allowed) => contains(allowed, secret));
      if (folder === undefined) continue;
      throw new GatewayError('bad-value', `embedded.allowed-directories has ${folder}, which would expose ${secret}`);
    }
    if (filesOpenInProcess.has(file)) throw cannotOpen(file, 'another warehouse has it open');
    filesOpenInProcess.add(file);
    let engine: DuckDbEngine | undefined;
    try {
      await mkdir(dirname(file), { recursive: true, mode: 0o700 });
      const settings = { temp_directory: spillFolder };
      const instance = await openLockedInstance({ file, allowedDirectories, settings, unlocked: TUNED_SETTINGS });
      engine = new DuckDbEngine(instance, { file, config, log });
      await removeOldSpill(file);
      engine.tuner = await Tuner.start(instance, {
        file,
        spillFolder,
        config,
        log,
        ceiling: () => ceilingOf(config(), warehouse),
        inFlight: engine.inFlight,
      });
      await engine.query('CREATE SCHEMA IF NOT EXISTS public', []);
      engine.name = (await engine.query('SELECT current_database()', []))[0]?.[0] as string;
      const [rules, withRunner] = [{ file, allowed: allowedDirectories }, engine.withRunner];
      engine.indexes = await FileIndexes.open({ warehouse, config, log, rules, withRunner });
      log.info({ file, database: engine.name, version: version() }, 'opened the embedded DuckDB');
      return engine;
    } catch (error) {
      await engine?.close();
      filesOpenInProcess.delete(file);
      const { message } = error as Error;
      throw cannotOpen(file, /lock on file/.test(message) ? `another process has it open (${message})` : message);
    }
  }

  /** The name that clients connect to. */
  get database(): string {
    return this.name;
  }

  async connect({
    user,
    database,
    settings,
    pid = 0,
    values,
    tuned = { ...UNGOVERNED },
    onClosed,
  }: DuckDbClient): Promise<EngineSession> {
    if (database !== this.name) {
      const hint = `The embedded database is "${this.name}".`;
      throw new SqlError('3D000', `database "${database}" does not exist`, { hint });
    }
    const checked = new Settings(user, settings);
    const runner = await this.newRunner();
    const workspace = new Workspace(runner, checked, user, this.ledger);
    workspace.indexes = new SessionIndexes(this.indexes as FileIndexes, workspace, values);
    const files = { file: this.options.file, allowed: this.options.config().embedded.allowedDirectories };
    const seat = (this.tuner as Tuner).seat(tuned, runner.connection);
    runner.explain = seat.explain;
    const session = new DuckDbSession(workspace, files, seat, () => {
      seat.leave();
      onClosed?.();
      this.runners.delete(runner);
    });
    try {
      await runner.run(connectionSetup(this.options.config().engine) + sessionMacros(user, pid, version()));
      await workspace.ready();
      return session;
    } catch (error) {
      await session.close();
      throw error;
    }
  }

  /** For the gateway's own lookups: it passes none of the checks that a client's SQL does. */
  query(sql: string, parameters: readonly string[]): Promise<(string | null)[][]> {
    return this.withRunner(async (runner) => {
      if (this.name !== '') await runner.run("SET SESSION search_path = 'public'").catch(() => {});
      const read = (): Promise<DuckDBResultReader> =>
        runner.use(uninterrupted(), (connection) => connection.runAndReadAll(sql, [...parameters]));
      const result = await (this.tuner && sql === 'CHECKPOINT' ? this.tuner.withoutLimit(read) : read());
      const text = (value: unknown): string => (typeof value === 'boolean' ? (value ? 't' : 'f') : String(value));
      return result.getRows().map((row) => row.map((value) => (value === null ? null : text(value))));
    });
  }

  /** Follows the configuration and the load. */
  sweep(now: number): void {
    if (this.closing === undefined) this.tuner?.sweep(now);
  }

  /** Cancels and rolls back what is still open. */
  close(): Promise<void> {
    this.closing ??= this.shutDown();
    return this.closing;
  }

  private readonly inFlight = (): Promise<unknown> | undefined => {
    const work = [...this.runners].flatMap((runner) => runner.inFlight ?? []);
    return work.length > 0 ? Promise.allSettled(work) : undefined;
  };

  private readonly withRunner = async <T>(work: (runner: Runner) => Promise<T>): Promise<T> => {
    const runner = await this.newRunner();
    try {
      return await work(runner);
    } finally {
      await runner.close();
      this.runners.delete(runner);
    }
  };

  private async newRunner(): Promise<Runner> {
    const connection = this.closing === undefined ? await this.instance.connect() : undefined;
    if (connection === undefined || this.closing !== undefined) {
      connection?.closeSync();
      throw new GatewayError('shutting-down', 'the embedded DuckDB is closed');
    }
    const runner = new Runner(connection, (error) => {
      this.fatal ??= error;
    });
    this.runners.add(runner);
    return runner;
  }

  private async shutDown(): Promise<void> {
    const { file, log } = this.options;
    await Promise.all([...this.runners].map((runner) => runner.close()));
    await this.tuner?.close();
    await this.indexes?.close();
    try {
      // Closing would do this on the event loop.
      const connection = await this.instance.connect();
      await connection.run('CHECKPOINT').finally(() => connection.closeSync());
    } catch (error) {
      log.warn({ err: error, file }, 'DuckDB could not write a checkpoint, and will replay its log at the next start');
    }
    this.instance.closeSync();
    filesOpenInProcess.delete(file);
  }
}

/** After a crash. Call it while holding the database's lock, before anything can spill. */
async function removeOldSpill(file: string): Promise<void> {
  const names = await readdir(`${file}.tmp`).catch(() => []);
  for (const name of names.filter((each) => each.startsWith('duckdb_temp_'))) await rm(join(`${file}.tmp`, name));
}

function cannotOpen(file: string, why: string): GatewayError {
  return new GatewayError('storage-failure', `cannot open the DuckDB file ${file}: ${why}`);
}
