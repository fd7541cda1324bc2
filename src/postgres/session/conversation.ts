import { GatewayError, SqlError } from '../../errors.js';
import type { Task } from '../../routing/task.js';
import { readyForQuery } from '../protocol/backend.js';
import { Status } from '../protocol/codes.js';
import { Show } from '../server/lease.js';
import { abortTransaction, runOwn } from '../server/own-statements.js';
import type { Client } from './client.js';
import { HangUp, LeaseBroken, Skipped } from './endings.js';
import { expandQuery } from './expand-query.js';
import { recoverFromLoss } from './loss.js';
import { awaitReplies, collectReplies } from './replies.js';
import { Reach, type Step } from './step.js';
import type { StepReader } from './step-reader.js';
import { type Ending, type RunnerParts, StepRunner } from './step-runner.js';
import { beginsTransaction } from './transaction.js';

/**
 * Answers one client's batches in order. One batch is on a server at a time, and the ReadyForQuery that ends it is
 * written here, so a connection can change hands after any of them.
 */
export class Conversation {
  readonly runner: StepRunner;
  /** A step is in hand, so a cancel has something to hit. */
  working = false;
  /** The client is sent away as soon as it is between transactions. */
  farewell: string | undefined = undefined;
  private readonly client: Client;
  private owesReady = false;

  constructor(
    private readonly parts: RunnerParts,
    private readonly reader: StepReader,
  ) {
    this.client = parts.client;
    this.runner = new StepRunner(parts);
  }

  /** It ends only by throwing. */
  *run(): Task<never> {
    const { client } = this;
    for (;;) {
      try {
        if (this.owesReady) yield* this.endBatch();
        const step = client.output.isCongested ? undefined : this.reader.next();
        this.working = step !== undefined;
        if (step) {
          yield* this.serve(step);
        } else {
          this.rest();
          yield;
          if (client.transaction.isIdle) client.tenancy.rest();
          client.throwIfBroken();
        }
      } catch (error) {
        if (!(error instanceof LeaseBroken)) throw error;
        recoverFromLoss(client, this.working, this.parts.gateway.lease);
      }
    }
  }

  private rest(): void {
    const { transaction, tenancy, input } = this.client;
    if (!transaction.isIdle) return;
    tenancy.rest();
    if (this.farewell !== undefined && input.starved)
      throw new HangUp(new GatewayError('shutting-down', this.farewell));
  }

  private *serve(step: Step): Task {
    const { client } = this;
    const { transaction, tenancy, names } = client;
    client.cancelRequested = false;
    let parts: Step[] | undefined;
    if (step.ending === 'query') {
      // A server skips a Query too when an earlier message of its batch fails, and sends no ReadyForQuery for it.
      if (tenancy.lease?.busy) yield* collectReplies(client, tenancy.lease);
      if (transaction.batchFailed) return;
      if (step.text) {
        names.set('', undefined);
        names.setPortal('', undefined);
      }
      parts = step.text && expandQuery(step.text, tenancy);
    }
    this.owesReady = step.ending === 'sync' || step.ending === 'query';
    let ending: Ending = 'due';
    let current = step;
    try {
      for (current of parts ?? [step]) {
        if (current.requests.length > 0 && !transaction.batchFailed) ending = yield* this.runner.run(current);
      }
      if (parts) ending = 'due';
    } catch (error) {
      ending = 'due';
      if (error instanceof SqlError) yield* this.refuse(error, current);
      else if (!(error instanceof Skipped)) throw error;
    }
    if (transaction.batchFailed) this.abortOnServer();
    if (ending !== 'due') this.owesReady = false;
    if (ending === 'answered') this.closeBatch();
    else if (step.ending === 'flush') tenancy.lease?.askForReplies();
  }

  /** The client hears of one error in a batch: the first. */
  private *refuse(error: SqlError, { text, reach }: Step): Task {
    const { client } = this;
    for (const lease of [client.tenancy.lease, this.parts.gateway.lease]) {
      if (lease?.busy) yield* collectReplies(client, lease);
    }
    if (client.transaction.batchFailed) return;
    // On a server a BEGIN does not fail, so a client may go on, and its statements must not commit one by one.
    if (text && reach === Reach.Execute && beginsTransaction(text.shape.statements)) {
      if (client.tenancy.lease) runOwn(client.tenancy.lease, { sql: 'BEGIN', amidClient: true }, Show.Nothing);
      else client.transaction.hold('BEGIN', Status.Failed);
    }
    client.fail(error);
  }

  /** An error that the server did not raise itself must still undo what the transaction has done there. */
  private abortOnServer(): void {
    const { lease } = this.client.tenancy;
    if (lease && !lease.isSkipping && (lease.unsynced || lease.status === Status.InTransaction))
      abortTransaction(lease);
  }

  private *endBatch(): Task {
    const { client } = this;
    const { transaction, tenancy } = client;
    const { lease } = tenancy;
    if (lease) {
      if (lease.unsynced) lease.sync(Show.All);
      yield* awaitReplies(client, lease);
      // An unforeseen COPY has swallowed the Sync, and the client will send another.
      if (lease.unsynced) {
        this.owesReady = false;
        return;
      }
      if (transaction.held === undefined) transaction.status = lease.status;
      client.report(lease.connection.parameters);
    }
    const own = this.parts.gateway.lease;
    // A Sync would close the portals that the client's transaction has open there.
    if (own?.unsynced && (transaction.batchFailed || transaction.status === Status.Idle)) {
      own.sync(Show.Nothing);
      yield* awaitReplies(client, own);
    }
    this.owesReady = this.working = false;
    client.output.append(readyForQuery(transaction.status));
    this.closeBatch();
    if (transaction.status !== Status.Idle) {
      this.parts.slots.releaseLater();
      return;
    }
    // The connection goes first, so that whoever gets the slot finds it free.
    const settling = tenancy.endTransaction();
    this.parts.slots.releaseAll();
    if (settling) yield* settling;
  }

  private closeBatch(): void {
    const { transaction, names, runs } = this.client;
    runs.finishAll();
    names.rollBack();
    transaction.endBatch();
    if (transaction.status === Status.Idle) names.dropPortals();
  }
}
