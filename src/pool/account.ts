import type { PoolActivity } from '../catalog/activity.js';
import type { LiveConfig, MysqlBackend, PostgresBackend, WarehouseConfig } from '../config/config.js';
import type { ConnectionBudget } from './connection-budget.js';
import type { Poolable } from './loan.js';
import { Pool, type PoolLimits } from './pool.js';

/** What the accounts of one kind of pool have in common. */
export interface AccountHome<Link> {
  readonly config: LiveConfig;
  readonly budget: ConnectionBudget;
  readonly settings: WarehouseConfig;
  /** As `sluice.pools` shows it. */
  readonly resource: string;
  /** Its server is not the one that its clients logged in to. */
  readonly isAway: boolean;
  connect(proof: Proof<Link>): Promise<Link>;
  /** Where they differ from the warehouse's. */
  limits?(account: { readonly pinnedClients: number }): Partial<PoolLimits>;
}

/** How the latest client to log in proved who it is. */
export interface Proof<Link> {
  readonly fingerprint: string;
  connect(backend: PostgresBackend | MysqlBackend): Promise<Link>;
}

/** Whose connections a pool holds. */
export interface Tenant<Link> {
  readonly user: string;
  readonly database: string;
  /** Whatever else is fixed for a connection's life. */
  readonly variant: string;
  readonly proof: Proof<Link>;
}

/** The connections that the clients of one user, database and warehouse share. */
export abstract class PooledAccount<Link, Connection extends Poolable> implements Tenant<Link> {
  readonly pool: Pool<Connection>;
  readonly user: string;
  readonly database: string;
  readonly variant: string;
  proof: Proof<Link>;
  clients = 0;
  pinnedClients = 0;

  constructor(
    readonly home: AccountHome<Link>,
    tenant: Tenant<Link>,
  ) {
    this.user = tenant.user;
    this.database = tenant.database;
    this.variant = tenant.variant;
    this.proof = tenant.proof;
    this.pool = new Pool({
      warehouse: home.settings.name,
      budget: home.budget,
      limits: (): PoolLimits => this.limits(),
      connect: async (): Promise<Connection> => this.adopt(await home.connect(this.proof)),
    });
  }

  get warehouse(): WarehouseConfig {
    return this.home.settings;
  }

  protected abstract get pipelineCount(): number;

  protected abstract adopt(link: Link): Connection;

  /** Connections made before the account changed would not show its new defaults or rights. */
  accept(proof: Proof<Link>): void {
    const changed = proof.fingerprint !== this.proof.fingerprint;
    this.proof = proof;
    if (changed) this.retire();
  }

  retire(): void {
    this.pool.retireAll();
  }

  activity(): PoolActivity {
    const oldest = this.pool.waiters.oldest();
    return {
      warehouse: this.warehouse.name,
      resource: this.home.resource,
      database: this.database,
      user: this.user,
      poolSize: this.limits().size,
      connections: this.pool.size,
      idle: this.pool.idleCount,
      pinned: this.pinnedClients,
      pipelines: this.pipelineCount,
      waiting: this.pool.waiters.size,
      longestWaitMs: oldest ? performance.now() - oldest.waitingSince : 0,
    };
  }

  private limits(): PoolLimits {
    const { waitTimeoutMs, idleTimeoutMs, maxLifetimeMs } = this.home.config().pool;
    const limits = { size: this.warehouse.poolSize, waitTimeoutMs, idleTimeoutMs, maxLifetimeMs };
    return this.home.limits ? { ...limits, ...this.home.limits(this) } : limits;
  }
}
