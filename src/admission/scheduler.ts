import { Allowance } from './allowance.js';
import type { Clock } from './clock.js';
import { MemoryPool } from './memory-pool.js';
import type { Peers } from './peers.js';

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

  /** `startNext` starts a waiter of its queue, and `nextNeeds` is the memory which that one would reserve. */
  constructor(
    readonly startNext: () => void,
    readonly nextNeeds: () => number,
  ) {}
}

export interface Contest {
  /** At least two. */
  readonly shares: ReadonlySet<Share>;
  readonly freeSlots: number;
  readonly now: number;
}

/**
 * Slots and memory that several queues share. No slot is free while a queue could use it. A queue whose turn finds too
 * little memory keeps the turn, and only statements that reserve none pass it, so a large reservation cannot starve.
 */
export class Scheduler {
  readonly slots: Allowance;
  running = 0;
  readonly memory: MemoryPool = new MemoryPool();
  /** It has the turn, and waits for memory. */
  private saver: Share | undefined;
  /** Those with a waiter that only the shared slots or memory hold back. */
  private readonly contenders = new Set<Share>();
  /** Borrowing an idle slot costs nothing, so time counts only while somebody waits. */
  private contestedMs = 0;
  private contestedSince = 0;
  private leastService = 0;

  constructor(
    private readonly clock: Clock,
    private readonly choose: (contest: Contest) => Share,
    readonly peers: Peers | undefined,
  ) {
    this.slots = new Allowance(peers);
  }

  get limit(): number {
    return this.slots.limit;
  }

  get hasRoom(): boolean {
    return this.running < this.slots.usable;
  }

  /** Slots are free, and still somebody waits. */
  get isShortOfMemory(): boolean {
    return this.contenders.size > 0 && this.hasRoom;
  }

  /** Whether a new statement of that queue may start at once. */
  admits(share: Share, bytes: number): boolean {
    if (!this.hasRoom) return false;
    return this.contenders.size === 0 ? this.memory.fits(bytes) : bytes === 0 && !this.contenders.has(share);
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
      if (share === this.saver) this.saver = undefined;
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
    while (this.contenders.size > 0 && this.hasRoom) {
      const shares = this.eligible();
      if (shares.size === 0) return;
      this.chargeContenders();
      const now = this.clock.now();
      const [first] = shares;
      const freeSlots = this.slots.usable - this.running;
      const chosen = shares.size > 1 ? this.choose({ shares, freeSlots, now }) : (first as Share);
      if (!this.memory.fits(chosen.nextNeeds())) {
        this.saver = chosen;
        continue;
      }
      if (chosen === this.saver) this.saver = undefined;
      for (const share of this.contenders) share.passedOver++;
      chosen.passedOver = 0;
      chosen.waitingSince = now;
      chosen.startNext();
    }
  }

  private eligible(): ReadonlySet<Share> {
    const { saver, contenders } = this;
    if (!saver) return contenders;
    if (this.memory.fits(saver.nextNeeds())) return new Set([saver]);
    return new Set([...contenders].filter((share) => share.nextNeeds() === 0));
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
