import { type AccountHome, PooledAccount, type Tenant } from '../../pool/account.js';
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

/** A pool of PostgreSQL connections, and what its clients have learnt together. */
export class Account extends PooledAccount<ServerLink, ServerConnection> {
  readonly greetings: Greetings;
  readonly reads: SharedReads;
  facts: AccountFacts | undefined = undefined;
  /** Some client has called `currval` or `lastval`. */
  readsSequences = false;
  /** Some client has done so in a later transaction than its `nextval`. */
  readsSequencesLate = false;
  private nextDemotionCheck = 0;

  constructor(home: AccountHome<ServerLink>, tenant: Tenant<ServerLink>, onFacts: (facts: AccountFacts) => void) {
    super(home, tenant);
    this.reads = new SharedReads(this.pool, () => this.facts);
    this.greetings = new Greetings(this.pool, (facts) => {
      this.facts = facts;
      onFacts(facts);
    });
  }

  override retire(): void {
    super.retire();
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

  protected get pipelineCount(): number {
    return this.reads.pipelineCount;
  }

  protected adopt(link: ServerLink): ServerConnection {
    return new ServerConnection(link, this.home.config().pool.preparedStatements);
  }
}
