import type { StatementRun } from '../../catalog/activity.js';
import type { Lane } from '../../pool/loan.js';
import type { Route, Router } from '../../routing/router.js';
import type { Slots } from '../../routing/slots.js';
import { awaitPromise, type Task } from '../../routing/task.js';
import type { Plan } from '../../statement/plan.js';
import type { StatementShape } from '../../statement/shape.js';
import { Status } from '../protocol/codes.js';
import { type Lease, Show } from '../server/lease.js';
import { abortTransaction, runOwn } from '../server/own-statements.js';
import { applySettings, commitSettings, setupWatcher } from '../server/session-setup.js';
import type { Client } from './client.js';
import type { GatewayLink } from './gateway-link.js';
import { abortedTransaction, answerLocally } from './local-answers.js';
import { Progress } from './progress.js';
import { awaitsReplies, collectReplies } from './replies.js';
import { endsBatch, Reach, type Step } from './step.js';
import { StepWriter } from './step-writer.js';
import { controlsTransaction } from './transaction.js';

const NO_STATEMENTS: readonly StatementShape[] = [];
const NO_PLANS: readonly Plan[] = [];

export interface RunnerParts {
  readonly client: Client;
  readonly router: Router;
  readonly slots: Slots;
  readonly gateway: GatewayLink;
  /** Closes the gateway's idle connections to a database. */
  releaseDatabase(name: string): Promise<void>;
}

/** Takes one step to whoever answers it: the session itself, the gateway or a server. */
export class StepRunner {
  private readonly client: Client;
  private readonly writer: StepWriter;

  constructor(private readonly parts: RunnerParts) {
    this.client = parts.client;
    this.writer = new StepWriter(parts.client);
  }

  /** Throws a `SqlError` to refuse the step. True if it began a COPY, during which a server ignores its Sync. */
  *run(step: Step): Task<boolean> {
    const { client } = this;
    const { router, slots } = this.parts;
    const { tenancy, transaction, runs } = client;
    const { text, reach, parameterTypes } = step;
    const first = step.requests[0];
    if (first?.kind === 'refused') throw first.error;
    if (!tenancy.lease?.busy) runs.finishAll();
    const statements = text?.shape.statements ?? NO_STATEMENTS;
    const statement = statements[0];
    const run = text && statement && runs.start(text, reach === Reach.Execute);
    if (step.onGateway) return yield* this.runOnGateway(step, run);
    if (!tenancy.lease && answerLocally(client, step)) return false;
    if (reach === Reach.Prepare) return yield* this.prepare(step, run);

    let route: Route | undefined;
    if (run && (!transaction.isAborted || controlsTransaction(statement))) {
      const autocommit = transaction.isFresh && reach === Reach.Execute && endsBatch(step);
      route =
        router.routeAtOnce(run.text, parameterTypes, autocommit) ??
        (yield* router.route(run.text, parameterTypes, autocommit));
      run.fixedPlan = route.fixed !== undefined;
      run.placement = route.placements[0];
      if (!slots.holdsAll(route.placements)) {
        yield* slots.take(route.placements, transaction.mayHoldLocks || tenancy.holdsSessionLocks, run);
      }
      for (const { needsDatabaseIdle: name } of statements) {
        if (name !== undefined) yield* awaitPromise(this.parts.releaseDatabase(name), client);
      }
    }

    const lease =
      this.readyLease() ?? (yield* this.getReady(step, run, this.laneFor(route?.fixed !== undefined), true));
    if (run) run.stage = 'running';
    tenancy.note(step, route?.plans ?? NO_PLANS);
    transaction.onSent(statements);
    const progress = run && new Progress(client, lease, run, route?.explanations, endsBatch(step));
    if (first?.kind === 'query') this.writer.writeQuery(first, lease, progress);
    else yield* this.writer.write(step, lease, progress);
    if (reach !== Reach.Execute) return false;
    if (this.parts.gateway.lease && statements.some(resetsAll)) this.parts.gateway.close();
    if (step.ending === 'query' || !statement || !needsFollowUp(statement)) return false;
    return yield* this.followUp(statement, lease);
  }

  /** Drivers prepare before they run. Neither the connection nor its locks are kept while the run waits in a queue. */
  private *prepare(step: Step, run: StatementRun | undefined): Task<false> {
    const { client } = this;
    const { tenancy, transaction } = client;
    const staysOn = tenancy.lease !== undefined || tenancy.keepsNames;
    const standsAlone = step.ending !== 'open' && (staysOn ? transaction.isIdle : !transaction.isAborted);
    const lease = this.readyLease() ?? (yield* this.getReady(step, run, this.laneFor(standsAlone), !standsAlone));
    if (run) run.stage = 'running';
    const shedsLocks = !standsAlone && step.text && transaction.holdsNoLock && tenancy.engine === 'postgres';
    transaction.batchStarted ||= !standsAlone;
    if (shedsLocks) runQuietly(lease, 'SAVEPOINT sluice');
    yield* this.writer.write(step, lease, undefined);
    if (shedsLocks) runQuietly(lease, 'ROLLBACK TO sluice', 'RELEASE sluice');
    if (!standsAlone) return false;
    lease.sync(Show.Nothing);
    while (awaitsReplies(client, lease)) yield;
    const settling = tenancy.endTransaction();
    if (settling) yield* settling;
    return false;
  }

  private readyLease(): Lease | undefined {
    const { lease } = this.client.tenancy;
    return lease?.connection.isCongested ? undefined : lease;
  }

  /** `begins`: a held transaction starts on the server now. */
  private *getReady(step: Step, run: StatementRun | undefined, lane: Lane, begins: boolean): Task<Lease> {
    const { client } = this;
    const { held } = client.transaction;
    if (run) run.stage = 'waiting for connection';
    const lease = client.tenancy.lease ?? (yield* client.tenancy.acquire(lane));
    if (begins && held !== undefined && this.replayBegin(lease, held, step)) while (awaitsReplies(client, lease)) yield;
    while (lease.connection.isCongested) {
      yield;
      client.throwIfCancelled();
    }
    return lease;
  }

  private laneFor(isPointWork: boolean): Lane {
    if (isPointWork) return 'point';
    return this.parts.slots.held ? 'admitted' : 'ordinary';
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

  private *runOnGateway(step: Step, run: StatementRun | undefined): Task<false> {
    const { client } = this;
    const { transaction, tenancy } = client;
    if (tenancy.lease?.busy) yield* collectReplies(client, tenancy.lease);
    client.throwIfCancelled();
    if (transaction.isAborted) throw abortedTransaction();
    const lease = this.parts.gateway.open();
    if (run) run.stage = 'running';
    yield* this.writer.write(step, lease, run && new Progress(client, lease, run, undefined, false));
    yield* collectReplies(client, lease);
    return false;
  }
}

function runQuietly(lease: Lease, ...statements: string[]): void {
  for (const sql of statements) runOwn(lease, { sql, amidClient: true }, Show.ErrorsOnly);
}

function needsFollowUp(statement: StatementShape): boolean {
  return statement.action.kind !== 'plain' && !controlsTransaction(statement);
}

function resetsAll({ action }: StatementShape): boolean {
  return action.kind === 'reset-all' || action.kind === 'discard-all';
}
