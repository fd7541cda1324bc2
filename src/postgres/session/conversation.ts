import { GatewayError, SqlError } from '../../errors.js';
import { awaitPromise, type Task } from '../../routing/task.js';
import { HangUp } from '../../wire/hang-up.js';
import { readyForQuery } from '../protocol/backend.js';
import { Status } from '../protocol/codes.js';
import { type Lease, Show } from '../server/lease.js';
import { abortTransaction, runOwn } from '../server/own-statements.js';
import type { Client } from './client.js';
import { LeaseBroken, Skipped } from './endings.js';
import { expandQuery } from './expand-query.js';
import { recoverFromLoss } from './loss.js';
import { PointReads } from './point-reads.js';
import { awaitsReplies, collectReplies } from './replies.js';
import { endsBatch, Reach, type Step } from './step.js';
import type { StepReader } from './step-reader.js';
import { type RunnerParts, StepRunner } from './step-runner.js';
import { beginsTransaction } from './transaction.js';

/**
 * Answers one client's batches in order. One batch is on a server at a time, and the ReadyForQuery that ends it is
 * written here, so a connection can change hands after any of them.
 */
export class Conversation {
  readonly reads: PointReads;
  /** A step is in hand, so a cancel has something to hit. */
  working = false;
  /** The client is sent away as soon as it is between transactions. */
  farewell: string | undefined = undefined;
  private readonly client: Client;
  private readonly runner: StepRunner;
  private owesReady = false;

  constructor(
    private readonly parts: RunnerParts,
    private readonly reader: StepReader,
  ) {
    this.client = parts.client;
    this.runner = new StepRunner(parts);
    this.reads = new PointReads(parts.client, parts.router);
  }

  /** It ends only by throwing. Waits are written out here where they are frequent, since each nested task costs. */
  *run(): Task<never> {
    const { client, reads } = this;
    const { tenancy, transaction } = client;
    for (;;) {
      try {
        if (this.owesReady) {
          const { lease } = tenancy;
          if (lease?.awaitsReady) while (awaitsReplies(client, lease)) yield;
          if (lease?.unsynced) lease.sync(Show.All);
          if (lease) while (awaitsReplies(client, lease)) yield;
          const rest = this.endBatch();
          if (rest) yield* rest;
        }
        const waits = transaction.isIdle ? client.output.isBehind : client.output.isCongested;
        const step = waits ? undefined : this.reader.next();
        this.working = step !== undefined;
        if (!step) {
          this.rest();
          yield;
          if (transaction.isIdle) tenancy.rest();
          client.throwIfBroken();
          continue;
        }
        client.cancelRequested = false;
        let shared = reads.submit(step);
        if (shared instanceof Promise) {
          // A cancel that arrives meanwhile is raised where the step can be refused in order.
          yield* awaitPromise(shared, { wake: client.wake, throwIfCancelled: (): void => undefined });
          shared = reads.submit(step);
        }
        if (shared === true) {
          while (reads.isPending) yield;
          if (this.endRead(step)) continue;
        }
        yield* this.serve(step);
      } catch (error) {
        if (!(error instanceof LeaseBroken)) throw error;
        recoverFromLoss(client, this.working, this.parts.gateway.lease);
      }
    }
  }

  /** False if the read must take the plain path. */
  private endRead(step: Step): boolean {
    const outcome = this.reads.finish();
    if (outcome === 'declined') return false;
    if (step.ending === 'query') this.client.names.dropUnnamed();
    if (outcome === 'answered') this.closeBatch();
    else this.owesReady = true;
    return true;
  }

  private rest(): void {
    const { transaction, tenancy, input, output } = this.client;
    if (!transaction.isIdle) return;
    tenancy.rest();
    if (this.farewell !== undefined && input.starved && !output.isBehind)
      throw new HangUp(new GatewayError('shutting-down', this.farewell));
  }

  private *serve(step: Step): Task {
    const { client } = this;
    const { transaction, tenancy, names } = client;
    let parts: Step[] | undefined;
    if (step.ending === 'query') {
      // A server skips a Query too when an earlier message of its batch fails, and sends no ReadyForQuery for it.
      if (tenancy.lease?.busy) yield* collectReplies(client, tenancy.lease);
      if (transaction.batchFailed) return;
      if (step.text) names.dropUnnamed();
      parts = step.text && expandQuery(step.text, tenancy);
    }
    this.owesReady = endsBatch(step);
    let current = step;
    try {
      if (parts) {
        for (current of parts) if (!transaction.batchFailed) yield* this.runner.run(current);
      } else if (step.requests.length > 0 && !transaction.batchFailed) {
        if (yield* this.runner.run(step)) this.owesReady = false;
      }
    } catch (error) {
      if (error instanceof SqlError) yield* this.refuse(error, current);
      else if (!(error instanceof Skipped)) throw error;
    }
    if (transaction.batchFailed) this.abortOnServer();
    if (step.ending === 'flush') tenancy.lease?.askForReplies();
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

  /** Call when the server has answered. Returns what is left to do before the next step is read. */
  private endBatch(): Task | undefined {
    const { client } = this;
    const { transaction, tenancy } = client;
    const { lease } = tenancy;
    this.owesReady = false;
    // An unforeseen COPY has swallowed the Sync, and the client will send another.
    if (lease?.unsynced) return undefined;
    if (lease && transaction.held === undefined) transaction.status = lease.status;
    const own = this.parts.gateway.lease;
    // Inside a transaction, a Sync would close the portals that the client has open there.
    if (own?.unsynced && (transaction.batchFailed || transaction.status === Status.Idle)) return this.syncGateway(own);
    this.parts.sharer.conclude();
    if (lease && !tenancy.isAway) client.report(lease.connection.parameters);
    this.working = false;
    client.output.append(readyForQuery(transaction.status));
    this.closeBatch();
    if (transaction.status !== Status.Idle) {
      client.slots.releaseLater();
      return undefined;
    }
    // The connection goes first, so that whoever gets the slot finds it free.
    const settling = tenancy.endTransaction();
    client.slots.releaseAll();
    return settling;
  }

  private *syncGateway(own: Lease): Task {
    this.owesReady = true;
    own.sync(Show.Nothing);
    while (awaitsReplies(this.client, own)) yield;
    const rest = this.endBatch();
    if (rest) yield* rest;
  }

  private closeBatch(): void {
    const { transaction, names, runs, breaker, settings, rows } = this.client;
    breaker.reset();
    runs.finishAll();
    names.rollBack();
    const hasEnded = transaction.batchEnds;
    transaction.endBatch();
    rows.endStatement();
    if (transaction.status !== Status.Idle) {
      // A server unlocks at an error, and not only at the ROLLBACK after it.
      if (hasEnded || transaction.status === Status.Failed) rows.onUnlocked();
      return;
    }
    rows.endTransaction();
    this.client.replicaReads.settle();
    names.dropPortals();
    settings.endTransaction();
  }
}
