import type { TableName } from '../plan.js';

// What the text of a statement on one row says, in either dialect. Column names are folded as the server folds them.

/** A token of either dialect. */
export interface FormToken {
  /** A symbol, or an unquoted word in lower case. Otherwise empty. */
  readonly word: string;
  /** What a word or a quoted name would name. */
  readonly name: string | undefined;
  /** `other` is a literal that is not plainly a number or a string, such as a bit string. */
  readonly value: 'number' | 'string' | 'other' | 'parameter' | undefined;
  /** Of a PostgreSQL parameter, counted from 0. Without it, parameters count in the order of their appearance. */
  readonly parameter?: number;
}

/** The place of a value: a statement's n-th literal or parameter, counted from 0. */
export interface Slot {
  readonly kind: 'literal' | 'parameter';
  readonly index: number;
  /** Which of the statement's tokens it is, and how many of them stand for the same parameter. */
  readonly token: number;
  readonly uses: number;
  /** The value counts negatively, as in `n - 1` or `n > -1`. */
  readonly negated: boolean;
  /** The types that it is cast to, the innermost first. */
  readonly casts: readonly string[];
}

export interface ColumnValue {
  readonly column: string;
  readonly slot: Slot;
}

export interface CounterForm {
  readonly column: string;
  readonly delta: Slot;
  /** The zero of `COALESCE(n, 0)`. */
  readonly fallback: Slot | undefined;
  /** The delta is the upsert's proposed value: `EXCLUDED.n` or `VALUES(n)`. */
  readonly isProposed: boolean;
}

/** A condition such as `stock >= 3`, which has the side `above`. */
export interface Guard extends ColumnValue {
  readonly side: 'above' | 'below';
}

/** A column that is set to something other than a sum: a value, the clock, or a keyword such as NULL. */
export interface Assignment {
  readonly column: string;
  readonly slot: Slot | undefined;
  /** The function, such as `now(3)`. Its precision is a literal, so it is given apart. */
  readonly clock: { readonly name: string; readonly isCall: boolean; readonly precision: Slot | undefined } | undefined;
}

export interface IncrementForm {
  /** Empty if the only sums are of a kind that `obstacle` names. */
  readonly counters: readonly CounterForm[];
  readonly guards: readonly Guard[];
  readonly assignments: readonly Assignment[];
  /** The row that an upsert proposes. Undefined for an UPDATE. */
  readonly proposed: readonly Assignment[] | undefined;
  /** Every name in the conditions that are not guards. */
  readonly conditionNames: readonly string[];
  readonly conditionsReadClock: boolean;
  /** The columns after RETURNING, where `*` stands for all. */
  readonly returned: readonly string[] | undefined;
  /** The counter, by its place, whose new value goes into LAST_INSERT_ID(). */
  readonly insertId: number | undefined;
  /** Why the text alone rules out summing, as a clause: "it …". */
  readonly obstacle: string | undefined;
}

export type Dialect = 'postgres' | 'mysql';

export interface RowForm {
  readonly command: 'SELECT' | 'UPDATE' | 'DELETE' | 'INSERT';
  readonly table: TableName;
  /** It waits for the row's exclusive lock. */
  readonly locks: boolean;
  /** The conditions `column = value` that must all hold, or the proposed values that an upsert may collide on. */
  readonly equalities: readonly ColumnValue[];
  /** The columns that an UPDATE or upsert sets. */
  readonly changed: readonly string[];
  readonly increment: IncrementForm | undefined;
  /** Of an upsert that lists no columns. The form is a guess until it is read again with the table's. */
  readonly unlisted?: { readonly tokens: readonly FormToken[]; readonly dialect: Dialect } | undefined;
}
