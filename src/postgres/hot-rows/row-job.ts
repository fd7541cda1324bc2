import type { StatementRun } from '../../catalog/activity.js';
import type { Flight, Landing, Replacements, RowJob, TimeLimit } from '../../hot-rows/job.js';
import { accessOf } from '../../hot-rows/read-access.js';
import type { Task } from '../../routing/task.js';
import type { Plan, TextRow } from '../../statement/plan.js';
import type { IncrementPlan, RowPlan } from '../../statement/rows/plan.js';
import { commandComplete } from '../protocol/backend.js';
import { Show } from '../server/lease.js';
import type { Client } from '../session/client.js';
import { Skipped } from '../session/endings.js';
import { awaitsReplies, collectReplies } from '../session/replies.js';
import { typesOf } from '../session/server-statements.js';
import { endsBatch, type Step } from '../session/step.js';
import type { StepSender } from '../session/step-sender.js';
import { controlsTransaction } from '../session/transaction.js';
import { type WholeExecution, wholeExecution } from '../session/whole-execution.js';
import { type CommandReply, plainCommand, sendCommand } from './command.js';
import { type Cargo, MergedFlight } from './flight.js';
import { mergedStatement } from './merged-statement.js';
import { writeReply } from './replies.js';
import { ReturnedRow } from './returned-row.js';
import { BoundValues } from './values.js';

const UPDATED: Buffer = commandComplete('UPDATE 1');
const UPSERTED: Buffer = commandComplete('INSERT 0 1');
/** The columns that each plan's statement has been seen to return. */
const keptPromises: WeakMap<RowPlan, string> = new WeakMap();

/** A step, as the hot-row code sees it. */
export class StepRowJob implements RowJob {
  readonly standing: RowJob['standing'];
  private readonly execution: WholeExecution | undefined;
  private bound: BoundValues | undefined = undefined;

  constructor(
    private readonly client: Client,
    private readonly sender: StepSender,
    private readonly step: Step,
    readonly run: StatementRun,
    readonly plans: readonly Plan[],
    readonly isPoint: boolean,
  ) {
    const { transaction } = client;
    const isWhole = transaction.isFresh && endsBatch(step) && !run.text.shape.statements.some(controlsTransaction);
    const isFirst = transaction.isFresh || transaction.held !== undefined;
    this.standing = isWhole ? 'alone' : isFirst ? 'opening' : 'inside';
    this.execution = step.ending === 'query' ? undefined : wholeExecution(step);
  }

  get obstacle(): string | undefined {
    const { plan } = this;
    const ofSession = this.client.tenancy.mergeObstacle(this.plans[0] as Plan, this.standing === 'alone');
    if (ofSession !== undefined || plan.form.command !== 'INSERT' || this.standing !== 'alone') return ofSession;
    return this.upsertKey() ? undefined : 'Sluice cannot tell which row the upsert meets';
  }

  get lane(): string {
    return this.client.tenancy.engine === 'postgres' ? this.client.facts.user : '';
  }

  get timeZone(): string | undefined {
    return this.client.parameters.get('TimeZone');
  }

  get canAcknowledge(): boolean {
    return this.plans[0]?.row?.increment?.returned === undefined && !this.client.tenancy.lease?.busy;
  }

  private get plan(): RowPlan {
    return this.plans[0]?.row as RowPlan;
  }

  values(): BoundValues | undefined {
    const { step, execution, run } = this;
    if (step.fromQuery || (step.ending !== 'query' && !execution)) return undefined;
    const types = execution ? typesOf(execution.statement) : step.parameterTypes;
    this.bound ??= BoundValues.of(run.text, execution?.bind, types);
    return this.bound;
  }

  variant(): string {
    const { bind, types } = this.bound as BoundValues;
    const promised = this.execution?.statement.description?.columns ?? '';
    return `${types} ${bind.values.length} ${bind.resultFormats} ${promised}\0\0${this.client.tenancy.sessionKey}`;
  }

  timeLimit(): TimeLimit | undefined {
    return this.client.tenancy.timeLimit();
  }

  send(members: readonly RowJob[], replacements: Replacements, land: (landing: Landing) => void): Flight {
    const { plan } = this;
    const own = this.bound as BoundValues;
    const statement = mergedStatement(own, replacements);
    const site = statement && this.client.tenancy.siteFor(this.run.statement, this.plans[0] as Plan);
    if (!statement || !site) {
      queueMicrotask(() => land({ kind: 'rejected' }));
      return { cancel: (): void => undefined };
    }
    const increment = plan.increment as IncrementPlan;
    const valuesOf = (job: RowJob): BoundValues => job.values() as BoundValues;
    const returned = increment.returned && new ReturnedRow(increment, members.map(valuesOf), own);
    const deliver = (
      reply: CommandReply,
      timesReply: CommandReply | undefined,
      notices: readonly Buffer[],
    ): Landing => {
      const { rowDescription, count } = reply;
      const completion = reply.completion as Buffer;
      const [final] = reply.takeValues();
      const [times = []] = timesReply?.takeValues() ?? [];
      const answer = (job: RowJob, later: () => readonly string[]): void => {
        const { client, execution, run } = job as StepRowJob;
        const row = final && returned?.messageFor(valuesOf(job), final, times, later());
        run.affectedRows = count;
        run.resultRows = row ? 1 : 0;
        writeReply(client, execution, { rowDescription, row, completion, notices });
      };
      return { kind: count > 0 ? 'applied' : 'no-row', answer };
    };
    const key = plan.form.command === 'INSERT' ? this.upsertKey() : undefined;
    const timesQuery = returned?.timesQuery();
    return new MergedFlight(site, { plan, statement, timesQuery, key, approve: this.approval(), deliver }, land);
  }

  acknowledge(): void {
    this.run.affectedRows = 1;
    writeReply(this.client, this.execution, { completion: this.plan.form.command === 'INSERT' ? UPSERTED : UPDATED });
  }

  *runOwn(sql: string): Task<{ rows: TextRow[]; affected: number }> {
    const { client, sender, step, run } = this;
    const isAlone = this.standing === 'alone';
    const lease = sender.readyLease(step) ?? (yield* sender.getReady(step, run, isAlone ? 'point' : 'ordinary', true));
    if (lease.busy) yield* collectReplies(client, lease);
    client.throwIfCancelled();
    client.transaction.onOwnSent();
    run.stage = 'running';
    const reply = sendCommand(lease, plainCommand(sql));
    if (isAlone) lease.sync(Show.ErrorsOnly);
    else lease.askForReplies();
    while (awaitsReplies(client, lease)) yield;
    if (client.transaction.batchFailed) throw new Skipped();
    return { rows: reply.takeRows('utf8'), affected: reply.count };
  }

  private upsertKey(): readonly string[] | undefined {
    const labels = this.plan.isAmbiguous ? undefined : accessOf(this.plan, this.bound as BoundValues)?.labels;
    return labels?.every((label) => label !== undefined) ? labels : undefined;
  }

  /** A prepared statement whose columns have changed must fail, which the plain path sees to. */
  private approval(): Cargo['approve'] {
    const { plan } = this;
    const promised = this.execution?.statement.description?.columns;
    if (!promised || keptPromises.get(plan) === promised) return undefined;
    return ({ description }: CommandReply): boolean => {
      keptPromises.set(plan, description.columns);
      return description.columns === promised;
    };
  }
}
