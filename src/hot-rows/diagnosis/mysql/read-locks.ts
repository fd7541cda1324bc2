import type { MysqlBackend } from '../../../config/config.js';
import { MysqlError } from '../../../mysql/protocol/errors.js';
import type { TextRow } from '../../../statement/plan.js';
import {
  MAX_QUERY_LENGTH,
  NOBODY,
  numberOf,
  type ServerLocks,
  type ServerSession,
  type ServerWait,
  UNKNOWN_SESSION,
} from '../server-locks.js';
import { type Connection, isDenial, tryToAsk, visit } from './connection.js';
import { MAX_PAIRED_WAITERS, ROW_WAITERS_SQL, readCrowd } from './crowd.js';
import {
  type InnodbWait,
  MARIADB_LOCKS_SQL,
  mariadbWaits,
  mysqlWaits,
  TRANSACTIONS_SQL,
  type Transaction,
  transactionOf,
} from './innodb.js';
import { type Blocked, LOCK_STATE, metadataWaits } from './metadata-locks.js';
import { rowNamer } from './row-keys.js';

const MAX_RECALLED = 100;
const THREADS_SQL = `
  SELECT ID, USER, COMMAND, TIME * 1000, LEFT(INFO, ${MAX_QUERY_LENGTH}), STATE, DB FROM information_schema.PROCESSLIST`;
const COUNTS_SQL = `
  SELECT NAME, COUNT FROM information_schema.INNODB_METRICS WHERE NAME IN ('lock_deadlocks', 'lock_timeouts')`;

export function readMysqlLocks(backend: MysqlBackend, timeoutMs: number, withRows: boolean): Promise<ServerLocks> {
  return visit(backend, timeoutMs, async (connection) => {
    const { isMariaDb, account } = connection;
    const [threads = [], counts = [], status = []] = await connection
      .ask(THREADS_SQL, COUNTS_SQL, ROW_WAITERS_SQL)
      .catch((error: unknown) => {
        if (!isDenial(error)) throw error;
        const { code, sqlState } = error;
        throw new MysqlError(code, sqlState, `lock waits cannot be seen without GRANT PROCESS ON *.* TO ${account}`);
      });
    const gaps: string[] = [];
    // The server's count has been known to drift, so it is held to the number of sessions at work.
    const rowWaiters = Math.min(
      Number(status[0]?.[1] ?? 0),
      threads.filter(([, , command]) => command !== 'Sleep').length,
    );
    const { transactions, waits: inInnodb } =
      isMariaDb && rowWaiters > MAX_PAIRED_WAITERS
        ? await readCrowd(connection, rowWaiters, gaps)
        : await readInnodb(connection, withRows, gaps);
    const counted = new Set(inInnodb.map(({ session }) => session));
    const blocked = threads
      .map(blockedOf)
      .filter(({ session, state }) => LOCK_STATE.test(state) && !counted.has(session));
    const waits = [...inInnodb, ...(await metadataWaits(connection, blocked, gaps))];
    const sessions = sessionsOf(threads, transactions);
    if (!isMariaDb) await recallStatements(connection, sessions, waits);
    const countOf = (name: string): number | null => numberOf(counts.find((row) => row[0] === name)?.[1]);
    const server = isMariaDb ? 'mariadb' : 'mysql';
    return {
      server,
      sessions,
      waits,
      deadlocks: countOf('lock_deadlocks'),
      lockTimeouts: countOf('lock_timeouts'),
      gaps,
    };
  });
}

async function readInnodb(
  connection: Connection,
  withRows: boolean,
  gaps: string[],
): Promise<{ transactions: Transaction[]; waits: ServerWait[] }> {
  const { isMariaDb } = connection;
  const [open = [], locks = []] = await connection.ask(TRANSACTIONS_SQL, ...(isMariaDb ? [MARIADB_LOCKS_SQL] : []));
  const transactions = open.map(transactionOf);
  const found = isMariaDb ? mariadbWaits(transactions, locks) : await askMysql(connection, transactions, gaps);
  if ([...found.values()].some(({ blockers }) => blockers.length === 0)) {
    gaps.push(
      isMariaDb
        ? 'MariaDB does not tell apart the holders of shared locks that have written nothing.'
        : 'A holder is not known if its lock changed hands during the check, as that of a hot row does, or if very many rows are waited for.',
    );
  }
  return { transactions, waits: await innodbWaits(connection, transactions, found, withRows) };
}

async function askMysql(
  connection: Connection,
  transactions: readonly Transaction[],
  gaps: string[],
): Promise<Map<string, InnodbWait>> {
  try {
    if (transactions.some(({ wantedLock }) => wantedLock)) return await mysqlWaits(connection, transactions);
  } catch (error) {
    if (!(error instanceof MysqlError)) throw error;
    const grant = `GRANT SELECT ON performance_schema.* TO ${connection.account}`;
    const other = `performance_schema: ${error.message}`;
    gaps.push(`The holders of row locks need ${isDenial(error) ? grant : other}.`);
  }
  return new Map();
}

async function innodbWaits(
  connection: Connection,
  transactions: readonly Transaction[],
  found: ReadonlyMap<string, InnodbWait>,
  withRows: boolean,
): Promise<ServerWait[]> {
  const rowOf = await rowNamer(connection, withRows ? [...found.values()].flatMap(({ lock }) => lock ?? []) : []);
  return transactions.flatMap(({ session, wantedLock, waitedMs }): ServerWait[] => {
    if (wantedLock === null) return [];
    const { lock, blockers = NOBODY } = found.get(wantedLock) ?? {};
    const kind = lock?.isRecord === false ? 'table' : 'row';
    const where = lock
      ? { database: lock.schema, table: `${lock.schema}.${lock.table}`, row: rowOf(lock) }
      : { database: null, table: null, row: null };
    return [{ session, blockers, waitedMs, target: { kind, mode: `${lock?.mode ?? 'InnoDB'} lock`, ...where } }];
  });
}

function blockedOf([id, , , timeMs, query = null, state, database = null]: TextRow): Blocked {
  return { session: `${id}`, state: state ?? '', database, query, waitedMs: numberOf(timeMs) };
}

function sessionsOf(threads: readonly TextRow[], transactions: readonly Transaction[]): Map<string, ServerSession> {
  const sessions = new Map<string, ServerSession>();
  for (const [id, user = null, command, timeMs, query = null] of threads) {
    const activity =
      command === 'Sleep' ? ({ state: 'idle', idleMs: numberOf(timeMs) } as const) : ({ state: 'active' } as const);
    sessions.set(`${id}`, { ...UNKNOWN_SESSION, ...activity, serverPid: numberOf(id), user, query });
  }
  for (const { session, hasThread, ageMs } of transactions) {
    const known = sessions.get(session) ?? {
      ...UNKNOWN_SESSION,
      ...(hasThread ? { serverPid: Number(session) } : { state: 'prepared' }),
    };
    sessions.set(session, { ...known, transactionMs: ageMs });
  }
  return sessions;
}

/** The process list has no statement for an idle session, and the last one often tells which code forgot to commit. */
async function recallStatements(
  connection: Connection,
  sessions: Map<string, ServerSession>,
  waits: readonly ServerWait[],
): Promise<void> {
  const holders = new Set([...new Set(waits.map(({ blockers }) => blockers))].flat());
  const idle = [...holders].filter((id) => sessions.get(id)?.state === 'idle').slice(0, MAX_RECALLED);
  if (idle.length === 0) return;
  const rows = await tryToAsk(
    connection,
    `SELECT PROCESSLIST_ID, LEFT(SQL_TEXT, ${MAX_QUERY_LENGTH}) FROM performance_schema.events_statements_current
     JOIN performance_schema.threads USING (THREAD_ID) WHERE PROCESSLIST_ID IN (${idle.map(Number)})`,
  );
  for (const [id, query = null] of rows ?? [])
    sessions.set(`${id}`, { ...(sessions.get(`${id}`) as ServerSession), query });
}
