import type { PostgresBackend } from '../../../config/config.js';
import { quoted } from '../../../postgres/dialect/quoted.js';
import type { TextRow } from '../../../statement/plan.js';
import { groupBy, largestFirst } from '../group-by.js';
import { conflictTable, type Lock, LockQueues } from '../lock-queues.js';
import type { LockTarget } from '../report.js';
import { mentions, numberOf, type ServerLocks, type ServerSession } from '../server-locks.js';
import { type Ask, visit } from './connection.js';
import { Names, type Place } from './names.js';
import { LOCKS_SQL, SESSIONS_SQL, SUMMARY_SQL } from './queries.js';

/** Each takes a connection. In further ones, tables go by their oids. */
const MAX_DATABASES = 4;
const NAMES_TIMEOUT_MS = 2000;
const HIDDEN = '<insufficient privilege>';

const CONFLICTS = conflictTable({
  AccessShareLock: '.......x',
  RowShareLock: '......xx',
  RowExclusiveLock: '....xxxx',
  ShareUpdateExclusiveLock: '...xxxxx',
  ShareLock: '..xx.xxx',
  ShareRowExclusiveLock: '..xxxxxx',
  ExclusiveLock: '.xxxxxxx',
  AccessExclusiveLock: 'xxxxxxxx',
});

interface PostgresLock extends Lock, Place {
  readonly type: string;
  readonly waitedMs: number | null;
}

interface Activity extends ServerSession {
  readonly database: string | null;
  readonly stateMs: number | null;
}

interface Look {
  readonly deadlocks: number | null;
  readonly locks: readonly PostgresLock[];
  readonly sessions: ReadonlyMap<string, Activity>;
  readonly isPartlyHidden: boolean;
}

export async function readPostgresLocks(
  backend: PostgresBackend,
  timeoutMs: number,
  withRows: boolean,
): Promise<ServerLocks> {
  const { deadlocks, locks, sessions, isPartlyHidden } = await visit(backend, timeoutMs, look);
  const gaps: string[] = [];
  if (isPartlyHidden)
    gaps.push(`Other users' statements and states need GRANT pg_read_all_stats TO ${quoted(backend.user)}.`);
  const names = await lookUpNames(backend, locks, withRows, gaps);
  const queues = new LockQueues(locks, CONFLICTS);
  const bySession = groupBy(locks, ({ session }) => session);
  const waits = locks
    .filter(({ isGranted }) => !isGranted)
    .map((lock) => {
      const activity = sessions.get(lock.session);
      const place =
        lock.type === 'transactionid' ? placeOfWriter(bySession.get(lock.session) ?? [], activity, names) : lock;
      return {
        session: lock.session,
        blockers: queues.blockersOf(lock),
        target: targetOf(lock, place, activity, names),
        waitedMs: lock.waitedMs ?? activity?.stateMs ?? null,
      };
    });
  return { server: 'postgres', sessions, waits, deadlocks, lockTimeouts: null, gaps };
}

async function look(ask: Ask): Promise<Look> {
  const [[anyWaits, deadlocks] = []] = await ask(SUMMARY_SQL);
  const locks = anyWaits === 't' ? (await ask(LOCKS_SQL)).map(lockOf) : [];
  const involved = new Set(locks.map(({ session }) => session));
  const rows = locks.length > 0 ? (await ask(SESSIONS_SQL)).filter(([id]) => involved.has(`${id}`)) : [];
  return {
    deadlocks: numberOf(deadlocks),
    locks,
    sessions: new Map(rows.map((row) => [`${row[0]}`, activityOf(row)])),
    isPartlyHidden: rows.some((row) => row[7] === HIDDEN),
  };
}

function lockOf([
  session,
  tag,
  mode,
  granted,
  type,
  database = null,
  relation = null,
  ctid = null,
  waited,
]: TextRow): PostgresLock {
  const lock = { session: `${session}`, resource: `${tag}`, mode: `${mode}`, isGranted: granted === 't' };
  return { ...lock, type: `${type}`, database, relation, ctid, waitedMs: numberOf(waited) };
}

function activityOf(row: TextRow): Activity {
  const [
    ,
    pid,
    user = null,
    application = null,
    said,
    transactionMs,
    stateMs,
    query,
    preparedAs = null,
    database = null,
  ] = row;
  const state = said?.startsWith('idle') ? 'idle' : said === 'active' || said === 'prepared' ? said : 'unknown';
  return {
    serverPid: numberOf(pid),
    user,
    application,
    state,
    transactionMs: numberOf(transactionMs),
    idleMs: state === 'active' ? null : numberOf(stateMs),
    query: query && query !== HIDDEN ? query : null,
    preparedAs,
    database,
    stateMs: numberOf(stateMs),
  };
}

type NamesByDatabase = ReadonlyMap<string | null, Names>;

async function lookUpNames(
  backend: PostgresBackend,
  locks: readonly PostgresLock[],
  withRows: boolean,
  gaps: string[],
): Promise<NamesByDatabase> {
  const inRelations = locks.filter(({ relation }) => relation !== null);
  const found = new Map<string | null, Names>();
  for (const places of largestFirst(groupBy(inRelations, ({ database }) => database)).slice(0, MAX_DATABASES)) {
    // A shared catalog is in no database, and any one knows its name.
    const { database } = places[0] as Place;
    const there = { ...backend, database: database ?? backend.database };
    const names = new Names();
    found.set(database, names);
    await visit(there, NAMES_TIMEOUT_MS, (ask) => names.lookUp(ask, places, withRows)).catch((error: Error) => {
      gaps.push(`The names of tables in database ${there.database} need a connection to it: ${error.message}.`);
    });
    gaps.push(...names.gaps);
  }
  return found;
}

/**
 * A wait for a transaction names no row. The first in a row's line holds a lock that does. One who came by another way,
 * such as an INSERT of the same key, has only the tables that it writes, of which its statement may name one.
 */
function placeOfWriter(
  own: readonly PostgresLock[],
  activity: Activity | undefined,
  names: NamesByDatabase,
): Place | undefined {
  const tuple = own.find(({ type }) => type === 'tuple');
  if (tuple) return tuple;
  const tables = new Map<string, Place>();
  for (const lock of own) {
    const relation = names.get(lock.database)?.relationAt(lock);
    if (relation?.isTable && lock.mode.startsWith('Row')) tables.set(relation.name, lock);
  }
  const candidates = [...tables].filter(([name]) => tables.size === 1 || mentions(activity?.query, name));
  return candidates.length === 1 ? candidates[0]?.[1] : undefined;
}

function targetOf(
  { type, mode }: PostgresLock,
  place: Place | undefined,
  activity: Activity | undefined,
  byDatabase: NamesByDatabase,
): LockTarget {
  const names = (place && byDatabase.get(place.database)) ?? new Names();
  const relation = place && names.relationAt(place);
  const isRow = type === 'tuple' || type === 'transactionid';
  return {
    kind: isRow ? 'row' : type === 'relation' ? 'table' : 'other',
    mode: `${mode} on ${type}`,
    database: place?.database ?? activity?.database ?? null,
    table: relation ? `${relation.schema}.${relation.name}` : place?.relation ? `oid ${place.relation}` : null,
    row: place ? names.rowAt(place) : null,
  };
}
