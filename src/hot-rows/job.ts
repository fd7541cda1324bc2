import type { StatementRun } from '../catalog/activity.js';
import type { SqlError } from '../errors.js';
import type { Task } from '../routing/task.js';
import type { Plan, TextRow } from '../statement/plan.js';
import type { Slot } from '../statement/rows/form.js';

/** The literals and parameters of one execution. */
export interface Values {
  readonly literalCount: number;
  readonly parameterCount: number;
  /** Equal only for equal values of equal types. One character stands for each byte. Empty for NULL. */
  raw(kind: Slot['kind'], index: number): string;
  /**
   * What it means, without the slot's sign: a number in digits, a string's characters, a UUID, or a time as
   * `2026-01-31 12:00:00.5`, with `+00` if it is an instant. Undefined for NULL, and wherever there is any doubt.
   */
  text(slot: Slot): string | undefined;
}

/** What to put in place of the last member's own values, as they would be written there. A minus sign may lead. */
export type Replacements = readonly { readonly slot: Slot; readonly text: string }[];

/** How a merged statement ended. */
export type Landing =
  /**
   * It is committed. `answer` gives one member its whole reply, in that member's own task. `later` is, for each
   * counter, the sum of the deltas of the members after it, as a decimal number.
   */
  | { readonly kind: 'applied' | 'no-row'; answer(job: RowJob, later: () => readonly string[]): void }
  /** It has certainly had no effect: the server refused or cancelled it, or it was rolled back or never sent. */
  | { readonly kind: 'rejected' }
  /** Every member gets this error, and none is sent again. */
  | { readonly kind: 'failed'; readonly error: SqlError };

export interface Flight {
  /**
   * May be called again and again. The flight lands only once the request can hit nothing else.
   * `isUnanimous`: every member's client has asked for it, so even a commit may be cut short.
   */
  cancel(isUnanimous: boolean): void;
}

export interface TimeLimit {
  readonly ms: number;
  readonly error: SqlError;
}

/** One text on its way to a server, as the hot-row code sees it. Each protocol supplies one. */
export interface RowJob {
  readonly run: StatementRun;
  readonly plans: readonly Plan[];
  /**
   * - `alone`: it is a whole transaction.
   * - `opening`: it is the first of a transaction, and its client has no server connection.
   * - `inside`: its client may hold locks.
   */
  readonly standing: 'alone' | 'opening' | 'inside';
  /** Whether its plan is a fixed one for these parameter types, were it a whole transaction. */
  readonly isPoint: boolean;
  /** Undefined unless the text is one statement, executed whole, whose values can be read. */
  values(): Values | undefined;
  /** The bytes of its parameters, and empty for a plain query. Undefined if one message does not hold them all. */
  readonly parameters: Buffer | undefined;
  /** Why this client's increment cannot go with those of others, as a clause: "its session …". */
  readonly obstacle: string | undefined;
  /** Equal for statements that wait for one another in the gateway: those of one pool. */
  readonly lane: string;
  /** Equal for jobs that can be answered from one execution: settings, protocol, types and formats. */
  variant(): string;
  /** The session's time zone as the server names it, or undefined for the server's default. */
  readonly timeZone: string | undefined;
  /** How long the server would let it wait for a row's lock. */
  timeLimit(): TimeLimit | undefined;
  /**
   * Runs this job's own statement with other values, as one transaction, for `members`, of which it is the last.
   * It needs no client to stay. `land` is called once, and never before this returns.
   */
  send(members: readonly RowJob[], replacements: Replacements, land: (landing: Landing) => void): Flight;
  /** False if the reply holds something that only a server knows. */
  readonly canAcknowledge: boolean;
  /** Gives the client the reply of an increment that changed its row. */
  acknowledge(): void;
  /**
   * Runs a statement of the gateway's on the client's own connection, in the client's transaction if it has one and
   * otherwise as one by itself. The SQL is ASCII but for names. If it fails, the client gets that error as the job's.
   */
  runOwn(sql: string): Task<{ readonly rows: readonly TextRow[]; readonly affected: number }>;
}
