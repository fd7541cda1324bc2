import type { StatementRun } from '../../catalog/activity.js';
import type { LiveConfig } from '../../config/config.js';
import type { Lane } from '../../pool/loan.js';
import type { Sharer } from '../../reuse/sharer.js';
import { endsTransaction } from '../../routing/doorway.js';
import type { Governor } from '../../routing/governor.js';
import { asksRecovery } from '../../routing/recovery.js';
import type { Route, Router } from '../../routing/router.js';
import { awaitPromise, type Task } from '../../routing/task.js';
import type { Plan } from '../../statement/plan.js';
import type { StatementShape } from '../../statement/shape.js';
import { StepRowJob } from '../hot-rows/row-job.js';
import { SharedStep } from '../reuse/shared-step.js';
import { considerReuse, mayReuse } from '../reuse/step-reuse.js';
import { type Lease, Show } from '../server/lease.js';
import { runOwn } from '../server/own-statements.js';
import type { Client } from './client.js';
import type { GatewayLink } from './gateway-link.js';
import { abortedTransaction, answerLocally, isClose } from './local-answers.js';
import { Progress } from './progress.js';
import { awaitsReplies, collectReplies } from './replies.js';
import { endsBatch, Reach, type Step } from './step.js';
import { StepJob } from './step-job.js';
import { StepSender } from './step-sender.js';
import { controlsTransaction } from './transaction.js';

const NO_STATEMENTS: readonly StatementShape[] = [];
const NO_PLANS: readonly Plan[] = [];

export interface RunnerParts {
  readonly client: Client;
  readonly router: Router;
  readonly config: LiveConfig;
  readonly governor: Governor;
  readonly gateway: GatewayLink;
  readonly sharer: Sharer;
  /** Closes the gateway's idle connections to a database. */
  releaseDatabase(name: string): Promise<void>;
}

/** Takes one step to whoever answers it: the session itself, the gateway or a server. */
export class StepRunner {
  private readonly client: Client;
  private readonly sender: StepSender;

  constructor(private readonly parts: RunnerParts) {
    this.client = parts.client;
    this.sender = new StepSender(parts.client);
  }

  /** Throws a `SqlError` to refuse the step. True if it began a COPY, during which a server ignores its Sync. */
  *run(step: Step): Task<boolean> {
    const { client, sender } = this;
    const { router, sharer } = this.parts;
    const { tenancy, transaction, runs, slots, doorway } = client;
    const { text, reach, parameterTypes } = step;
    const first = step.requests[0];
    if (first?.kind === 'refused') throw first.error;
    if (first?.kind === 'function-call') client.replicaReads.noteWrite();
    if (!tenancy.lease?.busy) runs.finishAll();
    const statements = text?.shape.statements ?? NO_STATEMENTS;
    const statement = statements[0];
    const run = text && statement && runs.start(text, reach === Reach.Execute);
    if (step.onGateway) return yield* this.runOnGateway(step, run);
    if (!tenancy.lease && answerLocally(client, step)) return false;
    if (!doorway.isOpen && (doorway.isHeld || !windsDown(step))) yield* doorway.pass(run);
    if (reach === Reach.Prepare) return yield* this.prepare(step, run);

    let route: Route | undefined;
    if (run && (!transaction.isAborted || controlsTransaction(statement))) {
      const autocommit = transaction.isFresh && reach === Reach.Execute && endsBatch(step);
      route =
        router.routeAtOnce(run.text, parameterTypes, autocommit) ??
        (yield* router.route(run.text, parameterTypes, autocommit));
      run.fixedPlan = route.fixed !== undefined;
      run.placement = route.placements[0];
      client.engineScope.enter(route, run.text);
      client.replicaReads.note(run.text, route);
      for (const { needsDatabaseIdle: name } of statements) {
        if (name !== undefined) yield* awaitPromise(this.parts.releaseDatabase(name), client);
      }
      if (reach === Reach.Execute && client.rows.concerns(route.plans)) {
        const isPoint = route.plans.length === 1 && router.isFixed(route.plans[0] as Plan, parameterTypes);
        if (yield* client.rows.approach(new StepRowJob(client, sender, step, run, route.plans, isPoint))) return false;
      }
      if (mayReuse(client, step)) yield* considerReuse(client, router, step, run, route);
      if (sharer.concerns(route)) sharer.offer(new SharedStep(client, step, run, route));
      if (!client.isGoverned && !slots.holdsAll(route.placements)) {
        yield* slots.take(route, run);
        if (!doorway.isOpen) yield* doorway.pass(run, slots.take.bind(slots, route, run));
      }
      const recovers = tenancy.engine === 'postgres' && asksRecovery(client.engineValues(), run.text, route);
      // A policy may also have been set during that wait.
      if (recovers || (client.isGoverned && route.placements.length > 0)) {
        const job = new StepJob(client, sender, this.parts.config(), step, run, route, recovers);
        yield* this.parts.governor.govern(job);
        return job.beganCopy;
      }
    }

    const lease =
      sender.readyLease(step) ?? (yield* sender.getReady(step, run, this.laneFor(route?.fixed !== undefined), true));
    if (run) run.stage = 'running';
    const progress = run && new Progress(client, lease, run, route?.explanations, endsBatch(step));
    return yield* sender.send(step, lease, route?.plans ?? NO_PLANS, progress);
  }

  /** Drivers prepare before they run. Neither the connection nor its locks are kept while the run waits in a queue. */
  private *prepare(step: Step, run: StatementRun | undefined): Task<false> {
    const { client, sender } = this;
    const { tenancy, transaction } = client;
    if (run && mayReuse(client, step)) yield* considerReuse(client, this.parts.router, step, run);
    const staysOn = tenancy.lease !== undefined || tenancy.keepsNames;
    const standsAlone = step.ending !== 'open' && (staysOn ? transaction.isIdle : !transaction.isAborted);
    const lease =
      sender.readyLease(step) ?? (yield* sender.getReady(step, run, this.laneFor(standsAlone), !standsAlone));
    if (run) run.stage = 'running';
    const shedsLocks = !standsAlone && step.text && transaction.holdsNoLock && tenancy.engine === 'postgres';
    transaction.batchStarted ||= !standsAlone;
    if (shedsLocks) runQuietly(lease, 'SAVEPOINT sluice');
    yield* this.sender.writer.write(step, lease, undefined);
    if (shedsLocks) runQuietly(lease, 'ROLLBACK TO sluice', 'RELEASE sluice');
    if (!standsAlone) return false;
    lease.sync(Show.Nothing);
    while (awaitsReplies(client, lease)) yield;
    const settling = tenancy.endTransaction();
    if (settling) yield* settling;
    return false;
  }

  private laneFor(isPointWork: boolean): Lane {
    if (isPointWork) return 'point';
    return this.client.slots.held ? 'admitted' : 'ordinary';
  }

  private *runOnGateway(step: Step, run: StatementRun | undefined): Task<false> {
    const { client } = this;
    const { transaction, tenancy } = client;
    if (tenancy.lease?.busy) yield* collectReplies(client, tenancy.lease);
    client.throwIfCancelled();
    if (transaction.isAborted) throw abortedTransaction();
    const lease = this.parts.gateway.open();
    if (run) run.stage = 'running';
    yield* this.sender.writer.write(step, lease, run && new Progress(client, lease, run, undefined, false));
    yield* collectReplies(client, lease);
    return false;
  }
}

function runQuietly(lease: Lease, ...statements: string[]): void {
  for (const sql of statements) runOwn(lease, { sql, amidClient: true }, Show.ErrorsOnly);
}

/** A suspended warehouse still lets a client let go of what it holds. */
function windsDown({ text, requests }: Step): boolean {
  if (!text) return requests.every(isClose);
  return text.shape.statements.every(endsTransaction);
}
