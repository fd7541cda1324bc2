import { GatewayError } from '../errors.js';
import type { Task } from '../routing/task.js';
import type { Plan } from '../statement/plan.js';
import type { IncrementPlan } from '../statement/rows/plan.js';
import type { Amounts, RowAccess } from './access.js';
import type { Gate, Pass } from './gate.js';
import type { HotRowHost } from './host.js';
import type { RowJob, Values } from './job.js';
import type { Line } from './line.js';
import { Member } from './member.js';
import { accessOf } from './read-access.js';
import { readAmounts } from './read-amounts.js';
import type { RowRecord } from './row-record.js';
import type { CounterClient, CounterSession, Strategies, StrategyName } from './strategies/strategy.js';
import type { Turns } from './turns.js';

/** Decides what becomes of one client's statements on rows that others may want too. */
export class RowWork {
  private readonly counters: CounterSession;
  /** The last job that went on to a server. */
  private passed: RowJob | undefined = undefined;
  private turn: { readonly line: Line; readonly member: Member } | undefined = undefined;
  private admission: { readonly gate: Gate; readonly pass: Pass; readonly job: RowJob } | undefined = undefined;

  constructor(
    private readonly client: CounterClient,
    private readonly host: HotRowHost,
    private readonly strategies: Strategies,
    private readonly turns: Turns,
  ) {
    this.counters = strategies.sessionOf(client);
  }

  /** Whether a text with these plans must come to `approach`. */
  concerns(plans: readonly Plan[]): boolean {
    return plans[0]?.row?.form.locks === true || this.counters.isInvolved;
  }

  /** Whether a point read must take the plain path. */
  isBehind(plan: Plan): boolean {
    return this.counters.isInvolved && this.counters.isBehind(plan);
  }

  /** True if the job has been answered. Otherwise it may now go to its server. */
  *approach(job: RowJob): Task<boolean> {
    const { client, counters } = this;
    if (this.passed && counters.isInvolved) counters.endStatement(false);
    this.passed = undefined;
    const plan = job.plans.length === 1 ? job.plans[0]?.row : undefined;
    const opens = job.standing === 'opening' && plan?.form.locks === true && job.isPoint;
    const values = plan && (plan.increment || opens || counters.isInvolved) ? job.values() : undefined;
    const row = plan && values && accessOf(plan, values);
    const record = row && (plan.increment || opens) ? this.host.rows.recordOf(client.facts, row) : undefined;
    let amounts: Amounts | undefined;
    if (row && record) {
      record.count(row, job.run);
      if (plan.increment) {
        record.strategy = this.strategyOf(row);
        const reading = this.readIncrement(job, plan.increment, values as Values);
        if (typeof reading === 'string') record.reason = reading;
        else amounts = reading;
      }
    }
    const increment = row && amounts && { row, amounts };
    if (counters.isInvolved && (yield* counters.meet(job, job.isPoint ? row : undefined, increment))) return true;
    if (row && record) {
      const hindrance = this.hindrance(job, record);
      if (amounts && job.standing === 'alone' && !hindrance) {
        const member = this.join(job, row, amounts, record);
        if (member.isPending) yield* this.wait(member, record);
        if (member.state === 'failed') throw member.error;
        if (member.answer) return this.answer(member);
      } else if (amounts) {
        record.reason = hindrance ?? 'it is part of a transaction';
      }
      if (opens && !hindrance) yield* this.passGate(job, row, record);
      record.updates++;
    }
    job.run.stage = 'planning';
    this.passed = job;
    return false;
  }

  /** Call when the client has its reply. */
  endStatement(): void {
    const { passed, admission, counters } = this;
    if (!passed) return;
    const { error, affectedRows, resultRows } = passed.run;
    const foundRow = error === undefined && affectedRows + resultRows > 0;
    this.passed = undefined;
    if (counters.isInvolved) counters.endStatement(foundRow);
    // Its transaction holds no lock that the others would wait for.
    if (admission?.job === passed && !foundRow) this.leaveGate();
  }

  endTransaction(): void {
    const { turn, counters } = this;
    this.endStatement();
    this.turn = undefined;
    if (turn?.member.state === 'alone') turn.line.release();
    this.leaveGate();
    if (counters.isInvolved) counters.endTransaction();
  }

  /** A statement that is on its way to the server goes on, as it would without the gateway. */
  leave(): void {
    const { turn } = this;
    if (turn) turn.member.isGone = true;
    if (turn?.member.state === 'waiting') turn.line.withdraw(turn.member, undefined);
    if (this.passed && this.counters.isInvolved) this.counters.endStatement(false);
    this.passed = undefined;
    this.endTransaction();
  }

  private strategyOf({ plan: { table, increment } }: RowAccess): StrategyName {
    let chosen: StrategyName = 'merge';
    for (const { column } of increment?.counters ?? []) {
      const strategy = this.strategies.strategyOf(this.client.facts, table, column.name);
      if (chosen === 'merge' || strategy === 'off') chosen = strategy;
    }
    return chosen;
  }

  private readIncrement(job: RowJob, plan: IncrementPlan, values: Values): Amounts | string {
    if (plan.obstacle !== undefined) return plan.obstacle;
    if (job.isPoint) return readAmounts(plan, values);
    return this.host.config().fixedPlan.enabled
      ? "it is no fixed plan: a key's value has another type than its column, or it may run a user's code"
      : 'fixed-plan.enabled is false';
  }

  /** Why it may not wait in the gateway. */
  private hindrance(job: RowJob, { strategy }: RowRecord): string | undefined {
    if (!this.host.config().hotRows.merging) return 'hot-rows.merging is false';
    return strategy === 'off' ? "its counter's strategy is off" : job.obstacle;
  }

  private join(job: RowJob, row: RowAccess, amounts: Amounts, record: RowRecord): Member {
    this.checkRoom(record, row);
    const member = new Member(job, row, amounts, this.client);
    const line = this.turns.lineFor(this.client.facts, job.lane, row.id);
    this.turn = { line, member };
    line.join(member);
    return member;
  }

  private *wait(member: Member, record: RowRecord): Task {
    const { line } = this.turn as { line: Line };
    member.job.run.stage = 'merging';
    yield* this.waitWhile(
      member.job,
      record,
      () => member.isPending,
      (why) => line.withdraw(member, why),
    );
  }

  private answer(member: Member): true {
    member.job.run.stage = 'running';
    member.answer?.();
    this.passed = member.job;
    return true;
  }

  private *passGate(job: RowJob, row: RowAccess, record: RowRecord): Task {
    this.checkRoom(record, row);
    const gate = this.turns.gateFor(this.client.facts, job.lane, row.id);
    const pass = gate.enter(this.client);
    this.admission = { gate, pass, job };
    if (pass.isGranted) return;
    job.run.stage = 'waiting for row';
    yield* this.waitWhile(
      job,
      record,
      () => !pass.isGranted,
      (why) => {
        this.leaveGate();
        throw why;
      },
    );
  }

  /** `giveUp` hears of a cancel, and of the end of the time that the server would have allowed. */
  private *waitWhile(job: RowJob, record: RowRecord, waits: () => boolean, giveUp: (why: unknown) => void): Task {
    const { client } = this;
    const limit = job.timeLimit();
    let isLate = false;
    const stopTimer =
      limit &&
      this.host.admission.clock.after(job.run.arrivedAt + limit.ms - performance.now(), () => {
        isLate = true;
        client.wake();
      });
    record.beginWait(job.run);
    try {
      while (waits()) {
        try {
          client.throwIfCancelled();
          if (isLate) throw limit?.error;
        } catch (why) {
          giveUp(why);
        }
        if (waits()) yield;
      }
    } finally {
      stopTimer?.();
      record.endWait(job.run);
    }
  }

  private leaveGate(): void {
    const { admission } = this;
    this.admission = undefined;
    admission?.gate.leave(admission.pass);
  }

  private checkRoom({ waiters }: RowRecord, { plan }: RowAccess): void {
    const { maxWaiters } = this.host.config().hotRows;
    if (waiters < maxWaiters) return;
    const { warehouse } = this.client.facts;
    throw new GatewayError(
      'row-full',
      `too many statements wait for one row of ${plan.table.name} in warehouse ${warehouse}: hot-rows.max-waiters is ${maxWaiters}`,
      { hint: 'sluice.lock_waits shows who holds the row.' },
    );
  }
}
