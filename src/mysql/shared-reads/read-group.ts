import type { Borrower, Loan } from '../../pool/loan.js';
import type { Pace } from '../../pool/pace.js';
import type { Pool } from '../../pool/pool.js';
import { flushAtEndOfTurn } from '../../routing/end-of-turn.js';
import type { ServerConnection } from '../server/server-connection.js';
import { canTake, resetSession, setUpSession } from '../server/session-setup.js';
import type { SessionState } from '../server/session-state.js';
import { Pipeline, type PipelineOwner } from './pipeline.js';
import type { SharedRead } from './read.js';

/** So many are sent without waiting for the end of the turn, and the server works while the rest are read. */
const EARLY_BATCH = 24;

export interface GroupOwner extends Omit<PipelineOwner, 'onDrained'> {
  readonly pool: Pool<ServerConnection>;
  /** For a pipeline that was taken out of its group. */
  onStalledDrained(pipeline: Pipeline): void;
}

/** The reads of sessions in one state, and the pipeline that carries them. It keeps no connection while idle. */
export class ReadGroup implements Borrower<ServerConnection>, PipelineOwner {
  pipeline: Pipeline | undefined = undefined;
  flushIsDue = false;
  readonly pace: Pace;
  private waiting: SharedRead[] = [];
  /** A connection that is asked for, or being given the group's state. */
  private coming: Loan<ServerConnection> | undefined;

  constructor(
    private readonly state: SessionState,
    private readonly owner: GroupOwner,
  ) {
    this.pace = owner.pace;
  }

  get isIdle(): boolean {
    return !this.pipeline && !this.coming && this.waiting.length === 0;
  }

  add(read: SharedRead): void {
    if (this.waiting.push(read) === EARLY_BATCH) this.flush();
    flushAtEndOfTurn(this);
  }

  /** Sends all that has gathered, in one write. */
  flush(): void {
    const { pool } = this.owner;
    if (this.waiting.length === 0 || this.coming) return;
    if (!this.pipeline) {
      this.coming = pool.request('reserve', this);
      if (!this.coming.waiting) this.wake();
    } else if (pool.waiters.count('reserve') === 0 && !pool.isRetired(this.pipeline.connection)) {
      // Otherwise it is left to drain, so that its connection goes back.
      this.pipeline.send(this.takeWaiting());
    }
  }

  /** Takes a stalled pipeline out of the group. */
  drop(): void {
    this.pipeline = undefined;
    flushAtEndOfTurn(this);
  }

  prefers(connection: ServerConnection): boolean {
    return connection.state.key === this.state.key && connection.soiledBy === undefined;
  }

  wake(): void {
    const loan = this.coming as Loan<ServerConnection>;
    const { connection } = loan;
    if (connection) connection.usable &&= canTake(connection, this.state, undefined);
    if (!connection?.usable) this.giveUp(loan);
    else if (this.prefers(connection)) this.start(loan);
    else this.setUp(loan, connection);
  }

  submit(read: SharedRead): void {
    this.owner.submit(read);
  }

  onDrained(pipeline: Pipeline): void {
    const { connection, loan } = pipeline;
    connection.vacate();
    if (pipeline === this.pipeline) this.drop();
    else this.owner.onStalledDrained(pipeline);
    this.owner.pool.release(loan);
  }

  private setUp(loan: Loan<ServerConnection>, connection: ServerConnection): void {
    const isSoiled = connection.soiledBy !== undefined;
    const answers = isSoiled ? resetSession(connection) : setUpSession(connection, this.state);
    const wake = (): void => {
      if (connection.busy && !connection.lost) return;
      connection.holder = undefined;
      connection.usable &&= answers.every(({ error }) => !error);
      if (!connection.usable) this.giveUp(loan);
      else if (isSoiled) this.setUp(loan, connection);
      else this.start(loan);
    };
    connection.holder = { wake };
    connection.flush();
    wake();
  }

  private start(loan: Loan<ServerConnection>): void {
    const reads = this.takeWaiting();
    if (reads.length === 0) {
      this.giveUp(loan);
      return;
    }
    this.coming = undefined;
    this.pipeline = new Pipeline(loan, this);
    this.pipeline.send(reads);
  }

  private giveUp(loan: Loan<ServerConnection>): void {
    this.coming = undefined;
    this.owner.pool.release(loan);
    for (const read of this.takeWaiting()) read.settle('declined');
  }

  private takeWaiting(): SharedRead[] {
    const { waiting } = this;
    this.waiting = [];
    return waiting.every(isPending) ? waiting : waiting.filter(isPending);
  }
}

function isPending(read: SharedRead): boolean {
  return read.state === 'pending';
}
