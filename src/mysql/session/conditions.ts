import type { WarningsQuery } from '../dialect/statement.js';
import { BINARY_COLLATION, ColumnFlag, encodeColumn, FieldType, FREE_DECIMALS } from '../protocol/columns.js';
import { counted } from '../protocol/fields.js';
import { PayloadReader } from '../protocol/reader.js';

const TEXT = { collation: 33, type: FieldType.VarString, flags: ColumnFlag.NotNull, decimals: FREE_DECIMALS };
const NUMBER = { collation: BINARY_COLLATION, flags: ColumnFlag.Unsigned | ColumnFlag.Binary, decimals: 0 };
const COLUMNS: readonly Buffer[] = [
  encodeColumn('Level', { ...TEXT, width: 21 }),
  encodeColumn('Code', { ...NUMBER, width: 4, type: FieldType.Long, flags: NUMBER.flags | ColumnFlag.NotNull }),
  encodeColumn('Message', { ...TEXT, width: 1536 }),
];

/** The answer to SHOW WARNINGS after one statement, kept because its connection will serve others. */
export class Conditions {
  constructor(
    private readonly columns: readonly Buffer[],
    private readonly rows: readonly Buffer[],
  ) {}

  /** Those that the gateway raised itself. */
  static of(
    conditions: readonly (readonly [level: 'Note' | 'Warning' | 'Error', code: number, message: string])[],
  ): Conditions {
    return new Conditions(
      COLUMNS,
      conditions.map((fields) => Buffer.concat(fields.map((field) => counted(`${field}`)))),
    );
  }

  count(errorsOnly: boolean): number {
    return this.select(errorsOnly).length;
  }

  codes(): number[] {
    return this.rows.map((row) => {
      const reader = new PayloadReader(row);
      reader.counted();
      return Number(reader.counted().toString());
    });
  }

  show(
    { errorsOnly, countOnly }: WarningsQuery,
    { offset, limit }: { offset: number; limit: number },
  ): [columns: readonly Buffer[], rows: readonly Buffer[]] {
    const rows = this.select(errorsOnly);
    if (!countOnly) return [this.columns, rows.slice(offset, offset + limit)];
    const name = errorsOnly ? '@@session.error_count' : '@@session.warning_count';
    return [[encodeColumn(name, { ...NUMBER, width: 21, type: FieldType.LongLong })], [counted(`${rows.length}`)]];
  }

  private select(errorsOnly: boolean): readonly Buffer[] {
    return errorsOnly ? this.rows.filter((row) => new PayloadReader(row).counted().toString() === 'Error') : this.rows;
  }
}
