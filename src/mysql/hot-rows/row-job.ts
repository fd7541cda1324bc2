import type { StatementRun } from '../../catalog/activity.js';
import type { Flight, Landing, Replacements, RowJob, TimeLimit } from '../../hot-rows/job.js';
import type { Task } from '../../routing/task.js';
import type { Plan } from '../../statement/plan.js';
import type { RowPlan } from '../../statement/rows/plan.js';
import type { MysqlPlan } from '../dialect/statement.js';
import { Status } from '../protocol/codes.js';
import { counted } from '../protocol/fields.js';
import type { Client } from '../session/client.js';
import type { Conditions } from '../session/conditions.js';
import type { Request } from '../session/request.js';
import { Errand } from './errand.js';
import { MergedRun } from './flight.js';
import { mergedStatement } from './merged-statement.js';
import { obstacleOf } from './obstacle.js';
import { encodeOk, type OkPacket } from './ok-packet.js';
import { type OwnResult, runOwnStatement } from './own-statement.js';
import { timeLimitOf } from './time-limit.js';
import { RequestValues } from './values.js';

const UPDATED = { affectedRows: 1, tail: counted('Rows matched: 1  Changed: 1  Warnings: 0') };
const UPSERTED = { affectedRows: 2, tail: Buffer.alloc(0) };
const FIXED_OFFSET = /^(?:[+-]\d+:\d+|UTC)$/;

/** One COM_QUERY or COM_STMT_EXECUTE, as the hot-row code sees it. */
export class MysqlRowJob implements RowJob {
  /** What carries it, once it has been merged. */
  errand: Errand | undefined = undefined;
  /** Undefined unless the text is one statement. */
  private readonly plan: MysqlPlan | undefined;
  private read: RequestValues | undefined = undefined;

  constructor(
    private readonly client: Client,
    private readonly request: Request,
    readonly run: StatementRun,
    readonly plans: readonly Plan[],
    readonly isPoint: boolean,
  ) {
    this.plan = plans.length === 1 ? (plans[0] as MysqlPlan) : undefined;
  }

  get standing(): RowJob['standing'] {
    const { mayHoldLocks, isAutocommit, tenancy } = this.client;
    if (mayHoldLocks) return 'inside';
    if (isAutocommit) return 'alone';
    return tenancy.connection ? 'inside' : 'opening';
  }

  get obstacle(): string | undefined {
    return obstacleOf(this.client, this.request, this.standing === 'alone' ? this.plan?.row : undefined);
  }

  get lane(): string {
    return this.client.tenancy.account.lane;
  }

  get timeZone(): string | undefined {
    return this.client.state.wordsOf('time_zone') || undefined;
  }

  /** Its zone may have summer time, and so local times that no TIMESTAMP holds. */
  get skipsTimes(): boolean {
    const zone = this.setting('time_zone');
    return !FIXED_OFFSET.test((zone === 'SYSTEM' ? this.setting('system_time_zone') : zone) ?? '');
  }

  /** An upsert's reply has the id of the row that it met, and an update's has a message in the session's language. */
  get canAcknowledge(): boolean {
    const { plan, client } = this;
    const isEnglish = plan?.row?.form.command === 'INSERT' || this.setting('lc_messages')?.startsWith('en_') === true;
    return plan?.insertId === 'reported' && isEnglish && !client.state.variables.has('session_track_gtids');
  }

  values(): RequestValues | undefined {
    const { request, plan } = this;
    if (plan?.row && !request.execution?.longData.size) this.read ??= RequestValues.of(request, plan.row, this);
    return this.read;
  }

  variant(): string {
    const { key } = this.client.state;
    const { execution } = this.request;
    return execution ? `${key} ${execution.statement.types?.toString('latin1')}` : key;
  }

  timeLimit(): TimeLimit | undefined {
    return timeLimitOf((name) => this.setting(name), this.plan?.row?.form.command === 'SELECT');
  }

  send(members: readonly RowJob[], replacements: Replacements, land: (landing: Landing) => void): Flight {
    const { client, request, run } = this;
    const { warehouse, state } = client;
    const row = this.plan?.row as RowPlan;
    const errand = new Errand(client.tenancy.account, state);
    for (const member of members) (member as MysqlRowJob).errand = errand;
    const merged = new MergedRun(errand, {
      row,
      statement: mergedStatement(row, this.values() as RequestValues, replacements, request.execution !== undefined),
      currentPlan: (): Plan | Promise<Plan> => warehouse.planner.plan(run.statement, warehouse.scopeOf(state.database)),
      landingOf: (ok: OkPacket, conditions: Conditions | undefined): Landing =>
        MysqlRowJob.landingOf(row, ok, conditions),
    });
    errand.start(merged.fly(), land);
    return errand;
  }

  acknowledge(): void {
    const status = this.client.status | (this.request.moreFollow ? Status.MoreResults : 0);
    const ok = {
      ...(this.plan?.row?.form.command === 'INSERT' ? UPSERTED : UPDATED),
      insertId: 0,
      status,
      warnings: 0,
    };
    this.reply(encodeOk(ok), ok.affectedRows, undefined);
  }

  runOwn(sql: string): Task<OwnResult> {
    return runOwnStatement(this.client, sql);
  }

  private static landingOf(row: RowPlan, ok: OkPacket, conditions: Conditions | undefined): Landing {
    const { affectedRows } = ok;
    const remembered = affectedRows > 0 ? row.increment?.form.insertId : undefined;
    const shared = encodeOk(ok);
    return {
      kind: affectedRows > 0 ? 'applied' : 'no-row',
      answer(job: RowJob, later: () => readonly string[]): void {
        const member = job as MysqlRowJob;
        let payload = shared;
        if (remembered !== undefined) {
          const insertId = BigInt.asUintN(64, BigInt(ok.insertId) - BigInt(later()[remembered] as string));
          member.client.diagnostics.insertId = insertId <= Number.MAX_SAFE_INTEGER ? Number(insertId) : insertId;
          payload = encodeOk({ ...ok, insertId });
        }
        member.reply(payload, affectedRows, conditions);
      },
    };
  }

  private reply(payload: Buffer, affectedRows: number, conditions: Conditions | undefined): void {
    const { client, run } = this;
    client.outgoing.send(payload);
    client.isAnswered = !this.request.moreFollow;
    client.diagnostics.rowCount = run.affectedRows = affectedRows;
    client.diagnostics.conditions = conditions;
  }

  /** The session's own value, or else the server's. */
  private setting(name: string): string | undefined {
    const own = this.client.state.variables.get(name);
    return own === undefined ? this.plan?.defaults?.get(name) : own.replaceAll("'", '');
  }
}
