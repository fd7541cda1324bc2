import type { RowForm } from './rows/form.js';

/** The commands that queues govern. */
export type GovernedCommand = 'SELECT' | 'INSERT' | 'UPDATE' | 'DELETE' | 'MERGE';

/** What a session must do about a statement besides running it. Names are folded as the server folds them. */
export type Action =
  | { readonly kind: 'plain' }
  /** `deferrable`: it cannot fail on any server, so the gateway may answer it and send it later. */
  | { readonly kind: 'begin'; readonly deferrable: boolean }
  | { readonly kind: 'commit'; readonly chain: boolean }
  | { readonly kind: 'rollback'; readonly chain: boolean }
  /** SAVEPOINT, RELEASE, ROLLBACK TO and the two-phase commands. */
  | { readonly kind: 'other-transaction' }
  /** A SET or RESET that outlives its transaction. `names` are the lower-case settings that it changes. */
  | { readonly kind: 'set'; readonly names: readonly string[]; readonly toDefault: boolean }
  | { readonly kind: 'reset-all' }
  | { readonly kind: 'discard-all' }
  | { readonly kind: 'prepare'; readonly name: string; readonly inner: StatementShape }
  | { readonly kind: 'execute'; readonly name: string }
  /** Without a name: DEALLOCATE ALL. */
  | { readonly kind: 'deallocate'; readonly name: string | undefined }
  | { readonly kind: 'explain'; readonly analyze: boolean; readonly asText: boolean; readonly inner: StatementShape }
  | { readonly kind: 'copy-in' }
  | { readonly kind: 'insert-overwrite' }
  /** Answered by the gateway: its procedures, `hg_*` settings, `hg_version()` and reads of its system tables. */
  | { readonly kind: 'gateway' }
  /** Just `SELECT pg_cancel_backend(x)` or `pg_terminate_backend(x)`. `parameter` is n when x is `$n`. */
  | { readonly kind: 'signal'; readonly parameter: number | undefined; readonly terminate: boolean };

/** What the text alone says about one statement, whatever its literals are. */
export interface StatementShape {
  readonly action: Action;
  /** For the log, and for a BEGIN, COMMIT or ROLLBACK that the gateway answers: `SELECT`, `START TRANSACTION`, … */
  readonly commandTag: string;
  readonly governedAs: GovernedCommand | undefined;
  /** An EXPLAIN has the digest of the statement that it explains. */
  readonly digest: string;
  /** The text that the digest is made from, cut after 65,536 characters. It holds no literal. */
  readonly normalized: string;
  /** DDL or a grant: what is cached from the server's catalog may be out of date afterwards. */
  readonly changesCatalog: boolean;
  /** It may take away a right to connect: REVOKE, ALTER or DROP of a role or database. */
  readonly changesAccess: boolean;
  /** The database that it drops, renames or copies, which fails while the pool holds connections to it. */
  readonly needsDatabaseIdle: string | undefined;
  readonly row?: RowForm | undefined;
}

/** Shared by all texts that differ only in literals, comments and spacing. An empty text has no statements. */
export interface Shape {
  readonly statements: readonly StatementShape[];
}

/** The session settings that change how bytes are lexed. */
export interface LexRules {
  /** Absent for PostgreSQL's. */
  readonly dialect?: 'mysql';
  readonly standardStrings: boolean;
  /** PostgreSQL's name of the client encoding, such as `UTF8` or `SJIS`. */
  readonly encoding: string;
}

/** One text as a client sent it. */
export interface SqlText {
  /** Only ever replaced by a copy. */
  bytes: Buffer;
  readonly shape: Shape;
  readonly rules: LexRules;
  /** Its sqlcommenter pairs, each as `key=value`. */
  readonly tags: readonly string[];
  revision?: Revision;
}

/** What a server is sent in place of a client's text. Digests and logs stay those of the client's. */
export interface Revision {
  readonly bytes: Buffer;
  /** Where a place in it lies in the client's text. */
  positionForClient(position: number): number;
}
