import type { GatewayError } from '../errors.js';
import { Claim, Line } from './claim.js';
import type { Clock } from './clock.js';
import type { QueueDefinition } from './definitions.js';
import { Limits } from './limits.js';
import type { Outbox } from './outbox.js';
import type { Applicant, Placement, Ticket } from './ticket.js';

const NOTICE_AFTER_MS = 5000;
/** An open transaction may hold a lock that the running statements need, and the server cannot see that deadlock. */
const TRANSACTION_PATIENCE_MS = 1000;

export interface QueueActivity {
  readonly running: number;
  readonly waiting: number;
  readonly longestWaitMs: number;
  readonly totals: Readonly<Queue['totals']>;
}

/**
 * One queue. Waiters are admitted in order of arrival, nobody waits while a slot is free, and only a statement of
 * an open transaction ever runs over the limit. After `configure` and `empty` the caller delivers the outbox.
 */
export class Queue {
  readonly totals = { admitted: 0, queued: 0, refused: 0, timedOut: 0, cleared: 0, abandoned: 0, overLimit: 0 };
  private running = 0;
  private readonly line = new Line();
  private limits: Limits;

  constructor(
    private definition: QueueDefinition,
    private readonly clock: Clock,
    private readonly outbox: Outbox,
  ) {
    this.limits = new Limits(definition);
  }

  request(placement: Placement, applicant: Applicant, inTransaction: boolean): Ticket {
    const claim = new Claim(this, placement, applicant, inTransaction);
    if (this.running < this.limits.concurrency) this.run(claim);
    else if (this.hasNoRoomFor(claim, this.line.outsideTransactions)) this.refuse(claim, this.limits.full(), 'refused');
    else {
      this.totals.queued++;
      claim.waitingSince = this.clock.now();
      this.line.append(claim);
      this.setTimer(claim);
    }
    return claim;
  }

  withdraw(claim: Claim): void {
    if (claim.state === 'waiting') {
      this.leaveLine(claim);
      this.totals.abandoned++;
      claim.state = 'released';
    } else if (claim.state === 'running') {
      this.running--;
      claim.state = 'released';
      this.fillSlots();
      this.outbox.deliver();
    }
  }

  configure(definition: QueueDefinition): void {
    if (definition.properties === this.definition.properties) return;
    this.definition = definition;
    this.limits = new Limits(definition);
    this.fillSlots();
    for (const claim of this.line.toArray()) this.review(claim);
    for (const claim of this.line.toArray().reverse()) {
      if (this.hasNoRoomFor(claim, this.line.outsideTransactions - 1)) {
        this.refuse(this.decide(claim), this.limits.full(), 'refused');
      }
    }
  }

  empty(how: 'cleared' | 'dropped'): void {
    while (this.line.first) this.refuse(this.decide(this.line.first), this.limits.emptied(how), 'cleared');
  }

  activity(): QueueActivity {
    const longestWaitMs = this.line.first ? this.clock.now() - this.line.first.waitingSince : 0;
    return { running: this.running, waiting: this.line.length, longestWaitMs, totals: this.totals };
  }

  private hasNoRoomFor(claim: Claim, othersWaiting: number): boolean {
    return claim.inTransaction ? this.limits.isBlockList : othersWaiting >= this.limits.size;
  }

  private fillSlots(): void {
    while (this.line.first && this.running < this.limits.concurrency) this.run(this.decide(this.line.first));
  }

  private patience(claim: Claim): number {
    return claim.inTransaction ? Math.min(this.limits.timeoutMs, TRANSACTION_PATIENCE_MS) : this.limits.timeoutMs;
  }

  private setTimer(claim: Claim): void {
    claim.stopTimer?.();
    const dueAfterMs = claim.noticed ? this.patience(claim) : Math.min(this.patience(claim), NOTICE_AFTER_MS);
    if (!Number.isFinite(dueAfterMs)) return;
    claim.stopTimer = this.clock.after(Math.max(0, claim.waitingSince + dueAfterMs - this.clock.now()), () => {
      this.review(claim);
      this.outbox.deliver();
    });
  }

  /** Does whatever the time that a waiter has spent calls for. */
  private review(claim: Claim): void {
    const waitedMs = this.clock.now() - claim.waitingSince;
    if (waitedMs < this.patience(claim)) {
      if (waitedMs >= NOTICE_AFTER_MS && !claim.noticed) this.notice(claim);
      this.setTimer(claim);
    } else if (this.limits.isBlockList) this.refuse(this.decide(claim), this.limits.full(), 'refused');
    else if (!claim.inTransaction) this.refuse(this.decide(claim), this.limits.timedOut(), 'timedOut');
    else {
      this.totals.overLimit++;
      this.run(this.decide(claim));
    }
  }

  private notice(claim: Claim): void {
    claim.noticed = true;
    const message = this.limits.stillWaiting(this.running, this.line.length);
    this.outbox.add(() => claim.applicant?.onStillWaiting(message));
  }

  private decide(claim: Claim): Claim {
    this.leaveLine(claim);
    this.outbox.add(() => claim.applicant?.onDecided(claim));
    return claim;
  }

  private leaveLine(claim: Claim): void {
    claim.stopTimer?.();
    claim.waitedMs = this.clock.now() - claim.waitingSince;
    this.line.remove(claim);
  }

  private run(claim: Claim): void {
    claim.state = 'running';
    this.running++;
    this.totals.admitted++;
  }

  private refuse(claim: Claim, error: GatewayError, total: 'refused' | 'timedOut' | 'cleared'): void {
    claim.state = 'refused';
    claim.error = error;
    this.totals[total]++;
  }
}
