import type { Borrower, Loan } from '../../pool/loan.js';
import type { Pace } from '../../pool/pace.js';
import type { Pool } from '../../pool/pool.js';
import type { MessageWriter } from '../protocol/writer.js';
import { converse } from '../server/errand.js';
import type { ServerConnection } from '../server/server-connection.js';
import { isSetUpFor, NO_CLIENT } from '../server/session-setup.js';
import type { Settings } from '../server/settings.js';
import { Pipeline, type PipelineOwner } from './pipeline.js';
import type { SharedRead } from './read.js';

/** For a slow server. One that keeps up is faster with one, since more only make the batches smaller. */
const MOST_PIPELINES = 4;
/** Reads behind more than this many on a slow server are better off with a connection each. */
const MOST_IN_FLIGHT_WHEN_SLOW = 2;
/** So many are sent without waiting for the end of the turn, and the server works while the rest are read. */
const EARLY_BATCH = 24;

export interface GroupOwner extends Omit<PipelineOwner, 'onDrained'> {
  readonly pool: Pool<ServerConnection>;
  /** Asks for a call of the group's `flush` at the end of this turn of the event loop. */
  schedule(group: ReadGroup): void;
  /** For a pipeline that was taken out of its group. */
  onStalledDrained(pipeline: Pipeline): void;
}

/** The reads that can share connections, and the pipelines that carry them. It keeps no connection while idle. */
export class ReadGroup implements Borrower<ServerConnection>, PipelineOwner {
  readonly pipelines: Pipeline[] = [];
  readonly replies: MessageWriter;
  readonly pace: Pace;
  scheduled = false;
  private waiting: SharedRead[] = [];
  /** A connection that is asked for, or being given the group's settings. */
  private coming: Loan<ServerConnection> | undefined;

  constructor(
    private readonly settings: Settings,
    private readonly owner: GroupOwner,
  ) {
    this.replies = owner.replies;
    this.pace = owner.pace;
  }

  get isIdle(): boolean {
    return this.pipelines.length === 0 && this.waiting.length === 0 && !this.coming;
  }

  add(read: SharedRead): void {
    if (this.waiting.push(read) === EARLY_BATCH) this.flush();
    this.owner.schedule(this);
  }

  /** Sends all that has gathered, in one write. */
  flush(): void {
    this.dropSettled();
    if (this.waiting.length === 0) {
      if (this.coming?.waiting) this.giveUp(this.coming);
      return;
    }
    const { isSlow } = this.pace;
    if (this.pipelines.length < (isSlow ? MOST_PIPELINES : 1) && !this.coming) this.borrow();
    if (this.waiting.length === 0) return;
    // While others wait for a connection, or ours is retired, let it drain so that it goes back.
    const { pool } = this.owner;
    if (pool.waiters.count('reserve') > (this.coming?.waiting ? 1 : 0)) return;
    let best: Pipeline | undefined;
    for (const pipeline of this.pipelines) {
      if (pool.isRetired(pipeline.loan.connection as ServerConnection)) continue;
      if (!best || pipeline.inFlight < best.inFlight) best = pipeline;
    }
    if (best && isSlow && this.pipelines.length === MOST_PIPELINES && best.inFlight >= MOST_IN_FLIGHT_WHEN_SLOW) {
      for (const read of this.waiting.splice(0)) read.settle('declined');
    } else {
      best?.send(this.waiting.splice(0));
    }
  }

  /** Takes a stalled pipeline out of the group. */
  drop(pipeline: Pipeline): void {
    this.pipelines.splice(this.pipelines.indexOf(pipeline), 1);
    this.owner.schedule(this);
  }

  prefers(connection: ServerConnection): boolean {
    return isSetUpFor(connection, this.settings, NO_CLIENT);
  }

  wake(): void {
    const loan = this.coming as Loan<ServerConnection>;
    const { connection, error } = loan;
    if (!connection) {
      this.giveUp(loan);
      if (this.pipelines.length === 0) for (const read of this.waiting.splice(0)) read.settle('failed', error);
    } else if (this.prefers(connection)) {
      this.start(loan);
    } else {
      converse(connection, this.settings).then(
        () => this.start(loan),
        () => this.giveUp(loan, true),
      );
    }
  }

  submit(read: SharedRead): void {
    this.owner.submit(read);
  }

  onDrained(pipeline: Pipeline): void {
    const index = this.pipelines.indexOf(pipeline);
    if (index < 0) {
      this.owner.onStalledDrained(pipeline);
      return;
    }
    this.pipelines.splice(index, 1);
    (pipeline.loan.connection as ServerConnection).receiver = undefined;
    this.owner.pool.release(pipeline.loan);
    if (this.waiting.length > 0) this.owner.schedule(this);
  }

  private dropSettled(): void {
    if (this.waiting.some(isSettled)) this.waiting = this.waiting.filter((read) => !isSettled(read));
  }

  private borrow(): void {
    this.coming = this.owner.pool.request('reserve', this);
    if (!this.coming.waiting) this.wake();
  }

  private start(loan: Loan<ServerConnection>): void {
    this.dropSettled();
    if (this.waiting.length === 0 || loan.connection?.lost) {
      this.giveUp(loan, true);
      return;
    }
    this.coming = undefined;
    const pipeline = new Pipeline(loan, this);
    this.pipelines.push(pipeline);
    pipeline.send(this.waiting.splice(0));
  }

  private giveUp(loan: Loan<ServerConnection>, declineWaiting = false): void {
    this.coming = undefined;
    this.owner.pool.release(loan);
    if (declineWaiting) for (const read of this.waiting.splice(0)) read.settle('declined');
  }
}

function isSettled(read: SharedRead): boolean {
  return read.state !== 'pending';
}
