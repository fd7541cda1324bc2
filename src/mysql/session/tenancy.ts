import type { LiveConfig } from '../../config/config.js';
import type { Borrower, Lane, Loan } from '../../pool/loan.js';
import type { ReplicaSource } from '../../routing/replica-reads.js';
import type { Task, Waiter } from '../../routing/task.js';
import type { WatchedServer } from '../../servers/watched-server.js';
import type { CachingPlanner } from '../../statement/caching-planner.js';
import type { CatalogScope } from '../../statement/plan.js';
import type { ClientOutput } from '../../wire/client-output.js';
import type { Identity } from '../login/client-login.js';
import type { Account } from '../server/account.js';
import type { ServerConnection } from '../server/server-connection.js';
import { canTake, isSoiledFor } from '../server/session-setup.js';
import type { SessionState } from '../server/session-state.js';

export interface SessionWarehouse extends ReplicaSource {
  readonly config: LiveConfig;
  readonly planner: CachingPlanner;
  accountFor(identity: Identity, capabilities: number): Account;
  scopeOf(database: string): CatalogScope;
  /** `retire`: the change may bear on connections that are open. */
  onLoginsChanged(retire: boolean): void;
  separatePoolFor(account: Account): Account;
  hasServerAt(destination: string): boolean;
  poolAt(destination: string, account: Account): Account | undefined;
  poolOn(replica: WatchedServer, account: Account): Account;
}

interface Tenant extends Waiter {
  readonly state: SessionState;
  readonly serverState?: SessionState;
  readonly output?: Pick<ClientOutput, 'tap'>;
}

const SOMEONE_ELSE = {};

/** A client's loan of a server connection. */
export class Tenancy implements Borrower<ServerConnection> {
  connection: ServerConnection | undefined = undefined;
  /** Its warehouse pools by session. */
  readonly isForLife: boolean;
  private loan: Loan<ServerConnection> | undefined;
  private lender: Account;
  private isPinned = false;

  constructor(
    private readonly client: Tenant,
    readonly account: Account,
  ) {
    this.lender = account;
    this.isForLife = account.warehouse.poolMode === 'session';
    account.clients++;
  }

  get isAway(): boolean {
    return this.connection !== undefined && this.lender.home.isAway;
  }

  *acquire(lane: Lane, lender: Account = this.account): Task<ServerConnection> {
    const { pool } = lender;
    for (;;) {
      const loan = pool.request(lane, this);
      try {
        while (loan.waiting) {
          yield;
          this.client.throwIfCancelled();
        }
        const { connection } = loan;
        if (!connection) throw loan.error;
        // Others get a copy of the reply, so it must not show what stored code has left here for this client.
        if (this.client.output?.tap && connection.soiledBy !== undefined) connection.soiledBy = SOMEONE_ELSE;
        connection.usable &&= canTake(connection, this.client.state, this);
        if (!connection.usable) continue;
        this.loan = loan;
        this.lender = lender;
        this.connection = connection;
        connection.holder = this.client;
        return connection;
      } finally {
        if (this.loan !== loan) pool.release(loan);
      }
    }
  }

  prefers(connection: ServerConnection): boolean {
    const { state, serverState = state } = this.client;
    return connection.state.key === serverState.key && !isSoiledFor(connection, this);
  }

  wake(): void {
    this.client.wake();
  }

  /** Brackets a wait in a queue. */
  setQueued(queued: boolean): void {
    if (this.loan) this.lender.pool.suspend(this.loan, queued);
  }

  setPinned(pinned: boolean): void {
    if (pinned === this.isPinned) return;
    this.isPinned = pinned;
    this.lender.pinnedClients += pinned ? 1 : -1;
    if (pinned && this.loan?.lane === 'point') this.lender.pool.moveTo(this.loan, 'ordinary');
  }

  release(): void {
    this.connection?.vacate();
    const loan = this.detach();
    if (loan) this.lender.pool.release(loan);
  }

  /** Closes the connection, which ends whatever the client had there. Settles when the server has done so. */
  async drop(): Promise<void> {
    const { connection, lender } = this;
    const loan = this.detach();
    if (!loan || !connection) return;
    if (connection.busy) await connection.abandon();
    else connection.close();
    await connection.closed;
    lender.pool.release(loan);
  }

  leave(): Promise<void> {
    this.account.clients--;
    return this.drop();
  }

  private detach(): Loan<ServerConnection> | undefined {
    const { loan, connection } = this;
    this.setPinned(false);
    if (connection) connection.holder = undefined;
    connection?.setPaused(false);
    this.loan = this.connection = undefined;
    return loan;
  }
}
