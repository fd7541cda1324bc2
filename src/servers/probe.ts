import type { ServerBackend } from '../config/config.js';
import type { Connection } from '../own-connections/connection.js';
import { connectMysql } from '../own-connections/mysql-connection.js';
import { connectPostgres } from '../own-connections/postgres-connection.js';
import { FLUSH_LOG, readPosition, TIMELINE, WRITTEN_OR_REPLAYED } from '../postgres/server/origin.js';
import { type Position, readMariaDbPosition, readMysqlPosition, upTo } from './position.js';

/** What a server says of itself. */
export interface Sighting {
  readonly isWritable: boolean;
  /** It is set up to replicate from another. */
  readonly hasSource: boolean;
  /** Undefined without GTIDs. */
  readonly position: Position | undefined;
  /** On PostgreSQL, where each promotion begins a new timeline. */
  readonly lineage?: Lineage;
}

export interface Lineage {
  readonly cluster: string;
  readonly timeline: number;
}

// A replica's control file can show the timeline before the one that it receives.
const ON_POSTGRES = `
SELECT pg_catalog.pg_is_in_recovery(), ${WRITTEN_OR_REPLAYED},
  (SELECT system_identifier FROM pg_catalog.pg_control_system()), ${TIMELINE},
  (SELECT received_tli FROM pg_catalog.pg_stat_wal_receiver),
  (SELECT timeline_id FROM pg_catalog.pg_control_checkpoint()), ${FLUSH_LOG}`;

// Each server skips the other's versioned comments, so nothing has to ask which it is.
const ON_MYSQL = [
  `SELECT @@global.read_only, /*M! 'mariadb', @@global.log_bin, @@global.gtid_current_pos */
    /*!80000 'mysql', @@global.gtid_mode = 'ON', @@global.gtid_executed */`,
  'SHOW /*M! ALL SLAVES */ /*!80000 REPLICA */ STATUS',
];

export function connectProbe(backend: ServerBackend, connectTimeoutMs: number): Promise<Connection> {
  const connect = backend.kind === 'mysql' ? connectMysql : connectPostgres;
  return connect(backend, { database: backend.database, purpose: 'health check', connectTimeoutMs });
}

export function probe({ kind }: ServerBackend, connection: Connection): Promise<Sighting> {
  return kind === 'mysql' ? probeMysql(connection) : probePostgres(connection);
}

async function probePostgres(connection: Connection): Promise<Sighting> {
  const [rows] = await connection.run([ON_POSTGRES]);
  const [inRecovery, position, cluster, ...rest] = (rows?.[0] ?? []) as readonly string[];
  const timeline = Math.max(...rest.slice(0, 3).map(Number));
  return {
    isWritable: inRecovery === 'f',
    hasSource: inRecovery === 't',
    position: upTo(`${cluster}/${timeline}`, readPosition(position ?? '0/0')),
    lineage: { cluster: cluster as string, timeline },
  };
}

async function probeMysql(connection: Connection): Promise<Sighting> {
  const [rows, sources = []] = await connection.run(ON_MYSQL);
  const [readOnly, flavour, logsWrites, position] = (rows?.[0] ?? []) as readonly string[];
  const isMariaDb = flavour === 'mariadb';
  // A MariaDB replica knows its position without a binary log of its own.
  const isTracked = logsWrites === '1' || (isMariaDb && sources.length > 0);
  const read = isMariaDb ? readMariaDbPosition : readMysqlPosition;
  return {
    isWritable: allowsWrites(readOnly as string),
    hasSource: sources.length > 0,
    position: isTracked ? read(position as string) : undefined,
  };
}

/** From MariaDB 12 on, `read_only` is a word such as ON or NO_LOCK, each of which is 0 as a number. */
export function allowsWrites(readOnly: string): boolean {
  return readOnly === '0' || readOnly === 'OFF';
}
