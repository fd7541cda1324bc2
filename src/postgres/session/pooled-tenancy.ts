import type { LiveConfig } from '../../config/config.js';
import type { TimeLimit } from '../../hot-rows/job.js';
import type { Borrower, Lane, Loan } from '../../pool/loan.js';
import type { Variance } from '../../reuse/job.js';
import { varianceOfPlan } from '../../reuse/variance.js';
import type { Task } from '../../routing/task.js';
import type { WatchedServer } from '../../servers/watched-server.js';
import type { CachingPlanner } from '../../statement/caching-planner.js';
import { type CatalogScope, type Plan, Residue } from '../../statement/plan.js';
import type { StatementShape } from '../../statement/shape.js';
import { HangUp } from '../../wire/hang-up.js';
import { planFromText } from '../dialect/text-plan.js';
import { PooledSite, type Site } from '../hot-rows/site.js';
import { CachedPlans } from '../plan-cache/cached-plans.js';
import type { PlanCache } from '../plan-cache/plan-cache.js';
import type { ServerError } from '../protocol/backend.js';
import type { Account } from '../server/account.js';
import { checkOut } from '../server/check-out.js';
import { Lease } from '../server/lease.js';
import type { ServerConnection } from '../server/server-connection.js';
import type { Holding } from '../server/session-probe.js';
import { canTake, isSetUpFor, setUpSession } from '../server/session-setup.js';
import { Settings } from '../server/settings.js';
import { timeLimitOf } from '../server/time-limit.js';
import { SharedRead } from '../shared-reads/read.js';
import type { Client } from './client.js';
import { Leftovers } from './leftovers.js';
import { Linger } from './linger.js';
import { loginSettingsResetBy } from './login-settings.js';
import { readBack } from './read-back.js';
import { readRequest } from './read-request.js';
import { SequenceState } from './sequence-state.js';
import type { Step } from './step.js';
import { SuppliedSettings } from './supplied-settings.js';
import type { Tenancy, Venues } from './tenancy.js';

const NO_HOLDINGS: ReadonlySet<Holding> = new Set();
/** No client has this id. */
const SOMEONE_ELSE = -1;

export interface PooledWarehouse {
  readonly config: LiveConfig;
  readonly planner: CachingPlanner;
  readonly planCache: PlanCache;
  /** `retire`: the change may bear on connections that are open. */
  onLoginsChanged(retire: boolean): void;
  separatePoolFor(account: Account): Account;
  hasServerAt(destination: string): boolean;
  poolAt(destination: string, account: Account): Account | undefined;
  poolOn(replica: WatchedServer, account: Account): Account;
}

/** Borrows a connection for each transaction, carries the client's settings along, and pins for what cannot move. */
export class PooledTenancy implements Tenancy, Borrower<ServerConnection> {
  readonly engine = 'postgres';
  readonly keepsNames: boolean;
  readonly cachedPlans: CachedPlans;
  lease: Lease | undefined = undefined;
  private pinned = false;
  private loan: Loan<ServerConnection> | undefined;
  /** Whose pool the loan is from. */
  private lender: Account;
  private settings: Settings;
  private scope: CatalogScope;
  private leftovers = new Leftovers();
  private holdings = NO_HOLDINGS;
  /** The session has state that not even DISCARD ALL removes. */
  private markedForGood = false;
  private readonly sequences: SequenceState;
  private readonly supplied: SuppliedSettings;
  /** What the connection that it waits for will be set up with. */
  private wanted: Settings;
  private readonly linger = new Linger(() => this.wake());

  constructor(
    private readonly client: Client,
    private readonly account: Account,
    private readonly warehouse: PooledWarehouse,
    private readonly atLogin: Settings,
  ) {
    this.keepsNames = account.warehouse.poolMode === 'session';
    this.lender = account;
    this.settings = this.wanted = atLogin;
    this.supplied = new SuppliedSettings(client, account);
    this.scope = account.scopeOf(atLogin);
    this.sequences = new SequenceState(account, client.pid);
    this.cachedPlans = new CachedPlans(client, warehouse.planCache, account, () => ({
      lender: this.lender,
      scope: this.scope,
      hasChangedCatalog: this.leftovers.changesCatalog,
    }));
    account.clients++;
  }

  get isIrreplaceable(): boolean {
    return this.pinned || this.leftovers.residue >= Residue.Inspectable;
  }

  get holdsSessionLocks(): boolean {
    return this.pinned && this.holdings.has('advisory locks');
  }

  get isAway(): boolean {
    return this.lease !== undefined && this.lender.home.isAway;
  }

  get settingsKey(): string | undefined {
    return this.leftovers.touchesSettings ? undefined : this.settings.key;
  }

  get stateKey(): string | undefined {
    return this.pinned || this.keepsNames ? undefined : this.settingsKey;
  }

  varianceOf(statement: StatementShape, plan: Plan): Variance {
    return varianceOfPlan(statement, plan);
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

  share(step: Step, plan: Plan, arrivedAt: number): SharedRead | undefined {
    if (this.lease || this.keepsNames || !plan.fixed || !this.warehouse.config().fixedPlan.pipelining) return undefined;
    const request = readRequest(step, plan, this.settings.key);
    if (!request) return undefined;
    const read = new SharedRead(request, this.settings, plan.fixed.table, arrivedAt, this.client);
    this.account.reads.submit(read);
    return read;
  }

  get sessionKey(): string {
    return this.settings.key;
  }

  mergeObstacle({ advancesSequence }: Plan, alone: boolean): string | undefined {
    if (this.lease || this.keepsNames) return 'its session keeps a server connection';
    const mayAsk = alone && advancesSequence && this.account.readsSequences;
    return mayAsk ? 'it draws from a sequence, and clients of its account call currval or lastval' : undefined;
  }

  siteFor(_statement: StatementShape, plan: Plan): Site {
    return new PooledSite(this.account, this.settings, plan.advancesSequence, () =>
      this.warehouse.planner.invalidate(),
    );
  }

  timeLimit(): TimeLimit | undefined {
    return timeLimitOf(this.settings, this.account.facts);
  }

  venues(): Venues | undefined {
    const { account, warehouse } = this;
    if (this.pinned || this.keepsNames) return undefined;
    return {
      home: account,
      sequencePool: this.sequences.pool,
      separatePool: (): Account => warehouse.separatePoolFor(account),
      poolAt: (destination: string): Account | undefined => warehouse.poolAt(destination, account),
      poolOn: (replica: WatchedServer): Account => warehouse.poolOn(replica, account),
    };
  }

  hasServerAt(destination: string): boolean {
    return this.warehouse.hasServerAt(destination);
  }

  *acquire(lane: Lane, lender: Account = this.account, defaults?: ReadonlyMap<string, string>): Task<Lease> {
    const { pool } = lender;
    const wanted = this.supplied.over(this.settings);
    const settings = defaults ? new Settings(new Map([...defaults, ...wanted.values]), wanted.supplied) : wanted;
    this.wanted = wanted;
    for (;;) {
      const loan = pool.request(this.keepsNames ? 'ordinary' : lane, this);
      try {
        while (loan.waiting) {
          yield;
          this.client.throwIfCancelled();
        }
        const { connection } = loan;
        if (!connection) throw loan.error;
        connection.usable &&= canTake(connection, settings);
        if (connection.usable) return this.moveIn(lender, loan, settings);
      } finally {
        if (this.loan !== loan) pool.release(loan);
      }
    }
  }

  prefers(connection: ServerConnection): boolean {
    return isSetUpFor(connection, this.wanted, this.client.pid) && this.sequences.suits(connection);
  }

  wake(): void {
    this.client.wake();
  }

  setQueued(queued: boolean): void {
    if (this.loan) this.lender.pool.suspend(this.loan, queued);
  }

  note(step: Step, plans: readonly Plan[]): void {
    if (this.lease && step.text)
      this.supplied.adjust(this.lease, this.settings, step.text, this.leftovers.needsFullProbe);
    this.leftovers.add(step, plans, this.pinned);
    this.sequences.note(plans, this.leftovers.advancesSequence);
    this.leftovers.readsSequence ||= plans.some(readsSequenceState);
  }

  loginSettingsResetBy(statement: StatementShape): [string, string][] {
    return loginSettingsResetBy(statement, this.atLogin);
  }

  onServerError(error: ServerError): void {
    this.leftovers.onError();
    if (this.lease) this.lender.onServerError(error, this.lease.connection);
  }

  endTransaction(): Task | undefined {
    const { lease, leftovers } = this;
    if (!lease) return undefined;
    this.supplied.endTransaction(lease);
    this.announceChanges();
    if (leftovers.residue !== Residue.None) lease.connection.soiledBy = this.client.pid;
    lease.connection.mayHaveUsedTemp ||= leftovers.residue >= Residue.Inspectable;
    if (leftovers.advancesSequence) this.sequences.onAdvanced(lease.connection, this.lender);
    this.markedForGood ||= leftovers.residue === Residue.Permanent;
    if (this.isSettling) return this.settleUp(lease);
    this.moveOn(lease.connection);
    return undefined;
  }

  vacate(): void {
    if (!this.pinned) this.release();
  }

  rest(): void {
    const { lease, linger } = this;
    if (linger.state === 'none' || this.pinned || lease?.ended) return;
    if (linger.state === 'over' || lease?.connection.lost) this.release();
  }

  drop(): void {
    this.supplied.forget();
    this.announceChanges();
    this.leftovers = new Leftovers();
    void this.end(false);
  }

  leave(): Promise<void> {
    this.account.clients--;
    this.announceChanges();
    const isClean = !this.markedForGood && this.client.transaction.isIdle;
    const lingers = !this.pinned && this.linger.state !== 'none' && !this.isSettling;
    if (lingers && isClean && !this.lease?.busy) this.release();
    this.setPinned(false);
    return this.end(isClean);
  }

  /** What another server shows is not the session's state. */
  private get needsProbe(): boolean {
    return this.leftovers.needsProbe && !this.isAway;
  }

  private get isSettling(): boolean {
    return this.needsProbe || (this.lease?.connection.cancelsInFlight ?? 0) > 0;
  }

  private moveIn(lender: Account, loan: Loan<ServerConnection>, settings: Settings): Lease {
    const connection = loan.connection as ServerConnection;
    this.lender = lender;
    this.loan = loan;
    this.lease = new Lease(connection, this.client);
    // Others get a copy of the reply, so it must not show what stored code has left here for this client.
    if (this.client.output.tap && connection.soiledBy !== undefined) connection.soiledBy = SOMEONE_ELSE;
    setUpSession(this.lease, settings, this.client.pid, this.sequences.mustBeForgottenOn(connection));
    this.setPinned(this.keepsNames);
    return this.lease;
  }

  /** A late cancel must hit neither the probe nor the next user. */
  private *settleUp(lease: Lease): Task {
    const { connection } = lease;
    while (connection.cancelsInFlight > 0) yield;
    if (lease.ended) throw new HangUp();
    if (!this.needsProbe) return this.moveOn(connection);
    if (this.leftovers.needsFullProbe) this.supplied.unlistDefaults(lease);
    const state = yield* readBack(lease, this.leftovers, this.account);
    // The leftovers stay, so that the next transaction asks again.
    if (!state) return this.setPinned(true);
    const { names, needsFullProbe } = this.leftovers;
    const chosen = needsFullProbe ? undefined : names;
    [this.settings, connection.settings] = state.settings.divide(connection.settings, this.settings, chosen);
    this.scope = this.account.scopeOf(this.settings);
    this.holdings = state.holdings ?? this.holdings;
    this.moveOn(connection);
  }

  private moveOn(connection: ServerConnection): void {
    const { linger, leftovers } = this;
    const { pool } = this.lender;
    this.leftovers = new Leftovers();
    this.setPinned(this.keepsNames || this.markedForGood || this.holdings.size > 0);
    const lingerMs = leftovers.advancesSequence ? this.sequences.lingerMs : 0;
    // One linger may not follow another while the connection is wanted back.
    const mayStart =
      lingerMs > 0 && (linger.state === 'none' || (pool.waiters.size === 0 && !pool.isRetired(connection)));
    if (this.pinned) linger.stop();
    else if (mayStart) linger.start(lingerMs);
    else if (linger.state !== 'running' || leftovers.readsSequence) this.release();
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
    this.lender.pinnedClients += pinned ? 1 : -1;
    if (pinned && this.loan?.lane === 'point') this.lender.pool.moveTo(this.loan, 'ordinary');
  }

  private detach(): Loan<ServerConnection> | undefined {
    const { loan } = this;
    this.linger.stop();
    if (loan?.connection) loan.connection.receiver = undefined;
    loan?.connection?.setPaused(false);
    this.loan = this.lease = undefined;
    return loan;
  }

  private release(): void {
    const loan = this.detach();
    if (loan) this.lender.pool.release(loan);
  }

  private async end(mayReuse: boolean): Promise<void> {
    const { lease, lender } = this;
    const loan = this.detach();
    if (!loan || !lease) return;
    await checkOut(lease, mayReuse);
    lender.pool.release(loan);
  }
}

function readsSequenceState(plan: Plan): boolean {
  return plan.readsSequenceState;
}
