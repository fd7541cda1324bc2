import type { RowPlan } from './rows/plan.js';
import type { GovernedCommand } from './shape.js';

export interface TableName {
  /** Only where the text names one, or on Trino. */
  readonly catalog?: string | undefined;
  /** Undefined when neither the text nor the catalog says. */
  readonly schema: string | undefined;
  readonly name: string;
}

/** What classifiers see. The object is cached with its plan, so it can key a WeakMap. */
export interface StatementFacts {
  readonly command: GovernedCommand | undefined;
  readonly digest: string;
  /** Views are listed together with the tables under them. */
  readonly readTables: readonly TableName[];
  readonly writeTables: readonly TableName[];
  /** Every `engine_type` value that holds, such as `postgres`, `PQE` and `HQE`. */
  readonly engineTypes: readonly string[];
  readonly storageMode: 'hot' | 'cold';
}

/** What a statement may leave behind in a server session, the least first. */
export enum Residue {
  None,
  /** Only triggers or defaults run user code: what they set need not follow the client, but must not reach another. */
  Incidental,
  /** Settings, temporary objects, advisory locks, listeners, held cursors or prepared statements: ask the server. */
  Inspectable,
  /** State that the server cannot show, such as a loaded library or a random seed. */
  Permanent,
}

export interface FixedPlan {
  /** `shared-read` may enter a shared pipeline. A locking read, or one with a volatile function, is `exclusive`. */
  readonly kind: 'shared-read' | 'exclusive';
  /** The table's identity on the server. */
  readonly table: string;
  /**
   * Changes with the types of the table's columns. A prepared statement keeps the parameter types that it first
   * inferred from them, so one that the gateway prepares unasked must have this in its key.
   */
  readonly columnTypes: string;
  /** Whether declared parameter types (OIDs, 0 for undeclared) still single out one row by the key. */
  accepts(parameterTypes: readonly number[]): boolean;
}

/** A statement's shape joined with what the server's catalog says about it. */
export interface Plan {
  readonly facts: StatementFacts;
  readonly fixed: FixedPlan | undefined;
  readonly row?: RowPlan | undefined;
  readonly residue: Residue;
  /** Dotted setting names that the functions it calls may set. The server lists such settings nowhere. */
  readonly customSettings: readonly string[];
  /** It calls `currval` or `lastval`, or a function that may. */
  readonly readsSequenceState: boolean;
  /** It may call `nextval`, directly or by a default. */
  readonly advancesSequence: boolean;
  /** Why a cancelled run may have had an effect, as a clause: "it calls …". Undefined: it certainly has had none. */
  readonly lastingEffect: string | undefined;
  /** It writes and locks nothing, and any server with the same data gives the same answer. */
  readonly fitsReplica: boolean;
  /** It may run a stored function, procedure or trigger. Only MySQL's plans say, since only there can a SET. */
  readonly runsStoredCode?: boolean;
  /** What it reaches that is volatile or depends on its session, as a clause. False: nothing. Absent: not known. */
  readonly variance?: string | false;
}

export type TextRow = readonly (string | null)[];

/** The catalog as one client sees it: its account, database, role and search path. */
export interface CatalogScope {
  /** Equal keys resolve names alike. */
  readonly key: string;
  /** Runs one statement with text parameters, in UTF-8. */
  query(sql: string, parameters: readonly string[]): Promise<TextRow[]>;
}
