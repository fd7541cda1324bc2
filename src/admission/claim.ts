import type { GatewayError } from '../errors.js';
import type { Applicant, Placement, Ticket } from './ticket.js';

/** A ticket as its queue sees it. */
export class Claim implements Ticket {
  state: Ticket['state'] = 'waiting';
  error: GatewayError | undefined = undefined;
  waitedMs = 0;
  waitingSince = 0;
  noticed = false;
  stopTimer: (() => void) | undefined = undefined;
  previous: Claim | undefined = undefined;
  next: Claim | undefined = undefined;

  constructor(
    private readonly queue: { withdraw(claim: Claim): void },
    readonly placement: Placement,
    /** Undefined once released. */
    public applicant: Applicant | undefined,
    readonly inTransaction: boolean,
  ) {}

  release(): void {
    this.applicant = undefined;
    this.queue.withdraw(this);
  }
}

/** Waiters in order of arrival. Linked, so that one can leave from the middle in constant time. */
export class Line {
  first: Claim | undefined = undefined;
  length = 0;
  /** Those that count against `max_queue_size`. */
  outsideTransactions = 0;
  private last: Claim | undefined = undefined;

  append(claim: Claim): void {
    claim.previous = this.last;
    if (this.last) this.last.next = claim;
    else this.first = claim;
    this.last = claim;
    this.count(claim, 1);
  }

  remove(claim: Claim): void {
    if (claim.previous) claim.previous.next = claim.next;
    else this.first = claim.next;
    if (claim.next) claim.next.previous = claim.previous;
    else this.last = claim.previous;
    claim.previous = claim.next = undefined;
    this.count(claim, -1);
  }

  toArray(): Claim[] {
    const claims: Claim[] = [];
    for (let claim = this.first; claim; claim = claim.next) claims.push(claim);
    return claims;
  }

  private count(claim: Claim, change: number): void {
    this.length += change;
    if (!claim.inTransaction) this.outsideTransactions += change;
  }
}
