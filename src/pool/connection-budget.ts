/** What the budget needs of each pool that draws on it. */
export interface BudgetMember {
  readonly size: number;
  readonly ordinaryLoans: number;
  /** Closes the connection that has been idle longest. False if none is idle. */
  closeIdle(): boolean;
  /** Looks again at its waiters. */
  serveWaiters(): void;
}

const MOST_KEPT_FOR_FIXED_PLANS = 4;

/** The limit on all server connections of one warehouse, shared out among its pools. */
export class ConnectionBudget {
  private open = 0;
  private closing = 0;
  private ordinaryLoans = 0;
  private readonly members = new Set<BudgetMember>();
  /** Pools with a waiter that only this limit holds back, in the order in which they asked. */
  private readonly hungry = new Set<BudgetMember>();

  constructor(private readonly limit: () => number) {}

  join(member: BudgetMember): void {
    this.members.add(member);
  }

  leave(member: BudgetMember): void {
    this.members.delete(member);
    this.hungry.delete(member);
  }

  /** Queued work of many accounts together must still leave some connections for fixed plans. */
  allowsOrdinaryLoan(member: BudgetMember): boolean {
    const limit = this.limit();
    if (this.ordinaryLoans < limit - Math.min(MOST_KEPT_FOR_FIXED_PLANS, Math.floor(limit / 4))) return true;
    this.hungry.add(member);
    return false;
  }

  countOrdinaryLoans(change: number): void {
    this.ordinaryLoans += change;
  }

  /** Takes room for one connection. Without room, it makes some if it can, and calls the member back later. */
  claim(member: BudgetMember): boolean {
    if (this.open < this.limit()) {
      this.open++;
      return true;
    }
    this.hungry.add(member);
    if (this.closing >= this.hungry.size) return false;
    for (const other of this.members) if (other !== member && other.closeIdle()) break;
    return false;
  }

  /** Whether a connection that comes back should be closed, so that a smaller pool or a lowered limit gets its due. */
  wantsBack(member: BudgetMember): boolean {
    const excess = this.open - this.closing - this.limit();
    if (excess > 0) return true;
    if (excess < 0 || this.hungry.size === 0) return false;
    for (const other of this.hungry) if (other.size === 0 || other.size + 1 < member.size) return true;
    return false;
  }

  beginClose(): void {
    this.closing++;
  }

  release(wasClosing: boolean): void {
    this.open--;
    if (wasClosing) this.closing--;
    this.feedHungry();
  }

  /** The pool that has least goes first, so that a busy account cannot shut another out. */
  feedHungry(): void {
    if (this.hungry.size === 0) return;
    const members = [...this.hungry].sort(
      (one, other) => one.ordinaryLoans - other.ordinaryLoans || one.size - other.size,
    );
    this.hungry.clear();
    for (const member of members) member.serveWaiters();
  }
}
