import type { SqlError } from '../../errors.js';
import type { Borrower, Loan } from '../../pool/loan.js';
import type { Account } from '../server/account.js';
import { Lease, type LeaseHolder } from '../server/lease.js';
import type { ServerConnection } from '../server/server-connection.js';
import { canTake, isSetUpFor, NO_CLIENT, setUpSession } from '../server/session-setup.js';
import type { Settings } from '../server/settings.js';

/** Where one merged statement runs. It outlives the client that it came from. */
export interface Site {
  /** Its catalog can change unseen, and it has row locks. */
  readonly isServer: boolean;
  /** Undefined while there is none yet; the holder is then woken. An error if there will be none. */
  lease(holder: LeaseHolder): Lease | SqlError | undefined;
  /** False if the catalog is known to have changed since the statement was planned. */
  isCurrent(): boolean;
  /** Call once, whatever `lease` gave. */
  release(): void;
  onCatalogChanged(): void;
}

/** A connection of the members' own pool, with their settings. */
export class PooledSite implements Site, Borrower<ServerConnection> {
  readonly isServer = true;
  private loan: Loan<ServerConnection> | undefined;
  private holder: LeaseHolder | undefined;

  constructor(
    private readonly account: Account,
    private readonly settings: Settings,
    private readonly advancesSequence: boolean,
    readonly onCatalogChanged: () => void,
  ) {}

  lease(holder: LeaseHolder): Lease | SqlError | undefined {
    this.holder = holder;
    this.loan ??= this.account.pool.request('point', this);
    const { connection, error } = this.loan;
    if (!connection) return error;
    connection.usable &&= canTake(connection, this.settings);
    if (!connection.usable) {
      this.release();
      return this.lease(holder);
    }
    const lease = new Lease(connection, holder);
    setUpSession(lease, this.settings, NO_CLIENT, false);
    if (this.advancesSequence) connection.sequenceOwner = NO_CLIENT;
    return lease;
  }

  release(): void {
    const { loan } = this;
    this.loan = undefined;
    if (loan?.connection) loan.connection.receiver = undefined;
    if (loan) this.account.pool.release(loan);
  }

  isCurrent(): boolean {
    return true;
  }

  prefers(connection: ServerConnection): boolean {
    return isSetUpFor(connection, this.settings, NO_CLIENT);
  }

  wake(): void {
    this.holder?.wake();
  }
}

/** The idle session of one of the members, on an engine that has no pool. */
export class LentSite implements Site {
  readonly isServer = false;

  constructor(
    private readonly own: Lease,
    readonly isCurrent: () => boolean,
    private readonly onReturn: () => void,
  ) {}

  lease(holder: LeaseHolder): Lease {
    this.own.forgetUnnamed();
    return new Lease(this.own.connection, holder);
  }

  release(): void {
    this.own.connection.receiver = this.own;
    this.onReturn();
  }

  onCatalogChanged(): void {}
}
