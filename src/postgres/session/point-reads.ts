import type { StatementRun } from '../../catalog/activity.js';
import { isOutage } from '../../routing/recovery.js';
import type { Router } from '../../routing/router.js';
import { detailsOf } from '../dialect/statement.js';
import type { SharedRead } from '../shared-reads/read.js';
import type { Client } from './client.js';
import { queryCancelled } from './endings.js';
import { endsBatch, Reach, type Step } from './step.js';

/** A client's way into the shared pipelines. It is the busiest path, so it makes no generator. */
export class PointReads {
  /** The one that the client waits for. */
  read: SharedRead | undefined = undefined;
  private run: StatementRun | undefined = undefined;

  constructor(
    private readonly client: Client,
    private readonly router: Router,
  ) {}

  get isPending(): boolean {
    if (this.client.cancelRequested) this.read?.settle('withdrawn', queryCancelled());
    return this.read?.state === 'pending';
  }

  /** True if the step has gone into a pipeline. A promise: its plan is not known until then. */
  submit(step: Step): boolean | Promise<unknown> {
    const { tenancy, transaction, runs } = this.client;
    const { text } = step;
    if (tenancy.lease || !text || step.reach !== Reach.Execute || !endsBatch(step) || step.onGateway) return false;
    const { statements } = text.shape;
    const statement = statements.length === 1 ? statements[0] : undefined;
    if (statement?.action.kind !== 'plain' || detailsOf(statement).point?.command !== 'SELECT') return false;
    if (!transaction.isIdle || transaction.batchFailed || !this.client.doorway.isOpen) return false;
    const plan = tenancy.planOf(statement);
    if (plan instanceof Promise) return plan;
    if (plan.fixed?.kind !== 'shared-read' || !this.router.isFixed(plan, step.parameterTypes)) return false;
    if (this.client.rows.isBehind(plan)) return false;
    const arrivedAt = performance.now();
    this.read = tenancy.share(step, plan, arrivedAt);
    if (!this.read) return false;
    runs.finishAll();
    this.run = runs.start(text, true, arrivedAt);
    this.run.fixedPlan = true;
    this.run.stage = 'running';
    return true;
  }

  /**
   * Call once it is no longer pending.
   * - `answered`: the client has everything, down to its ReadyForQuery.
   * - `failed`: it has an error.
   * - `declined`: it has nothing, and the step must take the plain path.
   */
  finish(): 'answered' | 'failed' | 'declined' {
    const { client } = this;
    const { state, error, request, reply, rows } = this.read as SharedRead;
    const run = this.run as StatementRun;
    this.read = this.run = undefined;
    if (state === 'answered') {
      if (request.sent === 'parse') client.names.confirm();
      client.output.append(reply as Buffer);
      run.resultRows = rows;
      if (error) client.runs.fail(error);
      return 'answered';
    }
    // The plain path waits for a server that is away.
    const fails = error && !(isOutage(error) && client.engineScope.withoutQueue().snapshot_enabled);
    if (fails) client.fail(error);
    else client.runs.forget();
    return fails ? 'failed' : 'declined';
  }

  withdraw(): void {
    this.read?.settle('withdrawn');
  }
}
