import type { PostgresBackend } from '../config/config.js';
import type { Connection, Errand } from '../own-connections/connection.js';
import { connectPostgres } from '../own-connections/postgres-connection.js';
import { type Chore, failedScan, GaveWay } from './chore.js';
import { ask, runWatched, type Watch, withConnection } from './watched.js';

/** The account is often a superuser, so no user's object may stand in for a built-in one. */
const SAFE_PATH = 'SET search_path = pg_catalog, pg_temp';

/** Autovacuum's own pace. It takes no parallel worker from the users, and a failed lock is always reported. */
const GENTLY = `SET vacuum_cost_delay = 2; SET max_parallel_maintenance_workers = 0;
  SET client_min_messages = warning; SET default_transaction_read_only = off`;

const DATABASES = `SELECT datname FROM pg_database
  WHERE datallowconn AND NOT datistemplate AND datconnlimit <> -2 AND has_database_privilege(oid, 'CONNECT')
    AND NOT pg_is_in_recovery()
  ORDER BY datname`;

const option = (name: string): string =>
  `(SELECT option_value FROM pg_options_to_table(c.reloptions) WHERE option_name = '${name}')`;
const setting = (name: string): string => `COALESCE(${option(name)}, current_setting('${name}'))::float8`;
const threshold = (kind: string): string =>
  `${setting(`autovacuum_${kind}_threshold`)} + ${setting(`autovacuum_${kind}_scale_factor`)} * GREATEST(reltuples, 0)`;

/** By autovacuum's own thresholds, which a table's options override. A table that has opted out is left alone. */
const DUE = `SELECT * FROM (
    SELECT schemaname, s.relname, format('%I.%I', schemaname, s.relname), n_dead_tup, n_mod_since_analyze,
      n_dead_tup > ${threshold('vacuum')} AS is_bloated, n_mod_since_analyze > ${threshold('analyze')} AS is_stale
    FROM pg_stat_user_tables s JOIN pg_class c ON c.oid = s.relid
    WHERE relkind IN ('r', 'm') AND relpersistence <> 't' AND COALESCE(${option('autovacuum_enabled')}::bool, true)
      AND (pg_has_role(relowner, 'USAGE')
        OR pg_has_role((SELECT datdba FROM pg_database WHERE datname = current_database()), 'USAGE'))
  ) tables WHERE is_bloated OR is_stale ORDER BY n_dead_tup DESC, n_mod_since_analyze DESC LIMIT 1000`;

/** A statement on a whole database waits for its sessions to leave, and not for a lock. */
function watchOf(pid: number): Watch {
  return {
    everyMs: 100,
    obstacle: `SELECT 'a statement needs a lock on the table' FROM pg_locks
        WHERE NOT granted AND locktype = 'relation' AND ${pid} = ANY (pg_blocking_pids(pid))
      UNION ALL SELECT 'a statement needs the database to itself' FROM pg_stat_activity
        WHERE state = 'active' AND query ~* '^\\s*(drop|create|alter)\\s+database\\s' LIMIT 1`,
    cancel: `SELECT pg_cancel_backend(${pid})`,
  };
}

export class PostgresChores {
  constructor(
    private readonly backend: PostgresBackend,
    private readonly errand: Omit<Errand, 'database'>,
  ) {}

  async find(signal: AbortSignal): Promise<Chore[]> {
    const chores: Chore[] = [];
    for (const [database] of await this.visit(this.backend.database, (own) => ask(own, SAFE_PATH, DATABASES))) {
      signal.throwIfAborted();
      const name = database as string;
      chores.push(...(await this.findIn(name).catch((error: unknown) => [failedScan({ database: name }, error)])));
    }
    return chores;
  }

  private async findIn(database: string): Promise<Chore[]> {
    const rows = (await this.visit(database, (own) => ask(own, SAFE_PATH, DUE))) as string[][];
    return rows.map(([schema = '', table = '', quoted, dead, changed, vacuum, analyse]): Chore => {
      // Cutting off the empty end of a table would need its strongest lock.
      const sql =
        vacuum === 't'
          ? `VACUUM (SKIP_LOCKED, TRUNCATE false, ANALYZE ${analyse === 't'}) ${quoted}`
          : `ANALYZE (SKIP_LOCKED) ${quoted}`;
      return {
        database,
        schema,
        table,
        operation: vacuum === 't' ? 'VACUUM' : 'ANALYZE',
        reason: vacuum === 't' ? `${dead} dead rows` : `${changed} rows changed since its statistics`,
        run: (signal) => this.run(database, sql, signal),
      };
    });
  }

  private async run(database: string, sql: string, signal: AbortSignal): Promise<void> {
    let skipped: Error | undefined;
    const onWarning = (sqlState: string, message: string): void => {
      if (sqlState === '55P03') skipped ??= new GaveWay('the table is in use');
      else if (sqlState === '42P01') skipped ??= new Error(message);
    };
    const work = async (worker: Connection, watcher: Connection): Promise<void> => {
      const [[pid] = []] = await ask(worker, SAFE_PATH, GENTLY, 'SELECT pg_backend_pid()');
      await ask(watcher, SAFE_PATH, 'SET standard_conforming_strings = on');
      await runWatched({ worker, watcher }, sql, watchOf(Number(pid)), signal);
    };
    await withConnection(
      () => connectPostgres(this.backend, { ...this.errand, database, onWarning }),
      (worker) => this.visit(database, (watcher) => work(worker, watcher)),
    );
    if (skipped) throw skipped;
  }

  private visit<Result>(database: string, work: (connection: Connection) => Promise<Result>): Promise<Result> {
    return withConnection(() => connectPostgres(this.backend, { ...this.errand, database }), work);
  }
}
