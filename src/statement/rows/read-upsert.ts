import type { TableName } from '../plan.js';
import { type Reader, returningIn, setsIn, targetAt } from './clauses.js';
import { slotOf } from './expressions.js';
import type { Dialect, FormToken, RowForm } from './form.js';
import { incrementOf } from './read-increment.js';
import { bracketAt, findOuter, type Span, splitAt, wordAt } from './span.js';

/** An INSERT's table, its row, and what follows that. Without a list, `columns` is undefined. */
function readInsert(reader: Reader, span: Span): Insert | undefined {
  const { dialect } = reader;
  const at = wordAt(span, 1) === 'into' ? 2 : 1;
  const [target] = ['(', 'values', 'value', 'set'].flatMap((follower) => targetAt(reader, at, follower) ?? []);
  if (!target) return undefined;
  const { table, next } = target;
  if (wordAt(span, next) === 'set') {
    const end = findOuter(span, ['on', 'as'], next);
    const sets = dialect === 'mysql' ? setsIn(span.slice(next + 1, end), dialect) : undefined;
    const rest = span.slice(end);
    return sets && { table, columns: sets.map(({ column }) => column), items: sets.map(({ value }) => value), rest };
  }
  const list = bracketAt(span, next);
  const verb = list?.next ?? next;
  const row = /^values?$/.test(wordAt(span, verb)) ? bracketAt(span, verb + 1) : undefined;
  return (
    row && { table, columns: list && namesIn(list.inner), items: splitAt(row.inner, ','), rest: span.slice(row.next) }
  );
}

interface Insert {
  readonly table: TableName;
  readonly columns: readonly (string | undefined)[] | undefined;
  readonly items: readonly Span[];
  readonly rest: Span;
}

function namesIn(list: Span): (string | undefined)[] {
  return splitAt(list, ',').map((item) => (item.length === 1 ? item[0]?.name : undefined));
}

/** As a rule the key comes first, and then what is updated. */
function guessColumns(count: number, changed: readonly string[]): string[] {
  const names = Array.from({ length: count }, (_, index) => `column ${index + 1}`);
  return [...names.slice(changed.length), ...changed].slice(0, count);
}

export function readUpsert(
  reader: Reader,
  tokens: readonly FormToken[],
  tableColumns?: readonly string[],
): RowForm | undefined {
  const { dialect } = reader;
  const { returning, before } = returningIn(reader.span);
  const insert = readInsert(reader, before);
  const clash = insert && readClash(insert.rest, dialect);
  if (!insert || !clash) return undefined;
  const { table, items } = insert;
  const where = findOuter(clash.action, ['where']);
  const sets = setsIn(clash.action.slice(0, where), dialect);
  if (!sets) return undefined;
  const changed = sets.map(({ column }) => column);
  // PostgreSQL fills the first columns, and MySQL all that are visible.
  const given = insert.columns ?? (dialect === 'postgres' ? tableColumns?.slice(0, items.length) : tableColumns);
  const columns = given ?? guessColumns(items.length, changed);
  if (columns.length !== items.length || !columns.every((column) => column !== undefined)) return undefined;
  const values = new Map(columns.map((column, index) => [column, items[index] as Span]));
  const equalities = [...values].flatMap(([column, value]) => {
    const slot = clash.columns?.includes(column) === false ? undefined : slotOf(value);
    return slot ? [{ column, slot }] : [];
  });
  const obstacle = where < clash.action.length ? 'its DO UPDATE has a condition' : undefined;
  const proposal = { values, alias: clash.alias };
  const increment = incrementOf({ sets, conditions: [], returning, proposal, obstacle });
  const unlisted = given ? undefined : { tokens, dialect };
  return { command: 'INSERT', table, locks: true, equalities, changed, increment, unlisted };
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
  const columns = list && namesIn(list.inner);
  return { alias: 'excluded', columns, action: span.slice(at + 3) };
}
