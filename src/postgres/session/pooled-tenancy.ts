import type { StatementRun } from '../../catalog/activity.js';
import type { LiveConfig } from '../../config/config.js';
import { GatewayError } from '../../errors.js';
import type { Borrower, Lane, Loan } from '../../pool/loan.js';
import type { Task } from '../../routing/task.js';
import type { CachingPlanner } from '../../statement/caching-planner.js';
import { type CatalogScope, type Plan, Residue } from '../../statement/plan.js';
import type { StatementShape } from '../../statement/shape.js';
import { planFromText } from '../dialect/planner.js';
import type { ServerError } from '../protocol/backend.js';
import type { Account } from '../server/account.js';
import { checkOut } from '../server/check-out.js';
import { Lease } from '../server/lease.js';
import type { ServerConnection } from '../server/server-connection.js';
import { type Holding, SessionProbe } from '../server/session-probe.js';
import { isSetUpFor, setUpSession } from '../server/session-setup.js';
import type { Settings } from '../server/settings.js';
import { SharedRead } from '../shared-reads/read.js';
import type { Client } from './client.js';
import { HangUp } from './endings.js';
import { Leftovers } from './leftovers.js';
import { loginSettingsResetBy } from './login-settings.js';
import { readRequest } from './read-request.js';
import { SequenceState } from './sequence-state.js';
import type { Step } from './step.js';
import type { Tenancy } from './tenancy.js';

const NO_HOLDINGS: ReadonlySet<Holding> = new Set();

export interface PooledWarehouse {
  readonly config: LiveConfig;
  readonly planner: CachingPlanner;
  /** `retire`: the change may bear on connections that are open. */
  onLoginsChanged(retire: boolean): void;
}

/** Borrows a connection for each transaction, carries the client's settings along, and pins for what cannot move. */
export class PooledTenancy implements Tenancy, Borrower<ServerConnection> {
  readonly engine = 'postgres';
  readonly keepsNames: boolean;
  lease: Lease | undefined = undefined;
  pinned = false;
  private loan: Loan<ServerConnection> | undefined;
  private settings: Settings;
  private scope: CatalogScope;
  private leftovers = new Leftovers();
  private holdings = NO_HOLDINGS;
  /** The session has state that not even DISCARD ALL removes. */
  private markedForGood = false;
  private readonly sequences: SequenceState;
  private linger: NodeJS.Timeout | 'over' | undefined;

  constructor(
    private readonly client: Client,
    private readonly account: Account,
    private readonly warehouse: PooledWarehouse,
    private readonly atLogin: Settings,
  ) {
    this.keepsNames = account.warehouse.poolMode === 'session';
    this.settings = atLogin;
    this.scope = account.scopeOf(atLogin);
    this.sequences = new SequenceState(account, client.pid);
    account.clients++;
  }

  get holdsSessionLocks(): boolean {
    return this.pinned && this.holdings.has('advisory locks');
  }

  get settingsKey(): string | undefined {
    return this.leftovers.touchesSettings ? undefined : this.settings.key;
  }

  greet(): Promise<ReadonlyMap<string, string>> {
    return this.account.greetings.for(this.atLogin);
  }

  planOf(statement: StatementShape): Plan | Promise<Plan> {
    // A temporary table can hide the one that the catalog would show.
    const isPrivate = this.pinned && this.holdings.has('temporary objects');
    const { planner, config } = this.warehouse;
    return isPrivate ? planFromText(statement, 'postgres', config()) : planner.plan(statement, this.scope);
  }

  share(step: Step, plan: Plan, run: StatementRun): SharedRead | undefined {
    if (this.lease || this.keepsNames || !plan.fixed || !this.warehouse.config().fixedPlan.pipelining) return undefined;
    const request = readRequest(step, plan, this.settings.key);
    if (!request) return undefined;
    const read = new SharedRead(request, this.settings, plan.fixed.table, run.arrivedAt, this.client);
    this.account.reads.submit(read);
    return read;
  }

  *acquire(lane: Lane): Task<Lease> {
    const { pool } = this.account;
    const loan = pool.request(this.keepsNames ? 'ordinary' : lane, this);
    try {
      while (loan.waiting) {
        yield;
        this.client.throwIfCancelled();
      }
      if (!loan.connection) throw loan.error;
      this.loan = loan;
    } finally {
      if (!this.loan) pool.release(loan);
    }
    this.lease = new Lease(loan.connection, this.client);
    setUpSession(this.lease, this.settings, this.client.pid, this.sequences.mustBeForgottenOn(loan.connection));
    this.setPinned(this.keepsNames);
    return this.lease;
  }

  prefers(connection: ServerConnection): boolean {
    return isSetUpFor(connection, this.settings, this.client.pid) && this.sequences.suits(connection);
  }

  wake(): void {
    this.client.wake();
  }

  setQueued(queued: boolean): void {
    if (this.loan) this.account.pool.suspend(this.loan, queued);
  }

  note(step: Step, plans: readonly Plan[]): void {
    this.leftovers.add(step, plans, this.pinned);
    this.sequences.note(plans, this.leftovers.advancesSequence);
  }

  loginSettingsResetBy(statement: StatementShape): [string, string][] {
    return loginSettingsResetBy(statement, this.atLogin);
  }

  onServerError(error: ServerError): void {
    this.leftovers.onError();
    if (this.lease) this.account.onServerError(error, this.lease.connection);
  }

  endTransaction(): Task | undefined {
    const { lease, leftovers } = this;
    if (!lease) return undefined;
    this.announceChanges();
    if (leftovers.residue !== Residue.None) lease.connection.soiledBy = this.client.pid;
    if (leftovers.advancesSequence) this.sequences.onAdvanced(lease.connection);
    this.markedForGood ||= leftovers.residue === Residue.Permanent;
    if (leftovers.needsProbe || lease.connection.cancelsInFlight > 0) return this.settleUp(lease);
    this.moveOn();
    return undefined;
  }

  rest(): void {
    if (this.linger === undefined || this.pinned) return;
    if (this.linger === 'over' || this.lease?.connection.lost) this.release();
  }

  drop(): void {
    this.announceChanges();
    this.leftovers = new Leftovers();
    void this.end(false);
  }

  leave(): Promise<void> {
    this.account.clients--;
    this.announceChanges();
    const isClean = !this.markedForGood && this.client.transaction.isIdle;
    if (!this.pinned && isClean && this.linger !== undefined && !this.lease?.busy) this.release();
    this.setPinned(false);
    return this.end(isClean);
  }

  /** A late cancel must hit neither the probe nor the next user. */
  private *settleUp(lease: Lease): Task {
    const { connection } = lease;
    const { needsProbe, needsFullProbe, names } = this.leftovers;
    while (connection.cancelsInFlight > 0) yield;
    if (!needsProbe) return this.moveOn();
    const unlisted = needsFullProbe ? [...this.settings.values.keys()].filter(isCustom) : [];
    const named = [...(names ?? [])].filter((name) => !needsFullProbe || isCustom(name));
    const probe = new SessionProbe(lease, new Set([...unlisted, ...named]), needsFullProbe);
    while (lease.busy && !connection.lost) yield;
    if (lease.busy)
      throw new HangUp(lease.ended ? undefined : new GatewayError('server-lost', 'the server closed the connection'));
    const state = probe.result(this.account.user);
    // The leftovers stay, so that the next transaction asks again.
    if (!state) return this.setPinned(true);
    this.settings = connection.settings = state.settings;
    this.scope = this.account.scopeOf(state.settings);
    this.holdings = state.holdings ?? this.holdings;
    this.moveOn();
  }

  private moveOn(): void {
    const lingerMs = this.leftovers.advancesSequence ? this.sequences.lingerMs : 0;
    this.leftovers = new Leftovers();
    this.stopLingering();
    this.setPinned(this.keepsNames || this.markedForGood || this.holdings.size > 0);
    if (this.pinned) return;
    if (lingerMs === 0) {
      this.release();
      return;
    }
    this.linger = setTimeout(() => {
      this.linger = 'over';
      this.client.wake();
    }, lingerMs);
  }

  private announceChanges(): void {
    const { leftovers, warehouse } = this;
    if (leftovers.changesCatalog) warehouse.planner.invalidate();
    if (leftovers.changesLogins) warehouse.onLoginsChanged(leftovers.changesAccess);
    leftovers.changesCatalog = leftovers.changesLogins = false;
  }

  private setPinned(pinned: boolean): void {
    if (pinned === this.pinned) return;
    this.pinned = pinned;
    this.account.pinnedClients += pinned ? 1 : -1;
    if (pinned && this.loan?.lane === 'point') this.account.pool.moveTo(this.loan, 'ordinary');
  }

  private stopLingering(): void {
    if (typeof this.linger === 'object') clearTimeout(this.linger);
    this.linger = undefined;
  }

  private detach(): Loan<ServerConnection> | undefined {
    const { loan } = this;
    this.stopLingering();
    if (loan?.connection) loan.connection.receiver = undefined;
    loan?.connection?.setPaused(false);
    this.loan = this.lease = undefined;
    return loan;
  }

  private release(): void {
    const loan = this.detach();
    if (loan) this.account.pool.release(loan);
  }

  private async end(mayReuse: boolean): Promise<void> {
    const { lease } = this;
    const loan = this.detach();
    if (!loan || !lease) return;
    await checkOut(lease, mayReuse);
    this.account.pool.release(loan);
  }
}

/** The server lists such settings nowhere. */
function isCustom(name: string): boolean {
  return name.includes('.');
}
