import { detourOf } from '../../catalog/activity.js';
import type { Suspected } from '../../routing/breaker.js';
import { failureOf, type Job, type Visited } from '../../routing/job.js';
import type { Replica } from '../../routing/replica-reads.js';
import type { Task } from '../../routing/task.js';
import { estimateCost } from './cost-estimate.js';
import { visitEngine } from './engine-visit.js';
import { Execution } from './execution.js';
import { runUnderBreaker } from './timed-run.js';
import { Visit } from './visit.js';

/** One step that a queue's policy applies to, as the governor sees it. */
export class StepJob extends Execution implements Job {
  get isResumed(): boolean {
    return this.step.ending !== 'query' && !this.step.requests.some(({ kind }) => kind === 'bind');
  }

  estimate(suspected: Suspected): Task<number | undefined> {
    return estimateCost(this, suspected);
  }

  runUnderBreaker(suspected: Suspected): Task<boolean> {
    return runUnderBreaker(this, suspected);
  }

  runPlainly(): Task {
    return this.runOn();
  }

  hasServerAt(destination: string): boolean {
    return this.client.tenancy.hasServerAt(destination);
  }

  get isTied(): boolean {
    const { tenancy } = this.client;
    return !tenancy.sendTo && (tenancy.lease !== undefined || !tenancy.venues());
  }

  *runOnServerAt(destination: string): Task<string | undefined> {
    if (this.client.tenancy.sendTo) return yield* visitEngine(this, destination);
    return failureOf(yield* new Visit(this, destination).run());
  }

  get needsPrimary(): boolean {
    const { output, rows } = this.client;
    return output.tap !== undefined || rows.readsCounters(this.route.plans);
  }

  runOnReplica(replica: Replica, suspected: Suspected): Task<Visited> {
    return new Visit(this, replica, suspected).run();
  }

  *runApart(): Task {
    const { tenancy } = this.client;
    const separate = tenancy.lease ? undefined : tenancy.venues()?.separatePool();
    detourOf(this.run).ranOn = separate ? 'separate pool' : 'own connection';
    yield* this.runOn(separate);
  }
}
