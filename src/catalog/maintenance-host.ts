import { queuesOf } from '../admission/definitions.js';
import type { MaintenanceHost } from '../maintenance/maintenance.js';
import type { Sources } from './sources.js';

type Needed = Pick<Sources, 'config' | 'log' | 'findChores' | 'pools' | 'admission' | 'definitions' | 'cluster'>;

export function maintenanceHost(needed: Needed): MaintenanceHost {
  const { config, log, findChores, admission, cluster } = needed;
  // Each gateway has a DuckDB of its own.
  const isOwn = (warehouse: string): boolean => config().warehouses.get(warehouse)?.backend.kind === 'duckdb';
  return {
    config,
    log,
    findChores,
    isScheduledHere: (warehouse): boolean =>
      admission.warehouse(warehouse).door.state === 'running' && (!cluster || cluster.isLeader || isOwn(warehouse)),
    longestWaitMs(warehouse): number | undefined {
      const others = isOwn(warehouse) ? [] : (cluster?.others ?? []);
      return longest([longestWaitMs(needed, warehouse), ...others.map(({ waitsMs }) => waitsMs[warehouse])]);
    },
  };
}

/** Of this gateway's statements that wait for a slot or a connection there. Undefined if none does. */
export function longestWaitMs({ admission, definitions, pools }: Needed, warehouse: string): number | undefined {
  const lines = [
    ...queuesOf(definitions.current, warehouse).map(({ name }) => admission.queue(warehouse, name)?.queue.activity()),
    ...[...pools()].filter((pool) => pool.warehouse === warehouse),
  ];
  return longest(lines.map((line) => (line?.waiting ? line.longestWaitMs : undefined)));
}

function longest(waitsMs: readonly (number | undefined)[]): number | undefined {
  const known = waitsMs.filter((waitMs) => typeof waitMs === 'number');
  return known.length > 0 ? Math.max(...known) : undefined;
}
