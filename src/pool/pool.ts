import { asSqlError, GatewayError, type SqlError } from '../errors.js';
import type { BudgetMember, ConnectionBudget } from './connection-budget.js';
import { type Borrower, type Lane, Loan, type Poolable } from './loan.js';
import { WAITING_LANES, WaitingLoans } from './waiting-loans.js';

const EXTRA_FOR_POINT_WORK = 2;
const RESERVE = 5;
/** Logins are costly for the server, and a connection that comes back may serve the waiter first. */
const MOST_OPENING_AT_ONCE = 4;
const RETRY_AFTER_REFUSAL_MS = 500;
const FULL_OR_WRONG_PASSWORD: ReadonlySet<string> = new Set(['53300', '28P01']);

export interface PoolLimits {
  readonly size: number;
  readonly waitTimeoutMs: number;
  readonly idleTimeoutMs: number;
  readonly maxLifetimeMs: number;
}

export interface PoolOptions<Connection> {
  readonly warehouse: string;
  readonly budget: ConnectionBudget;
  limits(): PoolLimits;
  connect(): Promise<Connection>;
}

interface Tenure {
  readonly openedAt: number;
  retired: boolean;
  closing: boolean;
  /** When a sweep first found it idle. */
  idleSince: number | undefined;
}

/**
 * The server connections of one account and database.
 * - No lane goes over its limit, and waiters whose lane has room are served oldest first.
 * - Every connection comes back through `release`, which closes whatever is unusable or retired.
 * - Every waiter gets a connection or an error, as long as `sweep` is called now and then.
 */
export class Pool<Connection extends Poolable> implements BudgetMember {
  readonly waiters = new WaitingLoans<Connection>();
  private readonly tenures = new Map<Connection, Tenure>();
  private readonly idle: Connection[] = [];
  private readonly lent: Record<Lane, number> = { ordinary: 0, admitted: 0, point: 0, reserve: 0, stalled: 0 };
  private suspended = 0;
  private opening = 0;
  private retirements = 0;
  private retryAt = 0;
  private serving = false;
  private closed = false;

  constructor(private readonly options: PoolOptions<Connection>) {
    options.budget.join(this);
  }

  get size(): number {
    return this.tenures.size + this.opening;
  }

  get ordinaryLoans(): number {
    return this.lent.ordinary + this.lent.admitted;
  }

  get idleCount(): number {
    return this.idle.length;
  }

  /** The borrower is woken only if the loan comes back with neither connection nor error. */
  request(lane: Lane, borrower: Borrower<Connection>): Loan<Connection> {
    const loan = new Loan(lane, borrower);
    if (this.closed) {
      loan.error = this.closedError();
    } else if (this.idle.length > 0 && this.waiters.count(lane) === 0 && this.hasRoom(lane)) {
      this.lend(loan);
    } else {
      this.waiters.add(loan);
      this.openForWaiters();
    }
    return loan;
  }

  /** Gives back the connection, or stops waiting for one. It is safe to call twice. */
  release(loan: Loan<Connection>): void {
    if (loan.waiting) this.waiters.remove(loan);
    const connection = loan.connection;
    if (!connection) return;
    this.suspend(loan, false);
    loan.connection = undefined;
    this.count(loan.lane, -1);
    this.checkIn(connection);
  }

  moveTo(loan: Loan<Connection>, lane: Lane): void {
    this.count(loan.lane, -1);
    loan.lane = lane;
    this.count(lane, 1);
    this.serveWaiters();
  }

  suspend(loan: Loan<Connection>, suspended: boolean): void {
    if (loan.suspended === suspended) return;
    loan.suspended = suspended;
    this.suspended += suspended ? 1 : -1;
    if (suspended) this.serveWaiters();
  }

  isRetired(connection: Connection): boolean {
    return this.tenures.get(connection)?.retired ?? true;
  }

  /** No connection that exists now, or is being opened, serves another borrower. */
  retireAll(): void {
    this.retirements++;
    for (const tenure of this.tenures.values()) tenure.retired = true;
    while (this.closeIdle());
  }

  /** For a server that must not, or will not, finish what it was sent. */
  cutAll(): void {
    this.retireAll();
    for (const connection of this.tenures.keys()) connection.destroy();
  }

  closeIdle(): boolean {
    const connection = this.idle.shift();
    if (connection) this.discard(connection);
    return connection !== undefined;
  }

  /** Applies the time limits. */
  sweep(now: number): void {
    const { waitTimeoutMs, idleTimeoutMs, maxLifetimeMs, size } = this.options.limits();
    for (let loan = this.waiters.oldest(); loan && now - loan.waitingSince >= waitTimeoutMs; ) {
      const message = `no connection to warehouse "${this.options.warehouse}" came free within pool.wait-timeout (${waitTimeoutMs} ms); its pool-size is ${size}`;
      this.refuse(loan, new GatewayError('pool-timeout', message));
      loan = this.waiters.oldest();
    }
    for (const tenure of this.tenures.values()) tenure.retired ||= now - tenure.openedAt >= maxLifetimeMs;
    for (const connection of this.idle.splice(0)) {
      const tenure = this.tenures.get(connection) as Tenure;
      tenure.idleSince ??= now;
      if (tenure.retired || now - tenure.idleSince >= idleTimeoutMs) this.discard(connection);
      else this.idle.push(connection);
    }
    this.serveWaiters();
  }

  close(): void {
    this.closed = true;
    this.retireAll();
    this.refuseAll(this.closedError());
    this.options.budget.leave(this);
  }

  serveWaiters(): void {
    // A woken borrower may release at once; the loop below then sees that connection.
    if (this.serving || this.waiters.size === 0) return;
    this.serving = true;
    while (this.idle.length > 0) {
      const loan = this.waiters.oldest(this.hasRoom);
      if (!loan) break;
      this.waiters.remove(loan);
      this.lend(loan);
      loan.borrower.wake();
    }
    this.serving = false;
    this.openForWaiters();
  }

  private readonly hasRoom = (lane: Lane): boolean => this.roomIn(lane) > 0;

  private roomIn(lane: Lane): number {
    if (lane === 'reserve') return RESERVE - this.lent.reserve;
    const { size } = this.options.limits();
    const ordinary = this.ordinaryLoans;
    const shared = size + EXTRA_FOR_POINT_WORK - ordinary - this.lent.point;
    if (lane === 'point') return shared;
    // Holders of connections may be waiting for the very slot that this borrower has: one more breaks the circle.
    const overdraft = lane === 'admitted' && this.suspended > 0 ? 1 : 0;
    const room = Math.min(shared, size + overdraft - ordinary);
    return room > 0 && (overdraft > 0 || this.options.budget.allowsOrdinaryLoan(this)) ? room : 0;
  }

  private lend(loan: Loan<Connection>): void {
    let index = this.idle.length - 1;
    while (index >= 0 && !loan.borrower.prefers(this.idle[index] as Connection)) index--;
    const isLast = index < 0 || index === this.idle.length - 1;
    loan.connection = isLast ? this.idle.pop() : this.idle.splice(index, 1)[0];
    this.count(loan.lane, 1);
  }

  private count(lane: Lane, change: number): void {
    this.lent[lane] += change;
    if (lane === 'ordinary' || lane === 'admitted') this.options.budget.countOrdinaryLoans(change);
  }

  private checkIn(connection: Connection): void {
    const tenure = this.tenures.get(connection);
    if (tenure && connection.usable && !tenure.retired && !this.options.budget.wantsBack(this)) {
      tenure.idleSince = undefined;
      this.idle.push(connection);
    } else {
      this.discard(connection);
    }
    this.options.budget.feedHungry();
    this.serveWaiters();
  }

  private discard(connection: Connection): void {
    const tenure = this.tenures.get(connection);
    if (!tenure || tenure.closing) return;
    tenure.closing = true;
    this.options.budget.beginClose();
    connection.close();
  }

  private openForWaiters(): void {
    if (this.idle.length > 0 || this.waiters.size === 0) return;
    let wanted = 0;
    let reserve = 0;
    for (const lane of WAITING_LANES) {
      const waiting = this.waiters.count(lane);
      const servable = waiting === 0 ? 0 : Math.min(waiting, this.roomIn(lane));
      // The other lanes share their room, so their wants do not add up.
      if (lane === 'reserve') reserve = servable;
      else wanted = Math.max(wanted, servable);
    }
    wanted = Math.min(wanted + reserve, MOST_OPENING_AT_ONCE);
    if (this.opening >= wanted || performance.now() < this.retryAt) return;
    while (this.opening < wanted && this.options.budget.claim(this)) void this.open();
  }

  private async open(): Promise<void> {
    const retirements = this.retirements;
    let connection: Connection;
    this.opening++;
    try {
      connection = await this.options.connect();
    } catch (error) {
      this.opening--;
      this.onConnectFailure(asSqlError(error));
      this.options.budget.release(false);
      return;
    }
    this.opening--;
    const retired = retirements !== this.retirements;
    const tenure: Tenure = { openedAt: performance.now(), retired, closing: false, idleSince: undefined };
    this.tenures.set(connection, tenure);
    void connection.closed.then(() => {
      this.tenures.delete(connection);
      const index = this.idle.indexOf(connection);
      if (index >= 0) this.idle.splice(index, 1);
      this.options.budget.release(tenure.closing);
      this.serveWaiters();
    });
    if (retired || this.closed) this.discard(connection);
    else this.idle.push(connection);
    this.serveWaiters();
    this.options.budget.feedHungry();
  }

  private onConnectFailure(error: SqlError): void {
    // A full server or a changed password leaves the waiters a hope: the connections that the pool has will come back.
    if (FULL_OR_WRONG_PASSWORD.has(error.sqlState) && this.tenures.size > 0)
      this.retryAt = performance.now() + RETRY_AFTER_REFUSAL_MS;
    else this.refuseAll(error);
  }

  private refuseAll(error: SqlError): void {
    const loans: Loan<Connection>[] = [];
    for (let loan = this.waiters.oldest(); loan; loan = this.waiters.oldest()) {
      this.waiters.remove(loan);
      loan.error = error;
      loans.push(loan);
    }
    for (const loan of loans) loan.borrower.wake();
  }

  private refuse(loan: Loan<Connection>, error: SqlError): void {
    this.waiters.remove(loan);
    loan.error = error;
    loan.borrower.wake();
  }

  private closedError(): SqlError {
    return new GatewayError('shutting-down', `warehouse "${this.options.warehouse}" is closed`);
  }
}
