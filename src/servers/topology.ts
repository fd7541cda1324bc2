import { isDeepStrictEqual } from 'node:util';
import type { Logger } from 'pino';
import { Serial } from '../catalog/serial.js';
import type { Bus } from '../cluster/bus.js';
import {
  type Config,
  isServer,
  type LiveConfig,
  type ServerSetConfig,
  type WarehouseConfig,
} from '../config/config.js';
import { valueOrDefault } from '../config/engine-values.js';
import { addressOf } from '../config/server-address.js';
import type { Assignment } from './balancer.js';
import { type Reigns, readReigns, reignsFile, writeReigns } from './reigns-file.js';
import { ServerSet } from './server-set.js';
import type { Reign } from './succession.js';
import type { WatchedServer } from './watched-server.js';

/** How often the gateways of a cluster compare primaries, at the least. */
const COMPARE_MS = 2000;
const CLOCK_SKEW_MS = 10_000;

/** What one gateway tells another of its warehouses with several servers. */
export type ServerNews = Readonly<Record<string, { readonly reign: Reign; readonly tables: readonly Assignment[] }>>;

export interface TopologyHost {
  /** As in the file. */
  readonly configured: LiveConfig;
  readonly log: Logger;
  bus(): Bus | undefined;
  isSuspended(warehouse: string): boolean;
  onMoved(warehouse: string): void;
  onLost(warehouse: string): void;
  onSilent(warehouse: string, server: WatchedServer): void;
}

/** The server sets of all warehouses, kept in step with the configuration, the disk and the other gateways. */
export class Topology {
  private readonly sets = new Map<string, ServerSet>();
  private readonly writes = new Serial();
  private stored: Reigns = {};
  private isUnsaved = false;
  /** When other gateways were last asked for their tables, by the wall clock. */
  private sharedAt = 0;
  private timer: NodeJS.Timeout | undefined;
  private isClosed = false;

  constructor(private readonly host: TopologyHost) {}

  /** Call before anything connects to a server. */
  async open(): Promise<void> {
    this.stored = await readReigns(this.host.configured().dataDir);
    this.check(this.host.configured());
    this.arrange();
  }

  /** Throws if the configuration would take a warehouse back to a primary that it has left. */
  check({ warehouses, dataDir }: Config): void {
    for (const { name, backend, servers } of warehouses.values()) {
      const reign = this.stored[name];
      if (!reign || !isServer(backend) || !reign.barred.includes(addressOf(backend))) continue;
      if (servers?.members.some((member) => addressOf(member) === reign.primary)) continue;
      throw new Error(
        `the URL of warehouse ${name} names ${addressOf(backend)}, which lacks the writes of its successor ` +
          `${reign.primary}. Put that in the URL or in warehouse.${name}.servers. To go back all the same, ` +
          `call sluice.set_primary first, or remove ${reignsFile(dataDir)} while the gateway is stopped.`,
      );
    }
  }

  /** Settles when each warehouse's primary is known, or known to be missing. */
  async start(): Promise<void> {
    await this.startAll([...this.sets]);
    this.scheduleRound();
  }

  reconfigure(): void {
    void this.startAll(this.arrange());
  }

  of(warehouse: string): ServerSet | undefined {
    return this.sets.get(warehouse);
  }

  /** The configuration with each warehouse's primary as its backend. */
  follow(config: Config): Config {
    if (this.sets.size === 0) return config;
    const warehouses = [...config.warehouses].map(([name, settings]): [string, WarehouseConfig] => [
      name,
      { ...settings, backend: this.sets.get(name)?.primary.backend ?? settings.backend },
    ]);
    return { ...config, warehouses: new Map(warehouses) };
  }

  /** Without `since`, no tables. */
  news(since: number | undefined): ServerNews {
    const started = [...this.sets].filter(([, set]) => set.hasStarted);
    const entries = started.map(([name, { reign, balancer }]) => [
      name,
      { reign, tables: since === undefined ? [] : balancer.assignedSince(since) },
    ]);
    return Object.fromEntries(entries);
  }

  hear(news: ServerNews): void {
    for (const [name, set] of this.sets) {
      const theirs = news[name];
      if (!theirs) continue;
      set.adopt(theirs.reign);
      set.balancer.merge(theirs.tables);
    }
  }

  /** Tells the other gateways, and hears from them. Gives why some may not have heard. */
  async exchange(): Promise<string | undefined> {
    const { engine } = this.host.configured();
    const now = Date.now();
    const intervalMs = valueOrDefault(engine, 'hetu.split-cache-map.state-update-interval');
    const isDue = engine['hetu.split-cache-map.enabled'] === true && now - this.sharedAt >= intervalMs;
    const since = isDue ? this.sharedAt - CLOCK_SKEW_MS : undefined;
    const { answers = [], gap } = (await this.host.bus()?.ask('servers', { since, news: this.news(undefined) })) ?? {};
    for (const { value } of answers) this.hear(value);
    if (isDue && gap === undefined) this.sharedAt = now;
    return gap;
  }

  /** Settles when the primaries are on disk. */
  saved(): Promise<void> {
    return this.writes.run(async () => {
      if (!this.isUnsaved) return;
      this.isUnsaved = false;
      await writeReigns(this.host.configured().dataDir, this.stored).catch((error: unknown) => {
        this.isUnsaved = true;
        this.host.log.warn({ err: error }, 'could not store which servers are the primaries');
      });
    });
  }

  async close(): Promise<void> {
    this.isClosed = true;
    clearTimeout(this.timer);
    for (const set of this.sets.values()) set.close();
    await this.saved();
  }

  /** Gives the sets that are new. */
  private arrange(): [string, ServerSet][] {
    const { warehouses } = this.host.configured();
    for (const [name, set] of this.sets) {
      const settings = warehouses.get(name)?.servers;
      if (settings && isDeepStrictEqual(settings.members[0], set.settings.members[0])) set.reconfigure(settings);
      else if (this.sets.delete(name)) set.close();
    }
    return [...warehouses.values()].flatMap(({ name, servers }): [string, ServerSet][] =>
      servers && !this.sets.has(name) ? [[name, this.add(name, servers)]] : [],
    );
  }

  private add(name: string, settings: ServerSetConfig): ServerSet {
    const { host } = this;
    const set: ServerSet = new ServerSet(settings, this.stored[name], {
      config: host.configured,
      log: host.log.child({ warehouse: name }),
      isSuspended: (): boolean => host.isSuspended(name),
      onSilent: (server): void => host.onSilent(name, server),
      onLost: (): void => host.onLost(name),
      onReign: (hasMoved): void => {
        this.stored = { ...this.stored, [name]: set.reign };
        this.isUnsaved = true;
        void this.saved();
        if (hasMoved) host.onMoved(name);
      },
    });
    this.sets.set(name, set);
    return set;
  }

  private async startAll(sets: readonly [string, ServerSet][]): Promise<void> {
    if (sets.length === 0) return;
    const replies = Promise.resolve(this.host.bus()?.ask('servers', { news: {} }));
    const reignsOf = async (name: string): Promise<Reign[]> =>
      (await replies)?.answers.flatMap(({ value }) => value[name]?.reign ?? []) ?? [];
    await Promise.all(sets.map(([name, set]) => set.start(reignsOf(name))));
  }

  private scheduleRound(): void {
    if (this.isClosed) return;
    const intervalMs = valueOrDefault(this.host.configured().engine, 'hetu.split-cache-map.state-update-interval');
    const round = async (): Promise<void> => {
      if (this.sets.size > 0) await Promise.all([this.exchange(), this.saved()]);
      this.scheduleRound();
    };
    this.timer = setTimeout(round, Math.min(intervalMs, COMPARE_MS)).unref();
  }
}
