import type { StatementRun } from '../../catalog/activity.js';
import type { Router } from '../../routing/router.js';
import { detailsOf } from '../dialect/statement.js';
import { FULL_PACKET } from '../protocol/codes.js';
import type { Outcome } from '../protocol/outcome.js';
import { SharedRead } from '../shared-reads/read.js';
import type { Client } from './client.js';
import { queryInterrupted } from './endings.js';
import { parameterTypesOf, type Request } from './request.js';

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
    if (this.client.cancelRequested) this.withdraw();
    return this.read?.state === 'pending';
  }

  /** True if the request has gone to a pipeline. */
  submit({ text, query, execution }: Request): boolean {
    const { client } = this;
    const { tenancy, state } = client;
    const [statement, second] = text.shape.statements;
    if (statement?.governedAs !== 'SELECT' || second) return false;
    const { point, readsDiagnostics, countsFoundRows } = detailsOf(statement);
    if (!point || readsDiagnostics || countsFoundRows) return false;
    if (tenancy.connection || tenancy.isForLife || !client.isAutocommit || !client.doorway.isOpen) return false;
    if (execution && (execution.wantsCursor || execution.longData.size > 0)) return false;
    if (execution && execution.statement.context.parsingKey !== state.parsingKey) return false;
    client.planIn(state.database);
    const plan = client.planOf(statement);
    if (plan instanceof Promise || plan.fixed?.kind !== 'shared-read' || plan.readsSequenceState) return false;
    if (!this.router.isFixed(plan, parameterTypesOf(execution))) return false;
    if (client.rowWork.isBehind(plan)) return false;
    const command = execution?.payload ?? query;
    // The reply is passed on with the server's packet numbers, which are the client's only after a single packet.
    if (!command || command.length >= FULL_PACKET || !client.warehouse.config().fixedPlan.pipelining) return false;
    this.run = client.runs.start(text, true);
    this.run.fixedPlan = true;
    this.run.stage = 'running';
    this.read = new SharedRead(command, execution?.statement, state, plan.fixed.table, client);
    tenancy.account.reads.submit(this.read);
    return true;
  }

  /** Call once it is no longer pending. False: the client has nothing, and the request must take the plain path. */
  finish(): boolean {
    const { output, diagnostics, runs } = this.client;
    const { state, reply, outcome } = this.read as SharedRead;
    const run = this.run as StatementRun;
    this.read = this.run = undefined;
    if (state === 'withdrawn') throw queryInterrupted();
    if (state === 'declined') {
      runs.forget();
      return false;
    }
    for (const piece of reply) output.append(piece);
    diagnostics.onOutcome(outcome as Outcome);
    diagnostics.conditions = undefined;
    run.resultRows = outcome?.rows ?? 0;
    return true;
  }

  withdraw(): void {
    this.read?.settle('withdrawn');
  }
}
