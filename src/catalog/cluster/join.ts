import { Cluster } from '../../cluster/cluster.js';
import { readPlace } from '../../cluster/place-file.js';
import type { Answerers } from '../../cluster/topics.js';
import { storesOf, titleOf } from '../../hot-rows/strategies/definition.js';
import type { ServerNews } from '../../servers/topology.js';
import { longestWaitMs } from '../maintenance-host.js';
import { leaveServer, workingOn } from '../procedures/warehouse-state.js';
import type { CatalogOptions, Sources } from '../sources.js';
import { ownRows } from '../tables/cluster.js';
import { DefinitionSharing } from './definition-sharing.js';
import { loadOf } from './load.js';

/** Undefined for a gateway that works alone. It has not joined yet. */
export async function makeCluster({ config, log }: CatalogOptions): Promise<Cluster | undefined> {
  const { cluster, dataDir } = config();
  if (cluster.redisUrl === undefined) return undefined;
  return new Cluster({
    url: cluster.redisUrl,
    name: cluster.gatewayName,
    dataDir,
    place: await readPlace(dataDir),
    log,
  });
}

/** Settles when the cluster's definitions are in force, or Redis has turned out to be down. */
export async function joinCluster(cluster: Cluster, sources: Sources): Promise<void> {
  const { admission, config, definitions, log, version } = sources;
  const early = definitions.current.counterTables?.find((table) => storesOf(table).length > 0);
  if (early) {
    throw new Error(
      `${titleOf(early)} has the counter strategy ${storesOf(early).join(' and ')}, which is not safe in a cluster. ` +
        'Start without cluster.redis-url, and set its counters to merge first.',
    );
  }
  const sharing = new DefinitionSharing(definitions, cluster, log);
  definitions.sharing = sharing;
  await cluster.join({
    version,
    answerers: answerersOf(sources, sharing),
    limits: () => admission.sharedLimits(),
    waitsMs: () =>
      Object.fromEntries(
        [...config().warehouses.keys()].flatMap((name) => {
          const waitMs = longestWaitMs(sources, name);
          return waitMs === undefined ? [] : [[name, Math.round(waitMs)]];
        }),
      ),
    onDefinitions: (stamp): void => sharing.onStamp(stamp),
    trouble: (): string | undefined => sharing.trouble,
  });
  await sharing.catchUp();
}

function answerersOf(sources: Sources, sharing: DefinitionSharing): Answerers {
  const { admission, clients, clientWith, maintenance } = sources;
  return {
    definitions: () => sharing.catchUp(),
    clients: ({ pid }) =>
      (pid === undefined ? [...clients()] : [clientWith(pid)]).flatMap((client) =>
        client ? [{ pid: client.pid, facts: client.facts, engine: client.engine }] : [],
      ),
    signal: async ({ pid, action }) => clientWith(pid)?.[action](),
    cancel: ({ pid, secret }) => sources.cancelByKey(pid, secret),
    rows: ({ table, viewer }) => ownRows(table, sources, viewer),
    load: () => loadOf(sources),
    clear: ({ warehouse, queue }) => admission.clear(warehouse, queue),
    servers({ since, news }): ServerNews {
      sources.topology.hear(news);
      return sources.topology.news(since);
    },
    check: async ({ warehouse }) => sources.topology.of(warehouse)?.reassess(),
    working: ({ warehouse }) => workingOn(sources, warehouse),
    async rest({ warehouse }): Promise<number> {
      await maintenance.rest(warehouse, `the warehouse is ${admission.warehouse(warehouse).door.state}`);
      return leaveServer(sources, warehouse);
    },
  };
}
