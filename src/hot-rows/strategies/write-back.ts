import { isFailure, messageOf } from '../../own-connections/connection.js';
import { currentMark, type Demand, type Due, Dues } from './dues.js';
import type { Target } from './site.js';
import type { Addition, StoreHome } from './store.js';

const ROWS_PER_TRANSACTION = 200;
const PATIENT_WRITES = 2;
const RETRY_MS = 200;
const LONGEST_RETRY_MS = 2000;
/** One failure may be no more than a connection that had died. */
const FAILURES_OF_AN_OUTAGE = 2;
/** How long a wait lasts that must not depend on anybody's lock. */
export const BRIEF_MS = 1000;

/** What a store does for its write-back. */
export interface Writer {
  /** Once this resolves, `write` covers all that was owed when it was called. The first call finds what a crash left. */
  seal(): Promise<void>;
  /**
   * One transaction, which may be repeated whatever its outcome. For each row, whether it was written. Unless it
   * `waits`, it passes over rows that it cannot lock at once.
   */
  write(rows: readonly Target[], waits: boolean): Promise<boolean[]>;
  /** Sets aside what the server has rejected. */
  keep(row: Target, reason: string): Promise<void>;
}

export interface Wait {
  /** Whether the demand was met. */
  readonly outcome: Promise<boolean>;
  stop(): void;
}

/**
 * Decides when a store's amounts are written, and tells those who wait for them.
 * - A round writes all rows that it can lock at once. One round runs at a time, and those who wait share the next.
 * - A locked row is then waited for apart, so it holds up no other.
 * - While the warehouse is paused or suspended, a round runs only for somebody who waits.
 */
export class WriteBack {
  readonly dues = new Dues();
  /** Until the first round, any row may be owed something. */
  isRecovering = true;
  /** Why the last attempt did not reach the server. */
  trouble: string | undefined;
  readonly totals = { increments: 0, updates: 0 };
  private failures = 0;
  private hits = 0;
  private sealedMark = -1;
  private round: Promise<void> | undefined;
  private timer: NodeJS.Timeout | undefined;
  private dueAt = Number.POSITIVE_INFINITY;
  private isStopped = false;
  /** In the order of their turns for a patient write. */
  private readonly locked = new Set<Due>();
  private readonly writing = new Set<Due>();
  private readonly patient = new Set<Due>();
  private readonly waits = new Set<() => void>();
  private readonly stopWatching: () => void;

  constructor(
    private readonly writer: Writer,
    private readonly home: StoreHome,
  ) {
    this.stopWatching = home.site.server.door.wakeOnChange(() => this.schedule(0));
    this.schedule(0);
  }

  get isBehind(): boolean {
    return this.isRecovering || this.dues.size > 0;
  }

  get isOutage(): boolean {
    return this.failures >= FAILURES_OF_AN_OUTAGE;
  }

  get waiting(): number {
    return this.waits.size;
  }

  owe(target: Target, { options, count }: Pick<Addition, 'options' | 'count'>, countsHits: boolean): void {
    this.dues.add(target, count);
    this.totals.increments++;
    this.schedule(countsHits && ++this.hits >= options.max_hits ? 0 : options.window_ms);
  }

  /** For amounts that were found in the store, which may be older than anything. */
  oweFound(target: Target): void {
    this.dues.add(target, undefined).first = 0;
    this.schedule(0);
  }

  owes(demand: Demand): boolean {
    return this.isRecovering || (this.dues.size > 0 && !this.dues.matching(demand).next().done);
  }

  /** It gives up after `ms`, or in an outage. A brief one also gives up once only stalled rows are left. */
  wait(demand: Demand, ms: number, isBrief: boolean): Wait {
    let resolve: (isMet: boolean) => void;
    const outcome = new Promise<boolean>((given) => {
      resolve = given;
    });
    const stop = (): void => {
      clearTimeout(timer);
      this.waits.delete(look);
      resolve(!this.owes(demand));
    };
    const timer = ms < 2 ** 31 ? setTimeout(stop, ms) : undefined;
    const failuresBefore = isBrief ? 0 : this.failures;
    const look = (): void => {
      const isHopeless = this.isStopped || (this.isOutage && this.failures !== failuresBefore);
      if (isHopeless || !this.owes(demand) || (isBrief && this.onlyStalled(demand))) stop();
      else if (this.needsRound(demand)) this.schedule(0);
      else if (!this.round && this.patient.size === 0) this.schedule(RETRY_MS);
    };
    this.waits.add(look);
    look();
    return { outcome, stop };
  }

  /** Whether all that is owed now was written in time. */
  flush(ms: number, rowId?: string): Promise<boolean> {
    return this.wait({ rowId, mark: currentMark() }, ms, true).outcome;
  }

  schedule(ms: number): void {
    const delay = this.failures > 0 ? Math.min(this.failures * RETRY_MS, LONGEST_RETRY_MS) : ms;
    const at = performance.now() + delay;
    if (at >= this.dueAt) return;
    this.dueAt = at;
    if (!this.round) this.arm();
  }

  stop(): void {
    this.isStopped = true;
    clearTimeout(this.timer);
    this.stopWatching();
    this.report();
  }

  private onlyStalled(demand: Demand): boolean {
    if (this.isRecovering) return false;
    for (const due of this.dues.matching(demand)) if (!due.isStalled) return false;
    return true;
  }

  /** A row that was found locked has its patient write coming. */
  private needsRound(demand: Demand): boolean {
    if (this.isRecovering) return true;
    for (const due of this.dues.matching(demand)) if (!this.locked.has(due) && !this.writing.has(due)) return true;
    return false;
  }

  private get mayWrite(): boolean {
    return !this.isStopped && (this.home.site.server.door.state === 'running' || this.waits.size > 0);
  }

  private arm(): void {
    clearTimeout(this.timer);
    if (this.dueAt === Number.POSITIVE_INFINITY || this.isStopped) return;
    const delay = this.dueAt - performance.now();
    // A timer would add a millisecond to every statement that waits.
    if (delay <= 0) setImmediate(this.start);
    else this.timer = setTimeout(this.start, delay).unref();
  }

  private readonly start = (): void => {
    if (this.round) return;
    clearTimeout(this.timer);
    this.dueAt = Number.POSITIVE_INFINITY;
    if (!this.mayWrite) return;
    this.round = this.runRound().then(() => {
      this.round = undefined;
      this.report();
      this.arm();
    });
  };

  private async runRound(): Promise<void> {
    const mark = currentMark();
    this.hits = 0;
    try {
      await this.writer.seal();
      this.sealedMark = mark;
      this.isRecovering = false;
      const rows = [...this.dues.matching({ rowId: undefined, mark })].filter((due) => !this.writing.has(due));
      for (const due of rows) this.writing.add(due);
      try {
        for (let at = 0; at < rows.length; at += ROWS_PER_TRANSACTION) {
          await this.write(rows.slice(at, at + ROWS_PER_TRANSACTION), false);
        }
      } finally {
        for (const due of rows) this.writing.delete(due);
      }
      this.setTrouble(undefined);
      if (this.locked.size > 0) this.schedule(RETRY_MS);
      this.writePatiently();
    } catch (error) {
      this.setTrouble(messageOf(error));
    }
  }

  private async write(rows: readonly Due[], waits: boolean): Promise<void> {
    const mark = this.sealedMark;
    let written: readonly boolean[] = [];
    try {
      written = await this.writer.write(rows, waits);
    } catch (error) {
      if (isFailure(error, 'locked')) for (const due of rows) due.isStalled = true;
      else if (!isFailure(error, 'rejected', 'missing')) throw error;
      else return this.sortOut(rows, error.message, mark);
    }
    for (const [at, due] of rows.entries()) {
      if (written[at]) {
        this.settle(due, mark);
        this.totals.updates++;
        due.count?.();
      } else this.locked.add(due);
    }
  }

  /** Finds the rows that the server rejects, so that the others get through. */
  private async sortOut(rows: readonly Due[], reason: string, mark: number): Promise<void> {
    const [only, second] = rows;
    if (second) for (const due of rows) await this.write([due], false);
    if (!only || second) return;
    await this.writer.keep(only, reason);
    this.settle(only, mark);
    this.home.log.warn({ row: this.home.site.describe(only.key), reason }, 'keeping amounts that cannot be written');
    this.home.distrust();
    this.home.review();
  }

  private settle(due: Due, mark: number): void {
    this.locked.delete(due);
    this.dues.settle(due, mark);
  }

  /** Stalled rows leave a place free for one that is locked only for a moment. */
  private writePatiently(): void {
    const turns = [...this.locked].sort((a, b) => Number(a.isStalled) - Number(b.isStalled));
    for (const due of turns) {
      if (!this.mayWrite || this.patient.size >= PATIENT_WRITES) return;
      if (due.isStalled && [...this.patient].some(({ isStalled }) => isStalled)) return;
      if (this.writing.has(due)) continue;
      this.locked.delete(due);
      this.writing.add(due);
      this.patient.add(due);
      void this.write([due], true)
        .catch((error: unknown) => this.setTrouble(messageOf(error)))
        .then(() => {
          this.writing.delete(due);
          this.patient.delete(due);
          // A round may have passed over its newer amounts meanwhile.
          if (this.owes({ rowId: due.id, mark: this.sealedMark })) this.schedule(RETRY_MS);
          if (this.failures === 0 && !due.isStalled) this.writePatiently();
          this.report();
        });
    }
  }

  private setTrouble(trouble: string | undefined): void {
    if (trouble === undefined && this.failures === 0) return;
    this.trouble = trouble;
    this.failures = trouble === undefined ? 0 : this.failures + 1;
    if (trouble !== undefined) this.home.distrust();
    this.schedule(0);
    this.home.review();
  }

  private report(): void {
    for (const look of [...this.waits]) look();
  }
}
