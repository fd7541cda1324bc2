import type { Alert, HotRow, LockReport, Workload } from '../../../data/contract';
import type { Overview } from '../../../data/use-api';
import { type History, seriesKey } from '../use-history';
import type { Finding } from './finding';
import { ofAlert, ofWarehouse } from './of-gateway';
import { ofQueue, ofWorkload, RECENT_MS } from './of-load';
import { HOT_ROW_WAITERS, ofHotRow, ofLocks } from './of-rows';

export interface Evidence {
  readonly overview: Overview;
  readonly history: History | undefined;
  readonly hotRows: readonly HotRow[];
  readonly lockReports: readonly LockReport[];
}

const RANKS = { bad: 0, warn: 1, accent: 2 };

/** What is wrong now on one warehouse or on all, the worst first, and each trouble once. */
export function findingsOf({ overview, history, hotRows, lockReports }: Evidence, only: string | undefined): Finding[] {
  const { alerts, queues, workloads } = overview;
  const since = Date.parse(overview.now) - RECENT_MS;
  const points = new Map(history?.series.map((series) => [seriesKey(series), series.points]));

  const ofWarehouses = overview.warehouses
    .filter(({ name }) => only === undefined || name === only)
    .flatMap((warehouse) => ofWarehouse(warehouse) ?? []);
  const ofChains = lockReports.flatMap((report) => ofLocks(report) ?? []);
  const ofQueues = queues.flatMap((queue) => {
    const { warehouse, name } = queue;
    const recent = points.get(seriesKey({ warehouse, queue: name }))?.filter(({ at }) => at > since) ?? [];
    return (
      ofQueue(
        queue,
        recent,
        workloads.filter((each) => each.warehouse === warehouse && each.queue === name),
      ) ?? []
    );
  });

  const isTold = ({ kind, warehouse, queue }: Alert): boolean => {
    const told =
      queue !== null ? ofQueues : kind === 'lock-waits' ? ofChains : kind.startsWith('warehouse') ? ofWarehouses : [];
    return told.some((each) => each.warehouse === warehouse && (each.queue ?? null) === queue);
  };
  const ofAlerts = alerts.filter((alert) => !isTold(alert)).map((alert) => ofAlert(alert, workloads));

  // Behind a lock, rows look hot and statements slow, and neither is the cause.
  const isUnlocked = ({ warehouse }: HotRow | Workload): boolean =>
    !ofChains.some((each) => each.warehouse === warehouse);
  const ofRows = hotRows
    .filter((row) => row.waiting >= HOT_ROW_WAITERS && isUnlocked(row))
    .map((row) => ofHotRow(row, workloads));
  const found = [...ofWarehouses, ...ofChains, ...ofQueues, ...ofRows, ...ofAlerts];

  const isExplained = (workload: Workload): boolean =>
    found.some(
      (each) => each.culprit === workload || (each.warehouse === workload.warehouse && each.queue === workload.queue),
    );
  const ofWorkloads = workloads
    .filter((each) => isUnlocked(each) && !isExplained(each))
    .flatMap((each) => ofWorkload(each) ?? []);
  return [...found, ...ofWorkloads].toSorted((a, b) => RANKS[a.tone] - RANKS[b.tone]);
}
