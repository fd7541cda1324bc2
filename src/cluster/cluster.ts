import type { Logger } from 'pino';
import type { Peers, SharedLimit } from '../admission/peers.js';
import type { Rate } from '../admission/rate-limit.js';
import { Serial } from '../catalog/serial.js';
import { Bus } from './bus.js';
import type { Place } from './division.js';
import { Membership } from './membership.js';
import { writePlace } from './place-file.js';
import type { Introduction, Member } from './roster.js';
import { SharedDefinitions } from './shared-definitions.js';
import { SharedRate } from './shared-rate.js';
import { Store } from './store.js';
import type { Answerers } from './topics.js';

export interface ClusterOptions {
  readonly url: string;
  readonly name: string;
  readonly dataDir: string;
  readonly place: Place;
  readonly log: Logger;
}

/** What the cluster needs from the gateway once that is ready to serve. */
export interface ClusterHost {
  readonly version: string;
  readonly answerers: Answerers;
  limits(): Iterable<SharedLimit>;
  waitsMs(): Introduction['waitsMs'];
  /** Called after each visit to Redis. */
  onDefinitions(stamp: string): void;
  /** Why the cluster's definitions are not in force. */
  trouble(): string | undefined;
}

/** This gateway among the others that name the same Redis. */
export class Cluster implements Peers {
  readonly name: string;
  readonly membership: Membership;
  readonly bus: Bus;
  readonly definitions: SharedDefinitions;
  private readonly store: Store;
  private readonly writes = new Serial();
  private host: ClusterHost | undefined;

  constructor({ url, name, dataDir, place, log }: ClusterOptions) {
    this.name = name;
    this.store = new Store(url, () => this.onPressure());
    this.membership = new Membership(
      this.store,
      {
        limits: (): Iterable<SharedLimit> => this.host?.limits() ?? [],
        introduce: (): Introduction => ({
          name,
          version: this.host?.version ?? '',
          waitsMs: this.host?.waitsMs() ?? {},
        }),
        onRoster: ({ definitionsStamp }): void => this.host?.onDefinitions(definitionsStamp),
        onPlace: (next): void => {
          log.info({ gateways: this.membership.members.map((member) => member.name) }, 'the cluster has changed');
          this.writes
            .run(() => writePlace(dataDir, next))
            .catch((error: unknown) => log.warn({ err: error }, "could not store the cluster's size"));
        },
        onOutage: (trouble): void => {
          if (trouble === undefined) log.info("the cluster's Redis is back");
          else log.warn({ alert: 'cluster' }, this.trouble);
        },
      },
      place,
    );
    this.bus = new Bus(this.store, this.membership, name, log);
    this.definitions = new SharedDefinitions(this.store);
  }

  /** The oldest gateway runs the maintenance. Without Redis it is the one that last did. */
  get isLeader(): boolean {
    return this.membership.place.rank === 0;
  }

  get others(): readonly Member[] {
    const { members, id, outage } = this.membership;
    return outage ? [] : members.filter((member) => member.id !== id);
  }

  /** In whole sentences. */
  get trouble(): string | undefined {
    const { outage, place } = this.membership;
    if (!outage) return this.host?.trouble()?.concat('. This gateway keeps its own.');
    return (
      `The cluster's Redis cannot be used: ${outage.trouble}. This gateway serves with its share of each limit ` +
      `(1 of ${place.size}), and refuses changes to definitions. Check cluster.redis-url.`
    );
  }

  /** Settles after the first attempt, whether or not Redis is up. */
  join(host: ClusterHost): Promise<void> {
    this.host = host;
    this.bus.answerers = host.answerers;
    return this.membership.join();
  }

  onPressure(): void {
    if (this.host) this.membership.visitSoon();
  }

  onRelief(): void {
    this.membership.onRelief();
  }

  rate(key: string, perSecond: number): Rate {
    return new SharedRate(key, perSecond, this.store, this.membership);
  }

  /** Call once no statement runs here. */
  async leave(): Promise<void> {
    await this.membership.leave();
    this.store.close();
    await this.writes.run(async () => {});
  }
}
