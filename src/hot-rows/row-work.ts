import type { Task } from '../routing/task.js';
import type { Plan } from '../statement/plan.js';
import type { RowPlan } from '../statement/rows/plan.js';
import type { RowAccess } from './access.js';
import type { Gates } from './gates.js';
import type { HotRowHost } from './host.js';
import type { RowJob } from './job.js';
import type { Reading, Readings } from './readings.js';
import type { RowRecord } from './row-record.js';
import { type RowClient, RowWaits } from './row-waits.js';
import type { CounterSession, Strategies, StrategyName } from './strategies/strategy.js';

const UNREAD: Partial<Reading> = { row: undefined, record: undefined, increment: undefined, reason: undefined };

/** Decides what becomes of one client's statements on rows that others may want too. */
export class RowWork {
  private readonly counters: CounterSession;
  /** The last job that went on to a server. */
  private passed: RowJob | undefined = undefined;
  private readonly waits: RowWaits;

  constructor(
    private readonly client: RowClient,
    private readonly host: HotRowHost,
    private readonly strategies: Strategies,
    private readonly readings: Readings,
    gates: Gates,
  ) {
    this.waits = new RowWaits(client, host, gates);
    this.counters = strategies.sessionOf(client);
  }

  /** Whether a text with these plans must come to `approach`. */
  concerns(plans: readonly Plan[]): boolean {
    return plans[0]?.row?.form.locks === true || this.counters.isInvolved;
  }

  readsCounters(plans: readonly Plan[]): boolean {
    return this.counters.isInvolved && plans.some((plan) => this.counters.readsCounters(plan));
  }

  /** Whether a point read must take the plain path. */
  isBehind(plan: Plan): boolean {
    return this.counters.isInvolved && this.counters.isBehind(plan);
  }

  /** True if the job has been answered. Otherwise it may now go to its server. */
  *approach(job: RowJob): Task<boolean> {
    const { client, counters, waits, readings } = this;
    this.dropPassed();
    const plan = job.plans.length === 1 ? job.plans[0]?.row : undefined;
    const opens = job.standing === 'opening' && plan !== undefined && keepsRowLocked(plan) && job.isPoint;
    const counts = opens || plan?.increment !== undefined;
    const reading =
      plan && (counts || counters.isInvolved) ? readings.read(job, plan, client.facts, counts) : undefined;
    const { row, record, increment, reason } = reading ?? UNREAD;
    const amounts = increment?.amounts;
    if (row && record) {
      record.count(row, job.run);
      record.reason = reason ?? record.reason;
      if (row.plan.increment) record.strategy = this.strategyOf(row);
    }
    if (counters.isInvolved && (yield* counters.meet(job, job.isPoint ? row : undefined, increment))) return true;
    let isAnswered = false;
    if (row && record) {
      const hindrance = this.hindrance(job, record);
      const merges = job.standing === 'alone' && hindrance === undefined;
      if (amounts && merges) isAnswered = yield* waits.merge(job, row, amounts, record);
      else if (amounts) record.reason = hindrance ?? 'it is part of a transaction';
      if (opens && job.standing === 'opening' && hindrance === undefined) yield* waits.passGate(job, row, record);
      if (!isAnswered) record.updates++;
    }
    job.run.stage = isAnswered ? 'running' : 'planning';
    this.passed = job;
    return isAnswered;
  }

  /** Call when the client has its reply. */
  endStatement(): void {
    const { passed, counters } = this;
    if (!passed) return;
    const { error, affectedRows, resultRows } = passed.run;
    const foundRow = error === undefined && affectedRows + resultRows > 0;
    this.passed = undefined;
    if (counters.isInvolved) counters.endStatement(foundRow);
    if (!foundRow) this.waits.onNothingLocked(passed);
  }

  endTransaction(): void {
    this.endStatement();
    this.waits.endTransaction();
    if (this.counters.isInvolved) this.counters.endTransaction();
  }

  /** The server has let go of the client's locks, though the client is still in a transaction, or in its next. */
  onUnlocked(): void {
    this.waits.leaveGate();
  }

  leave(): void {
    this.waits.leave();
    this.dropPassed();
    this.endTransaction();
  }

  /** What became of it will not be known. */
  private dropPassed(): void {
    if (this.passed && this.counters.isInvolved) this.counters.endStatement(false);
    this.passed = undefined;
  }

  private strategyOf({ plan: { table, increment } }: RowAccess): StrategyName {
    let chosen: StrategyName = 'merge';
    for (const { column } of increment?.counters ?? []) {
      const strategy = this.strategies.strategyOf(this.client.facts, table, column.name);
      if (chosen === 'merge' || strategy === 'off') chosen = strategy;
    }
    return chosen;
  }

  /** Why it may not wait in the gateway. */
  private hindrance(job: RowJob, { strategy }: RowRecord): string | undefined {
    if (!this.host.config().hotRows.merging) return 'hot-rows.merging is false';
    return strategy === 'off' ? "its counter's strategy is off" : job.obstacle;
  }
}

/** An upsert is a fixed plan even when its key is an expression, and so may be on any row. */
function keepsRowLocked({ form, table, isUnique }: RowPlan): boolean {
  return form.locks && isUnique && !table.locksBriefly;
}
