import type { StatementRun } from '../../catalog/activity.js';
import type { Lane } from '../../pool/loan.js';
import type { Route } from '../../routing/router.js';
import type { Task } from '../../routing/task.js';
import { isPlainRead } from '../../spill/reply-spool.js';
import { type Plan, Residue } from '../../statement/plan.js';
import { detailsOf, type MysqlPlan } from '../dialect/statement.js';
import { withRemembered } from '../dialect/texts.js';
import { Command } from '../protocol/codes.js';
import { packetCount, packets } from '../protocol/fields.js';
import { Reply } from '../server/reply-reader.js';
import type { ServerConnection } from '../server/server-connection.js';
import { learnOriginals, prepareForReset } from '../server/session-setup.js';
import { outlivesKill, overwriteOf, writeAtomically } from './atomic-write.js';
import type { Client } from './client.js';
import { beginHeld, getConnection, isReady } from './readiness.js';
import { Relay } from './relay.js';
import type { Execution, Request } from './request.js';
import { commandFor, opensCursor, prepare } from './server-statements.js';

/** Sends a request that has been admitted, and waits for its reply. */
export class Sender {
  constructor(private readonly client: Client) {}

  relayFor({ moreFollow, execution }: Request, { explanations: lines, plans }: Route): Relay {
    const relay = new Relay(this.client, moreFollow, lines && { lines, binary: execution !== undefined });
    relay.isLoneRead = this.client.isAutocommit && !moreFollow && isPlainRead(plans);
    return relay;
  }

  /** Undefined: it needs `getReady`. */
  readyConnection(): ServerConnection | undefined {
    const { connection } = this.client.tenancy;
    return connection && isReady(this.client, connection) ? connection : undefined;
  }

  *getReady({ text }: Request, run: StatementRun | undefined, lane: Lane): Task<ServerConnection> {
    const { client } = this;
    if (run) run.stage = 'waiting for connection';
    const connection = yield* getConnection(
      client,
      lane,
      text.shape.statements.length === 1 && text.shape.statements[0]?.commandTag === 'USE',
    );
    if (client.holdsBegin) yield* beginHeld(client, connection);
    return connection;
  }

  /** `onTimed` is given for a statement under a breaker, and called when nothing more comes before it. */
  *send(
    request: Request,
    plans: readonly Plan[],
    connection: ServerConnection,
    relay: Relay,
    onTimed?: () => void,
  ): Task {
    const { client } = this;
    const { text, execution } = request;
    const { statements } = text.shape;
    for (const statement of statements) learnOriginals(connection, detailsOf(statement).settings);
    for (const { residue } of plans) if (residue === Residue.Incidental) prepareForReset(connection);
    this.carryInsertId(plans as readonly MysqlPlan[], connection);
    if (connection.busy) yield* client.collect(connection);
    if (statements[0]?.action.kind === 'insert-overwrite') {
      return yield* writeAtomically(client, connection, request, overwriteOf(client, request, plans), relay, onTimed);
    }
    if (onTimed && outlivesKill(client, request, plans)) {
      return yield* writeAtomically(
        client,
        connection,
        request,
        { before: undefined, write: text.bytes },
        relay,
        onTimed,
      );
    }
    const rewritten = statements[0] && detailsOf(statements[0]).readsDiagnostics ? this.remember(request) : undefined;
    relay.restoresNames = rewritten !== undefined;
    // A statement with a cursor or long data holds state, so no other client may share it.
    const isOwn = execution !== undefined && (execution.wantsCursor || execution.longData.size > 0);
    const id =
      execution &&
      ((!isOwn && !rewritten && connection.idOf(execution.statement)) ||
        (yield* this.prepare(execution, connection, rewritten, isOwn)));
    try {
      client.throwIfCancelled();
      onTimed?.();
      const command = execution ? commandFor(connection, execution, id as number) : queryOf(request, rewritten);
      connection.send(command, execution?.wantsCursor ? Reply.Cursor : Reply.Results, relay);
      client.relay = relay;
      while (client.awaits(connection)) {
        if (relay.fileSequence !== undefined) this.feedFile(connection, relay);
        yield;
      }
      client.relay = undefined;
    } finally {
      if (isOwn) this.keepOrClose(execution, id as number, connection, relay);
    }
  }

  private *prepare(
    { statement }: Execution,
    connection: ServerConnection,
    rewritten: Buffer | undefined,
    isOwn: boolean,
  ): Task<number> {
    const sql = rewritten ?? statement.text.bytes;
    const key = rewritten ? statement.keyOf(sql) : statement.key;
    const cached = rewritten ? connection.statements.get(key) : connection.idOf(statement);
    const id = cached ?? (yield* prepare(this.client, connection, statement, sql));
    if (isOwn) connection.statements.delete(key);
    else connection.statements.set(key, id);
    return id;
  }

  private keepOrClose({ statement }: Execution, id: number, connection: ServerConnection, { outcome }: Relay): void {
    if (outcome && opensCursor(outcome)) {
      statement.cursor = id;
      this.client.holdings.cursors++;
    } else {
      connection.closeStatement(id);
    }
  }

  /** Also before a statement after which the server is asked, since that may leave the value as it was. */
  private carryInsertId(plans: readonly MysqlPlan[], connection: ServerConnection): void {
    const { insertId } = this.client.diagnostics;
    if (insertId === undefined || insertId === connection.insertId) return;
    if (!plans.some((plan) => plan.readsSequenceState || plan.insertId !== 'reported')) return;
    connection.insertId = insertId;
    connection.ask(Command.Query, `SET @@session.last_insert_id = ${insertId}`);
  }

  /** No statement can set these on a server, so the client's own values go into its text. */
  private remember({ text }: Request): Buffer | undefined {
    const { pid, diagnostics, holdings } = this.client;
    const { rowCount, foundRows, conditions } = diagnostics;
    const counts = { warningCount: conditions?.count(false) ?? 0, errorCount: conditions?.count(true) ?? 0 };
    // The holder of a named lock compares its id with IS_USED_LOCK(), which gives the server's.
    const connectionId = holdings.hasNamedLocks ? undefined : pid;
    return withRemembered(text, { rowCount, foundRows, connectionId, ...counts });
  }

  /** Passes on the file of a LOAD DATA LOCAL, which ends with an empty packet. */
  private feedFile(connection: ServerConnection, relay: Relay): void {
    const { input, outgoing } = this.client;
    outgoing.release();
    while (relay.fileSequence !== undefined) {
      if (connection.isCongested) connection.flush();
      const payload = connection.isCongested ? undefined : input.next(outgoing.sequence);
      if (!payload) return;
      connection.out.bytes(packets(payload, relay.fileSequence));
      outgoing.sequence = input.sequence;
      relay.fileSequence = payload.length === 0 ? undefined : relay.fileSequence + packetCount(payload.length);
    }
  }
}

function queryOf({ query, text }: Request, rewritten: Buffer | undefined): Buffer {
  return query && !rewritten ? query : Buffer.concat([Buffer.of(Command.Query), rewritten ?? text.bytes]);
}
