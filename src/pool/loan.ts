import type { SqlError } from '../errors.js';

/**
 * What a connection is borrowed for, which decides the limit that it counts against:
 * - `ordinary`: within the pool size.
 * - `admitted`: the same, for a borrower that holds a queue's slot.
 * - `point`: a fixed plan or a lone prepare, which may go a little over the pool size.
 * - `reserve`: shared pipelines and the gateway's own queries, on top of the pool size.
 * - `stalled`: a pipeline that waits for a lock. It counts against the warehouse's limit only.
 */
export type Lane = 'ordinary' | 'admitted' | 'point' | 'reserve' | 'stalled';

export interface Poolable {
  /** False once it must not serve anybody else. */
  readonly usable: boolean;
  /** Settles when the server no longer counts it. */
  readonly closed: Promise<void>;
  close(): void;
  /** Its user finds it lost. */
  destroy(): void;
}

export interface Borrower<Connection> {
  /** Whether this idle connection would save work. */
  prefers(connection: Connection): boolean;
  /** A loan that had to wait now has its connection or its error. */
  wake(): void;
}

/** A claim on a connection. Only its pool writes to it. */
export class Loan<Connection> {
  connection: Connection | undefined = undefined;
  error: SqlError | undefined = undefined;
  waitingSince = 0;
  waiting = false;
  /** Its holder waits in a queue, and so cannot give the connection back. */
  suspended = false;

  constructor(
    public lane: Lane,
    readonly borrower: Borrower<Connection>,
  ) {}
}
