import { createHash } from 'node:crypto';
import type { Placement, Ticket } from '../admission/ticket.js';
import { noteShortcut } from '../catalog/shortcuts.js';
import type { EngineValues } from '../config/engine-values.js';
import { asSqlError, GatewayError, type SqlError } from '../errors.js';
import type { Route } from '../routing/router.js';
import type { Runs } from '../routing/runs.js';
import type { Slots } from '../routing/slots.js';
import { awaitPromise, type Task } from '../routing/task.js';
import { HangUp } from '../wire/hang-up.js';
import type { Company, QueueWait, SharedJob, Variance } from './job.js';
import { type FirstClient, SharedResult } from './shared-result.js';
import type { Seat, SharedResults } from './shared-results.js';

export const OWN_STATE = 'its session holds state of its own';

export interface SharingClient extends FirstClient {
  readonly runs: Runs;
  readonly slots: Slots;
  readonly cancelRequested: boolean;
  throwIfCancelled(): void;
  engineValues(placement?: Placement): EngineValues;
}

/**
 * One client's part in shared results. Equal reads each wait with a ticket of their own. The first to get a slot runs as
 * any statement does, and the others leave the queue for a copy of its reply. If there is none, they return to its head.
 */
export class Sharer implements Company {
  /** Part of a reply has been sent, so no error can follow it. */
  isInsideReply = false;
  private job: SharedJob | undefined;
  private led: SharedResult | undefined;

  constructor(
    private readonly all: SharedResults,
    private readonly client: SharingClient,
  ) {}

  concerns({ placements, plans }: Route): boolean {
    return placements.length === 1 && plans.length === 1 && sharesResults(this.client.engineValues(placements[0]));
  }

  /** Call before the job takes its slot, and `conclude` after it. Nothing more happens unless it has to wait. */
  offer(job: SharedJob): void {
    this.job = job;
    this.client.slots.company = this;
  }

  *wait(first: Ticket, queue: QueueWait): Task<Ticket> {
    const job = this.job as SharedJob;
    const values = this.client.engineValues(job.route.placements[0]);
    let key = keyOf(job, this.client.facts.warehouse, first.placement, values);
    for (let ticket = first; ; ticket = queue.returnToHead()) {
      const seat: Seat = { ticket, wake: this.client.wake, result: undefined };
      try {
        const mayShare = yield* this.sit(job, seat, key, queue);
        if (!seat.result) {
          if (mayShare) this.lead(key as string, values);
          return ticket;
        }
        yield* this.follow(job, seat.result);
        if (seat.result.ending === 'too_large') key = undefined;
      } finally {
        seat.result?.release(seat);
      }
    }
  }

  /** Call when the statement in hand has had its reply. */
  conclude(): void {
    const { job, led, client } = this;
    if (!job) return;
    this.job = this.led = client.slots.company = undefined;
    if (!led) return;
    const run = client.runs.current;
    const error = run?.error as SqlError | undefined;
    if (!run || client.cancelRequested || isItsOwn(error)) led.end('given_up');
    else led.complete({ rows: run.resultRows, error, memo: job.memo() });
  }

  leave(): void {
    this.led?.end('given_up');
  }

  /** Waits for the ticket, among the equal reads unless it is known to vary. True if it may answer the others. */
  private *sit(job: SharedJob, seat: Seat, key: string | undefined, queue: QueueWait): Task<boolean> {
    const { ticket } = seat;
    // An engine's look-up starts here, and has usually ended when the slot comes.
    const joins = key !== undefined && typeof job.variance() !== 'string';
    if (joins) this.all.join(key, seat);
    try {
      if (ticket.state === 'waiting') yield* queue.wait(ticket);
      if (!joins || seat.result || ticket.state !== 'running' || !this.all.hasCompany(key)) return false;
      return (yield* this.awaitVariance(job, ticket)) === false;
    } finally {
      if (joins) this.all.leave(key, seat);
    }
  }

  /** It is asked afresh, since a view may have changed before the last of the others came. */
  private *awaitVariance(job: SharedJob, ticket: Ticket): Task<Variance> {
    const asked = job.variance();
    let variance: Variance | undefined;
    try {
      variance = asked instanceof Promise ? yield* awaitPromise(asked, this.client) : asked;
      return variance;
    } finally {
      if (variance === undefined) ticket.release();
    }
  }

  private lead(key: string, values: EngineValues): void {
    const seats = this.all.close(key);
    if (seats.length === 0) return;
    const result = new SharedResult(this.all, this.client, seats, values);
    this.led = result;
    for (const seat of seats) seat.result = result;
    // The newest first, or a slot that one gives back would pass through all the rest.
    for (const seat of seats) seat.ticket.passThrough();
    for (const seat of seats) seat.wake();
  }

  /** Throws once the client has been answered. */
  private *follow(job: SharedJob, result: SharedResult): Task {
    const { client } = this;
    const { run } = job;
    run.stage = 'sharing';
    client.throwIfCancelled();
    while (!result.ending) {
      yield;
      client.throwIfCancelled();
    }
    const { outcome, pages } = result;
    if (!outcome) return;
    this.isInsideReply = true;
    for (let index = 0; index < pages.count; index++) {
      while (client.output.isCongested) yield;
      const page = pages.read(index);
      client.output.append(page instanceof Promise ? yield* this.awaitPage(page) : page);
    }
    this.isInsideReply = false;
    run.resultRows = outcome.rows;
    noteShortcut(run, { kind: 'shared_result' });
    const answered = job.adopt(outcome.memo, outcome.error);
    if (outcome.error) client.runs.fail(outcome.error);
    throw answered;
  }

  /** The read has ended, so a cancel comes too late. */
  private *awaitPage(page: Promise<Buffer>): Task<Buffer> {
    try {
      return yield* awaitPromise(page, { wake: this.client.wake, throwIfCancelled: (): void => undefined });
    } catch (error) {
      throw new HangUp(asSqlError(error));
    }
  }
}

export function sharesResults(values: EngineValues): boolean {
  return values['optimizer.reuse-table-scan'] === true;
}

/** The row that EXPLAIN gains. */
export function explainSharing(variance: Variance): string {
  return `Shared Result: ${variance === false ? 'runs once for equal reads that wait together' : `no, because ${variance}`}`;
}

/** A statement may wait in a queue of another warehouse than its `home`, whose writes it must see there. */
function keyOf(
  job: SharedJob,
  home: string,
  { warehouse, queue }: Placement,
  values: EngineValues,
): string | undefined {
  const identity = job.identity();
  if (!identity) return undefined;
  const hash = createHash('sha256');
  for (const part of [home, warehouse, queue, JSON.stringify(Object.entries(values).sort()), ...identity]) {
    hash.update(`${Buffer.byteLength(part)}:`).update(part);
  }
  return hash.digest('base64');
}

/** What the server or the breaker says of a read holds for all who sent it. The gateway's other errors may not. */
function isItsOwn(error: SqlError | undefined): boolean {
  return error instanceof GatewayError && error.reason !== 'big-query';
}
