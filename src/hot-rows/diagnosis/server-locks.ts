import type { LockSession, LockTarget, ServerKind } from './report.js';

/** Statement texts are cut here by the server, so that thousands of waiters stay a small answer. */
export const MAX_QUERY_LENGTH = 2048;

/** Its `query` is as the server gave it, passwords and all. */
export type ServerSession = Omit<LockSession, 'clientPid'>;

export interface ServerWait {
  readonly session: string;
  /** Waiters of one queue share one list, which keeps the work linear. It may therefore name the waiter itself. */
  readonly blockers: readonly string[];
  readonly target: LockTarget;
  readonly waitedMs: number | null;
}

/** One look at a server. Sessions go by ids of the reader's choice, and each has at most one wait. */
export interface ServerLocks {
  readonly server: ServerKind;
  readonly sessions: ReadonlyMap<string, ServerSession>;
  readonly waits: readonly ServerWait[];
  readonly deadlocks: number | null;
  readonly lockTimeouts: number | null;
  readonly gaps: readonly string[];
}

export const UNKNOWN_SESSION: ServerSession = {
  serverPid: null,
  user: null,
  application: null,
  state: 'unknown',
  transactionMs: null,
  idleMs: null,
  query: null,
  preparedAs: null,
};

export const NOBODY: readonly string[] = [];

export function numberOf(text: string | null | undefined): number | null {
  return text === null || text === undefined ? null : Math.max(0, Math.round(Number(text)));
}

/** Whether a statement has the name as a word of its own. */
export function mentions(query: string | null | undefined, name: string): boolean {
  const escaped = name.replace(/[^\w]/g, (mark) => `\\u${mark.charCodeAt(0).toString(16).padStart(4, '0')}`);
  return new RegExp(`(?<![\\w$])${escaped}(?![\\w$])`, 'i').test(query ?? '');
}
