import type { MysqlBackend } from '../config/config.js';
import { quoted } from '../mysql/dialect/quoted.js';
import type { Connection, Errand } from '../own-connections/connection.js';
import { connectMysql } from '../own-connections/mysql-connection.js';
import { type Chore, GaveWay, roughSize } from './chore.js';
import { ask, runWatched, type Watch, withConnection } from './watched.js';

/** A table that was just rebuilt has up to 7 MB free. */
const LEAST_FREE_BYTES = 8 * 2 ** 20;
const LEAST_FREE_SHARE = 0.25;
/** A snapshot from before a rebuild cannot read the table after it. */
const OLD_TRANSACTION_SEC = 2;

/** A replica leaves it to its source, and on Galera a rebuild would stop every node's writes. */
const UNFIT = "SHOW GLOBAL VARIABLES WHERE variable_name IN ('read_only', 'wsrep_on') AND value <> 'OFF'";

/** In a shared tablespace the free space is not the table's own. MariaDB names a tablespace as it does its file. */
function due(isMariaDb: boolean): string {
  const part = (name: string): string => `CAST(CONVERT(${name} USING ${isMariaDb ? 'filename' : 'utf8mb4'}) AS BINARY)`;
  const spaces = `information_schema.${isMariaDb ? 'innodb_sys_tablespaces' : 'innodb_tablespaces'}`;
  return `SELECT table_schema, table_name, data_free, data_length + index_length + data_free
    FROM information_schema.tables
    WHERE engine = 'InnoDB' AND table_type = 'BASE TABLE' AND table_schema NOT IN ('mysql', 'sys')
      AND data_free >= GREATEST(${LEAST_FREE_BYTES}, ${LEAST_FREE_SHARE} * (data_length + index_length + data_free))
      AND CONCAT(${part('table_schema')}, '/', ${part('table_name')}) IN (SELECT CAST(name AS BINARY) FROM ${spaces})
    ORDER BY data_free DESC LIMIT 1000`;
}

/** Users queue behind a statement that waits for a metadata lock. */
function watchOf(id: number): Watch {
  return {
    everyMs: 20,
    obstacle: `SELECT IF(id = ${id}, 'the table is in use', 'a statement waits for a metadata lock')
      FROM information_schema.processlist WHERE state = 'Waiting for table metadata lock' LIMIT 1`,
    cancel: `KILL QUERY ${id}`,
  };
}

export class MysqlChores {
  constructor(
    private readonly backend: MysqlBackend,
    private readonly errand: Omit<Errand, 'database'>,
  ) {}

  find(): Promise<Chore[]> {
    return this.visit(async (own) => {
      if ((await ask(own, UNFIT)).length > 0) return [];
      const isMariaDb = /MariaDB/.test(`${await ask(own, 'SELECT VERSION()')}`);
      if (!isMariaDb) await ask(own, 'SET information_schema_stats_expiry = 0');
      return ((await ask(own, due(isMariaDb))) as string[][]).map(([database = '', table = '', free, size]): Chore => {
        // It is what OPTIMIZE TABLE does on InnoDB, but fails where that would fall back to blocking writes.
        const name = `${quoted(database)}.${quoted(table)}`;
        const sql = `ALTER TABLE ${name} ${isMariaDb ? 'NOWAIT ' : ''}FORCE, ALGORITHM = INPLACE, LOCK = NONE`;
        return {
          database,
          table,
          operation: 'OPTIMIZE',
          reason: `${roughSize(Number(free))} of ${roughSize(Number(size))} are free`,
          run: (signal) => this.visit((worker) => this.visit((watcher) => rebuild(worker, watcher, sql, signal))),
        };
      });
    });
  }

  private visit<Result>(work: (connection: Connection) => Promise<Result>): Promise<Result> {
    return withConnection(() => connectMysql(this.backend, { ...this.errand, database: '' }), work);
  }
}

async function rebuild(worker: Connection, watcher: Connection, sql: string, signal: AbortSignal): Promise<void> {
  const old = await ask(
    watcher,
    "SET time_zone = 'SYSTEM'",
    `SELECT 1 FROM information_schema.innodb_trx
      WHERE trx_mysql_thread_id > 0 AND trx_started < NOW() - INTERVAL ${OLD_TRANSACTION_SEC} SECOND LIMIT 1`,
  );
  if (old.length > 0) throw new GaveWay(`a transaction has been open for over ${OLD_TRANSACTION_SEC} s`);
  const [[id, hasBinaryLog] = []] = await ask(worker, 'SELECT CONNECTION_ID(), @@log_bin');
  // A replica would apply nothing else while it repeated the rebuild.
  if (hasBinaryLog === '1') await ask(worker, 'SET sql_log_bin = 0');
  await runWatched({ worker, watcher }, sql, watchOf(Number(id)), signal);
}
