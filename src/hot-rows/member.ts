import type { Amounts, RowAccess } from './access.js';
import type { RowJob } from './job.js';

/** One increment's place in the line for its row. */
export class Member {
  /** `alone`: it has the row to itself, and takes the plain path. Only the line changes it. */
  state: 'waiting' | 'flying' | 'alone' | 'answered' | 'failed' = 'waiting';
  /** Why it failed, or, while it is flying, why it wants to leave. */
  error: unknown = undefined;
  /** Gives the client its reply. */
  answer: (() => void) | undefined = undefined;
  /** Its client has gone, so it is never sent again. */
  isGone = false;

  constructor(
    readonly job: RowJob,
    readonly row: RowAccess,
    readonly amounts: Amounts,
    readonly owner: { wake(): void },
  ) {}

  get isPending(): boolean {
    return this.state === 'waiting' || this.state === 'flying';
  }
}
