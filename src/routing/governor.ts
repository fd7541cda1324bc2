import type { Admission } from '../admission/admission.js';
import type { Policy } from '../admission/policy.js';
import { SERVERLESS } from '../admission/queue-properties.js';
import type { LiveQueue } from '../admission/warehouse-queues.js';
import { detourOf } from '../catalog/activity.js';
import { GatewayError } from '../errors.js';
import type { Suspected } from './breaker.js';
import type { Doorway } from './doorway.js';
import { recordUndone } from './dry-run.js';
import type { Job } from './job.js';
import { type RecoveringClient, Recovery } from './recovery.js';
import type { ReplicaReads } from './replica-reads.js';
import type { SlotHolder, Slots } from './slots.js';
import { awaitPromise, type Task } from './task.js';

export interface GovernedClient extends SlotHolder, RecoveringClient {
  readonly slots: Slots;
  readonly doorway: Doorway;
  readonly replicaReads: ReplicaReads;
  readonly settings: { readonly wantsServerless: boolean };
}

/** Applies a queue's policy to a statement: whether it runs, where, and what happens if it turns out to be big. */
export class Governor {
  constructor(
    private readonly admission: Admission,
    private readonly client: GovernedClient,
  ) {}

  *govern(job: Job): Task {
    const { slots, doorway } = this.client;
    const { run, route } = job;
    if (route.placements.length === 0) return yield* this.persist(job, () => job.runPlainly());
    for (const { policy } of job.isResumed ? [] : this.queuesOf(job)) {
      const passes = policy.passesRate();
      if (passes !== true && !(passes && (yield* awaitPromise(passes, this.client)))) this.onOverRate(policy, job);
      if (policy.rehearsesServerless) recordUndone(policy, run, 'moved');
    }
    if (!slots.holdsAll(route.placements)) {
      if (yield* this.sendAway(job)) return;
      yield* slots.take(route, run);
      if (!doorway.isOpen) yield* doorway.pass(run, () => slots.take(route, run));
    }
    // During the wait the policy may have changed, or the digest have come to be watched.
    if (yield* this.sendAway(job)) return;
    const suspected = this.suspect(job, this.queuesOf(job));
    const { policy } = suspected;
    const watched = policy.whyWatched(suspected.suspect);
    const why = watched ?? (yield* this.whyTooCostly(job, suspected));
    if (why !== undefined && (yield* this.divert(job, policy, why))) return;
    const onReplica = this.client.replicaReads.isOn ? yield* this.tryReplica(job, suspected) : undefined;
    const wasCancelled =
      onReplica ?? (yield* this.persist(job, () => job.runUnderBreaker({ ...suspected, run: job.run })));
    if (wasCancelled) yield* this.rerun(job, policy);
  }

  /** Whether the breaker cancelled it there. Undefined if the primary must run it. */
  private *tryReplica(job: Job, suspected: Suspected): Task<boolean | undefined> {
    const { replicaReads, facts } = this.client;
    const { run, route } = job;
    if (!job.isFresh || job.needsPrimary || whyBound(job, false) !== undefined) return undefined;
    const replica = replicaReads.choose(facts.database, run.statement, route);
    if (!replica) return undefined;
    const { server } = replica;
    server.runningReads++;
    try {
      // Preparing or estimating it may have taken a connection to the primary.
      if (job.isTied) yield* job.vacate();
      if (job.isTied) return undefined;
      server.totalReads++;
      run.replica = server.address;
      const visited = yield* job.runOnReplica(replica, suspected);
      if (typeof visited === 'string') return visited === 'cancelled';
      run.replica = undefined;
      detourOf(run).fallback = `not on replica ${server.address}: ${visited.failure}`;
      return undefined;
    } finally {
      server.runningReads--;
    }
  }

  private persist<Result>(job: Job, attempt: () => Task<Result>): Task<Result> {
    return job.recovers ? new Recovery(this.admission.clock, this.client).run(job, attempt) : attempt();
  }

  private queuesOf({ route }: Job): LiveQueue[] {
    return route.placements.map((placement) => this.admission.queueFor(placement));
  }

  private suspect({ run, route }: Job, queues: readonly LiveQueue[]): Suspected {
    const suspect = { database: this.client.facts.database, digest: route.digest ?? run.statement.digest };
    return { policy: strictest(queues), run, suspect };
  }

  /** True if the statement needed no slot of its queue, and has been dealt with. */
  private *sendAway(job: Job): Task<boolean> {
    const queues = this.queuesOf(job);
    const { policy, suspect } = this.suspect(job, queues);
    const serverless = queues.find((queue) => queue.policy.isServerless)?.policy;
    if (serverless || this.client.settings.wantsServerless) {
      refuseIfBlocked(queues);
      detourOf(job.run).reason = serverless ? "the queue's computing_resource" : 'hg_computing_resource';
      yield* this.move(job, serverless ?? policy, SERVERLESS);
      return true;
    }
    const watched = policy.isDryRun ? undefined : policy.whyWatched(suspect);
    if (watched === undefined) return false;
    refuseIfBlocked(queues);
    return yield* this.divert(job, policy, watched);
  }

  private *whyTooCostly(job: Job, suspected: Suspected): Task<string | undefined> {
    const { policy } = suspected;
    if (policy.costThreshold === Number.POSITIVE_INFINITY) return undefined;
    const cost = yield* this.persist(job, () => job.estimate({ ...suspected, run: job.run }));
    if (Number.isFinite(cost)) job.run.estimatedCost = cost;
    return cost === undefined ? undefined : policy.whyTooCostly(cost);
  }

  private onOverRate(policy: Policy, { run }: Job): void {
    if (policy.isDryRun) {
      recordUndone(policy, run, 'refused');
      return;
    }
    policy.totals.rateLimited++;
    throw policy.overRate();
  }

  /** Deals with a statement that is known to be big. False in a dry run. */
  private *divert(job: Job, policy: Policy, why: string): Task<boolean> {
    const { rerunOn } = policy;
    detourOf(job.run).reason = why;
    if (policy.isDryRun) {
      recordUndone(policy, job.run, rerunOn === undefined ? 'refused' : 'moved');
      return false;
    }
    if (rerunOn === undefined) {
      policy.totals.refusedAsBig++;
      throw policy.refusal(why);
    }
    policy.totals.moved++;
    yield* this.move(job, policy, rerunOn);
    return true;
  }

  private *rerun(job: Job, policy: Policy): Task {
    const destination = policy.rerunOn as string;
    const { runs } = this.client;
    const first = job.run;
    first.resultRows = 0;
    runs.fail(policy.cancellation(`it is rerun on ${destination}`));
    job.run = runs.start(first.text, true);
    job.run.placement = first.placement;
    job.run.detour = { rerunOf: first.sequence, reason: 'it ran past big_query_execution_time_threshold_sec' };
    policy.totals.rerun++;
    try {
      yield* this.move(job, policy, destination);
    } catch (error) {
      if (!(error instanceof GatewayError) || error.reason === 'cancelled') throw error;
      throw policy.cancellation(`its rerun failed: ${error.message}`);
    }
  }

  private *move(job: Job, policy: Policy, destination: string): Task {
    const { slots, doorway } = this.client;
    const { run } = job;
    if (job.isFresh) {
      yield* job.vacate();
      slots.releaseAll();
    }
    if (destination !== SERVERLESS && (yield* this.visitWarehouse(job, destination))) return;
    run.resource = SERVERLESS;
    const take = (): Task => slots.takeServerless(policy.priority, run);
    yield* take();
    yield* doorway.pass(run, take);
    if (job.hasServerAt(SERVERLESS)) {
      const failure = whyBound(job, job.isTied) ?? (yield* job.runOnServerAt(SERVERLESS));
      if (failure === undefined) return;
      detourOf(run).fallback ??= failure;
    }
    yield* this.persist(job, () => job.runApart());
  }

  /** Runs the statement in the queue that the other warehouse gives it. False if it could not run there. */
  private *visitWarehouse(job: Job, warehouse: string): Task<boolean> {
    const { slots, facts, doorway } = this.client;
    const { run, route } = job;
    const whyClosed = (): string | undefined => {
      if (!job.hasServerAt(warehouse)) return 'it is not a server with the same data';
      const { state } = this.admission.warehouse(warehouse).door;
      return state === 'running' ? undefined : `it is ${state}`;
    };
    let failure = whyClosed() ?? whyBound(job, job.isTied);
    if (failure === undefined) {
      const judged = route.plans.at(-1)?.facts;
      const placements = judged ? [this.admission.place(judged, { ...facts, warehouse }, run.text.tags)] : [];
      run.resource = warehouse;
      const take = (): Task => slots.take({ placements, digest: route.digest }, run);
      try {
        yield* take();
      } catch (error) {
        if (!(error instanceof GatewayError && error.reason === 'suspended')) throw error;
      }
      yield* doorway.pass(run, take);
      failure = whyClosed() ?? (yield* job.runOnServerAt(warehouse));
      if (failure === undefined) return true;
      slots.releaseAll();
    }
    detourOf(run).fallback = `not on warehouse ${warehouse}: ${failure}`;
    return false;
  }
}

/** Why only its own warehouse can run it. `isTied` is false where its connection may yet be given back. */
function whyBound({ obstacle, route }: Job, isTied: boolean): string | undefined {
  if (obstacle !== undefined) return obstacle;
  if (isTied) return 'its session is tied to one connection';
  return route.plans.every(({ fitsReplica }) => fitsReplica) ? undefined : "it writes, or reads its server's own state";
}

/** The server does not say when each statement of one message ends, so they share the lowest threshold in force. */
function strictest(queues: readonly LiveQueue[]): Policy {
  const inForce = ({ isDryRun, thresholdMs }: Policy): number => (isDryRun ? Number.POSITIVE_INFINITY : thresholdMs);
  return queues.map(({ policy }) => policy).reduce((one, other) => (inForce(other) < inForce(one) ? other : one));
}

function refuseIfBlocked(queues: readonly LiveQueue[]): void {
  for (const { queue, policy } of queues) {
    if (!queue.limits.isBlockList || policy.isDryRun || policy.isServerless) continue;
    queue.totals.refused++;
    throw queue.limits.blocked();
  }
}
