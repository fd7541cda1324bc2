import { createHistogram, type RecordableHistogram } from 'node:perf_hooks';
import type { StatementRun } from '../activity.js';
import { countShortcuts, SHORTCUT_KINDS, type ShortcutCounts } from '../shortcuts.js';

const MAX_MICROS = 2 ** 36;

/** Counts and latencies of finished statements, in a fixed amount of memory. */
export class Tally {
  calls = 0;
  errors = 0;
  fixedPlans = 0;
  readonly shortcuts: ShortcutCounts = {};
  rows = 0;
  totalMs = 0;
  maxMs = 0;
  queuedMs = 0;
  /** Of the last statement. */
  queue: string | undefined = undefined;
  /** Absent until the second call, so that a flood of one-off statements allocates none. */
  private micros: RecordableHistogram | undefined = undefined;

  count(run: StatementRun, durationMs: number): void {
    if (this.calls > 0) this.histogram().record(toMicros(durationMs));
    this.calls++;
    if (run.error) this.errors++;
    if (run.fixedPlan) this.fixedPlans++;
    if (run.shortcuts) countShortcuts(this.shortcuts, run.shortcuts);
    this.rows += Math.max(run.resultRows, run.affectedRows);
    this.totalMs += durationMs;
    this.queuedMs += run.queuedMs;
    this.queue = run.placement?.queue;
    if (durationMs > this.maxMs) this.maxMs = durationMs;
  }

  absorb(other: Tally): void {
    if (other.micros) this.histogram().add(other.micros);
    else this.histogram().record(toMicros(other.maxMs));
    this.calls += other.calls;
    this.errors += other.errors;
    this.fixedPlans += other.fixedPlans;
    for (const kind of SHORTCUT_KINDS)
      this.shortcuts[kind] = (this.shortcuts[kind] ?? 0) + (other.shortcuts[kind] ?? 0);
    this.rows += other.rows;
    this.totalMs += other.totalMs;
    this.queuedMs += other.queuedMs;
    this.maxMs = Math.max(this.maxMs, other.maxMs);
  }

  /** Within 7% of the true value. */
  percentileMs(percentile: number): number {
    return this.micros ? Math.min(this.micros.percentile(percentile) / 1000, this.maxMs) : this.maxMs;
  }

  private histogram(): RecordableHistogram {
    if (!this.micros) {
      this.micros = createHistogram({ highest: MAX_MICROS, figures: 1 });
      if (this.calls === 1) this.micros.record(toMicros(this.maxMs));
    }
    return this.micros;
  }
}

function toMicros(ms: number): number {
  return Math.min(Math.max(Math.round(ms * 1000), 1), MAX_MICROS);
}
