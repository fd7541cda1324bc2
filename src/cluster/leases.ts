import type { SharedLimit } from '../admission/peers.js';
import { divide, type Place, shareOf } from './division.js';
import type { Bid, Holding, Member } from './roster.js';

export interface Occasion {
  /** Somebody may hold slots that Redis has forgotten. */
  readonly mayNotGrow: boolean;
  readonly dropsIdle: boolean;
}

/**
 * One gateway's parts of the shared limits. It stops using a slot before it gives it back, and starts only once Redis
 * has granted it, so the gateways' running statements never add up to more than a limit. A slot that nobody else lacks
 * is kept, so a steady load costs no statement a round trip.
 */
export class Leases {
  members: readonly Member[] = [];
  /** Some gateway wants more than it has, so a slot that falls free here is news. */
  isContested = false;
  private bids: Readonly<Record<string, Bid>> = {};

  constructor(
    private readonly id: string,
    private readonly limits: () => Iterable<SharedLimit>,
  ) {}

  /** Gives up what is due to others, and says what to ask Redis for. */
  bid(occasion: Occasion): Readonly<Record<string, Bid>> {
    const bids: Record<string, Bid> = {};
    for (const shared of this.limits()) {
      const { key, limit, allowed, running, waiting, longestWaitMs } = shared;
      const asks = this.due(shared, occasion);
      if (asks < allowed) shared.allow(asks);
      const keeps = Math.max(running, Math.min(allowed, asks));
      const waitedMs = waiting > 0 ? Math.round(longestWaitMs) : undefined;
      if (keeps + waiting > 0) bids[key] = { limit, keeps, asks, wants: wantsOf(shared), waitedMs };
    }
    this.bids = bids;
    return bids;
  }

  /** Takes Redis's answer to the last bid. */
  accept(members: readonly Member[]): void {
    this.members = members;
    this.isContested = members.some((member) =>
      Object.values(member.holdings).some(({ wants, granted }) => wants > granted),
    );
    const { holdings } = members.find(({ id }) => id === this.id) as Member;
    for (const shared of this.limits()) {
      const granted = holdings[shared.key]?.granted ?? 0;
      if (granted !== shared.allowed) shared.allow(granted);
    }
  }

  /** What was learnt from the last answer, or has happened since, calls for another bid. */
  isOutdated(occasion: Occasion): boolean {
    return [...this.limits()].some((shared) => this.due(shared, occasion) !== (this.bids[shared.key]?.asks ?? 0));
  }

  useShares(place: Place, dropsIdle: boolean): void {
    for (const shared of this.limits()) {
      const share = dropsIdle && isDispensable(shared) ? 0 : shareOf(shared.limit, place);
      if (share !== shared.allowed) shared.allow(share);
    }
  }

  private due(shared: SharedLimit, { mayNotGrow, dropsIdle }: Occasion): number {
    const { key, limit, allowed } = shared;
    if (dropsIdle && isDispensable(shared)) return 0;
    const wants = wantsOf(shared);
    // Its own wait is taken from Redis too, so that all gateways rank the waits alike.
    const holdings = this.members.map(({ holdings }): Partial<Holding> => holdings[key] ?? {});
    const own = this.members.findIndex(({ id }) => id === this.id);
    const wishes = holdings.map((each, index) => ({ ...each, wants: index === own ? wants : (each.wants ?? 0) }));
    const parts = divide(limit, wishes);
    const isLacked = holdings.some(({ granted = 0 }, index) => index !== own && granted < (parts[index] as number));
    const due = Math.max(parts[own] ?? wants, isLacked ? 0 : Math.min(limit, allowed));
    return mayNotGrow ? Math.min(due, allowed) : due;
  }
}

function wantsOf({ limit, running, waiting }: SharedLimit): number {
  return Math.min(limit, running + waiting);
}

function isDispensable({ isFleeting, running, waiting }: SharedLimit): boolean {
  return isFleeting === true && running + waiting === 0;
}
