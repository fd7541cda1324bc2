import { setTimeout as delay } from 'node:timers/promises';
import type { Logger } from 'pino';
import type { LiveConfig } from '../config/config.js';
import { valueOrDefault } from '../config/engine-values.js';
import { type Chore, failedScan, GaveWay } from './chore.js';
import { type Run, Runs } from './runs.js';

const LOOK_EVERY_MS = 100;
/** How soon a reload is noticed. */
const TICK_MS = 1000;
/** Work that is under way is not thrown away for a moment's wait. */
const BEARABLE_WAIT_MS = 1000;

export interface MaintenanceHost {
  readonly config: LiveConfig;
  readonly log: Logger;
  /** What is due, the most pressing first. */
  findChores(warehouse: string, signal: AbortSignal): Promise<Chore[]>;
  /** The warehouse is running, and no other gateway looks after it. */
  isScheduledHere(warehouse: string): boolean;
  /** Of the statements that wait for a slot or a connection there. Undefined if none does. */
  longestWaitMs(warehouse: string): number | undefined;
}

interface Round {
  readonly stop: AbortController;
  readonly isScheduled: boolean;
  readonly runs: Promise<Run[]>;
}

/** Runs the engines' own maintenance in rounds, one at a time for each warehouse, and only while no user waits. */
export class Maintenance {
  readonly runs: Runs;
  private readonly rounds = new Map<string, Round>();
  private readonly timer = setInterval(() => this.tick(), TICK_MS).unref();
  private scheduledAt = performance.now();
  private running = 0;

  constructor(private readonly host: MaintenanceHost) {
    this.runs = new Runs(host.log);
  }

  /** A round that begins after this call. */
  async runNow(warehouse: string, signal: AbortSignal): Promise<Run[]> {
    for (; this.rounds.has(warehouse); signal.throwIfAborted()) await delay(LOOK_EVERY_MS);
    const { stop, runs } = this.begin(warehouse, false);
    const cancel = (): void => stop.abort(new GaveWay('it was cancelled'));
    signal.addEventListener('abort', cancel);
    return runs.finally(() => signal.removeEventListener('abort', cancel));
  }

  /** Settles when the warehouse's server has stopped. */
  async rest(warehouse: string, why: string): Promise<void> {
    const round = this.rounds.get(warehouse);
    round?.stop.abort(new GaveWay(why));
    await round?.runs;
  }

  async close(): Promise<void> {
    clearInterval(this.timer);
    await Promise.all([...this.rounds.keys()].map((name) => this.rest(name, 'the gateway is shutting down')));
  }

  private get intervalMs(): number {
    return valueOrDefault(this.host.config().engine, 'auto-vacuum.scan.interval');
  }

  private tick(): void {
    const { engine, warehouses } = this.host.config();
    if (!valueOrDefault(engine, 'auto-vacuum.enabled')) {
      for (const [name, round] of this.rounds)
        if (round.isScheduled) void this.rest(name, 'auto-vacuum was switched off');
    } else if (performance.now() >= this.scheduledAt + this.intervalMs) {
      this.scheduledAt = performance.now();
      for (const name of warehouses.keys())
        if (!this.rounds.has(name) && this.host.isScheduledHere(name)) this.begin(name, true);
    }
  }

  private begin(warehouse: string, isScheduled: boolean): Round {
    const stop = new AbortController();
    const runs = this.work(warehouse, stop.signal).finally(() => this.rounds.delete(warehouse));
    const round = { stop, isScheduled, runs };
    this.rounds.set(warehouse, round);
    return round;
  }

  /** It never rejects. */
  private async work(warehouse: string, signal: AbortSignal): Promise<Run[]> {
    const patientUntil = performance.now() + this.intervalMs;
    const chores = await this.find(warehouse, signal);
    const runs: Run[] = [];
    const underWay: Promise<void>[] = [];
    for (const chore of chores) {
      const run = this.runs.add(warehouse, chore);
      runs.push(run);
      while (this.mustWait(run, patientUntil) && !signal.aborted) await delay(LOOK_EVERY_MS);
      if (signal.aborted || run.message !== undefined) {
        this.runs.finish(run, signal.reason ?? new GaveWay(run.message));
        break;
      }
      underWay.push(this.perform(run, signal));
    }
    await Promise.all(underWay);
    return runs;
  }

  private async find(warehouse: string, signal: AbortSignal): Promise<Chore[]> {
    try {
      return await this.host.findChores(warehouse, signal);
    } catch (error) {
      return signal.aborted ? [] : [failedScan({ database: undefined }, error)];
    }
  }

  /** Notes in the run what holds it up. A round gives up when statements still wait at the time of the next. */
  private mustWait(run: Run, patientUntil: number): boolean {
    run.message = run.chore.operation === 'SCAN' ? undefined : this.obstacle(run.warehouse);
    return run.message !== undefined && !(performance.now() > patientUntil && this.isWaitedFor(run.warehouse));
  }

  private isWaitedFor(warehouse: string): boolean {
    return this.host.longestWaitMs(warehouse) !== undefined;
  }

  private obstacle(warehouse: string): string | undefined {
    if (this.isWaitedFor(warehouse)) return 'statements are waiting';
    const threads = valueOrDefault(this.host.config().engine, 'auto-vacuum.scan.threads');
    return this.running < threads ? undefined : `auto-vacuum.scan.threads = ${threads}`;
  }

  private async perform(run: Run, ofRound: AbortSignal): Promise<void> {
    const stop = new AbortController();
    const watch = setInterval(() => {
      const waitedMs = this.host.longestWaitMs(run.warehouse) ?? 0;
      if (ofRound.aborted) stop.abort(ofRound.reason);
      else if (waitedMs >= BEARABLE_WAIT_MS) stop.abort(new GaveWay('statements are waiting'));
    }, LOOK_EVERY_MS);
    const startedAt = performance.now();
    run.status = 'running';
    this.running++;
    const error = await run.chore.run(stop.signal).catch((thrown: unknown) => thrown);
    this.running--;
    clearInterval(watch);
    run.durationMs = Math.round(performance.now() - startedAt);
    this.runs.finish(run, error);
  }
}
