import type { Claim } from './claim.js';
import type { Clock } from './clock.js';
import { NOTICE_AFTER_MS } from './ticket.js';
import type { WaitingRoom } from './waiting-room.js';

/** An open transaction may hold a lock that the running statements need, and the server cannot see that deadlock. */
const TRANSACTION_PATIENCE_MS = 1000;

export interface WaitListener {
  /** The claim must leave the room: it is refused, or runs over the limit. */
  onWaitOver(claim: Claim): void;
  /** Once for each claim. */
  onLongWait(claim: Claim): void;
  /** After all that one timer had to say. */
  proceed(): void;
}

/** Says when a queue's waiters are due a notice, and when they have waited long enough. */
export class WaitTimers {
  /** After a change, `review` each waiter and `setAlarm`. */
  timeoutMs = Number.POSITIVE_INFINITY;
  /** One timer serves all the waiters, so that thousands of them cost the garbage collector little. */
  private stopAlarm: (() => void) | undefined;

  constructor(
    private readonly room: WaitingRoom,
    private readonly clock: Clock,
    private readonly listener: WaitListener,
  ) {}

  onEntered(claim: Claim): void {
    this.timeOverrun(claim);
    if (this.room.all.unnoticed === claim) this.setAlarm();
  }

  onLeft(claim: Claim): void {
    claim.stopTimer?.();
    if (this.room.all.size === 0) this.setAlarm();
  }

  /** Gives the claim a timer of its own, in place of any that it had. */
  afterWaiting(claim: Claim, waitMs: number, act: () => void): void {
    claim.stopTimer?.();
    claim.stopTimer = this.at(claim.waitingSince + waitMs, act);
  }

  review(claim: Claim): void {
    const patienceMs = Math.min(this.timeoutMs, this.room.mayOverrun(claim) ? TRANSACTION_PATIENCE_MS : Infinity);
    if (this.clock.now() < claim.waitingSince + patienceMs) this.timeOverrun(claim);
    else this.listener.onWaitOver(claim);
  }

  setAlarm(): void {
    const { oldest, unnoticed } = this.room.all;
    const dueAt = Math.min(
      oldest ? oldest.waitingSince + this.timeoutMs : Number.POSITIVE_INFINITY,
      unnoticed ? unnoticed.waitingSince + NOTICE_AFTER_MS : Number.POSITIVE_INFINITY,
    );
    this.stopAlarm?.();
    this.stopAlarm = Number.isFinite(dueAt) ? this.at(dueAt, () => this.onAlarm()) : undefined;
  }

  private timeOverrun(claim: Claim): void {
    if (this.room.mayOverrun(claim)) this.afterWaiting(claim, TRANSACTION_PATIENCE_MS, () => this.review(claim));
    else claim.stopTimer?.();
  }

  private onAlarm(): void {
    const { listener } = this;
    const { all } = this.room;
    const now = this.clock.now();
    while (all.oldest && all.oldest.waitingSince + this.timeoutMs <= now) listener.onWaitOver(all.oldest);
    for (let claim = all.unnoticed; claim && claim.waitingSince + NOTICE_AFTER_MS <= now; claim = all.unnoticed) {
      all.unnoticed = claim.newer;
      listener.onLongWait(claim);
    }
    this.setAlarm();
  }

  private at(time: number, act: () => void): () => void {
    return this.clock.after(Math.max(0, time - this.clock.now()), () => {
      act();
      this.listener.proceed();
    });
  }
}
