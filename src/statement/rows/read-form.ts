import { type Reader, returningIn, setsIn, targetAt } from './clauses.js';
import { comparisonOf, conjunctsOf } from './expressions.js';
import type { ColumnValue, Dialect, FormToken, RowForm } from './form.js';
import { incrementOf } from './read-increment.js';
import { readUpsert } from './read-upsert.js';
import { findOuter, type Span, spanOf, wordAt } from './span.js';

/** Far above what an ORM writes for one row. Together they bound the time and the stack that reading takes. */
export const MAX_FORM_TOKENS = 2000;
const MAX_BRACKETS = 100;
const AFTER_CONDITIONS = ['returning', 'limit', 'order', 'group', 'having', 'offset', 'fetch', 'for', 'lock', 'into'];

/** What a statement does to one row, if it has one of the usual forms. The tokens hold no comment. */
export function rowFormOf(
  tokens: readonly FormToken[],
  dialect: Dialect,
  tableColumns?: readonly string[],
): RowForm | undefined {
  const verb = tokens[0]?.word;
  if (tokens.length > MAX_FORM_TOKENS || tokens.filter(({ word }) => word === '(').length > MAX_BRACKETS)
    return undefined;
  const written = spanOf(tokens.at(-1)?.word === ';' ? tokens.slice(0, -1) : tokens);
  // MySQL ignores the case of columns, but not always that of tables.
  const span = dialect === 'mysql' ? written.map((each) => ({ ...each, name: each.name?.toLowerCase() })) : written;
  const reader = { span, written, dialect };
  if (verb === 'update') return readUpdate(reader);
  if (verb === 'insert') return readUpsert(reader, tokens, tableColumns);
  if (verb === 'delete') return wordAt(span, 1) === 'from' ? readByKey(reader, 'DELETE', 2) : undefined;
  return verb === 'select' ? readByKey(reader, 'SELECT', findOuter(span, ['from']) + 1) : undefined;
}

function equalitiesIn(conditions: readonly Span[]): ColumnValue[] {
  return conditions.flatMap((condition) => {
    const comparison = comparisonOf(condition);
    return comparison?.relation === 'equal' ? [{ column: comparison.column, slot: comparison.slot }] : [];
  });
}

function readByKey(reader: Reader, command: 'SELECT' | 'DELETE', at: number): RowForm | undefined {
  const { span } = reader;
  const target = targetAt(reader, at, 'where');
  if (!target) return undefined;
  const end = findOuter(span, AFTER_CONDITIONS, target.next);
  const equalities = equalitiesIn(conjunctsOf(span.slice(target.next + 1, end)));
  const rest = span.slice(end).map(({ word }) => word);
  const waitsForLock = rest.includes('update') && !rest.some((word) => /^(?:nowait|skip|wait)$/.test(word));
  const locks = command === 'DELETE' || waitsForLock;
  if (equalities.length === 0) return undefined;
  return { command, table: target.table, locks, equalities, changed: [], increment: undefined };
}

function readUpdate(reader: Reader): RowForm | undefined {
  const target = targetAt(reader, 1, 'set');
  if (!target) return undefined;
  const { returning, before: span } = returningIn(reader.span);
  const where = findOuter(span, ['where', 'from'], target.next);
  const end = findOuter(span, AFTER_CONDITIONS, where);
  const sets = setsIn(span.slice(target.next + 1, where), reader.dialect);
  if (!sets || wordAt(span, where) !== 'where') return undefined;
  const conditions = conjunctsOf(span.slice(where + 1, end));
  const equalities = equalitiesIn(conditions);
  if (equalities.length === 0) return undefined;
  const endsPlainly = end === span.length || (wordAt(span, end) === 'limit' && end + 2 === span.length);
  const obstacle = endsPlainly ? undefined : `it has a clause that begins with ${wordAt(span, end).toUpperCase()}`;
  const increment = incrementOf({ sets, conditions, returning, obstacle });
  const changed = sets.map(({ column }) => column);
  return { command: 'UPDATE', table: target.table, locks: true, equalities, changed, increment };
}
