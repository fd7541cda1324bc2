import type { TableName } from '../plan.js';
import { columnOf, comparisonOf, conjunctsOf, slotOf } from './expressions.js';
import type { ColumnValue, FormToken, RowForm } from './form.js';
import { incrementOf, type Write } from './read-increment.js';
import { bracketAt, dottedNameAt, findOuter, type Span, spanOf, splitAt, wordAt } from './span.js';

export type Dialect = 'postgres' | 'mysql';

/** Far above what an ORM writes for one row. Together they bound the time and the stack that reading takes. */
const MAX_TOKENS = 2000;
const MAX_BRACKETS = 100;
const AFTER_CONDITIONS = ['returning', 'limit', 'order', 'group', 'having', 'offset', 'fetch', 'for', 'lock', 'into'];

/** What a statement does to one row, if it has one of the usual forms. The tokens hold no comment. */
export function rowFormOf(tokens: readonly FormToken[], dialect: Dialect): RowForm | undefined {
  const verb = tokens[0]?.word;
  if (tokens.length > MAX_TOKENS || tokens.filter(({ word }) => word === '(').length > MAX_BRACKETS) return undefined;
  const written = spanOf(tokens.at(-1)?.word === ';' ? tokens.slice(0, -1) : tokens);
  // MySQL ignores the case of columns, but not always that of tables.
  const span = dialect === 'mysql' ? written.map((each) => ({ ...each, name: each.name?.toLowerCase() })) : written;
  const reader = { span, written, dialect };
  if (verb === 'update') return readUpdate(reader);
  if (verb === 'insert') return readUpsert(reader);
  if (verb === 'delete') return wordAt(span, 1) === 'from' ? readByKey(reader, 'DELETE', 2) : undefined;
  return verb === 'select' ? readByKey(reader, 'SELECT', findOuter(span, ['from']) + 1) : undefined;
}

interface Reader {
  readonly span: Span;
  readonly written: Span;
  readonly dialect: Dialect;
}

/** A table and any alias, if `follower` comes next. */
function targetAt(
  { span, written }: Reader,
  at: number,
  follower: string,
): { table: TableName; next: number } | undefined {
  const name = dottedNameAt(written, at);
  if (!name || ['only', 'ignore', 'low_priority'].includes(wordAt(span, at))) return undefined;
  let next = wordAt(span, name.next) === 'as' ? name.next + 1 : name.next;
  if (wordAt(span, next) !== follower && span[next]?.name !== undefined) next++;
  const table = { schema: name.parts.at(-2), name: name.parts.at(-1) as string };
  return wordAt(span, next) === follower ? { table, next } : undefined;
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

function setsIn(span: Span, dialect: Dialect): Write['sets'] | undefined {
  const sets = splitAt(span, ',').map((item) => {
    const at = findOuter(item, ['=']);
    // On PostgreSQL a dotted target is a field of a column.
    const target = at === 1 || dialect === 'mysql' ? columnOf(item.slice(0, at)) : undefined;
    return target && { column: target.column, value: item.slice(at + 1) };
  });
  return sets.every((set) => set !== undefined) ? sets : undefined;
}

function returningIn(span: Span): { returning: Span | undefined; before: Span } {
  const at = findOuter(span, ['returning']);
  return { returning: at < span.length ? span.slice(at + 1) : undefined, before: span.slice(0, at) };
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

function readUpsert(reader: Reader): RowForm | undefined {
  const { returning, before: span } = returningIn(reader.span);
  const target = wordAt(span, 1) === 'into' ? targetAt(reader, 2, '(') : undefined;
  const list = target && bracketAt(span, target.next);
  const row = list && /^values?$/.test(wordAt(span, list.next)) ? bracketAt(span, list.next + 1) : undefined;
  const clash = row && readClash(span.slice(row.next), reader.dialect);
  if (!target || !list || !row || !clash) return undefined;
  const columns = splitAt(list.inner, ',').map((item) => (item.length === 1 ? item[0]?.name : undefined));
  const items = splitAt(row.inner, ',');
  const where = findOuter(clash.action, ['where']);
  const sets = setsIn(clash.action.slice(0, where), reader.dialect);
  if (!sets || columns.length !== items.length || !columns.every((column) => column !== undefined)) return undefined;
  const values = new Map(columns.map((column, index) => [column, items[index] as Span]));
  const equalities = [...values].flatMap(([column, value]) => {
    const slot = clash.columns?.includes(column) === false ? undefined : slotOf(value);
    return slot ? [{ column, slot }] : [];
  });
  const obstacle = where < clash.action.length ? 'its DO UPDATE has a condition' : undefined;
  const proposal = { values, alias: clash.alias };
  const increment = incrementOf({ sets, conditions: [], returning, proposal, obstacle });
  const changed = sets.map(({ column }) => column);
  return { command: 'INSERT', table: target.table, locks: true, equalities, changed, increment };
}

interface Clash {
  readonly alias: string | undefined;
  /** Of the one key that it is about, if it lists them. */
  readonly columns: readonly (string | undefined)[] | undefined;
  readonly action: Span;
}

function readClash(span: Span, dialect: Dialect): Clash | undefined {
  const follows = (at: number, phrase: string): boolean =>
    phrase.split(' ').every((word, offset) => wordAt(span, at + offset) === word);
  if (dialect === 'mysql') {
    const at = wordAt(span, 0) === 'as' ? 2 : 0;
    const alias = at === 2 ? span[1]?.name : undefined;
    return follows(at, 'on duplicate key update')
      ? { alias, columns: undefined, action: span.slice(at + 4) }
      : undefined;
  }
  const list = bracketAt(span, 2);
  const at = list?.next ?? (follows(2, 'on constraint') ? 5 : 2);
  if (!follows(0, 'on conflict') || !follows(at, 'do update set')) return undefined;
  const columns = list && splitAt(list.inner, ',').map((item) => (item.length === 1 ? item[0]?.name : undefined));
  return { alias: 'excluded', columns, action: span.slice(at + 3) };
}
