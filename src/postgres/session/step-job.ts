import { SERVERLESS } from '../../admission/queue-properties.js';
import { detourOf, type StatementRun } from '../../catalog/activity.js';
import { type Config, FIRST_WAREHOUSE } from '../../config/config.js';
import { SqlError } from '../../errors.js';
import type { Guard, Suspected } from '../../routing/breaker.js';
import type { Job } from '../../routing/job.js';
import type { Route } from '../../routing/router.js';
import { awaitPromise, type Task } from '../../routing/task.js';
import type { ServerError } from '../protocol/backend.js';
import { type Lease, type Outcome, Show } from '../server/lease.js';
import { askOrigin } from '../server/origin.js';
import { whenReached } from '../server/own-statements.js';
import { Attempt } from './attempt.js';
import { catchUp } from './catch-up.js';
import type { Client } from './client.js';
import { CostEstimate, hasEstimate } from './cost-estimate.js';
import { LeaseBroken } from './endings.js';
import { whyNotRepeatable } from './obstacles.js';
import { Progress } from './progress.js';
import { awaitsReplies, collectReplies } from './replies.js';
import { endsBatch, Reach, type Step } from './step.js';
import type { StepSender } from './step-sender.js';

/** Read-only, unsupported or not ready during recovery, in conflict with replay, or short of a resource. */
const OTHER_SERVERS_FAULT = /^(25006|0A000|55000|40001|40P01|53...|57P..)$/;

/** One step that a queue's policy applies to, in the PostgreSQL protocol. */
export class StepJob implements Job {
  readonly isFresh: boolean;
  beganCopy = false;
  private readonly obstacle: string | undefined;

  constructor(
    private readonly client: Client,
    private readonly sender: StepSender,
    private readonly config: Config,
    private step: Step,
    public run: StatementRun,
    readonly route: Route,
  ) {
    this.isFresh = client.transaction.isFresh;
    this.obstacle = whyNotRepeatable(client, step, route);
  }

  /** Outside a transaction a failure is hidden, since the statement itself will raise it. Inside one it is final. */
  *estimate(suspected: Suspected): Task<number | undefined> {
    const { client, step, isFresh } = this;
    const { breaker, tenancy } = client;
    if (!hasEstimate(step, this.route, tenancy.engine)) return undefined;
    const lease = yield* this.getReady();
    if (isFresh) yield* this.finishEarlierSteps();
    else client.transaction.onSent(this.run.text.shape.statements);
    const guard = this.guard(suspected, lease);
    const estimate = new CostEstimate(step);
    this.run.stage = 'estimating';
    whenReached(lease, () => breaker.start(guard));
    estimate.write(lease, this.sender.writer.statements, isFresh ? Show.Nothing : Show.ErrorsOnly);
    if (isFresh) lease.sync(Show.Nothing);
    yield* collectReplies(client, lease);
    const wasCutShort = breaker.tripped !== undefined && estimate.error !== undefined;
    breaker.reset();
    client.throwIfCancelled();
    return wasCutShort ? Number.POSITIVE_INFINITY : estimate.read(tenancy.engine);
  }

  *runUnderBreaker(suspected: Suspected): Task<boolean> {
    const { client, step } = this;
    const { breaker } = client;
    const { thresholdMs, rerunOn, isDryRun } = suspected.policy;
    const isTimed = thresholdMs < Number.POSITIVE_INFINITY;
    const mayRerun = isTimed && rerunOn !== undefined && !isDryRun && this.obstacle === undefined;
    if (mayRerun) yield* this.finishEarlierSteps();
    const lease = yield* this.getReady();
    const progress = this.follow(lease);
    const guard = this.guard(suspected, lease, progress);
    if (isTimed) {
      progress.onFinished = (outcome: Outcome): void => breaker.stop(guard, outcome === 'done' && !guard.run.error);
      whenReached(lease, () => breaker.start(guard));
    }
    if (mayRerun) {
      const attempt = this.beginAttempt((error) => client.isBreakers(error) && !progress.isComplete);
      try {
        yield* this.runToEnd(lease, progress, attempt);
      } finally {
        this.endAttempt(attempt);
      }
      return attempt.stoppedBy !== undefined;
    }
    this.beganCopy = yield* this.sender.send(step, lease, this.route.plans, progress);
    // A server holds its replies back until it is asked, and the breaker must hear that the statement has ended.
    if (isTimed && !endsBatch(step)) lease.askForReplies();
    if (isTimed && step.reach === Reach.Bind) whenReached(lease, () => breaker.stop(guard, false));
    return false;
  }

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
    if (!this.route.plans.some(({ readsSequenceState }) => readsSequenceState)) tenancy.vacate();
  }

  hasServerAt(destination: string): boolean {
    return this.client.tenancy.hasServerAt(destination);
  }

  whyBound(): string | undefined {
    const { tenancy } = this.client;
    if (this.obstacle !== undefined) return this.obstacle;
    if (tenancy.lease || !tenancy.venues()) return 'its session is tied to one connection';
    return this.route.plans.every(({ fitsReplica }) => fitsReplica)
      ? undefined
      : "it writes, or reads its server's own state";
  }

  *runOnServerAt(destination: string): Task<string | undefined> {
    const { client, run } = this;
    const { tenancy } = client;
    const attempt = this.beginAttempt(({ fatal, sqlState }) => fatal || OTHER_SERVERS_FAULT.test(sqlState));
    let failure: string | undefined;
    try {
      failure = yield* this.visit(destination, attempt);
    } catch (error) {
      const { lease } = tenancy;
      const isFault = error instanceof LeaseBroken || (error instanceof SqlError && !lease && !client.cancelRequested);
      if (!isFault || !attempt.isUnseen || client.transaction.batchFailed) throw error;
      failure = (attempt.stoppedBy ?? lease?.setupError ?? error).message || 'the server closed the connection';
      attempt.discard();
      tenancy.drop();
    } finally {
      this.endAttempt(attempt);
    }
    if (failure === undefined) return undefined;
    run.resultRows = 0;
    yield* this.vacate();
    return failure;
  }

  *runApart(): Task {
    const { tenancy } = this.client;
    const separate = tenancy.lease ? undefined : tenancy.venues()?.separatePool();
    detourOf(this.run).ranOn = separate ? 'separate pool' : 'own connection';
    this.run.stage = 'waiting for connection';
    if (separate) yield* tenancy.acquire('admitted', separate);
    const lease = yield* this.getReady();
    this.beganCopy = yield* this.sender.send(this.step, lease, this.route.plans, this.follow(lease));
  }

  private *visit(destination: string, attempt: Attempt): Task<string | undefined> {
    const { client, run } = this;
    const venues = client.tenancy.venues();
    run.stage = 'waiting for replica';
    const origin = venues && (yield* awaitPromise(askOrigin(venues.home), client));
    const pool = venues?.poolAt(destination);
    if (!origin || !pool) return 'it has left the configuration';
    const lease = yield* client.tenancy.acquire('admitted', pool, origin.defaults);
    const isVouchedFor = destination !== SERVERLESS || client.facts.warehouse === FIRST_WAREHOUSE;
    const timeoutMs = this.config.serverless.catchUpTimeoutMs;
    const lag = yield* catchUp(client, lease, { origin, timeoutMs, isVouchedFor });
    if (lag !== undefined) return lag;
    detourOf(run).ranOn = 'other server';
    yield* this.runToEnd(lease, this.follow(lease), attempt);
    return attempt.stoppedBy?.message;
  }

  private *runToEnd(lease: Lease, progress: Progress, attempt: Attempt): Task {
    const { client } = this;
    try {
      yield* this.sender.send(this.step, lease, this.route.plans, progress);
    } catch (error) {
      // Preparing the statement again has failed with the error that was absorbed.
      if (!(error instanceof SqlError && attempt.stoppedBy)) throw error;
    }
    if (!lease.awaitsReady) lease.sync(Show.All);
    while (awaitsReplies(client, lease)) yield;
    client.breaker.reset();
    attempt.release();
    // The slot is kept until the client reads, or slow readers could each be owed a whole held result.
    while (client.output.isCongested) yield;
  }

  private beginAttempt(startsOverAfter: (error: ServerError) => boolean): Attempt {
    const { client } = this;
    client.attempt = new Attempt(client.output, this.step, this.config.serverless.heldBytes, startsOverAfter);
    return client.attempt;
  }

  private endAttempt(attempt: Attempt): void {
    attempt.release();
    this.client.attempt = undefined;
    this.step = attempt.remainder();
  }

  /** A fresh batch may have prepared statements, whose replies must not be taken for this step's. */
  private *finishEarlierSteps(): Task {
    const { client } = this;
    const { lease } = client.tenancy;
    if (lease?.busy && client.transaction.batchStarted) yield* collectReplies(client, lease);
    client.throwIfCancelled();
    client.runs.finishBefore(this.run);
  }

  private getReady(): Task<Lease> {
    return this.sender.getReady(this.step, this.run, 'admitted', true);
  }

  private follow(lease: Lease): Progress {
    this.run.stage = 'running';
    return new Progress(this.client, lease, this.run, this.route.explanations, endsBatch(this.step));
  }

  private guard(suspected: Suspected, lease: Lease, progress?: Progress): Guard {
    const { obstacle, step, isFresh } = this;
    // A Query commits before it reports its last statement. An Execute reports first, which is enough for a read.
    const endsWithCommit = step.ending === 'query' && isFresh;
    const isRead = obstacle === undefined && this.route.plans.every(({ fitsReplica }) => fitsReplica);
    return {
      ...suspected,
      cancel: (): Promise<void> => lease.connection.cancel(),
      hasSucceeded: (): boolean =>
        progress?.isComplete === true && (isRead || (endsWithCommit && !this.client.transaction.batchControls)),
      whyNotRerun: (): string =>
        obstacle ??
        (progress?.isComplete
          ? 'it was cancelled while it committed'
          : `its result had passed sink.max-buffer-size (${this.config.serverless.heldBytes} bytes)`),
    };
  }
}
