import type { ServerSet } from '../../servers/server-set.js';
import type { WatchedServer } from '../../servers/watched-server.js';
import type { Sources } from '../sources.js';
import { defineTable, instantOf } from './table.js';

export const ROLES = ['primary', 'replica', 'read-only', 'rival', 'down'] as const;

export interface ServerReading {
  readonly warehouse: string;
  readonly server: WatchedServer;
  readonly role: (typeof ROLES)[number];
  readonly lagMs: number | undefined;
  readonly takesReads: boolean;
  /** What is wrong with it. */
  readonly detail: string | undefined;
}

export function readServers({ config, topology }: Sources): ServerReading[] {
  return [...config().warehouses.keys()].flatMap((warehouse) => {
    const set = topology.of(warehouse);
    return set?.servers.map((server) => ({ warehouse, server, ...judge(set, server) })) ?? [];
  });
}

function judge(set: ServerSet, server: WatchedServer): Omit<ServerReading, 'warehouse' | 'server'> {
  const { sighting, failure = 'it has not been checked yet' } = server;
  const other = { lagMs: undefined, takesReads: false };
  if (!sighting) return { role: 'down', detail: failure, ...other };
  if (server === set.primary && set.hasPrimary) return { role: 'primary', detail: undefined, ...other };
  if (!sighting.hasSource) {
    if (!sighting.isWritable) return { role: 'read-only', detail: 'it replicates from no server', ...other };
    const why = set.reign.barred.includes(server.address) ? ', and has a history of its own' : '';
    return { role: 'rival', detail: `it takes writes, but is not the primary${why}`, ...other };
  }
  const lagMs = set.lagOf(server);
  const isFit = set.isFit(server);
  const isTracked = sighting.position && (set.primary.sighting?.position ?? !set.hasPrimary);
  let detail = Number.isFinite(lagMs) ? 'it is too far behind' : "it has not been seen to reach the primary's position";
  if (!isTracked) detail = 'without GTIDs and a binary log its lag is unknown';
  return {
    role: 'replica',
    lagMs: Number.isFinite(lagMs) ? Math.round(lagMs) : undefined,
    takesReads: isFit && set.settings.readsOnReplicas,
    detail: isFit ? undefined : detail,
  };
}

export const SERVERS = defineTable({
  schema: 'sluice',
  name: 'servers',
  columns: {
    warehouse_name: 'text',
    server: 'text',
    role: 'text',
    lag_ms: 'int64',
    takes_reads: 'boolean',
    running_reads: 'int32',
    total_reads: 'int64',
    detail: 'text',
    checked_at: 'timestamptz',
  },
  rows: (sources, viewer) =>
    (viewer.isAdmin ? readServers(sources) : []).map(({ warehouse, server, role, lagMs, takesReads, detail }) => ({
      warehouse_name: warehouse,
      server: server.address,
      role,
      lag_ms: lagMs,
      takes_reads: takesReads,
      running_reads: server.runningReads,
      total_reads: server.totalReads,
      detail,
      checked_at: server.checkedAt && instantOf(server.checkedAt),
    })),
});
