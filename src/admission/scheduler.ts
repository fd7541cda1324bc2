import type { Clock } from './clock.js';

/** So that statements too short for the clock still take turns. */
const LEAST_CHARGE_MS = 1;

/** One queue's use of the slots that it shares with others. But for `weight`, only its scheduler writes to it. */
export class Share {
  weight = 1;
  running = 0;
  /** The slot time that it has had while others waited, divided by its weight. */
  service = 0;
  chargedUntil = 0;
  /** Since it was last served or began to wait. */
  passedOver = 0;
  /** When it began to wait, or last took or gave back a slot. */
  waitingSince = 0;

  /** `startNext` starts a waiter of its queue. */
  constructor(readonly startNext: () => void) {}
}

export interface Contest {
  /** At least two. */
  readonly shares: ReadonlySet<Share>;
  readonly freeSlots: number;
  readonly now: number;
}

/** Slots that several queues share. None is free while a queue could use it. */
export class Scheduler {
  limit = Number.POSITIVE_INFINITY;
  running = 0;
  /** Those with a waiter that only this limit holds back. */
  private readonly contenders = new Set<Share>();
  /** Borrowing an idle slot costs nothing, so time counts only while somebody waits. */
  private contestedMs = 0;
  private contestedSince = 0;
  private leastService = 0;

  constructor(
    private readonly clock: Clock,
    private readonly choose: (contest: Contest) => Share,
  ) {}

  get hasRoom(): boolean {
    return this.running < this.limit;
  }

  occupy(share: Share): void {
    this.charge(share);
    if (this.contenders.size > 0) share.service += LEAST_CHARGE_MS / share.weight;
    share.running++;
    this.running++;
  }

  vacate(share: Share): void {
    this.charge(share);
    // Or a queue of long statements would seem to be starving whenever one ends.
    if (this.contenders.has(share)) share.waitingSince = this.clock.now();
    share.running--;
    this.running--;
  }

  setContending(share: Share, contends: boolean): void {
    const { contenders } = this;
    if (contends === contenders.has(share)) return;
    const now = this.clock.now();
    if (!contends) {
      contenders.delete(share);
      if (contenders.size === 0) this.contestedMs += now - this.contestedSince;
      return;
    }
    if (contenders.size === 0) this.contestedSince = now;
    this.chargeContenders();
    this.charge(share);
    // A queue that was idle has saved nothing up.
    share.service = Math.max(share.service, this.leastService);
    share.passedOver = 0;
    share.waitingSince = now;
    contenders.add(share);
  }

  dispatch(): void {
    const { contenders: shares } = this;
    while (shares.size > 0 && this.hasRoom) {
      this.chargeContenders();
      const now = this.clock.now();
      const [first] = shares;
      const freeSlots = this.limit - this.running;
      const chosen = shares.size > 1 ? this.choose({ shares, freeSlots, now }) : (first as Share);
      for (const share of shares) share.passedOver++;
      chosen.passedOver = 0;
      chosen.waitingSince = now;
      chosen.startNext();
    }
  }

  private chargeContenders(): void {
    if (this.contenders.size === 0) return;
    this.leastService = Number.POSITIVE_INFINITY;
    for (const share of this.contenders) {
      this.charge(share);
      this.leastService = Math.min(this.leastService, share.service);
    }
  }

  private charge(share: Share): void {
    const until = this.contestedMs + (this.contenders.size > 0 ? this.clock.now() - this.contestedSince : 0);
    share.service += (share.running * (until - share.chargedUntil)) / share.weight;
    share.chargedUntil = until;
  }
}
