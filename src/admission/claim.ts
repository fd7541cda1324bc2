import type { GatewayError } from '../errors.js';
import type { Share } from './scheduler.js';
import type { Applicant, Demand, Placement, Ticket } from './ticket.js';

/** A ticket as its queue sees it. */
export class Claim implements Ticket {
  state: Ticket['state'] = 'waiting';
  error: GatewayError | undefined = undefined;
  wouldHave: Ticket['wouldHave'] = undefined;
  waitedMs = 0;
  waitingSince = 0;
  /** Kept only under `max_concurrency = 'auto'`. */
  runningSince: number | undefined = undefined;
  arrival = 0;
  isServed = false;
  /** Only a waiter that may run over the limit, or that awaits a lease, has a timer of its own. */
  stopTimer: (() => void) | undefined = undefined;
  /** What its slot of the warehouse is charged to, if it holds one. */
  share: Share | undefined = undefined;
  /** The memory that goes with that slot. */
  reserved = 0;
  line: Line | undefined = undefined;
  previous: Claim | undefined = undefined;
  next: Claim | undefined = undefined;
  older: Claim | undefined = undefined;
  newer: Claim | undefined = undefined;

  constructor(
    private readonly queue: { withdraw(claim: Claim): void; reserve(claim: Claim, bytes: number): void },
    readonly placement: Placement,
    /** Undefined once released. */
    public applicant: Applicant | undefined,
    readonly demand: Demand,
  ) {}

  /** What it must be able to reserve before it runs. */
  get needs(): number {
    return this.demand.memory === undefined || this.demand.holdsSlot ? 0 : this.demand.memory.bytes;
  }

  reserve(bytes: number): void {
    if (this.share && this.state === 'running') this.queue.reserve(this, bytes);
  }

  release(): void {
    this.applicant = undefined;
    this.queue.withdraw(this);
  }

  passThrough(): void {
    this.isServed = true;
    this.release();
  }

  handOver(heir: Ticket): void {
    (heir as Claim).share = this.share;
    (heir as Claim).reserved = this.reserved;
    this.share = undefined;
    this.reserved = 0;
  }
}

/** Waiters in order. Linked, so that one can leave from the middle in constant time. */
export class Line {
  size = 0;
  first: Claim | undefined = undefined;
  private last: Claim | undefined = undefined;

  append(claim: Claim): void {
    claim.line = this;
    claim.previous = this.last;
    if (this.last) this.last.next = claim;
    else this.first = claim;
    this.last = claim;
    this.size++;
  }

  prepend(claim: Claim): void {
    claim.line = this;
    claim.next = this.first;
    if (this.first) this.first.previous = claim;
    else this.last = claim;
    this.first = claim;
    this.size++;
  }

  remove(claim: Claim): void {
    if (claim.previous) claim.previous.next = claim.next;
    else this.first = claim.next;
    if (claim.next) claim.next.previous = claim.previous;
    else this.last = claim.previous;
    claim.line = claim.previous = claim.next = undefined;
    this.size--;
  }
}

/** All of a queue's waiters by age, which is also the order of their notices and timeouts. */
export class Arrivals {
  size = 0;
  oldest: Claim | undefined = undefined;
  /** The oldest that has not been told that it is still waiting. */
  unnoticed: Claim | undefined = undefined;
  private newest: Claim | undefined = undefined;

  add(claim: Claim): void {
    claim.older = this.newest;
    if (this.newest) this.newest.newer = claim;
    else this.oldest = claim;
    this.newest = claim;
    this.unnoticed ??= claim;
    this.size++;
  }

  delete(claim: Claim): void {
    if (this.unnoticed === claim) this.unnoticed = claim.newer;
    if (claim.older) claim.older.newer = claim.newer;
    else this.oldest = claim.newer;
    if (claim.newer) claim.newer.older = claim.older;
    else this.newest = claim.older;
    claim.older = claim.newer = undefined;
    this.size--;
  }

  toArray(): Claim[] {
    const claims: Claim[] = [];
    for (let claim = this.oldest; claim; claim = claim.newer) claims.push(claim);
    return claims;
  }
}
