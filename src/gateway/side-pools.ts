import { SERVERLESS } from '../admission/queue-properties.js';
import type { WarehouseConfig } from '../config/config.js';
import { GatewayError } from '../errors.js';
import { ConnectionBudget } from '../pool/connection-budget.js';
import type { PoolLimits } from '../pool/pool.js';
import type { Account, AccountHome, Proof } from '../postgres/server/account.js';
import type { ServerLink } from '../postgres/server-link.js';

// The pools that big queries run on. Each is a variation on a warehouse's main pools.

function variationOn(
  main: AccountHome,
  changes: Pick<AccountHome, 'resource' | 'isAway'> & Partial<AccountHome>,
): AccountHome {
  return {
    config: main.config,
    budget: main.budget,
    get settings(): WarehouseConfig {
      return main.settings;
    },
    connect: (proof: Proof): Promise<ServerLink> => main.connect(proof),
    ...changes,
  };
}

/** A client that gets pinned to one of its connections does not use up a slot's. */
export function separatePools(main: AccountHome): AccountHome {
  const limits = ({ pinnedClients }: Account): Partial<PoolLimits> => ({
    size: main.config().serverless.slots + pinnedClients,
  });
  return variationOn(main, { resource: 'separate pool', isAway: false, limits });
}

/** They keep no idle connection, so that their server can scale to zero. */
export function serverlessPools(main: AccountHome): AccountHome {
  return variationOn(main, {
    resource: SERVERLESS,
    isAway: true,
    budget: new ConnectionBudget(() => Number.POSITIVE_INFINITY),
    limits: (): Partial<PoolLimits> => ({ size: main.config().serverless.slots, idleTimeoutMs: 0 }),
    connect: async (proof: Proof): Promise<ServerLink> => {
      const { backend } = main.config().serverless;
      if (!backend) throw new GatewayError('server-unreachable', 'serverless.url is no longer set');
      return proof.connect(backend);
    },
  });
}

/** For the clients of another warehouse, who bring the logins that they proved there. */
export function guestPools(main: AccountHome, from: string): AccountHome {
  return variationOn(main, { resource: `guests from ${from}`, isAway: true });
}
