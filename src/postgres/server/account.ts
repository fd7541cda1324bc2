import type { PoolActivity } from '../../catalog/activity.js';
import type { LiveConfig, PostgresBackend, WarehouseConfig } from '../../config/config.js';
import type { ConnectionBudget } from '../../pool/connection-budget.js';
import { Pool, type PoolLimits } from '../../pool/pool.js';
import type { CatalogScope, TextRow } from '../../statement/plan.js';
import type { ServerError } from '../protocol/backend.js';
import type { ServerLink } from '../server-link.js';
import { SharedReads } from '../shared-reads/shared-reads.js';
import { runErrand } from './errand.js';
import { type AccountFacts, Greetings } from './greetings.js';
import { ServerConnection } from './server-connection.js';
import type { Settings } from './settings.js';

const READ_ONLY_TRANSACTION = '25006';
const NO_SUCH_STATEMENT = '26000';
const DEMOTION_CHECK_MS = 1000;

/** What the accounts of one kind of pool have in common. */
export interface AccountHome {
  readonly config: LiveConfig;
  readonly budget: ConnectionBudget;
  readonly settings: WarehouseConfig;
  /** As `sluice.pools` shows it. */
  readonly resource: string;
  /** Its server is not the one that its clients logged in to. */
  readonly isAway: boolean;
  connect(proof: Proof): Promise<ServerLink>;
  /** Where they differ from the warehouse's. */
  limits?(account: Account): Partial<PoolLimits>;
  onFacts?(facts: AccountFacts): void;
}

/** How the latest client to log in proved who it is. */
export interface Proof {
  readonly fingerprint: string;
  connect(backend: PostgresBackend): Promise<ServerLink>;
}

/** Everything that the clients of one user, database and warehouse share. */
export class Account {
  readonly pool: Pool<ServerConnection>;
  readonly greetings: Greetings;
  readonly reads: SharedReads;
  facts: AccountFacts | undefined = undefined;
  clients = 0;
  pinnedClients = 0;
  /** Some client has called `currval` or `lastval`. */
  readsSequences = false;
  /** Some client has done so in a later transaction than its `nextval`. */
  readsSequencesLate = false;
  private nextDemotionCheck = 0;

  constructor(
    readonly home: AccountHome,
    readonly user: string,
    readonly database: string,
    public proof: Proof,
  ) {
    this.pool = new Pool({
      warehouse: home.settings.name,
      budget: home.budget,
      limits: (): PoolLimits => this.limits(),
      connect: async (): Promise<ServerConnection> =>
        new ServerConnection(await home.connect(this.proof), home.config().pool.preparedStatements),
    });
    this.reads = new SharedReads(this.pool, () => this.facts);
    this.greetings = new Greetings(this.pool, (facts) => {
      this.facts = facts;
      home.onFacts?.(facts);
    });
  }

  get warehouse(): WarehouseConfig {
    return this.home.settings;
  }

  /** Connections made before the account changed would not show its new defaults. */
  accept(proof: Proof): void {
    const changed = proof.fingerprint !== this.proof.fingerprint;
    this.proof = proof;
    if (changed) this.retire();
  }

  retire(): void {
    this.pool.retireAll();
    this.greetings.forget();
  }

  scopeOf(settings: Settings): CatalogScope {
    const { forCatalog } = settings;
    return {
      key: `${this.user}\0${this.database}\0${forCatalog.key}`,
      query: async (sql: string, values: readonly string[]): Promise<TextRow[]> =>
        (await runErrand(this.pool, forCatalog, sql, values)).rows,
    };
  }

  /** Draws conclusions about the pool from an error that a client got. */
  onServerError(error: ServerError, connection: ServerConnection): void {
    // A function has run DEALLOCATE, unseen.
    if (error.sqlState === NO_SUCH_STATEMENT && error.message.includes('sluice_')) connection.usable = false;
    if (error.sqlState !== READ_ONLY_TRANSACTION || this.home.isAway || performance.now() < this.nextDemotionCheck)
      return;
    const { parameters, settings } = connection;
    const readOnlyByDefault =
      parameters.get('default_transaction_read_only') !== 'off' &&
      !settings.values.has('default_transaction_read_only');
    if (parameters.get('in_hot_standby') === 'off' && !readOnlyByDefault) return;
    // The address may lead to a new primary by now.
    this.nextDemotionCheck = performance.now() + DEMOTION_CHECK_MS;
    this.retire();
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
      pipelines: this.reads.pipelineCount,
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
