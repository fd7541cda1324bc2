// What a server's catalog says about a table, as far as it bears on the sum of several increments.

export interface TableColumn {
  readonly name: string;
  /** `time` is a timestamp or a date. `float` includes whatever else can be added to but may round. */
  readonly kind: 'integer' | 'decimal' | 'float' | 'time' | 'text' | 'uuid' | 'other';
  /** As the server writes it in a definition, such as `numeric(10,2)` or `bigint unsigned`. */
  readonly type: string;
  /** The digits after the point of an integer or decimal. Undefined if each value has its own. */
  readonly scale: number | undefined;
  readonly isNullable: boolean;
  /** MySQL takes a 0 that is inserted there for a request for the next number. */
  readonly isAutoIncrement?: boolean;
  /** The columns that a generated column is made from. One that the server sets at each update follows `*`. */
  readonly follows: readonly string[];
}

/** A CHECK, a foreign key, or a unique or exclusion index. */
export interface Constraint {
  readonly name: string;
  readonly columns: readonly string[];
  /**
   * - `bounds`: only `<`, `<=`, `>` and `>=` between columns and constants, joined by AND, and true of every row.
   * - `zero-bound`: the same, for one column and the constant 0.
   */
  readonly kind: 'bounds' | 'zero-bound' | 'other';
}

export interface RowTable {
  readonly schema: string;
  readonly name: string;
  /** In the order of `SELECT *`. */
  readonly columns: readonly TableColumn[];
  /** The columns of each unique key, the primary key first. */
  readonly keys: readonly (readonly string[])[];
  readonly constraints: readonly Constraint[];
  /** Why no increment of it may be summed, as a clause: "the table has a trigger". */
  readonly obstacle: string | undefined;
  /** Its engine has no transactions, so no lock outlasts a statement. */
  readonly locksBriefly?: boolean;
  /** Changes with any of the above, on a server that can check it inside a transaction. Otherwise empty. */
  readonly version: string;
}
