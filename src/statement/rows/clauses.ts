import type { TableName } from '../plan.js';
import { columnOf } from './expressions.js';
import type { Dialect } from './form.js';
import type { Write } from './read-increment.js';
import { dottedNameAt, findOuter, type Span, splitAt, wordAt } from './span.js';

export interface Reader {
  readonly span: Span;
  readonly written: Span;
  readonly dialect: Dialect;
}

/** A table and any alias, if `follower` comes next. */
export function targetAt(
  { span, written }: Reader,
  at: number,
  follower: string,
): { table: TableName; next: number } | undefined {
  const name = dottedNameAt(written, at);
  if (!name || ['only', 'ignore', 'low_priority'].includes(wordAt(span, at))) return undefined;
  let next = wordAt(span, name.next) === 'as' ? name.next + 1 : name.next;
  if (span[next]?.name !== undefined && !/^(?:set|where|values?)$/.test(wordAt(span, next))) next++;
  const table = { schema: name.parts.at(-2), name: name.parts.at(-1) as string };
  return wordAt(span, next) === follower ? { table, next } : undefined;
}

export function setsIn(span: Span, dialect: Dialect): Write['sets'] | undefined {
  const sets = splitAt(span, ',').map((item) => {
    const at = findOuter(item, ['=']);
    // On PostgreSQL a dotted target is a field of a column.
    const target = at === 1 || dialect === 'mysql' ? columnOf(item.slice(0, at)) : undefined;
    return target && { column: target.column, value: item.slice(at + 1) };
  });
  return sets.every((set) => set !== undefined) ? sets : undefined;
}

export function returningIn(span: Span): { returning: Span | undefined; before: Span } {
  const at = findOuter(span, ['returning']);
  return { returning: at < span.length ? span.slice(at + 1) : undefined, before: span.slice(0, at) };
}
