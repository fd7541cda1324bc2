import type { SqlError } from '../../errors.js';
import { asMysqlError } from '../protocol/errors.js';
import type { Outcome } from '../protocol/outcome.js';
import { Conditions } from './conditions.js';

/** What a session remembers of its earlier statements. They may have run on any connection. */
export class Diagnostics {
  rowCount: number | bigint = 0;
  foundRows: number | bigint = 0;
  /** Undefined: only the connection that the client holds knows it. */
  insertId: number | bigint | undefined = 0;
  conditions: Conditions | undefined = undefined;

  onOutcome({ error, rows, affectedRows }: Outcome): void {
    this.rowCount = error || rows !== undefined ? -1 : affectedRows;
    if (rows !== undefined) this.foundRows = rows;
  }

  onRefusal(error: SqlError): void {
    const { code, message } = asMysqlError(error);
    this.rowCount = -1;
    this.conditions = Conditions.of([['Error', code, message]]);
  }
}
