import type { WarningsQuery } from '../dialect/statement.js';
import { counted, int } from '../protocol/fields.js';
import { PayloadReader } from '../protocol/reader.js';

const TEXT = { charset: 33, type: 0xfd, flags: 0x01, decimals: 0x1f };
const NUMBER = { charset: 63, type: 0x03, flags: 0xa1, decimals: 0 };
const COLUMNS: readonly Buffer[] = [
  column('Level', 21, TEXT),
  column('Code', 4, NUMBER),
  column('Message', 1536, TEXT),
];

function column(name: string, length: number, { charset, type, flags, decimals }: typeof TEXT): Buffer {
  const names = ['def', '', '', '', name, ''].map(counted);
  return Buffer.concat([
    ...names,
    int(1, 12),
    int(2, charset),
    int(4, length),
    int(1, type),
    int(2, flags),
    int(3, decimals),
  ]);
}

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
    return [[column(name, 21, { ...NUMBER, type: 0x08, flags: 0xa0 })], [counted(`${rows.length}`)]];
  }

  private select(errorsOnly: boolean): readonly Buffer[] {
    return errorsOnly ? this.rows.filter((row) => new PayloadReader(row).counted().toString() === 'Error') : this.rows;
  }
}
