import { Arrivals, type Claim, Line } from './claim.js';

interface User {
  running: number;
  /** This gateway's part of a cap that the cluster shares. */
  leased: number;
  /** Its waiters in the common lines, the latest last. With `running`, they stay within the cap. */
  readonly lined: Set<Claim>;
  readonly parked: Line;
}

export interface UserLoad {
  readonly name: string;
  readonly leased: number;
  readonly running: number;
  readonly waiting: number;
  readonly waitingSince: number | undefined;
}

/** A queue's waiters. Those whose user is at the cap stand aside, so finding the next takes constant time. */
export class WaitingRoom {
  readonly all = new Arrivals();
  /** Those that count against `max_queue_size`. */
  outsideTransactions = 0;
  /** They need a slot of the warehouse as well as one of the queue. */
  readonly newcomers = new Line();
  /** Their clients hold a slot of the warehouse, so they must not wait behind one who needs it. */
  readonly insiders = new Line();
  /** The cap per user holds for the whole cluster. */
  sharesCap = false;
  private readonly users = new Map<string, User>();
  private perUser = Number.POSITIVE_INFINITY;
  private arrivals = 0;

  get next(): Claim | undefined {
    const newcomer = this.newcomers.first;
    const insider = this.insiders.first;
    return insider && (!newcomer || insider.arrival < newcomer.arrival) ? insider : newcomer;
  }

  runningOf(name: string): number {
    return this.users.get(name)?.running ?? 0;
  }

  isAtCap(name: string): boolean {
    if (this.perUser === Number.POSITIVE_INFINITY) return false;
    const user = this.users.get(name);
    return user ? user.running >= this.capOf(user) : this.sharesCap || this.perUser === 0;
  }

  /** Another gateway may have some of the user's cap. */
  isPartial(name: string): boolean {
    return this.sharesCap && (this.users.get(name)?.leased ?? 0) < this.perUser;
  }

  loads(): UserLoad[] {
    return [...this.users].map(([name, { leased, running, lined, parked }]) => {
      const [first = parked.first] = lined;
      return { name, leased, running, waiting: lined.size + parked.size, waitingSince: first?.waitingSince };
    });
  }

  lease(name: string, slots: number): void {
    const user = this.user(name);
    const change = Math.abs(slots - user.leased);
    user.leased = slots;
    for (let step = 0; step <= change; step++) this.advance(name);
  }

  /** Others may be waiting for its client: for its locks or, if it is parked, for the slot that it holds. */
  mayOverrun({ demand, line }: Claim): boolean {
    return demand.inTransaction || (demand.holdsSlot && line !== this.newcomers && line !== this.insiders);
  }

  setCap(perUser: number, isShared: boolean): void {
    if (perUser === this.perUser) return;
    this.perUser = perUser;
    this.sharesCap = isShared;
    for (const { name } of isShared ? [] : this.loads()) this.lease(name, 0);
    for (const claim of this.all.toArray()) this.unline(claim);
    for (const claim of this.all.toArray()) this.line(claim);
  }

  enter(claim: Claim): void {
    claim.arrival = this.arrivals++;
    this.all.add(claim);
    if (!claim.demand.inTransaction) this.outsideTransactions++;
    this.line(claim);
  }

  /** For a claim that goes on to run, call `onStarted` first, or its place would go to the user's next. */
  leave(claim: Claim): void {
    this.all.delete(claim);
    if (!claim.demand.inTransaction) this.outsideTransactions--;
    this.unline(claim);
    this.advance(claim.demand.user);
  }

  onStarted({ demand, line }: Claim): void {
    const user = this.user(demand.user);
    user.running++;
    // It has passed its user's waiters, one of whom may now be over the cap.
    if (!line && user.lined.size > 0) this.advance(demand.user);
  }

  onEnded({ demand }: Claim): void {
    this.user(demand.user).running--;
    this.advance(demand.user);
  }

  private line(claim: Claim): void {
    const user = this.user(claim.demand.user);
    let line = user.parked;
    if (user.running + user.lined.size < this.capOf(user)) {
      user.lined.add(claim);
      line = claim.demand.holdsSlot ? this.insiders : this.newcomers;
    }
    if (claim.demand.returns) line.prepend(claim);
    else line.append(claim);
  }

  private unline(claim: Claim): void {
    this.user(claim.demand.user).lined.delete(claim);
    claim.line?.remove(claim);
  }

  private advance(name: string): void {
    const user = this.user(name);
    const { first } = user.parked;
    const cap = this.capOf(user);
    if (user.running + user.lined.size > cap && user.lined.size > 0) {
      // One of its statements has started out of turn.
      const latest = [...user.lined].at(-1) as Claim;
      this.unline(latest);
      user.parked.prepend(latest);
    } else if (first && user.running + user.lined.size < cap) {
      user.parked.remove(first);
      this.line(first);
    } else if (!first && user.running + user.lined.size + user.leased === 0 && this.users.size > 1) {
      // The only user stays, which saves the usual queue an allocation for each statement.
      this.users.delete(name);
    }
  }

  private capOf({ leased }: User): number {
    return this.sharesCap ? Math.min(this.perUser, leased) : this.perUser;
  }

  private user(name: string): User {
    let user = this.users.get(name);
    if (!user) {
      user = { running: 0, leased: 0, lined: new Set(), parked: new Line() };
      this.users.set(name, user);
    }
    return user;
  }
}
