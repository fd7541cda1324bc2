import type { ClientFacts } from '../admission/ticket.js';
import type { PostgresBackend, WarehouseConfig } from '../config/config.js';
import type { AccountHome, Proof, Tenant } from '../pool/account.js';
import { Planner } from '../postgres/dialect/planner.js';
import type { ClientLogin } from '../postgres/login/client-login.js';
import { pingServer } from '../postgres/login/ping-server.js';
import { PlanCache } from '../postgres/plan-cache/plan-cache.js';
import { Account } from '../postgres/server/account.js';
import { Settings } from '../postgres/server/settings.js';
import type { ServerLink } from '../postgres/server-link.js';
import type { Client } from '../postgres/session/client.js';
import type { SessionWarehouse } from '../postgres/session/client-session.js';
import { PooledTenancy } from '../postgres/session/pooled-tenancy.js';
import type { Tenancy } from '../postgres/session/tenancy.js';
import { PooledWarehouse, type Surroundings } from './pooled-warehouse.js';

export class PostgresWarehouse extends PooledWarehouse<ServerLink, Account> implements SessionWarehouse {
  readonly planner: Planner;
  readonly planCache: PlanCache;

  constructor(
    settings: WarehouseConfig,
    private readonly surroundings: Surroundings,
  ) {
    super(settings, surroundings);
    this.planner = new Planner(surroundings.config, surroundings.log);
    this.planCache = new PlanCache(surroundings.config);
  }

  override sweep(now: number): void {
    super.sweep(now);
    this.planCache.sweep(now);
  }

  tenancyFor(client: Client, { user, database, fingerprint, connect, settings }: ClientLogin): Tenancy {
    const proof = { fingerprint, connect } as Proof<ServerLink>;
    const account = this.accountOf(this, { user, database, variant: '', proof });
    return new PooledTenancy(client, account, this, new Settings(settings));
  }

  /** A pool with other clients keeps its connections, so that the server refuses as it would without the gateway. */
  releaseDatabase(name: string, asker: ClientFacts): Promise<void> {
    for (const { user, database, clients, pool } of this.accounts.values()) {
      const others = user === asker.user && database === asker.database ? clients - 1 : clients;
      if (database === name && others <= 0) pool.retireAll();
    }
    return this.surroundings.logins().releaseDatabase(this.settings.name, name);
  }

  protected newAccount(home: AccountHome<ServerLink>, tenant: Tenant<ServerLink>): Account {
    return new Account(home, tenant, ({ connectionsAllowed }) => this.onServerAllows(connectionsAllowed));
  }

  protected ping(timeoutMs: number): Promise<boolean> {
    return pingServer(this.backend as PostgresBackend, timeoutMs);
  }
}
