import type { Config } from '../../config/config.js';
import type { Plan } from '../../statement/plan.js';
import type { RowPlan } from '../../statement/rows/plan.js';
import type { LexRules, StatementShape } from '../../statement/shape.js';
import type { InsertForm } from './insert-form.js';
import type { Point } from './point.js';
import type { Usage } from './usage.js';

/** `standardStrings` is NO_BACKSLASH_ESCAPES, and `encoding` is `character_set_client`. */
export interface MysqlRules extends LexRules {
  readonly dialect: 'mysql';
  readonly ansiQuotes: boolean;
  readonly isMariaDb: boolean;
  /** Decides which versioned comments are code. */
  readonly version: number;
}

/**
 * Why a session must stay on its connection after a statement:
 * - `next-transaction`: a SET TRANSACTION that applies once.
 * - `table-locks`: until UNLOCK TABLES.
 * - `temporary-tables` and `session`: for good.
 */
export type Hold = 'next-transaction' | 'table-locks' | 'temporary-tables' | 'session';

/** SHOW [COUNT(*)] WARNINGS or ERRORS. */
export interface WarningsQuery {
  readonly errorsOnly: boolean;
  readonly countOnly: boolean;
}

/** What a MySQL session must know of a statement, besides what any session must. */
export interface Statement extends StatementShape {
  /** The session variables that it sets and that can be carried by value, in lower case. */
  readonly settings: readonly string[];
  /** USE or DROP DATABASE. */
  readonly changesDatabase: boolean;
  readonly hold: Hold | undefined;
  readonly unlocksTables: boolean;
  /** It names a table or calls a procedure. */
  readonly usesTables: boolean;
  /** It leaves a FOUND_ROWS() that is not the number of rows sent, as SQL_CALC_FOUND_ROWS does. */
  readonly countsFoundRows: boolean;
  /** It holds something that `withRemembered` replaces. */
  readonly readsDiagnostics: boolean;
  readonly showsWarnings: WarningsQuery | undefined;
  readonly usage: Usage;
  readonly insert: InsertForm | undefined;
  readonly point: Point | undefined;
  /** Its plan from the text, made at first use, and its latest row plan. */
  readonly memo: { config?: Config; plan?: MysqlPlan; row?: RowPlan };
}

/** `readsSequenceState` says that it may read LAST_INSERT_ID(). */
export interface MysqlPlan extends Plan {
  /**
   * What LAST_INSERT_ID() is afterwards:
   * - `reported`: the id in its OK packet, or unchanged if that is zero.
   * - `ask-if-reported`: unchanged if that id is zero, and otherwise only the server knows.
   * - `ask`: only the server knows.
   */
  readonly insertId: 'reported' | 'ask-if-reported' | 'ask';
  /** It may run a stored function, procedure or trigger. */
  readonly runsStoredCode: boolean;
  /** It is known to read or write a table that has transactions. */
  readonly isTransactional: boolean;
  /** Why an INSERT OVERWRITE cannot run as a DELETE and an INSERT in one transaction, as a clause: "it reads …". */
  readonly whyNotAtomic: string | undefined;
  /** For a statement that locks one row: the server's global time limits, time zone and language. */
  readonly defaults: ReadonlyMap<string, string> | undefined;
  /** For an increment: when the oldest of what `row` rests on was read, as `performance.now()`. */
  readonly readAt: number | undefined;
}

export function detailsOf(statement: StatementShape): Statement {
  return statement as Statement;
}
