import type { ClientActivity, StatementRun } from '../../catalog/activity.js';
import type { SignalTarget } from '../../catalog/signals.js';
import type { Lane } from '../../pool/loan.js';
import type { Sharer } from '../../reuse/sharer.js';
import { endsTransaction } from '../../routing/doorway.js';
import type { Governor } from '../../routing/governor.js';
import { asksRecovery } from '../../routing/recovery.js';
import type { Route, Router } from '../../routing/router.js';
import type { Task } from '../../routing/task.js';
import type { StatementShape } from '../../statement/shape.js';
import { killedId } from '../dialect/texts.js';
import { MysqlRowJob } from '../hot-rows/row-job.js';
import { explainShared, SharedRequest } from '../reuse/shared-request.js';
import type { ServerConnection } from '../server/server-connection.js';
import { takeStock } from './aftermath.js';
import type { Client } from './client.js';
import type { GatewayAnswers } from './gateway-answers.js';
import { answerLocally, kill } from './local-answers.js';
import type { Relay } from './relay.js';
import { parameterTypesOf, type Request } from './request.js';
import { RequestJob } from './request-job.js';
import { Sender } from './sender.js';

export interface RunnerParts {
  readonly client: Client;
  readonly router: Router;
  readonly governor: Governor;
  readonly gateway: GatewayAnswers;
  readonly sharer: Sharer;
  readonly self: ClientActivity;
  readonly findClients: (pid: number) => Promise<SignalTarget[]>;
}

/** Takes one request to whoever answers it: the session itself, the gateway or a server. */
export class RequestRunner {
  /** The request in hand, while the hot-row code has it. */
  rowJob: MysqlRowJob | undefined = undefined;
  private readonly client: Client;
  private readonly sender: Sender;

  constructor(private readonly parts: RunnerParts) {
    this.client = parts.client;
    this.sender = new Sender(parts.client);
  }

  /** Throws a `SqlError` to refuse it. False if a server has failed it. */
  *run(request: Request): Task<boolean> {
    const { client, sender } = this;
    const { router, governor, sharer } = this.parts;
    const { slots, doorway } = client;
    const { text, execution } = request;
    const { statements } = text.shape;
    const statement = statements[0];
    let run = statement && client.runs.start(text, true);
    if (statement?.action.kind !== 'plain' && run && (yield* this.runOwn(request, run))) return true;
    if (answerLocally(client, request)) return true;
    if (!doorway.isOpen && (doorway.isHeld || !statements.every(endsTransaction))) yield* doorway.pass(run);

    const types = parameterTypesOf(execution);
    client.planIn((execution?.statement.context ?? client.state).database);
    const route =
      router.routeAtOnce(text, types, client.isAutocommit) ?? (yield* router.route(text, types, client.isAutocommit));
    client.engineScope.enter(route, text);
    client.replicaReads.note(text, route);
    if (run) {
      run.fixedPlan = route.fixed !== undefined;
      run.placement = route.placements[0];
      if (client.rowWork.concerns(route.plans) && (yield* this.approachRow(request, run, route, types))) return true;
      if (route.explanations) explainShared(client, router, route, text);
      if (sharer.concerns(route)) sharer.offer(new SharedRequest(client, request, run, route));
      if (!client.isGoverned && !slots.holdsAll(route.placements)) {
        yield* slots.take(route, run);
        if (!doorway.isOpen) yield* doorway.pass(run, slots.take.bind(slots, route, run));
      }
    }

    let relay: Relay;
    const recovers = asksRecovery(client.engineValues(), text, route);
    if (run && (recovers || (client.isGoverned && route.placements.length > 0))) {
      const job = new RequestJob(client, sender, request, run, route, recovers);
      yield* governor.govern(job);
      ({ run } = job);
      relay = job.relay as Relay;
    } else {
      const connection = sender.readyConnection() ?? (yield* sender.getReady(request, run, this.laneFor(route)));
      relay = sender.relayFor(request, route);
      if (run) run.stage = 'running';
      yield* sender.send(request, route.plans, connection, relay);
    }
    if (run) this.record(run, relay);
    const asking = takeStock(client, client.tenancy.connection as ServerConnection, {
      statements,
      plans: route.plans,
      relay,
    });
    if (asking) yield* asking;
    return relay.error === undefined;
  }

  private *runOwn(request: Request, run: StatementRun): Task<boolean> {
    const { client, gateway } = this.parts;
    const [{ action }, second] = request.text.shape.statements as [StatementShape, StatementShape?];
    if (action.kind === 'signal' && !second && (yield* kill(this.parts, killedId(request.text), action.terminate))) {
      client.succeed(request.moreFollow);
      return true;
    }
    if (action.kind !== 'gateway' || second) return false;
    run.stage = 'running';
    run.resultRows = yield* gateway.run(request);
    return true;
  }

  /** True if the request has been answered. */
  private *approachRow(request: Request, run: StatementRun, { plans }: Route, types: readonly number[]): Task<boolean> {
    const { client, router } = this.parts;
    const [plan, second] = plans;
    const job = new MysqlRowJob(client, request, run, plans, !!plan && !second && router.isFixed(plan, types));
    this.rowJob = job;
    try {
      return yield* client.rowWork.approach(job);
    } finally {
      this.rowJob = undefined;
    }
  }

  private laneFor({ fixed }: Route): Lane {
    if (fixed) return 'point';
    return this.client.slots.held ? 'admitted' : 'ordinary';
  }

  private record(run: StatementRun, { error, resultRows, affectedRows }: Relay): void {
    run.resultRows = resultRows;
    run.affectedRows = affectedRows;
    if (error) this.client.runs.fail(error);
    else this.client.runs.finishAll();
  }
}
