import type { Sources } from '../../catalog/sources.js';
import { checkServers } from '../../catalog/tables/warehouses.js';
import type { Alert } from '../api/contract/index.js';
import { History, SAMPLE_MS } from './history.js';
import { readOutsideQueues, readQueues } from './readings.js';
import { RecentWork } from './recent-work.js';
import { Sampler } from './sampler.js';
import { findTroubles, RECENT_MS } from './troubles.js';

const SAVE_EVERY_MS = 30_000;
const IDLE_SAVE_EVERY_MS = 600_000;
const MARK_EVERY_MS = 40_000;
const CHECK_EVERY_MS = 5000;

/** Watches the gateway from the side, whether or not anybody looks: no statement waits for it. */
export class Monitor {
  readonly recentWork: RecentWork;
  failedLogins = 0;
  private readonly sampler = new Sampler();
  private raisedAt = new Map<string, string>();
  private timer: NodeJS.Timeout | undefined;
  private sampledAt = 0;
  private savedAt = performance.now();
  private markedAt = performance.now();
  private checkedAt = Number.NEGATIVE_INFINITY;
  private hasNews = false;

  private constructor(
    private readonly sources: Sources,
    readonly history: History,
  ) {
    this.recentWork = new RecentWork(sources.statistics.digests);
    this.schedule();
  }

  static async start(sources: Sources): Promise<Monitor> {
    return new Monitor(sources, await History.open(sources.config().dataDir, sources.log));
  }

  /** Servers are asked only while somebody looks, so that one which scales to zero can. */
  async checkServers(): Promise<void> {
    if (performance.now() - this.checkedAt < CHECK_EVERY_MS) return;
    this.checkedAt = performance.now();
    await checkServers(this.sources);
  }

  /** Critical ones first. Those about hot rows may quote a key, so they are for admins. */
  alerts(forAdmin: boolean): Alert[] {
    const { sources, raisedAt } = this;
    const now = Date.now();
    const recent = this.history.tiers['5m'].steps(now).filter(({ at }) => at > now - RECENT_MS);
    this.raisedAt = new Map();
    const own = findTroubles(sources, readQueues(sources), recent).map((trouble) => {
      const key = JSON.stringify([trouble.kind, trouble.warehouse, trouble.queue]);
      const raised_at = raisedAt.get(key) ?? new Date(now).toISOString();
      this.raisedAt.set(key, raised_at);
      return { ...trouble, raised_at };
    });
    const ofHotRows = (forAdmin ? sources.hotRows.alerts.list() : []).map(
      ({ kind, warehouse, message, raisedAt: since }): Alert => {
        const severity = kind === 'redis' ? 'warning' : 'critical';
        return { kind, severity, warehouse, queue: null, message, raised_at: since.toISOString() };
      },
    );
    return [...own, ...ofHotRows].sort((one, other) => one.severity.localeCompare(other.severity));
  }

  stop(): Promise<void> {
    clearTimeout(this.timer);
    this.sample(Math.ceil(Date.now() / SAMPLE_MS) * SAMPLE_MS - 1);
    return this.history.save();
  }

  private schedule(): void {
    // A timer may fire a little early, and must not sample one step twice.
    const untilNext = SAMPLE_MS - (Date.now() % SAMPLE_MS);
    this.timer = setTimeout(() => this.tick(), untilNext + 5).unref();
  }

  private tick(): void {
    this.schedule();
    const at = Math.floor(Date.now() / SAMPLE_MS) * SAMPLE_MS;
    if (at === this.sampledAt) return;
    this.sampledAt = at;
    this.sample(at);
    this.alerts(false);
    const now = performance.now();
    if (now - this.markedAt >= MARK_EVERY_MS) {
      this.markedAt = now;
      this.recentWork.mark();
    }
    if (now - this.savedAt >= (this.hasNews ? SAVE_EVERY_MS : IDLE_SAVE_EVERY_MS)) {
      this.savedAt = now;
      this.hasNews = false;
      void this.history.save();
    }
  }

  private sample(at: number): void {
    const samples = this.sampler.take([...readQueues(this.sources), ...readOutsideQueues(this.sources)]);
    this.hasNews ||= samples.length > 0;
    this.history.add(at, samples);
  }
}
