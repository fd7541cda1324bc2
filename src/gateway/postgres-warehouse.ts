import type { Logger } from 'pino';
import { LOCAL, SERVERLESS } from '../admission/queue-properties.js';
import type { ClientFacts } from '../admission/ticket.js';
import type { PoolActivity } from '../catalog/activity.js';
import type { LiveConfig, PostgresBackend, WarehouseConfig } from '../config/config.js';
import { GatewayError } from '../errors.js';
import { ConnectionBudget } from '../pool/connection-budget.js';
import { Planner } from '../postgres/dialect/planner.js';
import type { ClientLogin } from '../postgres/login/client-login.js';
import { pingServer } from '../postgres/login/ping-server.js';
import type { Account, AccountHome, Proof } from '../postgres/server/account.js';
import type { AccountFacts } from '../postgres/server/greetings.js';
import { Settings } from '../postgres/server/settings.js';
import type { ServerLink } from '../postgres/server-link.js';
import type { Client } from '../postgres/session/client.js';
import { PooledTenancy, type PooledWarehouse } from '../postgres/session/pooled-tenancy.js';
import type { Tenancy } from '../postgres/session/tenancy.js';
import { PostgresAccounts } from './postgres-accounts.js';
import { guestPools, separatePools, serverlessPools } from './side-pools.js';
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

/** A PostgreSQL server, with a pool for each user and database that is in use. */
export class PostgresWarehouse implements Warehouse, AccountHome, PooledWarehouse {
  readonly budget = new ConnectionBudget(() => this.settings.maxConnections ?? this.serverLimit);
  readonly planner: Planner;
  readonly resource = LOCAL;
  readonly isAway = false;
  isUp = true;
  private readonly accounts = new PostgresAccounts();
  private readonly separate: AccountHome;
  private readonly serverless: AccountHome;
  private serverLimit = FIRST_CONNECTION_LIMIT;

  constructor(
    public settings: WarehouseConfig,
    private readonly backend: PostgresBackend,
    readonly config: LiveConfig,
    private readonly log: Logger,
    private readonly logins: LoginCaches,
    private readonly neighbour: (name: string) => Warehouse | undefined,
  ) {
    this.planner = new Planner(config, log);
    this.separate = separatePools(this);
    this.serverless = serverlessPools(this);
  }

  tenancyFor(client: Client, { user, database, fingerprint, connect, settings }: ClientLogin): Tenancy {
    const account = this.accounts.of(this, { user, database, proof: { fingerprint, connect } as Proof });
    return new PooledTenancy(client, account, this, new Settings(settings));
  }

  separatePoolFor(account: Account): Account {
    return this.accounts.of(this.separate, account);
  }

  hasServerAt(destination: string): boolean {
    if (destination === SERVERLESS) return this.config().serverless.backend !== undefined;
    return this.neighbour(destination) instanceof PostgresWarehouse;
  }

  poolAt(destination: string, account: Account): Account | undefined {
    if (destination === SERVERLESS) return this.accounts.of(this.serverless, account);
    const host = this.neighbour(destination);
    if (!(host instanceof PostgresWarehouse)) return undefined;
    return host.accounts.of(guestPools(host, this.settings.name), account);
  }

  async connect(proof: Proof): Promise<ServerLink> {
    try {
      const link = await proof.connect(this.backend);
      this.setUp(true);
      return link;
    } catch (error) {
      if (error instanceof GatewayError && error.reason === 'server-unreachable') this.setUp(false);
      throw error;
    }
  }

  closeIdleConnections(): Promise<void> {
    for (const { pool } of this.accounts.all()) pool.retireAll();
    return this.logins.releaseDatabase(this.settings.name, undefined);
  }

  onFacts({ connectionsAllowed }: AccountFacts): void {
    this.serverLimit = Math.max(2, Math.floor(SHARE_OF_SERVER * connectionsAllowed) - KEPT_FOR_LOGINS);
  }

  onLoginsChanged(retire: boolean): void {
    this.logins.accessChanged(this.settings.name);
    if (retire) for (const account of this.accounts.all()) account.retire();
  }

  /** A pool with other clients keeps its connections, so that the server refuses as it would without the gateway. */
  releaseDatabase(name: string, asker: ClientFacts): Promise<void> {
    for (const { user, database, clients, pool } of this.accounts.all()) {
      const others = user === asker.user && database === asker.database ? clients - 1 : clients;
      if (database === name && others <= 0) pool.retireAll();
    }
    return this.logins.releaseDatabase(this.settings.name, name);
  }

  async answers(): Promise<boolean> {
    this.setUp(await pingServer(this.backend, PING_TIMEOUT_MS));
    return this.isUp;
  }

  pools(): PoolActivity[] {
    return [...this.accounts.all()].map((account) => account.activity());
  }

  sweep(now: number): void {
    this.accounts.sweep(now);
  }

  async close(): Promise<void> {
    this.planner.close();
    for (const { pool } of this.accounts.all()) pool.close();
  }

  private setUp(isUp: boolean): void {
    if (isUp !== this.isUp) this.log.warn(isUp ? 'the server answers again' : 'the server does not answer');
    this.isUp = isUp;
  }
}
