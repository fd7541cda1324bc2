import type { Task } from '../../routing/task.js';
import { type ServerError, withPosition } from '../protocol/backend.js';
import { Backend, Frontend, Status, Target } from '../protocol/codes.js';
import { DESCRIBE_PORTAL, EXECUTE, writeReference } from '../protocol/frontend.js';
import { type Lease, type Outcome, Show, type Watcher } from '../server/lease.js';
import { closeUnwantedStatements, prepareOnce, runOwn } from '../server/own-statements.js';
import type { Client } from '../session/client.js';
import type { Progress } from '../session/progress.js';
import { awaitsReplies, collectReplies } from '../session/replies.js';
import type { Copy, Entry } from './entry.js';
import type { LiftedSql, Lifting } from './lifting.js';
import type { Offer } from './offer.js';
import { Reply } from './reply.js';
import { writeLiftedBind } from './values.js';

/** A cancel, a timeout or a deadlock. The text would have met it too, and must not get a second chance. */
const INTERRUPTIONS = /^(?:57|40|55P03)/;
/** An expression failed on a row, which a plan for the statement's own values might never have come to. */
const ROW_ERRORS = /^(?:2[12]|P0)/;

/**
 * Runs one step as a prepared statement. Up to its Execute nothing has run, so an error before that is
 * hidden and the step is left to go as its text, which gives the exact answer. In a transaction a savepoint spans that part.
 * A read outside a transaction also goes as its text if it fails on a row before it has given one.
 */
export class PreparedRun {
  copy!: Copy;
  failedToParse = false;
  failedOnRow = false;
  private hasSavepoint = false;
  private readonly sql: LiftedSql;
  private readonly guards: readonly string[];
  private readonly reply: Reply;

  constructor(
    private readonly client: Client,
    private readonly lease: Lease,
    private readonly entry: Entry,
    private readonly offer: Offer,
    private readonly lifting: Lifting,
    private readonly progress: Progress,
  ) {
    this.sql = entry.sql as LiftedSql;
    this.guards = entry.guards ?? [];
    this.reply = new Reply(client, progress, offer);
  }

  /** The client's answer is this run's. */
  get isShown(): boolean {
    return this.reply.isShown;
  }

  /** False if the client has heard nothing, and the server is as it was. */
  *send(): Task<boolean> {
    const { client, lease } = this;
    const inTransaction = client.transaction.status !== Status.Idle;
    closeUnwantedStatements(lease);
    if (inTransaction) this.runQuietly('SAVEPOINT sluice', true);
    this.copy = this.knownCopy() ?? this.prepare();
    writeLiftedBind(lease.connection.out, this.copy.name, this.offer, this.lifting);
    lease.expect(Frontend.Bind, Show.AsSimpleQuery, this.watcher());
    this.checkGuards();
    if (inTransaction) this.runQuietly('RELEASE sluice', false);
    this.execute(inTransaction);
    while (!this.isShown && awaitsReplies(client, lease)) yield;
    return this.isShown || (yield* this.withdraw());
  }

  private knownCopy(): Copy | undefined {
    const { connection } = this.lease;
    const { statements } = connection;
    const copy = this.entry.copies.get(connection);
    if (!copy || copy.name !== statements.nameOf(this.entry.key)) return undefined;
    return this.guards.every((guard, at) => statements.nameOf(guard) === copy.guardNames[at]) ? copy : undefined;
  }

  private prepare(): Copy {
    const { lease, entry } = this;
    const { connection } = lease;
    const parsing = this.watcher((outcome, error): void => {
      this.failedToParse ||= outcome === 'failed' && !INTERRUPTIONS.test(error?.sqlState ?? '');
    });
    const name = prepareOnce(lease, entry.key, this.sql.bytes, this.lifting.types, Show.ErrorsOnly, parsing);
    const guardNames = this.guards.map(
      (guard) =>
        connection.statements.nameOf(guard) ??
        prepareOnce(lease, guard, Buffer.from(guard), [], Show.ErrorsOnly, parsing),
    );
    const copy = { name, runs: 0, guardNames };
    entry.copies.set(connection, copy);
    return copy;
  }

  /** Behind the Bind, which has locked the tables as the statement needs them. A weaker lock before it could deadlock. */
  private checkGuards(): void {
    const { out, statements } = this.lease.connection;
    for (const [at, guard] of this.guards.entries()) {
      writeReference(out, Frontend.Describe, Target.Statement, this.copy.guardNames[at] as string);
      const onEnd = (outcome: Outcome): void => void (outcome === 'failed' && statements.forget(guard));
      this.lease.expect(Frontend.Describe, Show.ErrorsOnly, this.watcher(onEnd));
    }
  }

  private execute(inTransaction: boolean): void {
    const { lease, progress, offer, reply } = this;
    const replies: Watcher = {
      hiding: true,
      onRows: (chunk, from, to, count): void => reply.onRows(chunk, from, to, count),
      onMessage: (type, chunk, from, to): void => reply.onMessage(type, chunk, from, to),
      editError: (response: Buffer): Buffer => this.inClientsText(response),
      absorbs: ({ sqlState, fatal }: ServerError): boolean => {
        this.failedOnRow = ROW_ERRORS.test(sqlState) && this.lifting.values.length > 0;
        if (this.failedOnRow && !fatal && !reply.isShown && offer.onlyReads && !inTransaction) return true;
        reply.onError();
        return false;
      },
    };
    const onEnd = (outcome: Outcome): void => {
      if (!reply.isShown) return;
      if (offer.isQuery) reply.complete();
      progress.onEnd(outcome);
    };
    if (offer.describes) lease.send(DESCRIBE_PORTAL, Show.All, replies);
    lease.send(EXECUTE, Show.All, offer.isQuery ? replies : { ...replies, onEnd });
    if (offer.isQuery && inTransaction) {
      // A Query leaves no portal behind.
      writeReference(lease.connection.out, Frontend.Close, Target.Portal, '');
      lease.expect(Frontend.Close, Show.ErrorsOnly);
    }
    lease.sync(Show.All, offer.isQuery ? { ...replies, onEnd } : undefined);
  }

  /** True if the client has been told of an error. */
  private *withdraw(): Task<boolean> {
    const { client, lease } = this;
    if (this.hasSavepoint) {
      this.runQuietly('ROLLBACK TO sluice', true);
      this.runQuietly('RELEASE sluice', false);
      yield* collectReplies(client, lease);
    }
    if (client.transaction.batchFailed || client.attempt?.stoppedBy) {
      if (client.transaction.batchFailed) client.names.onParseFailed();
      this.progress.onEnd('skipped');
      return true;
    }
    lease.connection.statements.forget(this.entry.key);
    client.throwIfCancelled();
    return false;
  }

  private watcher(onEnd: Watcher['onEnd'] = (): void => undefined): Watcher {
    return {
      onEnd,
      absorbs: ({ sqlState, fatal }: ServerError): boolean => !fatal && !INTERRUPTIONS.test(sqlState),
      editError: (response: Buffer): Buffer => this.inClientsText(response),
    };
  }

  private inClientsText(response: Buffer): Buffer {
    return withPosition(response, (at) => this.sql.positionIn(this.offer.text, at));
  }

  private runQuietly(sql: string, leavesSavepoint: boolean): void {
    runOwn(this.lease, { sql, amidClient: true }, Show.ErrorsOnly, {
      onMessage: (type: number): void => {
        if (type === Backend.CommandComplete) this.hasSavepoint = leavesSavepoint;
      },
    });
  }
}
