import type { LockChain, LockReport, LockTarget } from '../../hot-rows/diagnosis/report.js';
import { maySee } from '../access.js';
import { defineTable, instantOf, type RecordOf, type Table } from './table.js';

const LOCK_WAIT_COLUMNS = {
  warehouse_name: 'text',
  total_waiting: 'int32',
  chain: 'int32',
  chain_waiting: 'int32',
  root_pid: 'int32',
  root_server_pid: 'int64',
  root_usename: 'text',
  root_state: 'text',
  root_is_idle: 'boolean',
  root_transaction_ms: 'int64',
  root_query: 'text',
  datname: 'text',
  table_name: 'text',
  row_key: 'text',
  lock_kind: 'text',
  lock_mode: 'text',
  waits_in: 'text',
  waiters: 'int32',
  pid: 'int32',
  server_pid: 'int64',
  usename: 'text',
  wait_ms: 'int64',
  blocked_by: 'int64',
  query: 'text',
  deadlocks: 'int64',
  remedy: 'text',
  note: 'text',
} as const;

type LockWaitRow = RecordOf<typeof LOCK_WAIT_COLUMNS>;

function* rowsOf(warehouse: string, report: LockReport): Iterable<Partial<LockWaitRow>> {
  const note = report.gaps.join(' ') || undefined;
  const whole = { warehouse_name: warehouse, total_waiting: report.waiting, deadlocks: report.deadlocks, note };
  // No rows must mean that nobody waits, and not that the server could not be asked.
  if (report.chains.length === 0 && note) yield { ...whole, total_waiting: undefined, waiters: 0 };
  for (const [index, chain] of report.chains.entries()) {
    const common = { ...whole, chain: index + 1, ...ofChain(chain) };
    for (const { session, target, waitedMs, blockedBy } of chain.waiters) {
      const who = {
        pid: session.clientPid,
        server_pid: session.serverPid,
        usename: session.user,
        query: session.query,
      };
      yield {
        ...common,
        ...ofTarget(target),
        ...who,
        waits_in: 'server',
        waiters: 1,
        wait_ms: waitedMs,
        blocked_by: blockedBy,
      };
    }
    for (const { target, waiting, longestWaitMs } of chain.heldRows) {
      yield { ...common, ...ofTarget(target), waits_in: 'gateway', waiters: waiting, wait_ms: longestWaitMs };
    }
  }
}

function ofChain({ waiting, root, remedy }: LockChain): Partial<LockWaitRow> {
  return {
    chain_waiting: waiting,
    root_pid: root?.clientPid,
    root_server_pid: root?.serverPid,
    root_usename: root?.user,
    root_state: root?.state,
    root_is_idle: root && root.state !== 'unknown' ? root.state === 'idle' || root.state === 'prepared' : undefined,
    root_transaction_ms: root?.transactionMs,
    root_query: root?.query,
    remedy: remedy.join(' ') || undefined,
  };
}

function ofTarget({ database, table, row, kind, mode }: LockTarget): Partial<LockWaitRow> {
  return { datname: database, table_name: table, row_key: row, lock_kind: kind, lock_mode: mode };
}

const LOCK_WAITS = defineTable({
  schema: 'sluice',
  name: 'lock_waits',
  columns: LOCK_WAIT_COLUMNS,
  async gather({ config, hotRows }, viewer) {
    const names = viewer.isAdmin ? [...config().warehouses.keys()] : [];
    const rows = await Promise.all(names.map(async (name) => [...rowsOf(name, await hotRows.locks.report(name))]));
    return rows.flat() as LockWaitRow[];
  },
});

const ALERTS = defineTable({
  schema: 'sluice',
  name: 'alerts',
  columns: { warehouse_name: 'text', kind: 'text', raised_at: 'timestamptz', message: 'text' },
  rows: ({ hotRows }, viewer) =>
    (viewer.isAdmin ? hotRows.alerts.list() : []).map(({ warehouse, kind, raisedAt, message }) => ({
      warehouse_name: warehouse,
      kind,
      raised_at: raisedAt.toISOString(),
      message,
    })),
});

const ADVICE = defineTable({
  schema: 'sluice',
  name: 'advice',
  columns: {
    warehouse_name: 'text',
    datname: 'text',
    usename: 'text',
    rule: 'text',
    table_name: 'text',
    digest: 'text',
    query: 'text',
    calls: 'int64',
    first_seen: 'timestamptz',
    last_seen: 'timestamptz',
    reason: 'text',
    cure: 'text',
  },
  rows: ({ hotRows }, viewer) =>
    hotRows.advisor
      .sightings()
      .filter(({ client }) => maySee(viewer, client))
      .map(({ advice, client, digest, query, calls, firstSeenAt, lastSeenAt }) => ({
        warehouse_name: client.warehouse,
        datname: client.database,
        usename: client.user,
        rule: advice.rule,
        table_name: advice.table,
        digest,
        query,
        calls,
        first_seen: instantOf(firstSeenAt),
        last_seen: instantOf(lastSeenAt),
        reason: advice.reason,
        cure: advice.cure,
      })),
});

export const LOCK_TABLES: readonly Table[] = [LOCK_WAITS, ALERTS, ADVICE];
