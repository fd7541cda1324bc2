import type { Duplex } from 'node:stream';
import { isDeepStrictEqual } from 'node:util';
import type { Logger } from 'pino';
import { LOCAL, SERVERLESS } from '../admission/queue-properties.js';
import type { PoolActivity } from '../catalog/activity.js';
import type { LiveConfig, ServerBackend, WarehouseConfig } from '../config/config.js';
import { GatewayError } from '../errors.js';
import type { AccountHome, PooledAccount, Proof, Tenant } from '../pool/account.js';
import { ConnectionBudget } from '../pool/connection-budget.js';
import type { Poolable } from '../pool/loan.js';
import { connectPrimary } from '../servers/connect-primary.js';
import type { ServerSet } from '../servers/server-set.js';
import type { WatchedServer } from '../servers/watched-server.js';
import type { CachingPlanner } from '../statement/caching-planner.js';
import { guestPools, replicaPools, replicaResource, separatePools, serverlessPools } from './side-pools.js';
import type { Warehouse } from './warehouse.js';

/** Until the server has said what it allows. */
const FIRST_CONNECTION_LIMIT = 10;
/** The rest is left to the server's other users, and to the logins' own connections. */
const SHARE_OF_SERVER = 0.9;
const KEPT_FOR_LOGINS = 2;
const PING_TIMEOUT_MS = 2000;

/** What the logins keep of a warehouse. */
export interface LoginCaches {
  accessChanged(warehouse: string): void;
  /** Without a database: all of them. */
  releaseDatabase(warehouse: string, database: string | undefined): Promise<void>;
}

export interface Surroundings<Logins extends LoginCaches = LoginCaches> {
  readonly config: LiveConfig;
  readonly log: Logger;
  logins(): Logins;
  neighbour(name: string): Warehouse | undefined;
}

/** A server, with a pool for each kind of use, user and database that has lately had any. */
export abstract class PooledWarehouse<
  Link extends { readonly stream: Duplex },
  Account extends PooledAccount<Link, Poolable>,
> implements Warehouse, AccountHome<Link>
{
  readonly budget = new ConnectionBudget(() => this.maxConnections);
  readonly config: LiveConfig;
  readonly resource = LOCAL;
  readonly isAway = false;
  abstract readonly planner: CachingPlanner;
  isUp = true;
  servers: ServerSet | undefined = undefined;
  protected readonly accounts = new Map<string, Account>();
  private readonly separate: AccountHome<Link>;
  private readonly serverless: AccountHome<Link>;
  private readonly replicas = new Map<string, AccountHome<Link>>();
  private serverLimit = FIRST_CONNECTION_LIMIT;

  constructor(
    public settings: WarehouseConfig,
    private readonly around: Surroundings,
  ) {
    this.config = around.config;
    this.separate = separatePools(this);
    this.serverless = serverlessPools(this);
  }

  protected get backend(): ServerBackend {
    return this.settings.backend as ServerBackend;
  }

  private get maxConnections(): number {
    return this.settings.maxConnections ?? this.serverLimit;
  }

  protected abstract newAccount(home: AccountHome<Link>, tenant: Tenant<Link>): Account;

  protected abstract ping(timeoutMs: number): Promise<boolean>;

  separatePoolFor(account: Account): Account {
    return this.accountOf(this.separate, account);
  }

  /** Nothing is ever run in another dialect than it was written in. */
  hasServerAt(destination: string): boolean {
    const { backend } =
      destination === SERVERLESS ? this.config().serverless : (this.around.neighbour(destination)?.settings ?? {});
    return backend?.kind === this.backend.kind;
  }

  poolAt(destination: string, account: Account): Account | undefined {
    if (!this.hasServerAt(destination)) return undefined;
    if (destination === SERVERLESS) return this.accountOf(this.serverless, account);
    const host = this.around.neighbour(destination) as PooledWarehouse<Link, Account>;
    return host.accountOf(guestPools(host, this.settings.name), account);
  }

  poolOn(replica: WatchedServer, account: Account): Account {
    const home = this.replicas.get(replica.address) ?? replicaPools(this, replica, () => this.maxConnections);
    this.replicas.set(replica.address, home);
    return this.accountOf(home, account);
  }

  /** After a promotion, nothing more may reach the old primary. Idle clients do not notice. */
  follow(settings: WarehouseConfig, servers: ServerSet | undefined): void {
    const hasMoved = !isDeepStrictEqual(settings.backend, this.backend);
    this.settings = settings;
    this.servers = servers;
    if (!hasMoved) return;
    this.planner.invalidate();
    for (const account of this.accounts.values()) {
      if (this.isOnPrimary(account)) account.pool.cutAll();
      account.retire();
    }
  }

  /** Its reads then run elsewhere. */
  leaveReplica(replica: WatchedServer): void {
    for (const { home, pool } of this.accounts.values()) if (home.resource === replicaResource(replica)) pool.cutAll();
  }

  async connect(proof: Proof<Link>): Promise<Link> {
    try {
      const link = await (this.servers ? connectPrimary(this.servers, proof.connect) : proof.connect(this.backend));
      this.setUp(true);
      return link;
    } catch (error) {
      if (error instanceof GatewayError && error.reason === 'server-unreachable') this.setUp(false);
      throw error;
    }
  }

  closeIdleConnections(): Promise<void> {
    for (const { pool } of this.accounts.values()) pool.retireAll();
    return this.around.logins().releaseDatabase(this.settings.name, undefined);
  }

  onLoginsChanged(retire: boolean): void {
    this.around.logins().accessChanged(this.settings.name);
    if (retire) for (const account of this.accounts.values()) account.retire();
  }

  async answers(): Promise<boolean> {
    const { servers } = this;
    // A replica that is silent must not hold up the answer.
    await servers?.primary.check();
    this.setUp(servers ? servers.primary.sighting !== undefined : await this.ping(PING_TIMEOUT_MS));
    return this.isUp;
  }

  pools(): PoolActivity[] {
    return [...this.accounts.values()].map((account) => account.activity());
  }

  sweep(now: number): void {
    for (const [key, { pool, clients }] of this.accounts) {
      pool.sweep(now);
      if (clients > 0 || pool.size > 0 || pool.waiters.size > 0) continue;
      pool.close();
      this.accounts.delete(key);
    }
  }

  async close(): Promise<void> {
    this.planner.close();
    for (const { pool } of this.accounts.values()) pool.close();
  }

  protected accountOf(home: AccountHome<Link>, tenant: Tenant<Link>): Account {
    const key = [home.resource, tenant.user, tenant.database, tenant.variant].join('\0');
    const account = this.accounts.get(key) ?? this.newAccount(home, tenant);
    this.accounts.set(key, account);
    account.accept(tenant.proof);
    return account;
  }

  protected onServerAllows(connections: number): void {
    this.serverLimit = Math.max(2, Math.floor(SHARE_OF_SERVER * connections) - KEPT_FOR_LOGINS);
  }

  private isOnPrimary({ home }: Account): boolean {
    return home.budget === this.budget;
  }

  private setUp(isUp: boolean): void {
    if (isUp !== this.isUp) this.around.log.warn(isUp ? 'the server answers again' : 'the server does not answer');
    this.isUp = isUp;
  }
}
