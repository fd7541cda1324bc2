import type { StatementRun } from '../../catalog/activity.js';
import type { Config } from '../../config/config.js';
import { SqlError } from '../../errors.js';
import { mayRepeat, ServerLost } from '../../routing/recovery.js';
import type { Route } from '../../routing/router.js';
import type { Task } from '../../routing/task.js';
import type { ServerError } from '../protocol/backend.js';
import type { Account } from '../server/account.js';
import { type Lease, Show } from '../server/lease.js';
import { Attempt } from './attempt.js';
import type { Client } from './client.js';
import { LeaseBroken } from './endings.js';
import { whyNotRepeatable } from './obstacles.js';
import { Progress } from './progress.js';
import { awaitsReplies, collectReplies } from './replies.js';
import { endsBatch, type Step } from './step.js';
import type { StepSender } from './step-sender.js';

/** A governed step on its way through the servers that try it, and what is left to send of it. */
export class Execution {
  readonly isFresh: boolean;
  /** Why it could not start over. */
  readonly obstacle: string | undefined;
  beganCopy = false;
  retries = 0;

  constructor(
    readonly client: Client,
    readonly sender: StepSender,
    readonly config: Config,
    public step: Step,
    public run: StatementRun,
    readonly route: Route,
    readonly recovers: boolean,
  ) {
    this.isFresh = client.transaction.isFresh;
    this.obstacle = whyNotRepeatable(client, step, route);
  }

  get fitsReplica(): boolean {
    return this.route.plans.every(({ fitsReplica }) => fitsReplica);
  }

  get hasNoConnection(): boolean {
    const { tenancy, transaction } = this.client;
    return !tenancy.lease && !transaction.batchStarted && !transaction.batchFailed;
  }

  /** It can start over on another connection if it loses its own. */
  get outlivesServer(): boolean {
    return mayRepeat(this) && !this.client.tenancy.isIrreplaceable;
  }

  /** `lender`: the pool for a client that has no connection, if not its usual one. */
  *getReady(lender?: Account): Task<Lease> {
    const { tenancy } = this.client;
    const pool = (this.readsSequenceState ? tenancy.venues()?.sequencePool : undefined) ?? lender;
    if (pool && !tenancy.lease) {
      this.run.stage = 'waiting for connection';
      yield* tenancy.acquire('admitted', pool);
    }
    return yield* this.sender.getReady(this.step, this.run, this.route.fixed ? 'point' : 'admitted', true);
  }

  follow(lease: Lease): Progress {
    this.run.stage = 'running';
    return new Progress(this.client, lease, this.run, this.route.explanations, endsBatch(this.step));
  }

  *send(lease: Lease, progress: Progress): Task {
    this.beganCopy = yield* this.sender.send(this.step, lease, this.route.plans, progress);
  }

  /** Must be followed by `endAttempt`. */
  beginAttempt(startsOverAfter: (error: ServerError) => boolean): Attempt {
    const { client } = this;
    client.attempt = new Attempt(client.output, this.step, this.config.serverless.heldBytes, startsOverAfter);
    return client.attempt;
  }

  *runToEnd(lease: Lease, progress: Progress, attempt: Attempt): Task {
    const { client } = this;
    try {
      yield* this.send(lease, progress);
    } catch (error) {
      // Preparing the statement again has failed with the error that was absorbed.
      if (!(error instanceof SqlError && attempt.stoppedBy)) throw error;
    }
    if (!lease.awaitsReady) lease.sync(Show.All);
    while (awaitsReplies(client, lease)) yield;
    client.breaker.reset();
  }

  /** Runs the step with its replies held back. True if it stopped at an error that `startsOverAfter` picked. */
  *runHeldBack(lease: Lease, progress: Progress, startsOverAfter?: (error: ServerError) => boolean): Task<boolean> {
    const { client, outlivesServer } = this;
    const attempt = this.beginAttempt((error) => (error.fatal ? outlivesServer : (startsOverAfter?.(error) ?? false)));
    try {
      yield* this.runToEnd(lease, progress, attempt);
    } catch (error) {
      const isLoss = error instanceof LeaseBroken && (lease.ended || lease.connection.lost);
      if (!isLoss || !outlivesServer || !attempt.isUnseen || client.transaction.batchFailed) throw error;
      attempt.discard();
      client.breaker.reset();
      client.tenancy.drop();
      client.transaction.endBatch();
      throw new ServerLost(attempt.stoppedBy?.message);
    } finally {
      this.endAttempt(attempt);
    }
    if (attempt.stoppedBy) return true;
    yield* this.awaitReader();
    return false;
  }

  /** Runs it with no breaker. */
  *runOn(lender?: Account): Task {
    const holds = this.outlivesServer;
    if (holds) yield* this.finishEarlierSteps();
    const lease = yield* this.getReady(lender);
    if (holds) yield* this.runHeldBack(lease, this.follow(lease));
    else yield* this.send(lease, this.follow(lease));
  }

  endAttempt(attempt: Attempt): void {
    attempt.release();
    this.client.attempt = undefined;
    this.step = attempt.remainder();
  }

  /** The slot is kept until the client reads, or slow readers could each be owed a whole held result. */
  *awaitReader(): Task {
    while (this.client.output.isCongested) yield;
  }

  /** A fresh batch may have prepared statements, whose replies must not be taken for this step's. */
  *finishEarlierSteps(): Task {
    const { client } = this;
    const { lease } = client.tenancy;
    if (lease?.busy && client.transaction.batchStarted) yield* collectReplies(client, lease);
    client.throwIfCancelled();
    client.runs.finishBefore(this.run);
  }

  /** Gives back the connection of a fresh step, if the client can do without it. */
  *vacate(): Task {
    const { client } = this;
    const { tenancy, transaction } = client;
    yield* this.finishEarlierSteps();
    const { lease } = tenancy;
    if (lease?.unsynced) lease.sync(Show.Nothing);
    if (lease) while (awaitsReplies(client, lease)) yield;
    client.throwIfCancelled();
    transaction.endBatch();
    const settling = tenancy.endTransaction();
    if (settling) yield* settling;
    if (!this.readsSequenceState) tenancy.vacate();
    client.throwIfCancelled();
  }

  private get readsSequenceState(): boolean {
    return this.route.plans.some(({ readsSequenceState }) => readsSequenceState);
  }
}
