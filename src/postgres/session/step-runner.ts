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
import type { SharedRead } from '../shared-reads/read.js';
import type { Client } from './client.js';
import type { GatewayLink } from './gateway-link.js';
import { abortedTransaction, answerLocally } from './local-answers.js';
import { Progress } from './progress.js';
import { awaitReplies, collectReplies } from './replies.js';
import { Reach, type Step } from './step.js';
import { StepWriter } from './step-writer.js';
import { controlsTransaction } from './transaction.js';

const NO_STATEMENTS: readonly StatementShape[] = [];
const NO_PLANS: readonly Plan[] = [];

/**
 * What is left to do about the message that ended a step:
 * - `due`: all of it.
 * - `answered`: nothing; the client has its ReadyForQuery.
 * - `swallowed`: nothing; a COPY began, during which a server ignores it.
 */
export type Ending = 'due' | 'answered' | 'swallowed';

export interface RunnerParts {
  readonly client: Client;
  readonly router: Router;
  readonly slots: Slots;
  readonly gateway: GatewayLink;
  /** Closes the gateway's idle connections to a database. */
  releaseDatabase(name: string): Promise<void>;
}

/** Takes one step to whoever answers it: the session itself, the gateway, a shared pipeline or a server. */
export class StepRunner {
  /** The read that the client waits for. */
  read: SharedRead | undefined = undefined;
  private readonly client: Client;
  private readonly writer: StepWriter;

  constructor(private readonly parts: RunnerParts) {
    this.client = parts.client;
    this.writer = new StepWriter(parts.client);
  }

  /** Throws a `SqlError` to refuse the step. */
  *run(step: Step): Task<Ending> {
    const { client } = this;
    const { tenancy, transaction, runs } = client;
    const { text, reach } = step;
    const first = step.requests[0];
    if (first?.kind === 'refused') throw first.error;
    if (!tenancy.lease?.busy) runs.finishAll();
    const statements = text?.shape.statements ?? NO_STATEMENTS;
    const run = text && statements.length > 0 ? runs.start(text, reach === Reach.Execute) : undefined;
    if (step.onGateway) return yield* this.runOnGateway(step, run);
    if (!tenancy.lease && answerLocally(client, step)) return 'due';

    let route: Route | undefined;
    if (run && reach !== Reach.Prepare && !(transaction.isAborted && !controlsTransaction(statements[0]))) {
      const autocommit = transaction.isFresh && reach === Reach.Execute && endsBatch(step);
      route = yield* this.parts.router.route(run.text, step.parameterTypes, autocommit);
      run.fixedPlan = route.fixed !== undefined;
      run.placement = route.placements[0];
      this.read = route.fixed?.kind === 'shared-read' ? tenancy.share(step, route.plans[0] as Plan, run) : undefined;
      if (this.read && (yield* this.awaitRead(this.read, run))) return 'answered';
      if (run.placement) {
        yield* this.parts.slots.take(route.placements, transaction.mayHoldLocks || tenancy.holdsSessionLocks, run);
      }
      for (const { needsDatabaseIdle: name } of statements) {
        if (name !== undefined) yield* awaitPromise(this.parts.releaseDatabase(name), client);
      }
    }
    return yield* this.runOnServer(step, run, route);
  }

  private *awaitRead(read: SharedRead, run: StatementRun): Task<boolean> {
    const { client } = this;
    run.stage = 'running';
    try {
      while (read.state === 'pending') {
        client.throwIfCancelled();
        yield;
      }
    } finally {
      read.settle('withdrawn');
      this.read = undefined;
    }
    if (read.state === 'failed') throw read.error;
    if (read.state !== 'answered') return false;
    if (read.request.sent === 'parse') client.names.confirm();
    client.output.append(read.reply as Buffer);
    run.resultRows = read.rows;
    if (read.error) client.runs.fail(read.error);
    return true;
  }

  private *runOnServer(step: Step, run: StatementRun | undefined, route: Route | undefined): Task<Ending> {
    const { client } = this;
    const { tenancy, transaction } = client;
    const statements = step.text?.shape.statements ?? NO_STATEMENTS;
    // Drivers prepare before they run. The connection is not kept while the statement waits in its queue.
    const staysOn = tenancy.lease !== undefined || tenancy.keepsNames;
    const onlyPrepares = isPreparation(step) && (staysOn ? transaction.isIdle : !transaction.isAborted);
    if (run) run.stage = 'waiting for connection';
    const lease = tenancy.lease ?? (yield* tenancy.acquire(this.laneFor(onlyPrepares || route?.fixed !== undefined)));
    if (transaction.held !== undefined && !onlyPrepares) {
      if (this.replayBegin(lease, transaction.held, step)) yield* awaitReplies(client, lease);
    }
    while (lease.connection.isCongested) {
      yield;
      client.throwIfCancelled();
    }
    if (run) run.stage = 'running';
    // Parsing takes locks. Kept during a wait in a queue, they could make a deadlock that the server cannot see.
    const shedsLocks =
      step.reach === Reach.Prepare &&
      step.text &&
      !onlyPrepares &&
      transaction.holdsNoLock &&
      tenancy.engine === 'postgres';
    if (step.reach === Reach.Prepare) {
      transaction.batchStarted ||= !onlyPrepares;
    } else {
      tenancy.note(step, route?.plans ?? NO_PLANS);
      transaction.onSent(statements);
    }
    if (shedsLocks) runQuietly(lease, 'SAVEPOINT sluice');
    yield* this.writer.write(
      step,
      lease,
      run && new Progress(client, lease, run, route?.explanations, endsBatch(step)),
    );
    if (shedsLocks) runQuietly(lease, 'ROLLBACK TO sluice', 'RELEASE sluice');

    if (onlyPrepares) {
      yield* this.giveBack(lease);
    } else if (step.ending === 'query') {
      yield* awaitReplies(client, lease);
    } else if (step.reach === Reach.Execute && statements[0] && statements[0].action.kind !== 'plain') {
      if (yield* this.followUp(statements[0], lease)) return 'swallowed';
    }
    if (step.reach === Reach.Execute && this.parts.gateway.lease && statements.some(resetsAll))
      this.parts.gateway.close();
    return 'due';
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

  private *giveBack(lease: Lease): Task {
    lease.sync(Show.Nothing);
    yield* awaitReplies(this.client, lease);
    const settling = this.client.tenancy.endTransaction();
    if (settling) yield* settling;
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

  private *runOnGateway(step: Step, run: StatementRun | undefined): Task<Ending> {
    const { client } = this;
    const { transaction, tenancy } = client;
    if (tenancy.lease?.busy) yield* collectReplies(client, tenancy.lease);
    client.throwIfCancelled();
    if (transaction.isAborted) throw abortedTransaction();
    const lease = this.parts.gateway.open();
    if (run) run.stage = 'running';
    yield* this.writer.write(step, lease, run && new Progress(client, lease, run, undefined, false));
    yield* collectReplies(client, lease);
    return 'due';
  }
}

function runQuietly(lease: Lease, ...statements: string[]): void {
  for (const sql of statements) runOwn(lease, { sql, amidClient: true }, Show.ErrorsOnly);
}

function endsBatch({ ending }: Step): boolean {
  return ending === 'sync' || ending === 'query';
}

function isPreparation({ reach, ending }: Step): boolean {
  return reach === Reach.Prepare && (ending === 'sync' || ending === 'flush');
}

function resetsAll({ action }: StatementShape): boolean {
  return action.kind === 'reset-all' || action.kind === 'discard-all';
}
