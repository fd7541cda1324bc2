import type { WarehouseConfig } from '../config/config.js';
import { Planner } from '../mysql/dialect/planner.js';
import type { Identity } from '../mysql/login/client-login.js';
import { BEHAVIOUR } from '../mysql/protocol/codes.js';
import { Account } from '../mysql/server/account.js';
import type { ServerLink } from '../mysql/server-link.js';
import type { SessionWarehouse } from '../mysql/session/tenancy.js';
import type { AccountHome, Proof, Tenant } from '../pool/account.js';
import { withDeadline } from '../statement/lookups.js';
import type { CatalogScope, TextRow } from '../statement/plan.js';
import { type LoginCaches, PooledWarehouse, type Surroundings } from './pooled-warehouse.js';

export interface MysqlLogins extends LoginCaches {
  /** Runs as the backend URL's account. */
  catalogQuery(warehouse: string, sql: string, parameters: readonly string[]): Promise<TextRow[]>;
}

/** A MySQL or MariaDB server. */
export class MysqlWarehouse extends PooledWarehouse<ServerLink, Account> implements SessionWarehouse {
  readonly planner: Planner;

  constructor(
    settings: WarehouseConfig,
    private readonly surroundings: Surroundings<MysqlLogins>,
  ) {
    super(settings, surroundings);
    this.planner = new Planner(surroundings.config, surroundings.log);
  }

  accountFor({ user, database, collation, fingerprint, connect, server }: Identity, capabilities: number): Account {
    const proof = { fingerprint, connect } as Proof<ServerLink>;
    this.onServerAllows(server.maxConnections);
    return this.accountOf(this, { user, database, variant: `${capabilities & BEHAVIOUR} ${collation}`, proof });
  }

  scopeOf(database: string): CatalogScope {
    return {
      key: database,
      query: (sql: string, values: readonly string[]): Promise<TextRow[]> => this.query(sql, values),
    };
  }

  protected newAccount(home: AccountHome<ServerLink>, tenant: Tenant<ServerLink>): Account {
    return new Account(home, tenant);
  }

  protected ping(timeoutMs: number): Promise<boolean> {
    return withDeadline(this.query('SELECT 1', []), timeoutMs).then(
      () => true,
      () => false,
    );
  }

  private query(sql: string, values: readonly string[]): Promise<TextRow[]> {
    return this.surroundings.logins().catalogQuery(this.settings.name, sql, values);
  }
}
