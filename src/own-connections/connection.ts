import type { TextRow } from '../statement/plan.js';

/** How long a statement waits for a lock. MySQL takes nothing shorter. */
export const LOCK_WAIT_SEC = 1;

/** Why a statement of the gateway's own failed. */
export class ServerFailure extends Error {
  /**
   * - `locked`: it lost to another transaction.
   * - `rejected`: it would fail again. `missing` is the same, for want of a table.
   * - `unavailable`: anything else. If it was a COMMIT, its outcome is unknown.
   */
  constructor(
    readonly kind: 'locked' | 'rejected' | 'missing' | 'unavailable',
    message: string,
  ) {
    super(message);
  }
}

export function isFailure(error: unknown, ...kinds: ServerFailure['kind'][]): error is ServerFailure {
  return error instanceof ServerFailure && kinds.includes(error.kind);
}

/** A connection that fails on each address of a host name has only a code. */
export function messageOf(error: unknown): string {
  const { message, code } = error as NodeJS.ErrnoException;
  return message || String(code ?? error);
}

export interface Errand {
  /** A MySQL connection has none. */
  readonly database: string;
  /** The server's list of sessions shows it. */
  readonly purpose: string;
  readonly connectTimeoutMs: number;
  onWarning?(sqlState: string, message: string): void;
}

/** A connection of the backend URL's account. */
export interface Connection {
  readonly isOpen: boolean;
  /** Sends the statements in one message, and gives the rows of each. It stops at the first `ServerFailure`. */
  run(statements: readonly string[]): Promise<TextRow[][]>;
  /** Says goodbye. */
  end(): Promise<void>;
  destroy(): void;
}
