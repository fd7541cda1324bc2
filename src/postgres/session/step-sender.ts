import type { StatementRun } from '../../catalog/activity.js';
import type { Lane } from '../../pool/loan.js';
import type { Task } from '../../routing/task.js';
import { isPlainRead } from '../../spill/reply-spool.js';
import type { Plan } from '../../statement/plan.js';
import type { StatementShape } from '../../statement/shape.js';
import { Status } from '../protocol/codes.js';
import { type Lease, Show } from '../server/lease.js';
import { abortTransaction, runOwn } from '../server/own-statements.js';
import { applySettings, commitSettings, setupWatcher } from '../server/session-setup.js';
import type { Client } from './client.js';
import type { Progress } from './progress.js';
import { awaitsReplies, collectReplies } from './replies.js';
import { endsBatch, Reach, type Step } from './step.js';
import { StepWriter } from './step-writer.js';
import { controlsTransaction } from './transaction.js';

const NO_STATEMENTS: readonly StatementShape[] = [];

/** Gets a server session ready for a step that has been admitted, and sends it there. */
export class StepSender {
  readonly writer: StepWriter;

  constructor(private readonly client: Client) {
    this.writer = new StepWriter(client);
  }

  /** Undefined: it needs `getReady`. */
  readyLease(step: Step): Lease | undefined {
    const { lease } = this.client.tenancy;
    return lease?.connection.isCongested || this.awaitsBreaker(step) ? undefined : lease;
  }

  /** `begins`: a held transaction starts on the server now. */
  *getReady(step: Step, run: StatementRun | undefined, lane: Lane, begins: boolean): Task<Lease> {
    const { client } = this;
    const { held } = client.transaction;
    if (run) run.stage = 'waiting for connection';
    const lease = client.tenancy.lease ?? (yield* client.tenancy.acquire(lane));
    if (this.awaitsBreaker(step)) {
      yield* collectReplies(client, lease);
      client.transaction.batchIsTimed = false;
      client.breaker.reset();
      client.throwIfCancelled();
    }
    if (begins && held !== undefined && this.replayBegin(lease, held, step)) while (awaitsReplies(client, lease)) yield;
    while (lease.connection.isCongested) {
      yield;
      client.throwIfCancelled();
    }
    return lease;
  }

  /** True if it began a COPY. */
  *send(step: Step, lease: Lease, plans: readonly Plan[], progress: Progress | undefined): Task<boolean> {
    const { tenancy, transaction } = this.client;
    const statements = step.text?.shape.statements ?? NO_STATEMENTS;
    const statement = statements[0];
    const first = step.requests[0];
    tenancy.note(step, plans, progress?.run);
    const cached = progress && tenancy.cachedPlans?.take(step, lease, plans, progress);
    if (progress) progress.isLoneRead = transaction.isFresh && endsBatch(step) && isPlainRead(plans);
    transaction.onSent(statements);
    if (cached && (yield* cached)) return false;
    if (first?.kind === 'query') this.writer.writeQuery(first, lease, progress);
    else yield* this.writer.write(step, lease, progress);
    if (step.reach !== Reach.Execute || step.ending === 'query' || !statement || !needsFollowUp(statement))
      return false;
    return yield* this.followUp(statement, lease);
  }

  /**
   * A cancel that just misses its statement hits the next of the pipeline. That comes to the same while both are in
   * one transaction, so only a statement that could end the transaction waits.
   */
  private awaitsBreaker({ text }: Step): boolean {
    const { breaker, transaction } = this.client;
    return breaker.tripped !== undefined || (transaction.batchIsTimed && !text?.shape.statements[0]?.governedAs);
  }

  /** True if the server must answer before the step is sent. */
  private replayBegin(lease: Lease, sql: string, step: Step): boolean {
    const { transaction } = this.client;
    transaction.held = undefined;
    const amidClient =
      step.ending !== 'query' && !step.requests.some((each) => each.kind === 'bind' && each.head.portal === '');
    runOwn(lease, { sql, amidClient }, Show.Nothing, setupWatcher(lease));
    if (transaction.status !== Status.Failed) return false;
    abortTransaction(lease);
    lease.sync(Show.Nothing);
    return true;
  }

  /** Some statements change how the messages behind them must be read. True if a COPY began. */
  private *followUp(statement: StatementShape, lease: Lease): Task<boolean> {
    const { client } = this;
    const { kind } = statement.action;
    const mustWait = kind === 'copy-in' || kind === 'deallocate' || kind === 'discard-all' || kind === 'prepare';
    const copied = mustWait && (yield* collectReplies(client, lease));
    const lost = client.tenancy.loginSettingsResetBy(statement);
    // DISCARD ALL has committed by now, and an error later in the batch must not undo only our half.
    if (kind === 'discard-all' && lost.length > 0) commitSettings(lease, lost);
    else applySettings(lease, lost, Show.ErrorsOnly);
    return copied;
  }
}

function needsFollowUp(statement: StatementShape): boolean {
  return statement.action.kind !== 'plain' && !controlsTransaction(statement);
}
