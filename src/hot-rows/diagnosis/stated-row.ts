import type { Dialect } from '../../statement/rows/form.js';
import { rowFormOf } from '../../statement/rows/read-form.js';
import { Unclosed } from '../review/script-lexer.js';
import { statementsOf } from '../review/script-statements.js';

export interface StatedRow {
  readonly table: string;
  readonly key: string;
}

/**
 * The row that a statement names with literals. PostgreSQL does not say which row a waiter is after once that has
 * changed during the wait, which a hot row always has.
 */
export function statedRow(sql: string, dialect: Dialect): StatedRow | undefined {
  const bytes = Buffer.from(sql);
  try {
    const [statement, second] = statementsOf(bytes, dialect);
    const form = statement && !second ? rowFormOf(statement.tokens, dialect) : undefined;
    const key = form?.equalities.filter(({ column }) => !form.changed.includes(column)) ?? [];
    if (!form || key.length === 0 || key.some(({ slot }) => slot.kind === 'parameter')) return undefined;
    const parts = key.map(({ column, slot }) => {
      const { start, end } = statement?.tokens[slot.token] ?? {};
      return `${column} = ${slot.negated ? '-' : ''}${bytes.toString('utf8', start, end)}`;
    });
    return { table: form.table.name, key: parts.join(', ') };
  } catch (error) {
    if (error instanceof Unclosed) return undefined;
    throw error;
  }
}
