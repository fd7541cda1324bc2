import { quote } from '../../../mysql/login/text-query.js';
import type { TextRow } from '../../../statement/plan.js';
import { addTo, groupBy, largestFirst } from '../group-by.js';
import { type Lock, LockQueues } from '../lock-queues.js';
import { NOBODY, numberOf } from '../server-locks.js';
import type { Connection } from './connection.js';

/** Of MySQL's waiters, so many for each row and so many in all are asked about. */
const SAMPLES_PER_ROW = 4;
const MAX_SAMPLES = 200;
/** MariaDB gives no id to a transaction that has only read, even with shared locks. */
const NO_ID = '0';

export interface Transaction {
  readonly id: string;
  /** Its thread's id, or a made-up one if it has no thread. */
  readonly session: string;
  readonly hasThread: boolean;
  readonly ageMs: number | null;
  readonly wantedLock: string | null;
  readonly waitedMs: number | null;
  readonly locksRows: boolean;
}

export interface InnodbLock {
  readonly isRecord: boolean;
  readonly mode: string;
  readonly schema: string;
  readonly table: string;
  readonly index: string | null;
  /** The values of the index's columns. */
  readonly data: string | null;
}

export interface InnodbWait {
  readonly lock: InnodbLock | undefined;
  readonly blockers: readonly string[];
}

export const TRANSACTIONS_SQL = `
  SELECT trx_id, trx_mysql_thread_id, TIMESTAMPDIFF(SECOND, trx_started, NOW()) * 1000, trx_requested_lock_id,
    TIMESTAMPDIFF(SECOND, trx_wait_started, NOW()) * 1000, trx_rows_locked
  FROM information_schema.innodb_trx`;

/** It lists only locks that are waited for or that block, and must be read with the transactions to match them. */
export const MARIADB_LOCKS_SQL = `
  SELECT lock_id, lock_trx_id, lock_type, lock_mode, lock_table, lock_index, LEFT(lock_data, 400)
  FROM information_schema.innodb_locks`;

export function transactionOf([id, thread, ageMs, wantedLock = null, waitedMs, rows]: TextRow): Transaction {
  const hasThread = Number(thread) > 0;
  return {
    id: `${id}`,
    session: hasThread ? `${thread}` : `transaction ${id}`,
    hasThread,
    ageMs: numberOf(ageMs),
    wantedLock,
    waitedMs: numberOf(waitedMs),
    locksRows: Number(rows) > 0,
  };
}

/** By the id of the wanted lock. */
export function mariadbWaits(transactions: readonly Transaction[], rows: readonly TextRow[]): Map<string, InnodbWait> {
  const wanted = new Set(transactions.map(({ wantedLock }) => wantedLock));
  const sessions = new Map(transactions.map(({ id, session }) => [id, session]));
  const readers = transactions.filter(({ id, locksRows, wantedLock }) => id === NO_ID && locksRows && !wantedLock);
  const lockOf = ([id, owner]: TextRow): Lock => {
    const isGranted = !wanted.has(id ?? null);
    const session =
      owner === NO_ID
        ? isGranted && readers.length === 1
          ? readers[0]?.session
          : undefined
        : sessions.get(`${owner}`);
    // After the transaction, an id names the table or the record.
    return { session: session ?? '', resource: `${id}`.replace(/^\d+:/, ''), mode: '', isGranted };
  };
  const queues = new LockQueues(
    rows.map(lockOf).filter(({ session }) => session !== ''),
    () => true,
  );
  return new Map(
    rows.map((row) => {
      const [id, , type, mode, name, index = null, data = null] = row;
      const lock = { isRecord: type === 'RECORD', mode: `${mode}`, ...tableNamed(`${name}`), index, data };
      return [`${id}`, { lock, blockers: queues.blockersOf(lockOf(row)) }];
    }),
  );
}

/**
 * By the id of the wanted lock. `data_lock_waits` pairs each waiter with all ahead of it, and `data_locks` lists every
 * locked row, so neither is read whole: the first few waiters for a row stand for the rest.
 */
export async function mysqlWaits(
  connection: Connection,
  transactions: readonly Transaction[],
): Promise<Map<string, InnodbWait>> {
  const waiters = transactions
    .filter(({ wantedLock }) => wantedLock)
    .sort((a, b) => (b.waitedMs ?? 0) - (a.waitedMs ?? 0));
  const wanted = new Set(waiters.map(({ wantedLock }) => wantedLock as string));
  const lines = largestFirst(groupBy(wanted, recordOf));
  const samples = lines
    .flatMap((line) => line.slice(0, SAMPLES_PER_ROW))
    .slice(0, MAX_SAMPLES)
    .map(quote);
  const [pairs = [], rows = []] = await connection.ask(
    `SELECT REQUESTING_ENGINE_LOCK_ID, BLOCKING_ENGINE_LOCK_ID, BLOCKING_ENGINE_TRANSACTION_ID
     FROM performance_schema.data_lock_waits WHERE REQUESTING_ENGINE_LOCK_ID IN (${samples})`,
    `SELECT ENGINE_LOCK_ID, LOCK_TYPE, LOCK_MODE, OBJECT_SCHEMA, OBJECT_NAME, INDEX_NAME, LEFT(LOCK_DATA, 400)
     FROM performance_schema.data_locks WHERE ENGINE = 'INNODB' AND ENGINE_LOCK_ID IN (${samples})`,
  );
  const sessions = new Map(transactions.map(({ id, session }) => [id, session]));
  const holders = new Map<string, string[]>();
  for (const [asked, blocking, owner] of pairs) {
    const session = sessions.get(`${owner}`);
    if (session && !wanted.has(`${blocking}`)) addTo(holders, recordOf(`${asked}`), session);
  }
  const locks = new Map<string, InnodbLock>();
  for (const [id, type, mode, schema, table, index = null, data = null] of rows) {
    locks.set(recordOf(`${id}`), {
      isRecord: type === 'RECORD',
      mode: `${mode}`,
      schema: `${schema}`,
      table: `${table}`,
      index,
      data,
    });
  }
  return new Map(
    [...wanted].map((id) => [id, { lock: locks.get(recordOf(id)), blockers: holders.get(recordOf(id)) ?? NOBODY }]),
  );
}

/** A record lock's id ends in the space, the page, the place in the page, and the lock's own address. */
function recordOf(lockId: string): string {
  return lockId.split(':').slice(-4, -1).join(':');
}

/** From a name as InnoDB prints it, with both parts in backticks. */
export function tableNamed(name: string): Pick<InnodbLock, 'schema' | 'table'> {
  const [schema = '', table = ''] = Array.from(name.matchAll(/`((?:[^`]|``)*)`/g), ([, part = '']) =>
    part.replaceAll('``', '`'),
  );
  return { schema, table };
}
