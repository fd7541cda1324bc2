import type { Task, Waiter } from '../../routing/task.js';
import { Command } from '../protocol/codes.js';
import type { Account } from '../server/account.js';
import { Answer } from '../server/answer.js';
import { Reply } from '../server/reply-reader.js';
import type { ServerConnection } from '../server/server-connection.js';
import { isSoiledFor, learnOriginals, resetSession, setUpSession } from '../server/session-setup.js';
import type { SessionState } from '../server/session-state.js';
import { queryInterrupted } from '../session/endings.js';
import { makeRoom, TOO_MANY_STATEMENTS } from '../session/server-statements.js';
import { Tenancy } from '../session/tenancy.js';
import { executePayload } from './bound-values.js';
import type { MergedStatement } from './merged-statement.js';

const SQL_MODE = ['sql_mode'];

/** Work on one of an account's connections that belongs to no session, and so outlives any client. */
export class Errand implements Waiter {
  isCancelled = false;
  private readonly tenancy: Tenancy;
  /** The server is at a command that a KILL may hit. */
  private isKillable = false;
  private step: (() => void) | undefined = undefined;
  private isAwake = false;
  private isWokenAgain = false;

  constructor(
    account: Account,
    readonly state: SessionState,
  ) {
    this.tenancy = new Tenancy(this, account);
  }

  get serverPid(): number | undefined {
    return this.tenancy.connection?.pid;
  }

  /** The task must not throw. Its connection has gone back when `onDone` is called, which is never from within this. */
  start<Result>(task: Task<Result>, onDone: (result: Result) => void): void {
    let finish = (result: Result): void => queueMicrotask(() => onDone(result));
    this.step = (): void => {
      const next = task.next();
      if (!next.done) return;
      this.step = undefined;
      if (!this.tenancy.connection?.busy) this.tenancy.release();
      void this.tenancy.leave();
      finish(next.value);
    };
    this.wake();
    finish = onDone;
  }

  wake(): void {
    this.isWokenAgain = true;
    if (this.isAwake) return;
    this.isAwake = true;
    while (this.isWokenAgain) {
      this.isWokenAgain = false;
      this.step?.();
    }
    this.isAwake = false;
  }

  cancel(): void {
    const { connection } = this.tenancy;
    this.isCancelled = true;
    if (this.isKillable && connection?.busy && connection.cancelsInFlight === 0) void connection.cancel();
    queueMicrotask(() => this.wake());
  }

  throwIfCancelled(): void {
    if (this.isCancelled) throw queryInterrupted();
  }

  /** Throws the pool's error. Undefined if the connection could not be given the state. */
  *borrow(): Task<ServerConnection | undefined> {
    const connection = yield* this.tenancy.acquire('point');
    if (isSoiledFor(connection, this.tenancy) && !(yield* this.check(connection, resetSession(connection)))) {
      return undefined;
    }
    learnOriginals(connection, SQL_MODE);
    const answers = connection.state.key === this.state.key ? [] : setUpSession(connection, this.state);
    return (yield* this.check(connection, answers)) ? connection : undefined;
  }

  /** Waits until no reply and no KILL is on its way. What a lost connection has not answered has no outcome. */
  *collect(connection: ServerConnection): Task {
    connection.flush();
    while ((connection.busy && !connection.lost) || connection.cancelsInFlight > 0) yield;
  }

  *ask(connection: ServerConnection, sql: string): Task<Answer> {
    const answer = connection.ask(Command.Query, sql);
    yield* this.collect(connection);
    return answer;
  }

  /** The command that runs the statement on this connection. Undefined if it could not be prepared. */
  *commandFor(connection: ServerConnection, { sql, parameters }: MergedStatement): Task<Buffer | undefined> {
    if (!parameters) return Buffer.concat([Buffer.of(Command.Query), sql]);
    const key = `merged ${parameters.map(({ type }) => type)}${this.state.parsingKey}${sql.toString('latin1')}`;
    let id = connection.statements.get(key);
    if (id === undefined) {
      const answer = connection.ask(Command.StmtPrepare, sql);
      yield* this.collectKillable(connection);
      connection.warnings = answer;
      if (answer.error?.code === TOO_MANY_STATEMENTS) makeRoom(connection);
      if (!answer.head || !answer.outcome || answer.error) return undefined;
      id = answer.head.readUInt32LE(1);
      connection.statements.set(key, id);
    }
    return executePayload(id, parameters);
  }

  /** `before` is a command that has just been added. No KILL may hit it, since the server would go on without it. */
  *run(connection: ServerConnection, command: Buffer, before: Answer | undefined): Task<Answer> {
    const answer = new Answer();
    connection.send(command, Reply.Results, answer);
    connection.flush();
    while (before && !before.outcome && !connection.lost) yield;
    yield* this.collectKillable(connection);
    return answer;
  }

  private *collectKillable(connection: ServerConnection): Task {
    this.isKillable = true;
    yield* this.collect(connection);
    this.isKillable = false;
  }

  private *check(connection: ServerConnection, answers: readonly Answer[]): Task<boolean> {
    yield* this.collect(connection);
    connection.usable &&= answers.every(({ error }) => !error);
    return connection.usable;
  }
}
