import { GatewayError, SqlError } from '../../errors.js';
import { endsTransaction } from '../../routing/doorway.js';
import { awaitPromise, type Task } from '../../routing/task.js';
import { lastingCopy } from '../../statement/lasting-copy.js';
import type { SqlText, StatementShape } from '../../statement/shape.js';
import { HangUp } from '../../wire/hang-up.js';
import { detailsOf } from '../dialect/statement.js';
import type { TextReader } from '../dialect/text-reader.js';
import { splitStatements } from '../dialect/texts.js';
import { Command } from '../protocol/codes.js';
import { ANSWERED } from '../reuse/shared-request.js';
import { moveOn, mustStay } from './aftermath.js';
import type { Client } from './client.js';
import { Commands } from './commands.js';
import { ConnectionLost } from './endings.js';
import { recoverFromLoss } from './loss.js';
import { PointReads } from './point-reads.js';
import type { Request } from './request.js';
import { RequestRunner, type RunnerParts } from './request-runner.js';
import { closeCursor } from './server-statements.js';

/** Answers one client's commands in order. A connection can change hands after any of them. */
export class Conversation {
  /** A command is in hand, so a KILL has something to hit. */
  working = false;
  /** The client is sent away as soon as it is between transactions. */
  farewell: string | undefined = undefined;
  readonly reads: PointReads;
  private readonly client: Client;
  private readonly runner: RequestRunner;
  private readonly commands: Commands;
  /** The text in hand. */
  private text: SqlText | undefined;

  constructor(
    private readonly parts: RunnerParts,
    private readonly texts: TextReader,
  ) {
    this.client = parts.client;
    this.runner = new RequestRunner(parts);
    this.reads = new PointReads(parts.client, parts.router);
    this.commands = new Commands(parts);
  }

  /** Of the connection that carries the client's statement together with those of others. */
  get serverPid(): number | undefined {
    return this.reads.read?.serverPid ?? this.runner.rowJob?.errand?.serverPid;
  }

  /** Returns the command that asks for a new session: COM_CHANGE_USER or COM_RESET_CONNECTION. */
  *run(): Task<Buffer> {
    const { client, reads } = this;
    const { input, output, outgoing, slots } = client;
    for (;;) {
      const waits = client.inTransaction ? output.isCongested : output.isBehind;
      const payload = waits ? undefined : input.next(0);
      if (!payload) {
        this.rest();
        yield;
        continue;
      }
      outgoing.sequence = input.sequence;
      if (payload[0] === Command.Quit) throw new HangUp();
      if (payload[0] === Command.ChangeUser || payload[0] === Command.ResetConnection) return payload;
      this.working = true;
      client.cancelRequested = client.isAnswered = false;
      const wasOnServer = client.isOnServer;
      try {
        const request = this.read(payload);
        if (!('text' in request)) {
          yield* request;
        } else {
          this.text = request.text;
          const isShared = reads.submit(request);
          while (reads.isPending) yield;
          if (!isShared || !reads.finish()) yield* this.runner.run(request);
        }
      } catch (error) {
        if (error instanceof SqlError) client.fail(error);
        else if (error !== ANSWERED) this.recover(error);
      }
      this.parts.sharer.conclude();
      client.runs.finishAll();
      client.breaker.reset();
      this.working = false;
      client.isAnswered = true;
      try {
        const { connection } = client.tenancy;
        if (connection) while (client.awaits(connection)) yield;
        const asking = moveOn(client);
        // The reply leaves at the next wait, and whoever hears of a commit must find it counted.
        this.tellRows(wasOnServer, this.text);
        if (asking) yield* asking;
      } catch (error) {
        this.recover(error);
        this.tellRows(wasOnServer, this.text);
      }
      this.text = undefined;
      // The connection goes first, so that whoever gets the slot finds it free.
      if (client.inTransaction) slots.releaseLater();
      else slots.releaseAll();
      if (!client.inTransaction) client.replicaReads.settle();
    }
  }

  /** One command can end a transaction and begin the next, as COMMIT AND CHAIN does. */
  private tellRows(wasOnServer: boolean, text: SqlText | undefined): void {
    const { rowWork, inTransaction, isOnServer, runs } = this.client;
    const isChained = wasOnServer && !runs.current?.error && text?.shape.statements.some(leavesTransaction);
    if (isChained || !(inTransaction || isOnServer)) rowWork.endTransaction();
    else rowWork.endStatement();
    // Without autocommit, a deadlock's victim stays on its connection, though it has been rolled back.
    if (!inTransaction) rowWork.onUnlocked();
  }

  private rest(): void {
    const { client } = this;
    if (client.tenancy.connection?.lost && mustStay(client)) throw new HangUp();
    if (this.farewell !== undefined && !client.inTransaction && client.input.starved && !client.output.isBehind) {
      throw new HangUp(new GatewayError('shutting-down', this.farewell));
    }
  }

  private recover(error: unknown): void {
    const { client, text } = this;
    if (!(error instanceof ConnectionLost)) throw error;
    const wasPlain = client.isAutocommit && (text?.shape.statements.every(leavesSessionAlone) ?? true);
    recoverFromLoss(client, wasPlain);
  }

  /** Returns the request of a command that runs one statement, and for any other the task that serves it. */
  private read(payload: Buffer): Request | Task {
    const { client } = this;
    switch (payload[0]) {
      case Command.Query: {
        const text = this.texts.read(payload.subarray(1), client.rules);
        if (text instanceof Promise || text.shape.statements.length > 1) return this.query(payload, text);
        return { text, query: payload, execution: undefined, moreFollow: false };
      }
      case Command.StmtExecute: {
        const execution = client.statements.readExecution(payload);
        closeCursor(client, execution.statement);
        return { text: execution.statement.text, query: undefined, execution, moreFollow: false };
      }
      case Command.StmtPrepare:
        return this.commands.prepare(this.texts.read(lastingCopy(payload.subarray(1)), client.rules));
      default:
        return this.commands.run(payload);
    }
  }

  /** Several statements go to the server as they came, unless the gateway must see to one of them. */
  private *query(query: Buffer, reading: SqlText | Promise<SqlText>): Task {
    const { client, runner } = this;
    const text = reading instanceof Promise ? yield* awaitPromise(reading, client) : reading;
    const { statements } = text.shape;
    this.text = text;
    if (statements.length < 2 || !client.state.multiStatements || !statements.some(needsOwnCommand)) {
      yield* runner.run({ text, query, execution: undefined, moreFollow: false });
      return;
    }
    const parts = splitStatements(text);
    for (const [index, part] of parts.entries()) {
      client.isAnswered = false;
      const moreFollow = index < parts.length - 1;
      const wasOnServer = client.isOnServer;
      if (!(yield* runner.run({ text: part, query: undefined, execution: undefined, moreFollow }))) return;
      client.runs.finishAll();
      client.breaker.reset();
      this.tellRows(wasOnServer, part);
      while (client.output.isCongested) yield;
    }
  }
}

function needsOwnCommand(statement: StatementShape, index: number, all: readonly StatementShape[]): boolean {
  const { action, showsWarnings, changesDatabase, usage } = detailsOf(statement);
  if (action.kind === 'gateway' || action.kind === 'signal' || action.kind === 'insert-overwrite') return true;
  // Only a text's first statement is given the client's own FOUND_ROWS().
  const mayBeStale = index > 0 && all[index - 1]?.commandTag !== 'SELECT';
  if (mayBeStale && usage.functions.some(({ name }) => name === 'found_rows')) return true;
  // What follows a USE must be planned in the new database.
  return changesDatabase || (showsWarnings !== undefined && index === 0);
}

function leavesTransaction(statement: StatementShape): boolean {
  return endsTransaction(statement) || statement.action.kind === 'begin';
}

function leavesSessionAlone(statement: StatementShape): boolean {
  const { action, hold, settings, changesDatabase, commandTag } = detailsOf(statement);
  return action.kind !== 'begin' && !hold && settings.length === 0 && !changesDatabase && commandTag !== 'CALL';
}
