import { setTimeout as delay } from 'node:timers/promises';
import { isServer, type ServerBackend } from '../../config/config.js';
import type { HotRowHost } from '../host.js';
import { buildReport, type Look, noLook } from './build-report.js';
import { gatewayView, serverOf } from './gateway-view.js';
import { LEAST_PAUSE_MS, readLocks } from './read-locks.js';
import type { LockReport } from './report.js';
import { showChain, showWaiting } from './wording.js';

/** How soon a reload's shorter interval is noticed. */
const LONGEST_SLEEP_MS = 1000;

interface Watched {
  /** The look that has not begun yet. All who ask meanwhile share it. */
  next: Promise<LockReport> | undefined;
  /** Settles when the server may be asked again. */
  rested: Promise<unknown>;
  unfinished: number;
  waiting: number;
  /** Why the last look failed. */
  failure: string | undefined;
}

/** Asks the servers who waits for a lock, and raises the alert. It keeps no connection between two looks. */
export class LockWatch {
  private readonly watched = new Map<string, Watched>();
  private timer: NodeJS.Timeout | undefined;
  private roundAt = performance.now();
  private isClosed = false;

  constructor(readonly host: HotRowHost) {
    this.sleep();
  }

  /** From a look that begins after this call. If the server cannot be asked, the report's `gaps` say why. */
  report(warehouse: string): Promise<LockReport> {
    const watched = this.watched.get(warehouse) ?? {
      next: undefined,
      rested: Promise.resolve(),
      unfinished: 0,
      waiting: 0,
      failure: undefined,
    };
    if (this.host.config().warehouses.has(warehouse)) this.watched.set(warehouse, watched);
    if (watched.next) return watched.next;
    watched.unfinished++;
    const next = watched.rested.then(() => {
      watched.next = undefined;
      return this.check(warehouse, watched).finally(() => watched.unfinished--);
    });
    const rest = (): Promise<void> => delay(LEAST_PAUSE_MS, undefined, { ref: false });
    watched.next = next;
    watched.rested = next.then(rest, rest);
    return next;
  }

  /** The transactions that waited at the last look. It asks no server. */
  waiting(warehouse: string): number {
    return this.watched.get(warehouse)?.waiting ?? 0;
  }

  async close(): Promise<void> {
    this.isClosed = true;
    clearTimeout(this.timer);
  }

  private sleep(): void {
    const dueIn = this.roundAt + this.host.config().lockWait.checkIntervalMs - performance.now();
    this.timer = setTimeout(() => this.wake(), Math.max(1, Math.min(dueIn, LONGEST_SLEEP_MS))).unref();
  }

  private wake(): void {
    const { lockWait, warehouses } = this.host.config();
    for (const [name, watched] of this.watched) {
      if (!Number.isFinite(lockWait.checkIntervalMs) || !this.serverToAsk(name)) this.forget(name, watched);
      if (!warehouses.has(name)) this.watched.delete(name);
    }
    if (performance.now() >= this.roundAt + lockWait.checkIntervalMs) this.round();
    this.sleep();
  }

  /** Once there are waiters, a warehouse is watched until they have gone, or its alert would never end. */
  private round(): void {
    const due = this.inUseSince(this.roundAt);
    this.roundAt = performance.now();
    for (const [name, { waiting, failure }] of this.watched) if (waiting > 0 && failure === undefined) due.add(name);
    for (const [name, watched] of this.watched) if (!due.has(name)) this.forget(name, watched);
    for (const name of due) {
      if (!this.serverToAsk(name) || this.watched.get(name)?.unfinished) continue;
      this.report(name).catch((error: unknown) => this.host.log.error({ err: error }, 'fault in the lock watch'));
    }
  }

  private inUseSince(time: number): Set<string> {
    const names = new Set<string>();
    for (const client of this.host.clients()) {
      const { run } = client;
      const name = serverOf(client);
      if (names.has(name)) continue;
      if (client.worksOn(name) || (run && run.arrivedAt >= time && run.statement.action.kind !== 'gateway'))
        names.add(name);
    }
    return names;
  }

  /** A paused or suspended warehouse is left alone, unless it still has work: that may be just what is stuck. */
  private serverToAsk(name: string): ServerBackend | undefined {
    const backend = this.host.config().warehouses.get(name)?.backend;
    if (!isServer(backend) || this.isClosed) return undefined;
    if (this.host.admission.warehouse(name).door.state === 'running') return backend;
    return [...this.host.clients()].some((client) => client.worksOn(name)) ? backend : undefined;
  }

  private async check(warehouse: string, watched: Watched): Promise<LockReport> {
    const report = buildReport(await this.look(warehouse, watched), gatewayView(this.host, warehouse));
    const { alertThreshold, checkIntervalMs } = this.host.config().lockWait;
    // A server too busy to answer has not lost its waiters.
    watched.waiting = watched.failure === undefined ? report.waiting : Math.max(watched.waiting, report.waiting);
    if (report.waiting > alertThreshold && Number.isFinite(checkIntervalMs)) {
      const [first] = report.chains;
      const sentences = [showWaiting(report), ...(first ? [showChain(first), ...first.remedy] : [])];
      this.host.alerts.raise('lock-waits', warehouse, sentences.join(' '));
    } else if (watched.failure === undefined) this.host.alerts.clear('lock-waits', warehouse);
    return report;
  }

  private async look(warehouse: string, watched: Watched): Promise<Look> {
    const backend = this.serverToAsk(warehouse);
    try {
      const look = backend ? await readLocks(backend, !this.host.config().queryLog.redactLiterals) : noLook([]);
      watched.failure = undefined;
      return look;
    } catch (error) {
      const { message } = error as Error;
      if (message !== watched.failure) this.host.log.warn({ warehouse }, `cannot check for lock waits: ${message}`);
      watched.failure = message;
      return noLook([`The server could not be asked: ${message}.`]);
    }
  }

  private forget(warehouse: string, watched: Watched): void {
    watched.waiting = 0;
    this.host.alerts.clear('lock-waits', warehouse);
  }
}
