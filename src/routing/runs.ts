import { LOCAL } from '../admission/queue-properties.js';
import type { StatementRun } from '../catalog/activity.js';
import type { SqlError } from '../errors.js';
import { Fifo } from '../pool/fifo.js';
import { lastingCopy } from '../statement/lasting-copy.js';
import type { SqlText, StatementShape } from '../statement/shape.js';

export interface RunRecorder {
  nextSequence(): number;
  record(run: StatementRun): void;
}

interface TrackedRun extends StatementRun {
  /** False for a statement that is only prepared, which is worth recording only if that fails. */
  readonly executes: boolean;
}

/** The unfinished statements of one client. They finish in the order in which they began. */
export class Runs {
  private readonly unfinished = new Fifo<TrackedRun>();
  private last: StatementRun | undefined;

  constructor(private readonly recorder: RunRecorder) {}

  get current(): StatementRun | undefined {
    return this.unfinished.first ?? this.last;
  }

  /** The text must hold a statement. */
  start(text: SqlText, executes: boolean, arrivedAt: number = performance.now()): StatementRun {
    const { statements } = text.shape;
    const governed = statements.length > 1 ? statements.find((statement) => statement.governedAs) : undefined;
    const run: TrackedRun = {
      sequence: this.recorder.nextSequence(),
      text,
      statement: governed ?? (statements[0] as StatementShape),
      arrivedAt,
      stage: 'planning',
      placement: undefined,
      fixedPlan: false,
      queuedMs: 0,
      resource: LOCAL,
      detour: undefined,
      estimatedCost: undefined,
      shortcuts: undefined,
      resultRows: 0,
      affectedRows: 0,
      error: undefined,
      executes,
    };
    this.unfinished.push(run);
    return run;
  }

  /** The newest run will be started again. */
  forget(): void {
    this.unfinished.pop();
  }

  /** Finishes this run, and any that began before it. */
  finishThrough(run: StatementRun): void {
    while (this.unfinished.first && this.unfinished.first.sequence <= run.sequence) this.finishOldest();
  }

  finishBefore(run: StatementRun): void {
    while (this.unfinished.first && this.unfinished.first.sequence < run.sequence) this.finishOldest();
  }

  finishAll(): void {
    while (this.unfinished.length > 0) this.finishOldest();
  }

  /** The oldest statement failed, so those behind it never run. */
  fail(error: SqlError): void {
    const run = this.unfinished.first;
    if (!run) return;
    run.error = error;
    this.finishOldest();
    while (this.unfinished.shift());
  }

  /** For an idle client, whose last text may still lie where it arrived. */
  copyLastText(): void {
    const text = this.last?.text;
    if (text && text.bytes.length < text.bytes.buffer.byteLength) text.bytes = lastingCopy(text.bytes);
  }

  private finishOldest(): void {
    const run = this.unfinished.shift() as TrackedRun;
    // An idle client must not keep a huge text alive.
    this.last = run.text.bytes.length <= 64 * 1024 ? run : undefined;
    if (run.executes || run.error) this.recorder.record(run);
  }
}
