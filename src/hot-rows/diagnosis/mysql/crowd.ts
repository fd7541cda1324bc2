import { groupBy, largestFirst } from '../group-by.js';
import type { LockTarget } from '../report.js';
import { NOBODY, numberOf, type ServerWait } from '../server-locks.js';
import { count } from '../wording.js';
import type { Connection } from './connection.js';
import { type Transaction, tableNamed } from './innodb.js';

/**
 * To answer any query on `innodb_trx`, MariaDB pairs each waiter with all ahead of it, and lets nobody take or free a
 * lock meanwhile. For a thousand waiters that takes seconds. Past this many, its status report is read instead.
 */
export const MAX_PAIRED_WAITERS = 300;
export const ROW_WAITERS_SQL = "SHOW GLOBAL STATUS LIKE 'Innodb_row_lock_current_waits'";

const MAX_SUSPECTS = 5;
const SOME_ROW: LockTarget = { kind: 'row', mode: 'InnoDB lock', database: null, table: null, row: null };

interface Listed extends Transaction {
  readonly target: LockTarget;
}

/** The report does not say who blocks whom, and a long one lacks the newest transactions. */
export async function readCrowd(
  connection: Connection,
  waiting: number,
  gaps: string[],
): Promise<{ transactions: Transaction[]; waits: ServerWait[] }> {
  const [rows] = await connection.ask('SHOW ENGINE INNODB STATUS');
  const status = rows?.[0]?.[2] ?? '';
  const listed = status
    .split(/^---TRANSACTION /m)
    .slice(1)
    .map(listedIn);
  const transactions = [...new Map(listed.map((each) => [each.session, each])).values()];
  const holders = transactions
    .filter(({ wantedLock, locksRows }) => locksRows && !wantedLock)
    .sort((a, b) => (b.ageMs ?? 0) - (a.ageMs ?? 0));
  const isCertain = holders.length === 1 && !status.includes('... truncated...');
  const blockers = isCertain ? holders.map(({ session }) => session) : NOBODY;
  const waits: ServerWait[] = transactions
    .filter(({ wantedLock }) => wantedLock)
    .map(({ session, target, waitedMs }) => ({ session, blockers, target, waitedMs }));
  const target = largestFirst(groupBy(waits, (wait) => wait.target.table))[0]?.[0]?.target ?? SOME_ROW;
  while (waits.length < waiting) waits.push({ session: `unlisted ${waits.length}`, blockers, target, waitedMs: null });
  const suspects = holders.slice(0, MAX_SUSPECTS).map(({ session }) => session);
  gaps.push(
    `With over ${count(MAX_PAIRED_WAITERS, 'waiter')}, asking MariaDB who blocks whom would stall it.`,
    ...(isCertain || suspects.length === 0
      ? []
      : [`The oldest sessions that hold row locks and do not wait are: ${suspects.join(', ')}.`]),
  );
  return { transactions, waits };
}

function listedIn(entry: string): Listed {
  // The statement's own text comes after the thread's line, and must not be taken for part of the report.
  const [, head = entry, thread] = /^(.*?)^MariaDB thread id (\d+)/ms.exec(entry) ?? [];
  const id = entry.slice(0, entry.indexOf(','));
  const isWaiting = /^LOCK WAIT /m.test(head);
  const [, waited, unit] = /^-+ TRX HAS BEEN WAITING (\d+) (\w+)/m.exec(entry) ?? [];
  const name = / index .* of table (`.*`) trx id /.exec(entry)?.[1];
  const { schema, table } = tableNamed(name ?? '');
  return {
    id,
    session: thread ?? `transaction ${id}`,
    hasThread: thread !== undefined,
    ageMs: numberOf(/ACTIVE (?:\(PREPARED\) )?(\d+) sec/.exec(head)?.[1]?.concat('000')),
    wantedLock: isWaiting ? id : null,
    waitedMs: waited === undefined ? null : Math.round(Number(waited) * (unit === 'SEC' ? 1000 : 0.001)),
    locksRows: /, [1-9]\d* row lock/.test(head),
    target: name ? { ...SOME_ROW, database: schema, table: `${schema}.${table}` } : SOME_ROW,
  };
}
