import { EventEmitter, once } from 'node:events';
import { isDeepStrictEqual } from 'node:util';
import type { Logger } from 'pino';
import type { LiveConfig, ServerSetConfig } from '../config/config.js';
import { valueOrDefault } from '../config/engine-values.js';
import { addressOf } from '../config/server-address.js';
import { Balancer } from './balancer.js';
import { Progress } from './progress.js';
import { type Reign, type Sightings, Succession } from './succession.js';
import { WatchedServer, type Watcher } from './watched-server.js';

/** Clients are waiting for the promotion to be seen. */
const WITHOUT_PRIMARY_MS = 200;

export interface SetHost {
  readonly config: LiveConfig;
  readonly log: Logger;
  isSuspended(): boolean;
  /** `hasMoved`: the primary is another. */
  onReign(hasMoved: boolean): void;
  onSilent(server: WatchedServer): void;
  /** The primary is silent or takes no more writes, though its connections are still open. */
  onLost(): void;
}

/** The servers of one warehouse: which is the primary, and which replicas are fit to read from. */
export class ServerSet implements Watcher {
  readonly balancer = new Balancer();
  servers: readonly WatchedServer[] = [];
  /** Until then its primary is a guess. */
  hasStarted = false;
  /** Undefined while the primary takes writes. */
  private lostAt: number | undefined;
  private reassessments = 0;
  private readonly succession: Succession;
  private readonly progress = new Progress();
  private readonly events = new EventEmitter().setMaxListeners(0);

  constructor(
    public settings: ServerSetConfig,
    stored: Reign | undefined,
    private readonly host: SetHost,
  ) {
    this.succession = new Succession(stored ?? { primary: '', term: 0, barred: [] });
    this.reconfigure(settings);
  }

  get reign(): Reign {
    return this.succession.reign;
  }

  /** The last one that there was, if there is none now. */
  get primary(): WatchedServer {
    return this.find(this.reign.primary) as WatchedServer;
  }

  get hasPrimary(): boolean {
    return this.succession.hasPrimary(this.sightings);
  }

  /** The primary has been missing for less than a new connection may take. */
  get isInInterregnum(): boolean {
    return this.lostAt !== undefined && performance.now() - this.lostAt < this.host.config().pool.connectTimeoutMs;
  }

  find(address: string): WatchedServer | undefined {
    return this.servers.find((server) => server.address === address);
  }

  /** `theirs`: what other gateways hold. They have been watching, so their word counts for more than a guess. */
  async start(theirs: Promise<readonly Reign[]>): Promise<void> {
    const [reigns] = await Promise.all([theirs, this.checkAll()]);
    const latest = reigns.filter(({ primary }) => this.find(primary)).sort((one, other) => other.term - one.term)[0];
    this.hasStarted = true;
    this.change(() => {
      if (latest && latest.term >= this.reign.term) this.succession.reign = latest;
      else this.succession.catchUp(this.sightings);
    });
  }

  /** Call before a pause or a suspension ends, since it may have hidden a switchover. */
  async reassess(): Promise<void> {
    const wasUnwatched = this.host.isSuspended();
    this.reassessments++;
    await this.primary.checkAfresh();
    if (wasUnwatched || !this.hasPrimary) await Promise.all(this.servers.map((server) => server.checkAfresh()));
    this.reassessments--;
    // What has been held gets the whole wait for a new primary.
    this.lostAt = undefined;
    this.change(() => wasUnwatched && this.succession.catchUp(this.sightings));
  }

  reconfigure(settings: ServerSetConfig): void {
    const before = this.servers;
    this.settings = settings;
    this.servers = settings.members.map((each) => this.find(addressOf(each)) ?? new WatchedServer(each, this));
    for (const server of before) if (!this.servers.includes(server)) server.close();
    if (!this.find(this.reign.primary)) {
      this.succession.reign = { ...this.reign, primary: this.servers[0]?.address as string, lineage: undefined };
      this.progress.clear();
    }
    if (this.hasStarted) void this.checkAll();
  }

  /** Follows another gateway that has seen a later promotion. */
  adopt(reign: Reign): void {
    const { term, primary } = this.reign;
    const isLater = reign.term > term || (reign.term === term && reign.primary > primary);
    if (!isLater || !this.hasStarted || !this.find(reign.primary)) return;
    this.change(() => {
      this.succession.reign = reign;
    });
  }

  /** On an admin's word. */
  crown({ address }: WatchedServer): void {
    this.change(() => this.succession.crown(address, this.sightings));
  }

  /** Settles after the next check of any server. */
  async reviewed(): Promise<void> {
    await once(this.events, 'reviewed');
  }

  /** Settles when the primary is another. */
  async moved(signal: AbortSignal): Promise<void> {
    await once(this.events, 'moved', { signal });
  }

  /** The most that it may be behind. */
  lagOf({ freshAt }: WatchedServer): number {
    return performance.now() - freshAt;
  }

  isFit(server: WatchedServer): boolean {
    const { maxLagMs, checkIntervalMs } = this.settings;
    // With no lag allowed, a read waits for its replica, and does not choose one that is too far behind for that.
    const allowedMs = maxLagMs || 3 * checkIntervalMs + this.host.config().serverless.catchUpTimeoutMs;
    return this.lagOf(server) <= allowedMs;
  }

  /** `wroteAt`: when the reader's own last write ended. */
  replicaFor(table: string, wroteAt: number): WatchedServer | undefined {
    const { engine } = this.host.config();
    const isExact = this.settings.maxLagMs === 0;
    const fit = this.servers.filter((server) => this.isFit(server) && (isExact || server.freshAt > wroteAt));
    const sampled = valueOrDefault(engine, 'node-scheduler.min-candidates');
    return this.balancer.choose(fit, sampled, engine['hetu.split-cache-map.enabled'] ? table : undefined);
  }

  timing(): ReturnType<Watcher['timing']> {
    const { checkIntervalMs, checkTimeoutMs: timeoutMs } = this.settings;
    if (this.host.isSuspended() && this.reassessments === 0) {
      this.lostAt = undefined;
      this.events.emit('reviewed');
      return undefined;
    }
    return { timeoutMs, intervalMs: Math.min(checkIntervalMs, this.isInInterregnum ? WITHOUT_PRIMARY_MS : Infinity) };
  }

  onChecked(server: WatchedServer): void {
    if (!this.hasStarted) return;
    if (server.isSilent) this.host.onSilent(server);
    this.change(() => {});
  }

  close(): void {
    for (const server of this.servers) server.close();
    this.lostAt = undefined;
    this.events.emit('reviewed');
  }

  private async checkAll(): Promise<void> {
    await Promise.all(this.servers.map((server) => server.check()));
  }

  private get sightings(): Sightings {
    return new Map(this.servers.map(({ address, sighting }) => [address, sighting]));
  }

  private change(decide: () => void): void {
    const before = this.reign;
    decide();
    // One that has not been heard from may be a second heir.
    if (this.servers.every(({ checkedAt }) => checkedAt !== undefined)) {
      this.succession.review(this.sightings, performance.now());
    }
    const hasMoved = this.reign.primary !== before.primary;
    if (hasMoved) this.progress.clear();
    this.measureLag();
    this.noteOutage();
    if (hasMoved) this.host.log.warn({ from: before.primary, to: this.reign.primary }, 'following a new primary');
    if (!isDeepStrictEqual(this.reign, before)) this.host.onReign(hasMoved);
    if (hasMoved) this.events.emit('moved');
    this.events.emit('reviewed');
  }

  private measureLag(): void {
    const { primary, progress } = this;
    const position = primary.sighting?.position;
    if (position && this.hasPrimary) progress.add(primary.checkedAt as number, position);
    for (const server of this.servers) {
      const { sighting } = server;
      server.freshAt = progress.reachedBy(server !== primary && sighting?.hasSource ? sighting.position : undefined);
    }
  }

  private noteOutage(): void {
    if (this.hasPrimary) this.lostAt = undefined;
    else if (this.lostAt === undefined) {
      const { address, failure = 'it takes no writes' } = this.primary;
      this.host.log.warn({ server: address, cause: failure }, 'the warehouse has no primary');
      this.lostAt = performance.now();
      if (this.primary.sighting || this.primary.isSilent) this.host.onLost();
      // The others' next checks were timed for a warehouse at peace.
      for (const server of this.servers) if (server !== this.primary) void server.check();
    }
  }
}
