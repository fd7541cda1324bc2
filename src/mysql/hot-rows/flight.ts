import { asSqlError, outcomeUnknownError } from '../../errors.js';
import type { Landing } from '../../hot-rows/job.js';
import type { Task } from '../../routing/task.js';
import type { Plan } from '../../statement/plan.js';
import type { RowPlan } from '../../statement/rows/plan.js';
import { Command, Status } from '../protocol/codes.js';
import type { MysqlError } from '../protocol/errors.js';
import type { Answer } from '../server/answer.js';
import type { ServerConnection } from '../server/server-connection.js';
import { Conditions } from '../session/conditions.js';
import type { Errand } from './errand.js';
import type { MergedStatement } from './merged-statement.js';
import { asAutocommitted, type OkPacket, okPacketOf } from './ok-packet.js';
import { isStillTrue } from './plan-check.js';

const REJECTED: Landing = { kind: 'rejected' };
/** An upsert counts a row that it changes twice. */
const UPSERT_UPDATED = 2;
/** Deprecated syntax, and a statement that is unsafe for the binary log: every member would be told the same. */
const ABOUT_THE_TEXT: ReadonlySet<number> = new Set([1287, 1592]);
/** Bad data, a broken constraint, a read-only transaction, a deadlock, or a statement that may not run. */
const REFUSING_STATES = /^(?:01|2[1235]|40|42)/;
/** Timeouts, a kill, a read-only server, bad data, a CHECK, and a prepared statement that is out of date. */
const REFUSING_CODES: ReadonlySet<number> = new Set([
  1205, 1969, 1317, 1290, 1836, 1020, 1175, 1364, 1366, 1267, 1270, 1412, 1526, 3819, 1210, 1243, 1615, 4084,
]);

export interface Batch {
  readonly row: RowPlan;
  readonly statement: MergedStatement;
  currentPlan(): Plan | Promise<Plan>;
  /** The landing of a statement that is committed, or that found no row. */
  landingOf(ok: OkPacket, conditions: Conditions | undefined): Landing;
}

function outcomeUnknown(why = 'the server closed the connection'): Landing {
  return { kind: 'failed', error: outcomeUnknownError(why) };
}

/** For a command that would have committed. Some errors, such as a shutdown's, can come after it has. */
function landingOfError({ code, sqlState, message }: MysqlError): Landing {
  return REFUSING_STATES.test(sqlState) || REFUSING_CODES.has(code)
    ? REJECTED
    : outcomeUnknown(`the server answered with error ${code} (${message})`);
}

/** Takes one batch to the server. */
export class MergedRun {
  private isSent = false;

  constructor(
    private readonly errand: Errand,
    private readonly batch: Batch,
  ) {}

  *fly(): Task<Landing> {
    const { errand, batch } = this;
    try {
      const connection = yield* errand.borrow();
      const command = connection && (yield* errand.commandFor(connection, batch.statement));
      if (!connection || !command || !(yield* isStillTrue(batch.row, batch.currentPlan, errand))) return REJECTED;
      if (errand.isCancelled || !connection.usable) return REJECTED;
      this.isSent = true;
      if (batch.row.form.command === 'INSERT' || batch.row.increment?.form.insertId !== undefined)
        connection.insertId = undefined;
      return yield* this.needsLook(connection)
        ? this.lookThenCommit(connection, command)
        : this.atOnce(connection, command);
    } catch (error) {
      if (this.isSent) return outcomeUnknown(asSqlError(error).message);
      return errand.isCancelled ? REJECTED : { kind: 'failed', error: asSqlError(error) };
    }
  }

  /** An upsert may turn out to insert. Outside strict mode, a sum that does not fit is clipped with a warning. */
  private needsLook({ state, originals }: ServerConnection): boolean {
    const mode = state.variables.get('sql_mode') ?? originals.get('sql_mode');
    return this.batch.row.form.command === 'INSERT' || !mode?.includes('STRICT_');
  }

  private *atOnce(connection: ServerConnection, command: Buffer): Task<Landing> {
    const answer = yield* this.errand.run(connection, command, undefined);
    const conditions = yield* this.conditionsOf(connection, answer);
    if (!answer.outcome) return outcomeUnknown();
    return answer.error ? landingOfError(answer.error) : this.batch.landingOf(okPacketOf(answer), conditions);
  }

  private *lookThenCommit(connection: ServerConnection, command: Buffer): Task<Landing> {
    const { errand, batch } = this;
    const begin = connection.ask(Command.Query, 'START TRANSACTION');
    const answer = yield* errand.run(connection, command, begin);
    // A server goes on after an error, so the statement may have run by itself.
    if (!begin.outcome || begin.error) {
      connection.usable = false;
      return answer.error ? landingOfError(answer.error) : outcomeUnknown(begin.error?.message);
    }
    const conditions = yield* this.conditionsOf(connection, answer);
    const ok = answer.outcome && !answer.error ? okPacketOf(answer) : undefined;
    if (!ok || !this.isFaithful(ok, conditions) || errand.isCancelled || !connection.usable) {
      yield* errand.ask(connection, 'ROLLBACK AND NO CHAIN NO RELEASE');
      return REJECTED;
    }
    const commit = yield* errand.ask(connection, 'COMMIT AND NO CHAIN NO RELEASE');
    if (!commit.outcome) return outcomeUnknown();
    if (commit.error) return landingOfError(commit.error);
    return batch.landingOf(asAutocommitted(ok, okPacketOf(commit)), conditions);
  }

  /** Whether the members, one after another, would each have got this answer. */
  private isFaithful({ affectedRows, warnings, status }: OkPacket, conditions: Conditions | undefined): boolean {
    if (this.batch.row.form.command === 'INSERT' && affectedRows !== UPSERT_UPDATED) return false;
    const harmless = conditions?.codes().filter((code) => ABOUT_THE_TEXT.has(code)).length ?? 0;
    return harmless === warnings && (status & Status.InTransaction) !== 0;
  }

  private *conditionsOf(connection: ServerConnection, answer: Answer): Task<Conditions | undefined> {
    const warnings = answer.outcome?.warnings ?? 0;
    connection.warnings = answer.error || warnings > 0 ? answer : undefined;
    if (warnings === 0) return undefined;
    const shown = yield* this.errand.ask(connection, 'SHOW WARNINGS');
    return shown.outcome && !shown.error ? new Conditions(shown.definitions, shown.takeRows()) : undefined;
  }
}
