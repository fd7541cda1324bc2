import type { Clock } from '../admission/clock.js';
import type { IncrementPlan } from '../statement/rows/plan.js';
import type { Flight, Landing } from './job.js';
import type { Member } from './member.js';
import { failsWith, Sum } from './sum.js';

const MAX_MEMBERS = 500;
const LEAST_TO_HALVE = 32;
const CANCEL_REPEAT_MS = 100;
/** The plain path would start the server's time limits anew, which is fair only after a short wait. */
const FRESH_MS = 50;

/** Members that have left their group, and go before all that are still in one. */
type Round =
  | { readonly kind: 'sum' | 'singly'; members: Member[] }
  /** Their sum found too little. The one that asks for least is tried by itself. */
  | { readonly kind: 'probe'; members: Member[] };

/**
 * The increments of one row, from one lane.
 * - One statement is on the server at a time. Those that arrive meanwhile go next, as one.
 * - Every answer is one that the members could have got one after another, at a moment when all were waiting.
 * - A member is sent again only after a statement that certainly had no effect.
 */
export class Line {
  /** The `RowJob.lane` of its members. Undefined while it has none, and any lane may then have it. */
  lane: string | undefined = undefined;
  /** The one that has waited longest is first. */
  private groups: Map<string, Set<Member>> | undefined = undefined;
  private rounds: Round[] = [];
  /** Those that have news. A woken client may call back at once, so that waits until the line is in order. */
  private unwoken: Member[] = [];
  private isWaking = false;
  private lastSize = 1;
  private flight: Flight | undefined = undefined;
  private aboard: readonly Member[] | undefined = undefined;
  private stopCancelling: (() => void) | undefined = undefined;

  constructor(
    private readonly clock: Clock,
    private readonly totals: { updates: number },
  ) {}

  join(member: Member): void {
    if (this.lane !== undefined) {
      const { group } = member.amounts;
      this.groups ??= new Map();
      if (!this.groups.get(group)?.add(member)) this.groups.set(group, new Set([member]));
    } else {
      this.lane = member.job.lane;
      member.state = 'alone';
    }
  }

  /** The member that was alone is done. */
  release(): void {
    this.advance();
    this.wakeAll();
  }

  /** One that is flying leaves only if its statement can be stopped; the others then go again without it. */
  withdraw(member: Member, why: unknown): void {
    if (member.state === 'waiting') {
      const { group } = member.amounts;
      const waiting = this.groups?.get(group);
      if (waiting?.delete(member) && waiting.size === 0) this.groups?.delete(group);
      this.dismiss([member], why);
      this.wakeAll();
    } else if (member.state === 'flying') {
      member.error ??= why;
      member.isCancelled ||= why !== member.job.timeLimit()?.error;
      if (!this.stopCancelling) this.cancel();
    }
  }

  /** A cancel that falls between two statements is lost. */
  private cancel(): void {
    this.stopCancelling = this.clock.after(CANCEL_REPEAT_MS, () => this.cancel());
    this.flight?.cancel(this.aboard?.every(({ isCancelled, isGone }) => isCancelled || isGone) === true);
  }

  private advance(): void {
    for (let round = this.nextRound(); round; round = this.nextRound()) {
      const members = round.members.filter(({ state }) => state === 'waiting');
      const [first] = members;
      if (!first) continue;
      const isFresh = (): boolean => performance.now() - first.job.run.arrivedAt < FRESH_MS;
      if (round.kind === 'singly' || (members.length === 1 && (!first.job.timeLimit() || isFresh()))) {
        this.rounds.unshift({ kind: 'singly', members: members.slice(1) });
        first.state = 'alone';
        this.unwoken.push(first);
      } else if (round.kind === 'probe') {
        this.probe(members);
      } else {
        this.send(members, []);
      }
      return;
    }
    this.lane = undefined;
    this.lastSize = 1;
  }

  private nextRound(): Round | undefined {
    const { groups, rounds } = this;
    if (rounds.length > 0 || !groups?.size) return rounds.shift();
    const [group, waiting] = groups.entries().next().value as [string, Set<Member>];
    const members: Member[] = [];
    const size = this.sizeFor(waiting.size);
    for (const member of waiting) {
      waiting.delete(member);
      if (members.push(member) === size) break;
    }
    groups.delete(group);
    if (waiting.size > 0) groups.set(group, waiting);
    return { kind: 'sum', members };
  }

  /**
   * Clients that were answered together come back together, and while all of them are on the server the gateway has
   * nothing to do. Two halves keep both at work.
   */
  private sizeFor(waiting: number): number {
    const isLopsided = waiting >= LEAST_TO_HALVE && waiting > 2 * this.lastSize;
    this.lastSize = Math.min(MAX_MEMBERS, isLopsided ? (waiting + this.lastSize) >> 1 : waiting);
    return this.lastSize;
  }

  private probe(members: readonly Member[]): void {
    const weakest = members.reduce((one, other) => (failsWith(planOf(one), one.amounts, other.amounts) ? one : other));
    this.send(
      [weakest],
      members.filter((member) => member !== weakest),
    );
  }

  /** `behind`: those whose fate a probe may decide. */
  private send(members: readonly Member[], behind: Member[]): void {
    const last = members.at(-1) as Member;
    const sum = new Sum(
      planOf(last),
      members.map(({ amounts }) => amounts),
    );
    for (const member of members) member.state = 'flying';
    this.aboard = members;
    const jobs = members.map(({ job }) => job);
    this.flight = last.job.send(jobs, sum.replacements(), (landing) => {
      this.land(members, behind, sum, landing);
      this.release();
    });
  }

  private land(members: readonly Member[], behind: Member[], sum: Sum, landing: Landing): void {
    const wasCancelled = this.stopCancelling !== undefined;
    const first = members[0] as Member;
    this.stopCancelling?.();
    this.flight = this.aboard = this.stopCancelling = undefined;
    if (landing.kind === 'applied') {
      this.totals.updates++;
      this.answer(members, landing, sum);
      // Halving finds where the stock runs out in a few steps.
      const half = Math.ceil(behind.length / 2);
      this.rounds.unshift(
        { kind: 'sum', members: behind.slice(0, half) },
        { kind: 'sum', members: behind.slice(half) },
      );
      return;
    }
    this.rounds.unshift({ kind: 'probe', members: behind });
    if (landing.kind === 'failed') {
      this.dismiss(members, landing.error);
    } else if (landing.kind === 'rejected') {
      this.retry(wasCancelled ? 'sum' : 'singly', members);
    } else if (members.length > 1 && planOf(first).guards.length > 0) {
      this.retry('probe', members);
    } else {
      const refused = behind.filter(
        ({ state, amounts }) => state === 'waiting' && failsWith(planOf(first), first.amounts, amounts),
      );
      this.answer([...members, ...refused], landing, undefined);
    }
  }

  private answer(members: readonly Member[], landing: Extract<Landing, { answer: unknown }>, sum?: Sum): void {
    for (const [index, member] of members.entries()) {
      member.state = 'answered';
      member.answer = (): void => landing.answer(member.job, () => sum?.after(index) ?? []);
      this.unwoken.push(member);
    }
  }

  private retry(kind: Round['kind'], members: readonly Member[]): void {
    for (const member of members) {
      member.state = 'waiting';
      if (member.error !== undefined || member.isGone) this.dismiss([member], member.error);
    }
    this.rounds.unshift({ kind, members: [...members] });
  }

  private dismiss(members: readonly Member[], error: unknown): void {
    for (const member of members) {
      member.state = 'failed';
      member.error = error;
      this.unwoken.push(member);
    }
  }

  private wakeAll(): void {
    if (this.isWaking || this.unwoken.length === 0) return;
    this.isWaking = true;
    for (const { owner } of this.unwoken) owner.wake();
    this.unwoken = [];
    this.isWaking = false;
  }
}

function planOf({ row }: Member): IncrementPlan {
  return row.plan.increment as IncrementPlan;
}
