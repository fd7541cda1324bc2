import type { EngineSession, Statement } from '../../engines/engine.js';
import { asSqlError, GatewayError, SqlError } from '../../errors.js';
import * as backend from '../protocol/backend.js';
import { Frontend, Target } from '../protocol/codes.js';
import * as frontend from '../protocol/frontend.js';
import { argumentsOf } from './arguments.js';
import { Canceller } from './canceller.js';
import { Channel } from './channel.js';
import { asBytes, Executor } from './executor.js';
import { Portal } from './portal.js';
import { checkFormats, describeParameters, describeRows } from './replies.js';
import { decodeUtf8 } from './text-input.js';

/** Answers one client's messages in order, as a PostgreSQL backend does. */
export class Conversation {
  readonly canceller: Canceller = new Canceller();
  readonly channel: Channel = new Channel(() => this.canceller.close());
  private readonly executor: Executor;
  private readonly reported: Map<string, string>;
  private skipping = false;
  /** A time by which the next Execute had arrived. Only Bind and Describe may come between. */
  private askedAt: number | undefined;

  constructor(private readonly session: EngineSession) {
    this.executor = new Executor(session, this.channel, this.canceller);
    this.reported = new Map(session.settings());
  }

  async serve(): Promise<void> {
    try {
      for (let message = await this.channel.next(); message !== undefined; message = await this.channel.next()) {
        this.canceller.setBusy(true);
        await this.answer(message);
        if (this.channel.upcoming === undefined) this.canceller.setBusy(false);
        if (this.channel.congested) await this.channel.relieve();
      }
    } finally {
      await this.executor.close();
    }
  }

  private async answer(message: Buffer): Promise<void> {
    const type = message[0];
    if (this.skipping && type !== Frontend.Sync) return;
    const endsCycle = type === Frontend.Sync || type === Frontend.Query || type === Frontend.FunctionCall;
    this.skipping = false;
    try {
      await this.dispatch(message);
    } catch (error) {
      this.send(backend.errorResponse(asSqlError(error)));
      this.skipping = !endsCycle;
      await this.executor.fail();
    }
    if (type !== Frontend.Parse && type !== Frontend.Bind && type !== Frontend.Describe) this.askedAt = undefined;
    if (endsCycle) this.ready();
  }

  private dispatch(message: Buffer): Promise<void> | void {
    switch (message[0]) {
      case Frontend.Query:
        return this.query(decodeUtf8(frontend.decodeQuery(message)));
      case Frontend.Parse:
        return this.parse(frontend.decodeParse(message));
      case Frontend.Bind:
        return this.bind(frontend.decodeBind(message));
      case Frontend.Describe:
        return this.describe(frontend.decodeReference(message));
      case Frontend.Execute:
        return this.execute(frontend.decodeExecute(message));
      case Frontend.Close:
        return this.close(frontend.decodeReference(message));
      case Frontend.Sync:
        return this.executor.transaction.endImplicit();
      case Frontend.Flush:
        return this.channel.flush();
      // What is left of a COPY that failed.
      case Frontend.CopyData:
      case Frontend.CopyDone:
      case Frontend.CopyFail:
        return;
      case Frontend.FunctionCall:
        throw new GatewayError('not-supported', 'fast-path function calls are not supported on this warehouse');
      default:
        throw new GatewayError('protocol-violation', `invalid frontend message type ${message[0]}`);
    }
  }

  private async query(text: string): Promise<void> {
    const { registry, transaction } = this.executor;
    registry.closeStatement('');
    registry.closePortal('');
    const statements = await this.session.split(text);
    if (statements.length === 0) {
      await transaction.endImplicit();
      return this.send(backend.EMPTY_QUERY_RESPONSE);
    }
    for (const [index, statement] of statements.entries()) {
      const tag = await this.runOnce(statement, statements.length === 1);
      // The last tag acknowledges the commit, so it comes after it.
      if (index === statements.length - 1) await transaction.endImplicit();
      this.send(backend.commandComplete(tag as string));
      if (this.channel.congested) await this.channel.relieve();
    }
  }

  private async runOnce(statement: Statement, alone: boolean): Promise<string | undefined> {
    let portal: Portal | undefined;
    try {
      const askedAt = performance.now();
      const parsed = await this.executor.prepare(statement, [], true);
      portal = new Portal('', parsed, [], []);
      parsed.release();
      if (parsed.parameterOids.length > 0) throw new SqlError('42P02', 'there is no parameter $1');
      if (parsed.prepared?.columns) describeRows(this.channel.out, parsed.prepared.columns, []);
      else if (parsed.prepared?.describe) portal.owes = 'columns';
      return await this.executor.run(portal, Infinity, alone, askedAt);
    } catch (error) {
      if (!(error instanceof SqlError && error.notes.position && statement.offset)) throw error;
      const position = error.notes.position + statement.offset;
      throw new SqlError(error.sqlState, error.message, { ...error.notes, position });
    } finally {
      portal?.close();
    }
  }

  private async parse({ name, sql, parameterTypes }: frontend.Parse): Promise<void> {
    const { registry } = this.executor;
    if (name === '') registry.closeStatement(name);
    const statements = await this.session.split(decodeUtf8(sql));
    if (statements.length > 1) throw new SqlError('42601', 'cannot insert multiple commands into a prepared statement');
    const runsNext = this.channel.isAmongNext(Frontend.Execute, 3);
    this.askedAt = runsNext ? performance.now() : undefined;
    registry.addStatement(name, await this.executor.prepare(statements[0], parameterTypes, runsNext));
    this.send(backend.PARSE_COMPLETE);
  }

  private bind(bind: frontend.Bind): void {
    const { registry, transaction } = this.executor;
    const statement = registry.statement(bind.statement);
    transaction.admit(statement.control);
    const values = argumentsOf(bind, statement.prepared?.parameters ?? [], statement.parameterOids);
    if (statement.prepared?.columns) checkFormats(bind.resultFormats, statement.prepared.columns);
    registry.addPortal(bind.portal, () => new Portal(bind.portal, statement, values, bind.resultFormats));
    this.send(backend.BIND_COMPLETE);
  }

  private async describe({ target, name }: frontend.Reference): Promise<void> {
    const { channel, executor } = this;
    const portal = target === Target.Portal ? executor.registry.portal(name) : undefined;
    const { prepared, parameterOids } = portal?.statement ?? executor.registry.statement(name);
    const next = channel.peek();
    if (
      portal &&
      prepared?.describe &&
      next?.[0] === Frontend.Execute &&
      frontend.decodeExecute(next).portal === name
    ) {
      // The execution tells the columns, which spares the server a query.
      portal.owes = 'description';
      return;
    }
    const columns = await executor.columnsOf(prepared);
    if (portal === undefined) describeParameters(channel.out, parameterOids);
    describeRows(channel.out, columns, portal?.formats ?? []);
  }

  private async execute({ portal: name, maxRows }: frontend.Execute): Promise<void> {
    const portal = this.executor.registry.portal(name);
    const { prepared, control } = portal.statement;
    if (prepared === undefined && control === undefined) return this.send(backend.EMPTY_QUERY_RESPONSE);
    // During COPY FROM STDIN a Sync is ignored, so it does not show that the statement is alone.
    const alone = this.channel.upcoming === Frontend.Sync && prepared?.copy === undefined;
    const tag = await this.executor.run(portal, maxRows > 0 ? maxRows : Infinity, alone, this.askedAt);
    this.send(tag === undefined ? backend.PORTAL_SUSPENDED : backend.commandComplete(tag));
  }

  private close({ target, name }: frontend.Reference): void {
    if (target === Target.Portal) this.executor.registry.closePortal(name);
    else this.executor.registry.closeStatement(name);
    this.send(backend.CLOSE_COMPLETE);
  }

  private ready(): void {
    for (const [name, value] of this.session.settings()) {
      if (this.reported.get(name) !== value) this.send(backend.parameterStatus(name, asBytes(value)));
      this.reported.set(name, value);
    }
    this.canceller.setBusy(false);
    this.send(backend.readyForQuery(this.executor.transaction.status));
    this.channel.flush();
  }

  private send(message: Buffer): void {
    this.channel.out.bytes(message);
  }
}
