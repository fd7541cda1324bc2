import type { TextRow } from '../../../statement/plan.js';
import { groupBy } from '../group-by.js';
import { conflictTable, type Lock, LockQueues } from '../lock-queues.js';
import type { LockTarget } from '../report.js';
import { mentions, NOBODY, type ServerWait } from '../server-locks.js';
import { type Connection, tryToAsk } from './connection.js';

/** A session whose state says that it waits for a lock outside InnoDB. */
export interface Blocked {
  readonly session: string;
  readonly state: string;
  readonly database: string | null;
  readonly query: string | null;
  readonly waitedMs: number | null;
}

export const LOCK_STATE = /^(?:Waiting for .* lock|Waiting for table flush|User lock)$/;

const CONFLICTS = conflictTable({
  SHARED: '.........xx',
  SHARED_HIGH_PRIO: '.........x.',
  SHARED_READ: '........xx.',
  SHARED_WRITE: '......xxxx.',
  SHARED_WRITE_LOW_PRIO: '......xxxx.',
  SHARED_UPGRADABLE: '.....x.xxx.',
  SHARED_READ_ONLY: '...xx...xx.',
  SHARED_NO_WRITE: '...xxx.xxx.',
  SHARED_NO_READ_WRITE: '..xxxxxxxx.',
  EXCLUSIVE: 'xxxxxxxxxxx',
  INTENTION_EXCLUSIVE: 'x........x.',
});

const INSTRUMENTED_SQL = `
  SELECT PROCESSLIST_ID, OBJECT_TYPE, OBJECT_SCHEMA, OBJECT_NAME, LOCK_TYPE, LOCK_STATUS
  FROM performance_schema.metadata_locks JOIN performance_schema.threads ON THREAD_ID = OWNER_THREAD_ID
  WHERE LOCK_STATUS IN ('GRANTED', 'PENDING') AND PROCESSLIST_ID IS NOT NULL`;

/** MariaDB's plugin, which lists only the locks that are held. */
const PLUGIN_SQL = `
  SELECT DISTINCT THREAD_ID, TABLE_SCHEMA, TABLE_NAME FROM information_schema.METADATA_LOCK_INFO
  WHERE LOCK_TYPE = 'Table metadata lock'`;

export async function metadataWaits(
  connection: Connection,
  blocked: readonly Blocked[],
  gaps: string[],
): Promise<ServerWait[]> {
  if (blocked.length === 0) return [];
  const instrumented = await tryToAsk(connection, INSTRUMENTED_SQL);
  // Whoever reads that table holds a lock on it, so it is empty only if it is switched off.
  if (instrumented?.length) return fromInstruments(blocked, instrumented);
  const held = connection.isMariaDb ? await tryToAsk(connection, PLUGIN_SQL) : undefined;
  if (held) return fromPlugin(blocked, held);
  const cure = connection.isMariaDb
    ? "INSTALL SONAME 'metadata_lock_info'"
    : `performance_schema with its instrument wait/lock/metadata/sql/mdl, and GRANT SELECT ON performance_schema.* TO ${connection.account}`;
  gaps.push(`The holders of metadata locks need ${cure}.`);
  return blocked.map((waiter) => waitOf(waiter, NOBODY));
}

function fromInstruments(blocked: readonly Blocked[], rows: readonly TextRow[]): ServerWait[] {
  const locks = rows.map(([session, type, schema, name, mode, status]): Lock & { readonly table: Table } => ({
    session: `${session}`,
    resource: `${type}\0${schema}\0${name}`,
    mode: `${mode}`,
    isGranted: status === 'GRANTED',
    table: type === 'TABLE' ? { database: `${schema}`, table: `${schema}.${name}` } : undefined,
  }));
  const queues = new LockQueues(locks, CONFLICTS);
  const pending = new Map(locks.filter(({ isGranted }) => !isGranted).map((lock) => [lock.session, lock]));
  return blocked.map((waiter) => {
    const lock = pending.get(waiter.session);
    return waitOf(waiter, lock ? queues.blockersOf(lock) : NOBODY, lock?.table);
  });
}

/** The waiter's table is taken from its statement, if that names just one on which others hold locks. */
function fromPlugin(blocked: readonly Blocked[], rows: readonly TextRow[]): ServerWait[] {
  const tables = [...groupBy(rows, ([, schema, name]) => `${schema}.${name}`)].map(([table, holders]) => ({
    table,
    database: `${holders[0]?.[1]}`,
    name: `${holders[0]?.[2]}`,
    sessions: holders.map(([session]) => `${session}`),
  }));
  return blocked.map((waiter) => {
    const { session, state, query } = waiter;
    const [named, other] = tables.filter(
      ({ database, name, sessions }) =>
        mentions(query, name) &&
        (database === waiter.database || mentions(query, database)) &&
        sessions.some((holder) => holder !== session),
    );
    return named && !other && state.includes('table') ? waitOf(waiter, named.sessions, named) : waitOf(waiter, NOBODY);
  });
}

type Table = Pick<LockTarget, 'database' | 'table'> | undefined;

function waitOf({ session, state, database, waitedMs }: Blocked, blockers: readonly string[], on?: Table): ServerWait {
  const target: LockTarget = {
    kind: state.includes('table') ? 'table' : 'other',
    mode: state.replace('Waiting for ', '').toLowerCase(),
    database: on?.database ?? database,
    table: on?.table ?? null,
    row: null,
  };
  return { session, blockers, target, waitedMs };
}
