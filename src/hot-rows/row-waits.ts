import { GatewayError } from '../errors.js';
import type { Doorway } from '../routing/doorway.js';
import type { Task } from '../routing/task.js';
import type { Amounts, RowAccess } from './access.js';
import { Alarm } from './alarm.js';
import type { Gate, Pass } from './gate.js';
import type { Gates } from './gates.js';
import type { HotRowHost } from './host.js';
import type { RowJob } from './job.js';
import type { Line } from './line.js';
import { Member } from './member.js';
import type { RowRecord } from './row-record.js';
import type { CounterClient } from './strategies/strategy.js';

export interface RowClient extends CounterClient {
  readonly doorway: Doorway;
}

/** One client's place in a row's line or at its gate, and its wait there. */
export class RowWaits {
  private readonly alarm: Alarm;
  private turn: { readonly line: Line; readonly member: Member } | undefined = undefined;
  private admission: { readonly gate: Gate; readonly pass: Pass; readonly job: RowJob } | undefined = undefined;

  constructor(
    private readonly client: RowClient,
    private readonly host: HotRowHost,
    private readonly gates: Gates,
  ) {
    this.alarm = new Alarm(host.admission.clock, client);
  }

  /** True if it was merged and has been answered. Otherwise it has the row to itself. */
  *merge(job: RowJob, row: RowAccess, amounts: Amounts, record: RowRecord): Task<boolean> {
    this.checkRoom(record, row);
    const member = new Member(job, row, amounts, this.client);
    const line = record.lineFor(job.lane, this.host.admission.clock);
    this.turn = { line, member };
    line.join(member);
    if (member.isPending) {
      job.run.stage = 'merging';
      yield* this.waitWhile(
        job,
        record,
        () => member.isPending,
        (why) => line.withdraw(member, why),
      );
    }
    if (member.state === 'failed') throw member.error;
    member.answer?.();
    return member.state === 'answered';
  }

  *passGate(job: RowJob, row: RowAccess, record: RowRecord): Task {
    const { client } = this;
    this.checkRoom(record, row);
    const gate = this.gates.gateFor(record, job.lane);
    const pass = gate.enter(client);
    this.admission = { gate, pass, job };
    if (pass.isGranted) return;
    job.run.stage = 'waiting for row';
    try {
      yield* this.waitWhile(job, record, () => !pass.isGranted, rethrow);
      // A pause does not wait for those at a gate, as it does for those in a line.
      if (!client.doorway.isOpen) yield* client.doorway.pass(job.run);
    } catch (why) {
      this.leaveGate();
      throw why;
    }
  }

  /** The job has taken no lock that the others would wait for. */
  onNothingLocked(job: RowJob): void {
    if (this.admission?.job === job) this.leaveGate();
  }

  endTransaction(): void {
    const { turn } = this;
    this.turn = undefined;
    if (turn?.member.state === 'alone') turn.line.release();
    this.leaveGate();
  }

  /** A statement that is on its way to the server goes on, as it would without the gateway. */
  leave(): void {
    const { turn } = this;
    this.alarm.stop();
    if (turn) turn.member.isGone = true;
    if (turn?.member.state === 'waiting') turn.line.withdraw(turn.member, undefined);
  }

  /** `giveUp` hears of a cancel, and of the end of the time that the server would have allowed. */
  private *waitWhile(job: RowJob, record: RowRecord, waits: () => boolean, giveUp: (why: unknown) => void): Task {
    const { client } = this;
    const limit = job.timeLimit();
    const deadline = job.run.arrivedAt + (limit?.ms ?? Number.POSITIVE_INFINITY);
    record.beginWait(job.run);
    try {
      while (waits()) {
        try {
          client.throwIfCancelled();
          if (limit && this.alarm.hasPassed(deadline)) throw limit.error;
        } catch (why) {
          giveUp(why);
        }
        if (waits()) yield;
      }
    } finally {
      record.endWait(job.run);
    }
  }

  leaveGate(): void {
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

function rethrow(why: unknown): never {
  throw why;
}
