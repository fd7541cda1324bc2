import type { Sources } from '../../catalog/sources.js';
import { readServers } from '../../catalog/tables/servers.js';
import type { Alert } from '../api/contract/index.js';
import type { Reading } from './readings.js';
import { pointOf, type Step } from './tier.js';

const LONG_WAIT_MS = 5000;
export const RECENT_MS = 30_000;

export type Trouble = Omit<Alert, 'raised_at'>;

/** What the gateway's own state says an operator should look at. `recent` are the steps of the last `RECENT_MS`. */
export function findTroubles(sources: Sources, queues: readonly Reading[], recent: readonly Step[]): Trouble[] {
  return [
    ...ofWarehouses(sources),
    ...ofServers(sources),
    ...ofPools(sources),
    ...ofQueues(queues, recent),
    ...ofQueryLog(sources),
    ...ofCluster(sources),
  ];
}

function* ofWarehouses({ config, admission, warehouseIsUp }: Sources): Iterable<Trouble> {
  for (const warehouse of config().warehouses.keys()) {
    const { state, waiting } = admission.warehouse(warehouse).door;
    const place = { warehouse, queue: null };
    if (state === 'paused' && waiting > 0) {
      const message = `Warehouse ${warehouse} is paused and holds ${statements(waiting)}. Resume it to let them run.`;
      yield { kind: 'warehouse-paused', severity: 'warning', ...place, message };
    } else if (state === 'running' && !warehouseIsUp(warehouse)) {
      const message = `The server of warehouse ${warehouse} does not answer. Pause the warehouse to hold statements until it is back.`;
      yield { kind: 'warehouse-down', severity: 'critical', ...place, message };
    }
  }
}

/** Any user may see an alert, so only `sluice.servers` has the addresses. */
function* ofServers(sources: Sources): Iterable<Trouble> {
  const readings = readServers(sources);
  for (const warehouse of new Set(readings.map((each) => each.warehouse))) {
    if (sources.admission.warehouse(warehouse).door.state !== 'running') continue;
    const own = readings.filter((each) => each.warehouse === warehouse);
    const count = (...roles: string[]): number => own.filter(({ role }) => roles.includes(role)).length;
    const place = { warehouse, queue: null };
    const unfit = own.filter(({ detail, role }) => detail !== undefined && role !== 'rival').length;
    if (count('primary') === 0) {
      const cure = count('rival') > 0 ? 'Choose one with sluice.set_primary.' : 'Promote a replica.';
      const message = `Warehouse ${warehouse} has no primary. ${cure} See sluice.servers.`;
      yield { kind: 'no-primary', severity: 'critical', ...place, message };
    } else if (count('rival') > 0) {
      const message = `${count('primary', 'rival')} servers of warehouse ${warehouse} take writes, and the gateway uses one. Stop the wrong one, or make it a replica. See sluice.servers.`;
      yield { kind: 'several-primaries', severity: 'critical', ...place, message };
    } else if (unfit > 0) {
      const message = `${unfit} of the ${own.length} servers of warehouse ${warehouse} are down or behind. See sluice.servers.`;
      yield { kind: 'replica-unfit', severity: 'warning', ...place, message };
    }
  }
}

function* ofPools({ pools }: Sources): Iterable<Trouble> {
  const waiting = new Map<string, number>();
  for (const pool of pools()) {
    if (pool.longestWaitMs >= LONG_WAIT_MS)
      waiting.set(pool.warehouse, (waiting.get(pool.warehouse) ?? 0) + pool.waiting);
  }
  for (const [warehouse, count] of waiting) {
    const remedy = 'Give the heaviest statements a queue with a limit, or end idle transactions.';
    const message = `Warehouse ${warehouse} has no free server connection for ${statements(count)}. ${remedy}`;
    yield { kind: 'pool-exhausted', severity: 'warning', warehouse, queue: null, message };
  }
}

function* ofQueues(queues: readonly Reading[], recent: readonly Step[]): Iterable<Trouble> {
  const lost = new Map<string, { refused: number; killed: number }>();
  for (const row of recent.flatMap(({ rows }) => rows)) {
    const { refused, killed } = pointOf(0, row);
    if (refused + killed === 0) continue;
    const key = JSON.stringify(row.slice(0, 2));
    const sum = lost.get(key) ?? { refused: 0, killed: 0 };
    lost.set(key, { refused: sum.refused + refused, killed: sum.killed + killed });
  }
  const lately = `in the last ${RECENT_MS / 1000} s`;
  for (const { warehouse, queue, live, waiting, longestWaitMs } of queues) {
    const { refused = 0, killed = 0 } = lost.get(JSON.stringify([warehouse, queue])) ?? {};
    const place = { severity: 'warning', warehouse, queue } as const;
    if (longestWaitMs >= LONG_WAIT_MS) {
      const wait = `${statements(waiting)} waiting, for up to ${Math.round(longestWaitMs / 1000)} s`;
      const message = `Queue ${queue} has ${wait}. Cancel what holds its slots, or raise max_concurrency if the server has room.`;
      yield { kind: 'queue-waiting', ...place, message };
    }
    // A block list is there to refuse.
    if (refused > 0 && !live?.queue.limits.isBlockList) {
      const message = `Queue ${queue} refused ${statements(refused)} ${lately}. Slow their source down, or raise the queue's limits.`;
      yield { kind: 'queue-refusing', ...place, message };
    }
    if (killed > 0) {
      const message = `Queue ${queue} cancelled ${statements(killed)} for running too long ${lately}. Tune them, or have them rerun elsewhere.`;
      yield { kind: 'big-queries', ...place, message };
    }
  }
}

function* ofQueryLog({ queryLog: { lastError } }: Sources): Iterable<Trouble> {
  if (lastError === undefined) return;
  const message = `The query log cannot be written (${lastError}), so entries are dropped. Check the data directory's disk.`;
  yield { kind: 'query-log', severity: 'warning', warehouse: null, queue: null, message };
}

function* ofCluster({ cluster }: Sources): Iterable<Trouble> {
  const message = cluster?.trouble;
  if (message !== undefined) yield { kind: 'cluster', severity: 'warning', warehouse: null, queue: null, message };
}

function statements(count: number): string {
  return `${count.toLocaleString('en')} statement${count === 1 ? '' : 's'}`;
}
