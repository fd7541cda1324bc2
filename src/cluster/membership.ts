import { randomUUID } from 'node:crypto';
import type { SharedLimit } from '../admission/peers.js';
import { messageOf } from '../own-connections/connection.js';
import type { Place } from './division.js';
import { Leases } from './leases.js';
import { type Introduction, LEASE_MS, leave, type Member, ROSTER_CHANNEL, type Roster, visit } from './roster.js';
import type { Store } from './store.js';

const HEARTBEAT_MS = 1000;
/** Bounds what a contested limit costs Redis and the gateways. */
const LEAST_GAP_MS = 2;
const RETRY_MS = 100;
/** A Redis that is back sooner than this has cost waiters a moment, and no limit was exceeded. */
const PATIENCE_MS = 1000;
/** After Redis has lost its keys, the others get this long to say again what they hold. */
const REGROUP_MS = LEASE_MS / 2;

export interface MembershipHost {
  limits(): Iterable<SharedLimit>;
  introduce(): Introduction;
  onRoster(roster: Roster): void;
  onPlace(place: Place): void;
  /** Undefined when it is over. */
  onOutage(trouble: string | undefined): void;
}

/** Keeps this gateway on the cluster's roster, and its leases up to date. One visit to Redis is under way at a time. */
export class Membership {
  readonly id: string = randomUUID();
  /** Set while it serves with its share of each limit. */
  outage: { readonly since: Date; readonly trouble: string } | undefined;
  private readonly leases: Leases;
  private timer: NodeJS.Timeout | undefined;
  private dueAt = Number.POSITIVE_INFINITY;
  private visiting: Promise<void> | undefined;
  private hasNews = false;
  private visitedAt = Number.NEGATIVE_INFINITY;
  private tidiedAt = 0;
  private failingSince: number | undefined = Number.NEGATIVE_INFINITY;
  private regroupUntil = 0;
  private isClosed = false;

  constructor(
    private readonly store: Store,
    private readonly host: MembershipHost,
    public place: Place,
  ) {
    this.leases = new Leases(this.id, () => host.limits());
    store.listen(ROSTER_CHANNEL, (sender) => sender === this.id || this.visitSoon());
  }

  /** As of the last visit, the oldest first. */
  get members(): readonly Member[] {
    return this.leases.members;
  }

  /** Redis may not yet know all that the gateways hold. */
  get isRegrouping(): boolean {
    return performance.now() < this.regroupUntil;
  }

  /** Settles after the first attempt. */
  async join(): Promise<void> {
    this.visiting = this.store.open().then(() => this.visit());
    await this.visiting;
  }

  visitSoon(): void {
    this.hasNews = true;
    if (this.outage) queueMicrotask(() => this.outage && this.leases.useShares(this.place, false));
    else this.schedule(LEAST_GAP_MS);
  }

  onRelief(): void {
    if (this.leases.isContested || this.visiting) this.visitSoon();
  }

  async leave(): Promise<void> {
    this.isClosed = true;
    clearTimeout(this.timer);
    await this.visiting;
    if (!this.outage) await leave(this.store, this.id).catch(() => {});
  }

  private schedule(gapMs: number): void {
    const dueAt = this.visitedAt + gapMs;
    if (this.visiting || this.isClosed || dueAt >= this.dueAt) return;
    this.dueAt = dueAt;
    clearTimeout(this.timer);
    this.timer = setTimeout(() => (this.visiting = this.visit()), Math.max(0, dueAt - performance.now())).unref();
  }

  private async visit(): Promise<void> {
    const now = performance.now();
    const dropsIdle = now >= this.tidiedAt + HEARTBEAT_MS;
    if (dropsIdle) this.tidiedAt = now;
    this.visitedAt = now;
    this.hasNews = false;
    this.dueAt = Number.POSITIVE_INFINITY;
    const wasFailing = this.failingSince !== undefined;
    // Until it has seen the roster again, it cannot tell whether Redis still knows what the others hold.
    const bids = this.leases.bid({ mayNotGrow: wasFailing || this.isRegrouping, dropsIdle });
    const answer = await visit(this.store, { id: this.id, ...this.host.introduce() }, bids).catch(messageOf);
    const gapMs = typeof answer === 'string' ? this.onFailure(answer, now, dropsIdle) : this.onAnswer(answer);
    this.visiting = undefined;
    this.schedule(gapMs);
  }

  /** These two give the time until the next visit. */
  private onAnswer(roster: Roster): number {
    const { members, wasStranger } = roster;
    const { host, leases } = this;
    const isForgotten = wasStranger && (this.members.length > 0 || this.outage !== undefined);
    if (members.length >= this.place.size) this.regroupUntil = 0;
    else if (isForgotten) this.regroupUntil = performance.now() + REGROUP_MS;
    const hadOutage = this.outage !== undefined;
    this.outage = this.failingSince = undefined;
    if (hadOutage) host.onOutage(undefined);
    const { isRegrouping } = this;
    if (isRegrouping && wasStranger) leases.members = members;
    else leases.accept(members);
    if (!isRegrouping) this.takePlace({ rank: members.findIndex(({ id }) => id === this.id), size: members.length });
    host.onRoster(roster);
    if (this.hasNews || leases.isOutdated({ mayNotGrow: isRegrouping, dropsIdle: false })) return LEAST_GAP_MS;
    return isRegrouping ? RETRY_MS : HEARTBEAT_MS;
  }

  private onFailure(trouble: string, askedAt: number, dropsIdle: boolean): number {
    this.failingSince ??= askedAt;
    if (performance.now() < this.failingSince + PATIENCE_MS) return RETRY_MS;
    if (trouble !== this.outage?.trouble) {
      this.outage = { since: this.outage?.since ?? new Date(), trouble };
      this.host.onOutage(trouble);
    }
    this.leases.useShares(this.place, dropsIdle);
    return RETRY_MS;
  }

  private takePlace(place: Place): void {
    if (place.rank === this.place.rank && place.size === this.place.size) return;
    this.place = place;
    this.host.onPlace(place);
  }
}
