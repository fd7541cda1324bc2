// What a diagnosis finds. It is plain data that survives JSON, and its texts hold no password.

export type ServerKind = 'postgres' | 'mysql' | 'mariadb';

/** What a transaction waits for. A part is null where the server does not tell. */
export interface LockTarget {
  /** `other` is an advisory or named lock, or one on some object that is no table. */
  readonly kind: 'row' | 'table' | 'other';
  /** In the server's words, such as `ShareLock on transactionid`. */
  readonly mode: string;
  readonly database: string | null;
  /** With its schema, or on MySQL its database. */
  readonly table: string | null;
  /** Such as `id = 1`. Also null while literals are redacted. */
  readonly row: string | null;
}

export interface LockSession {
  /** Null for a prepared transaction, which has no session. */
  readonly serverPid: number | null;
  /** The id that the gateway gave the client, if the session is serving one. */
  readonly clientPid: number | null;
  readonly user: string | null;
  readonly application: string | null;
  /** `idle`: it keeps its locks while the server waits for its client. */
  readonly state: 'active' | 'idle' | 'waiting' | 'prepared' | 'unknown';
  readonly transactionMs: number | null;
  readonly idleMs: number | null;
  /** Its statement, or its last one when idle. */
  readonly query: string | null;
  /** The name of a prepared transaction. */
  readonly preparedAs: string | null;
}

export interface LockWaiter {
  readonly session: LockSession;
  readonly target: LockTarget;
  readonly waitedMs: number | null;
  /** The server's id of the session that is next on the way to the root. */
  readonly blockedBy: number | null;
}

/** The statements that the gateway holds for a row that does not move. */
export interface HeldRow {
  readonly target: LockTarget;
  readonly waiting: number;
  readonly longestWaitMs: number;
}

/** All who wait, directly or through others, for one transaction. No waiter is in two chains. */
export interface LockChain {
  /** On the server and in the gateway. */
  readonly waiting: number;
  readonly longestWaitMs: number | null;
  /** Null if the server does not say who holds the lock. */
  readonly root: LockSession | null;
  /** The root waits too, for a member of its own chain. */
  readonly isCycle: boolean;
  /** What most of them wait for. */
  readonly target: LockTarget;
  /** Those on the server, the longest wait first. */
  readonly waiters: readonly LockWaiter[];
  readonly heldRows: readonly HeldRow[];
  /** What to do about this chain, in whole sentences. */
  readonly remedy: readonly string[];
}

export interface LockReport {
  /** ISO 8601. */
  readonly checkedAt: string;
  /** Null for DuckDB, which never waits for a lock, and for a server at rest. `gaps` says why one did not answer. */
  readonly server: ServerKind | null;
  /** Distinct transactions that wait for a lock: the sum of the next two. */
  readonly waiting: number;
  readonly waitingOnServer: number;
  readonly waitingInGateway: number;
  /** The longest first. */
  readonly chains: readonly LockChain[];
  /** Since the server's statistics were last reset. */
  readonly deadlocks: number | null;
  /** Likewise. PostgreSQL does not count them. */
  readonly lockTimeouts: number | null;
  /** The remedies of the first chains, without repeats. */
  readonly remedy: readonly string[];
  /** What could not be seen, and what would show it, in whole sentences. */
  readonly gaps: readonly string[];
}
