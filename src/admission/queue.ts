import type { GatewayError } from '../errors.js';
import { Allowance, isShared } from './allowance.js';
import { AutoLimit } from './auto-limit.js';
import { Claim } from './claim.js';
import type { Clock } from './clock.js';
import type { Crowding, Limits } from './limits.js';
import type { Outbox } from './outbox.js';
import { type Scheduler, Share } from './scheduler.js';
import type { Applicant, Demand, Placement, Ticket } from './ticket.js';
import { WaitTimers } from './wait-timers.js';
import { WaitingRoom } from './waiting-room.js';

/** How long a statement with no room to wait in may wait all the same, for a slot that another gateway leaves idle. */
const LEASE_PATIENCE_MS = 250;

export interface QueueActivity {
  /** As `auto` has it now. */
  readonly concurrency: number;
  readonly running: number;
  readonly waiting: number;
  readonly longestWaitMs: number;
  readonly totals: Readonly<Queue['totals']>;
}

/**
 * One queue. Waiters are admitted in order of arrival, but for those whose user is at the cap. Nobody waits who could
 * run, unless behind one who waits for memory, and only a client that others may be waiting for ever runs over a
 * limit. After `configure` and `empty` the caller delivers the outbox.
 */
export class Queue {
  readonly totals = { admitted: 0, queued: 0, refused: 0, timedOut: 0, cleared: 0, abandoned: 0, overLimit: 0 };
  readonly slots: Allowance;
  readonly room: WaitingRoom = new WaitingRoom();
  running = 0;
  /** Those that run only because this is a dry run, and would not be waiting either. */
  private runningInsteadOfRefused = 0;
  private readonly share = new Share(
    () => this.startNext(),
    () => this.room.next?.needs ?? 0,
  );
  private auto: AutoLimit | undefined;
  private readonly timers: WaitTimers;
  private stopStallTimer: (() => void) | undefined;

  constructor(
    public limits: Limits,
    private readonly scheduler: Scheduler,
    private readonly clock: Clock,
    private readonly outbox: Outbox,
  ) {
    this.slots = new Allowance(scheduler.peers);
    this.timers = new WaitTimers(this.room, clock, {
      onWaitOver: (claim): void => this.endWait(claim),
      onLongWait: (claim): void => this.notice(claim),
      proceed: (): void => this.proceed(),
    });
    this.configure(limits);
  }

  request(placement: Placement, applicant: Applicant, demand: Demand): Ticket {
    const claim = new Claim(this, placement, applicant, demand);
    const { limits, scheduler } = this;
    if (demand.memory && this.refuseIfOversized(claim)) return claim;
    const wasShortOfMemory = scheduler.isShortOfMemory;
    if (limits.isDryRun) claim.wouldHave = this.rehearse(claim);
    const fits = limits.isDryRun || (this.hasFreeSlot && !this.isAtCap(claim));
    if (fits && (demand.holdsSlot || scheduler.admits(this.share, claim.needs))) this.run(claim);
    else if (!this.hasNoRoomFor(claim, this.room.outsideTransactions)) this.wait(claim);
    else if (this.mayGetLease(claim)) this.awaitLease(claim);
    else this.refuse(claim, this.full(claim), 'refused');
    // It may be the first to wait for memory, or have taken the queue's last slot from one who did.
    if (wasShortOfMemory || scheduler.isShortOfMemory) {
      scheduler.dispatch();
      this.outbox.deliver();
    }
    return claim;
  }

  reserve(claim: Claim, bytes: number): void {
    if (bytes <= claim.reserved) return;
    this.scheduler.memory.reserved += bytes - claim.reserved;
    claim.reserved = bytes;
  }

  /** Call when the warehouse's memory has changed. */
  refuseOversized(): void {
    for (const claim of this.room.all.toArray()) this.refuseIfOversized(claim);
    this.contend();
  }

  withdraw(claim: Claim): void {
    if (claim.state === 'waiting') {
      this.leaveRoom(claim);
      this.totals[claim.isServed ? 'admitted' : 'abandoned']++;
    } else if (claim.state === 'running') this.stop(claim);
    else return;
    claim.state = 'released';
    if (this.isPartial(claim)) this.scheduler.peers?.onRelief();
    this.proceed();
  }

  /** Starts the waiters that now may run, and tells them. */
  proceed(): void {
    this.fillSlots();
    this.outbox.deliver();
  }

  configure(limits: Limits): void {
    const { room, timers } = this;
    this.limits = limits;
    timers.timeoutMs = limits.isDryRun ? Number.POSITIVE_INFINITY : limits.timeoutMs;
    this.auto = limits.concurrency === 'auto' ? (this.auto ?? new AutoLimit(this.clock.now())) : undefined;
    this.share.weight = limits.weight;
    const perUser = limits.isDryRun ? Number.POSITIVE_INFINITY : limits.perUser;
    this.slots.set(limits.isDryRun || limits.concurrency === 'auto' ? Number.POSITIVE_INFINITY : limits.concurrency);
    room.setCap(perUser, isShared(perUser, this.scheduler.peers));
    if (room.sharesCap) this.scheduler.peers?.onPressure();
    this.fillSlots();
    for (const claim of room.all.toArray()) timers.review(claim);
    for (const claim of room.all.toArray().reverse()) this.refuseIfSurplus(claim);
    this.fillSlots();
    timers.setAlarm();
  }

  /** Fails the waiters. */
  empty(why: 'cleared' | 'dropped' | GatewayError): void {
    for (const claim of this.room.all.toArray()) {
      this.refuse(claim, typeof why === 'string' ? this.limits.emptied(why, this.crowding(claim)) : why, 'cleared');
    }
    this.contend();
  }

  activity(): QueueActivity {
    const { oldest } = this.room.all;
    const longestWaitMs = oldest ? this.clock.now() - oldest.waitingSince : 0;
    const { concurrency, running, totals } = this;
    return { concurrency, running, waiting: this.room.all.size, longestWaitMs, totals };
  }

  /** The waiters that only the warehouse's slots hold back. */
  get startable(): number {
    return Math.max(0, Math.min(this.room.newcomers.size, this.usable - this.running));
  }

  private get usable(): number {
    return this.limits.isDryRun ? Number.POSITIVE_INFINITY : (this.auto?.limit ?? this.slots.usable);
  }

  private get concurrency(): number {
    return this.auto?.limit ?? (this.limits.concurrency as number);
  }

  private get hasFreeSlot(): boolean {
    return this.running < this.usable;
  }

  private isAtCap({ demand }: Claim): boolean {
    const { limits, room } = this;
    return limits.isDryRun ? room.runningOf(demand.user) >= limits.perUser : room.isAtCap(demand.user);
  }

  private isPartial({ demand }: Claim): boolean {
    const { scheduler, slots, room } = this;
    return (
      scheduler.peers !== undefined && (slots.isPartial || scheduler.slots.isPartial || room.isPartial(demand.user))
    );
  }

  private wait(claim: Claim): void {
    this.totals.queued++;
    claim.waitingSince = this.clock.now();
    this.room.enter(claim);
    if (claim.needs > 0) this.scheduler.memory.waiting++;
    this.timers.onEntered(claim);
    this.contend();
    if (this.isPartial(claim)) this.scheduler.peers?.onPressure();
  }

  /** With all of each limit, this gateway might have had room for it. */
  private mayGetLease(claim: Claim): boolean {
    const places = Math.min(this.concurrency, this.scheduler.limit) + this.limits.size;
    return this.isPartial(claim) && this.running + this.room.outsideTransactions < places;
  }

  private awaitLease(claim: Claim): void {
    this.wait(claim);
    if (this.room.mayOverrun(claim)) return;
    this.timers.afterWaiting(claim, LEASE_PATIENCE_MS, () => this.refuseIfSurplus(claim));
  }

  private refuseIfSurplus(waiter: Claim): void {
    if (this.hasNoRoomFor(waiter, this.room.outsideTransactions - 1)) this.refuse(waiter, this.full(waiter), 'refused');
  }

  /** Those that run beyond the limit stand for the waiters that there would be. */
  private rehearse(claim: Claim): Ticket['wouldHave'] {
    const waiting = this.running - this.runningInsteadOfRefused - this.concurrency;
    if (waiting < 0 && !this.isAtCap(claim)) return undefined;
    const isFull = claim.demand.inTransaction ? this.limits.isBlockList : Math.max(0, waiting) >= this.limits.size;
    return isFull ? 'refused' : 'delayed';
  }

  private hasNoRoomFor(claim: Claim, othersWaiting: number): boolean {
    const { isDryRun, isBlockList, size } = this.limits;
    return !isDryRun && (claim.demand.inTransaction || claim.demand.returns ? isBlockList : othersWaiting >= size);
  }

  private fillSlots(): void {
    const { insiders } = this.room;
    this.contend();
    this.scheduler.dispatch();
    while (insiders.first && this.hasFreeSlot) this.run(insiders.first);
    if (this.scheduler.isShortOfMemory) this.scheduler.dispatch();
  }

  private contend(): void {
    const { hasFreeSlot, auto, room } = this;
    this.scheduler.setContending(this.share, hasFreeSlot && room.newcomers.first !== undefined);
    if (!auto || hasFreeSlot || !room.next) this.stopWatchingForStall();
    else this.stopStallTimer ??= this.clock.after(auto.stallMs, () => this.onStall());
  }

  private onStall(): void {
    this.stopWatchingForStall();
    this.auto?.onStall();
    this.proceed();
  }

  private stopWatchingForStall(): void {
    this.stopStallTimer?.();
    this.stopStallTimer = undefined;
  }

  private startNext(): void {
    this.run(this.room.next as Claim);
  }

  private endWait(claim: Claim): void {
    const { limits } = this;
    if (limits.isBlockList && !limits.isDryRun) this.refuse(claim, limits.blocked(), 'refused');
    else if (!this.room.mayOverrun(claim)) this.refuse(claim, limits.timedOut(this.crowding(claim)), 'timedOut');
    else {
      this.totals.overLimit++;
      this.run(claim);
    }
  }

  private notice(claim: Claim): void {
    const where = this.scheduler.peers ? ' on this gateway' : '';
    const load = `${this.running} running, ${this.room.all.size} waiting${where}`;
    const message = this.limits.stillWaiting(load, this.crowding(claim));
    this.outbox.add(() => claim.applicant?.onStillWaiting(message));
  }

  private crowding(claim: Claim): Crowding {
    const { hasRoom, limit, memory, isShortOfMemory } = this.scheduler;
    const wanted = claim.demand.memory ?? this.room.next?.demand.memory;
    const lacksMemory = wanted && !claim.demand.holdsSlot && (isShortOfMemory || !memory.fits(wanted.bytes));
    return {
      concurrency: this.concurrency,
      userIsAtCap: this.isAtCap(claim),
      sharedSlots: hasRoom ? undefined : limit,
      memory: lacksMemory ? memory.cite(wanted) : undefined,
    };
  }

  private full(claim: Claim): GatewayError {
    return this.limits.full(this.crowding(claim));
  }

  private decide(claim: Claim): void {
    this.leaveRoom(claim);
    this.outbox.add(() => claim.applicant?.onDecided(claim));
  }

  private leaveRoom(claim: Claim): void {
    claim.waitedMs = this.clock.now() - claim.waitingSince;
    this.room.leave(claim);
    if (claim.needs > 0) this.scheduler.memory.waiting--;
    this.timers.onLeft(claim);
  }

  private run(claim: Claim): void {
    claim.state = 'running';
    this.running++;
    this.totals.admitted++;
    this.room.onStarted(claim);
    if (claim.wouldHave === 'refused') this.runningInsteadOfRefused++;
    if (this.auto) claim.runningSince = this.clock.now();
    if (!claim.demand.holdsSlot) {
      claim.share = this.share;
      this.scheduler.occupy(this.share);
      this.reserve(claim, claim.needs);
    }
    if (claim.line) this.decide(claim);
    this.contend();
  }

  private stop(claim: Claim): void {
    const { auto } = this;
    if (auto && claim.runningSince !== undefined) {
      const now = this.clock.now();
      auto.onEnded(claim.demand.digest, now - claim.runningSince, now, this.running, this.room.next !== undefined);
      this.stopWatchingForStall();
    }
    this.running--;
    this.room.onEnded(claim);
    if (claim.wouldHave === 'refused') this.runningInsteadOfRefused--;
    if (claim.share) this.scheduler.vacate(claim.share);
    this.scheduler.memory.reserved -= claim.reserved;
  }

  private refuseIfOversized(claim: Claim): boolean {
    const refusal = this.scheduler.memory.refuseIfOversized(claim.demand.memory, claim.placement.warehouse);
    if (refusal) this.refuse(claim, refusal, 'refused');
    return refusal !== undefined;
  }

  private refuse(claim: Claim, error: GatewayError, total: 'refused' | 'timedOut' | 'cleared'): void {
    if (claim.line) this.decide(claim);
    claim.state = 'refused';
    claim.error = error;
    this.totals[total]++;
  }
}
