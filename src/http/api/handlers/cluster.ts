import { loadOf } from '../../../catalog/cluster/load.js';
import { gatewayRows } from '../../../catalog/tables/cluster.js';
import { readServers } from '../../../catalog/tables/servers.js';
import type { ClusterQueue } from '../contract/index.js';
import type { Handlers } from '../handler.js';

type Load = Pick<ClusterQueue, 'running' | 'waiting'>;

function total(loads: readonly Load[]): Load {
  return {
    running: loads.reduce((sum, { running }) => sum + running, 0),
    waiting: loads.reduce((sum, { waiting }) => sum + waiting, 0),
  };
}

export const CLUSTER_HANDLERS: Handlers<'GET /api/cluster'> = {
  'GET /api/cluster': async ({ sources, caller, query }) => {
    const { cluster, config } = sources;
    const isWanted = caller.within(query.warehouse);
    const { answers = [], gap = null } = (await cluster?.bus.ask('load', {})) ?? {};
    const own = { id: cluster?.membership.id, gateway: config().cluster.gatewayName, value: loadOf(sources) };
    const loads = [own, ...answers];
    return {
      gap,
      gateways: gatewayRows(sources).map(({ id, gateway, state, joined_at, seen_at: _seenAt, ...row }) => {
        const load = loads.find((each) => each.id === id)?.value;
        return {
          ...row,
          name: gateway,
          state: !load && state === 'joined' ? 'silent' : state,
          joined_at: joined_at ?? null,
          clients: load?.clients ?? null,
          ...total(load?.queues.filter(isWanted) ?? []),
        };
      }),
      servers: readServers(sources)
        .filter(isWanted)
        .map(({ warehouse, server, role, lagMs = null, detail = null }) => ({
          warehouse,
          address: server.address,
          role,
          lag_ms: lagMs,
          running_reads: server.runningReads,
          total_reads: server.totalReads,
          detail,
        })),
      queues: own.value.queues.filter(isWanted).map(({ warehouse, queue, max_concurrency }): ClusterQueue => {
        const gateways = loads.flatMap(({ gateway: name, value: { queues } }) => {
          const { running = 0, waiting = 0 } =
            queues.find((each) => each.queue === queue && each.warehouse === warehouse) ?? {};
          return running + waiting > 0 ? [{ name, running, waiting }] : [];
        });
        return { warehouse, queue, max_concurrency, ...total(gateways), gateways };
      }),
      statements: loads
        .flatMap(({ gateway, value }) => value.statements.filter(isWanted).map((each) => ({ gateway, ...each })))
        .sort((one, other) => other.duration_ms - one.duration_ms),
    };
  },
};
