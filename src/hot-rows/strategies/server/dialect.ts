import type { ServerBackend } from '../../../config/config.js';
import type { SqlError } from '../../../errors.js';
import type { Connection, Errand } from '../../../own-connections/connection.js';
import type { StoredColumn } from '../definition.js';

export interface ObjectName {
  readonly schema: string;
  readonly name: string;
}

/** An UPDATE of one row. `set` and `where` name the table's columns with its alias. */
export interface RowChange {
  readonly table: string;
  readonly alias: string;
  readonly set: readonly (readonly [column: string, value: string])[];
  readonly where: string;
}

/** The SQL that differs between servers. Tables and columns are given quoted, unless their type says otherwise. */
export interface Dialect {
  connect(backend: ServerBackend, errand: Errand): Promise<Connection>;
  name(name: string): string;
  /** An ASCII literal that means the same under any settings, and takes the type of the column that it meets. */
  text(value: string): string;
  /** After these, a plain read that follows a locking one sees all that was committed before the lock was given. */
  readonly begin: readonly string[];
  /** The lock that an UPDATE of a counter takes. */
  readonly rowLock: string;
  /** Holds until the next `begin`. Undefined is the server's default. */
  setZone(zone: string | undefined): string;
  /** Makes an INSERT pass over a row that exists. */
  orSkip(column: string): string;
  /** A time as seconds since 1970, and back, whatever the session's zone and date style. */
  toSeconds(value: string, column: StoredColumn): string;
  fromSeconds(seconds: string, column: StoredColumn): string;
  /** One statement, so that both changes happen or neither does. */
  changeBoth(first: RowChange, second: RowChange): string;
  /** A retryable error for a transaction that must not go on. */
  conflict(message: string): SqlError;

  readonly tableOptions: string;
  /** A signed type that no sum of a counter's amounts outgrows. */
  wideType(scale: number): string;
  /** Makes a table with the key's columns, of the same types and collations as in `main`, and `slot`. */
  createSide(side: string, main: string, key: string, comment: string): string[];
  /** Waits for every transaction that has used the table, and keeps others out until `unlock`. */
  lockTable(table: string): string[];
  readonly unlockTable: string;
  /** One row with its comment, if a table or view has the name. */
  commentOf(table: ObjectName): string;
  /** For each column: its name, and 1 or 0 for whether the session may read it and may update it. */
  rightsOn(table: ObjectName): string;
  /** Rows of a grantee as GRANT takes it, SELECT or UPDATE, and a column or NULL for all. */
  grantsOn(table: ObjectName): string;
  /** Rows of a grantee and any privilege on the whole table that the server may have given unasked, but its owner's. */
  defaultGrantsOn(table: ObjectName): string;
}
