import { SERVERLESS } from '../admission/queue-properties.js';
import { isServer, type WarehouseConfig } from '../config/config.js';
import { GatewayError } from '../errors.js';
import type { AccountHome, Proof } from '../pool/account.js';
import { ConnectionBudget } from '../pool/connection-budget.js';
import type { PoolLimits } from '../pool/pool.js';
import { isOutage } from '../routing/recovery.js';
import type { WatchedServer } from '../servers/watched-server.js';

// The pools that big queries and balanced reads run on. Each is a variation on a warehouse's main pools.

function variationOn<Link>(
  main: AccountHome<Link>,
  changes: Pick<AccountHome<Link>, 'resource' | 'isAway'> & Partial<AccountHome<Link>>,
): AccountHome<Link> {
  return {
    config: main.config,
    budget: main.budget,
    get settings(): WarehouseConfig {
      return main.settings;
    },
    connect: (proof: Proof<Link>): Promise<Link> => main.connect(proof),
    ...changes,
  };
}

/** A client that gets pinned to one of its connections does not use up a slot's. */
export function separatePools<Link>(main: AccountHome<Link>): AccountHome<Link> {
  const limits = ({ pinnedClients }: { pinnedClients: number }): Partial<PoolLimits> => ({
    size: main.config().serverless.slots + pinnedClients,
  });
  return variationOn(main, { resource: 'separate pool', isAway: false, limits });
}

/** They keep no idle connection, so that their server can scale to zero. */
export function serverlessPools<Link>(main: AccountHome<Link>): AccountHome<Link> {
  return variationOn(main, {
    resource: SERVERLESS,
    isAway: true,
    budget: new ConnectionBudget(() => Number.POSITIVE_INFINITY),
    limits: (): Partial<PoolLimits> => ({ size: main.config().serverless.slots, idleTimeoutMs: 0 }),
    connect: async (proof: Proof<Link>): Promise<Link> => {
      const { backend } = main.config().serverless;
      if (!isServer(backend) || backend.kind !== main.settings.backend.kind)
        throw new GatewayError('server-unreachable', 'serverless.url is no longer set');
      return proof.connect(backend);
    },
  });
}

/** For the clients of another warehouse, who bring the logins that they proved there. */
export function guestPools<Link>(main: AccountHome<Link>, from: string): AccountHome<Link> {
  return variationOn(main, { resource: `guests from ${from}`, isAway: true });
}

export function replicaResource({ address }: WatchedServer): string {
  return `replica ${address}`;
}

/** A replica has a limit on connections of its own, as high as the primary's. */
export function replicaPools<Link>(
  main: AccountHome<Link>,
  replica: WatchedServer,
  limit: () => number,
): AccountHome<Link> {
  return variationOn(main, {
    resource: replicaResource(replica),
    isAway: true,
    budget: new ConnectionBudget(limit),
    connect: (proof: Proof<Link>): Promise<Link> =>
      proof.connect(replica.backend).catch((error: unknown) => {
        if (isOutage(error)) void replica.check();
        throw error;
      }),
  });
}
