import type { Ticket } from '../admission/ticket.js';
import type { StatementRun } from '../catalog/activity.js';
import type { SqlError } from '../errors.js';
import type { Route } from '../routing/router.js';
import type { Task } from '../routing/task.js';

/** Why two runs of a statement at one moment could differ, as a clause: "it calls …". False: they cannot. */
export type Variance = string | false;

/** A ticket's queue, as one statement uses it. */
export interface QueueWait {
  /** Until the ticket is no longer waiting. Throws if the client cancels. */
  wait(ticket: Ticket): Task;
  returnToHead(): Ticket;
}

/** Waits in a statement's place. It returns a ticket that has been decided, or throws if the statement needs none. */
export interface Company {
  wait(ticket: Ticket, queue: QueueWait): Task<Ticket>;
}

/** The longest text, and the most bytes of values, that a shared read may have. */
export const MOST_REQUEST_BYTES = 64 * 1024;

/** Sees all that a client is sent, and has a say in when that is too much. */
export interface OutputTap {
  /** How much the client may have left unread. */
  readonly aheadBytes: number;
  readonly isBehind: boolean;
  onOutput(chunk: Buffer, from: number, to: number): void;
  /** The reply cannot be shown to it. */
  end(ending: 'too_large'): void;
}

/** An autocommit read, as a protocol offers it for sharing. `Memo` is what its reply leaves in a session. */
export interface SharedJob<Memo = unknown> {
  readonly run: StatementRun;
  readonly route: Route;
  /** Equal for requests whose replies are the same bytes. Undefined if its session or its form rules sharing out. */
  identity(): readonly (string | Buffer)[] | undefined;
  /** Never rejects. */
  variance(): Variance | Promise<Variance>;
  /** Asked of the job that ran, once it has been answered. */
  memo(): Memo;
  /** Makes its session as if it had run. Returns what to throw, so that the session skips the run. */
  adopt(memo: Memo, error: SqlError | undefined): Error;
}
