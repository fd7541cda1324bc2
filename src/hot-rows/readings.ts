import type { LiveConfig } from '../config/config.js';
import type { IncrementPlan, RowPlan } from '../statement/rows/plan.js';
import type { Amounts, RowAccess } from './access.js';
import type { RowJob, Values } from './job.js';
import { accessOf } from './read-access.js';
import { readAmounts } from './read-amounts.js';
import type { Place, RowRecord } from './row-record.js';
import type { RowRegister } from './row-register.js';
import type { Increment } from './strategies/strategy.js';

/** What the values of one execution say. */
export interface Reading {
  readonly row: RowAccess;
  /** Only for a row that is counted. */
  readonly record: RowRecord | undefined;
  readonly increment: Increment | undefined;
  /** Why an increment cannot be summed. */
  readonly reason: string | undefined;
}

interface Memo {
  readonly text: Buffer;
  readonly parameters: Buffer;
  readonly variant: string;
  readonly database: string;
  readonly isPoint: boolean;
  readonly reading: Reading;
}

/** A row must have had so many statements before one of them is worth a copy. */
const BUSY = 16;

/** Reads jobs. The increments of a hot row are often the same bytes, so the last of each plan is remembered. */
export class Readings {
  private readonly memos = new WeakMap<RowPlan, Memo>();

  constructor(
    private readonly config: LiveConfig,
    private readonly rows: RowRegister,
  ) {}

  /** `counts`: its row goes into the register. */
  read(job: RowJob, plan: RowPlan, place: Place, counts: boolean): Reading | undefined {
    const memo = this.memos.get(plan);
    if (memo && repeats(job, place, memo)) return memo.reading;
    const values = job.values();
    const row = values && accessOf(plan, values);
    if (!values || !row) return undefined;
    const record = counts ? this.rows.recordOf(place, row) : undefined;
    const amounts = plan.increment && this.amountsOf(job, plan.increment, values);
    const reading =
      typeof amounts === 'string'
        ? { row, record, increment: undefined, reason: amounts }
        : { row, record, increment: amounts && { row, amounts }, reason: undefined };
    const { parameters, isPoint, run } = job;
    if (reading.increment && parameters && record && record.statements >= BUSY) {
      const copies = { text: Buffer.from(run.text.bytes), parameters: Buffer.from(parameters) };
      this.memos.set(plan, { ...copies, variant: job.variant(), database: place.database, isPoint, reading });
    }
    return reading;
  }

  private amountsOf(job: RowJob, plan: IncrementPlan, values: Values): Amounts | string {
    if (plan.obstacle !== undefined) return plan.obstacle;
    if (job.isPoint) return readAmounts(plan, values, job.variant());
    return this.config().fixedPlan.enabled
      ? "it is no fixed plan: a key's value has another type than its column, or it may run a user's code"
      : 'fixed-plan.enabled is false';
  }
}

function repeats(job: RowJob, { database }: Place, memo: Memo): boolean {
  const { parameters } = job;
  return (
    memo.text.equals(job.run.text.bytes) &&
    parameters?.length === memo.parameters.length &&
    (parameters.length === 0 || memo.parameters.equals(parameters)) &&
    memo.variant === job.variant() &&
    memo.database === database &&
    memo.isPoint === job.isPoint &&
    memo.reading.record?.isForgotten === false
  );
}
