import type { TableName } from '../../statement/plan.js';
import { words } from '../../statement/words.js';
import { isCheap } from './builtins.js';
import { isIntroducer } from './charsets.js';
import { assignedColumns, type InsertParts } from './insert-form.js';
import { isLiteral, Kind } from './lexer.js';
import {
  closerOf,
  findOutside,
  foldedNameAt,
  qualifiedNameAt,
  skipWords,
  type Token,
  type Tokens,
  wordAt,
} from './tokens.js';
import { has, Trait, type Usage } from './usage.js';

/** `column = value`, where the value is a literal or a parameter. */
export interface Equality {
  readonly column: string;
  /** `Binary` also stands for a string with an introducer, whose character set may not be the column's. */
  readonly kind: Kind;
  /** Counted from 0. */
  readonly parameter: number | undefined;
}

/** A statement that is a fixed plan if the catalog agrees. */
export interface Point {
  readonly command: 'SELECT' | 'INSERT' | 'REPLACE' | 'UPDATE' | 'DELETE';
  readonly table: TableName;
  readonly equalities: readonly Equality[];
  readonly updatedColumns: readonly string[];
}

const MAX_TOKENS = 5000;
const MAX_DEPTH = 16;
const NEVER = Trait.MayRunLong | Trait.Into | Trait.ChangesSession | Trait.Unknown | Trait.Opaque;
const FROM = words('from');
const WHERE = words('where');
const AFTER_WHERE = words('group having order limit for lock returning window procedure');
/** With one of these, an AND beside it may not be the outermost operator. */
const LOOSER_THAN_AND = words('or || xor case :=');
const CONJUNCTION = words('and && between');
export const CHANGE_MODIFIERS = words('low_priority quick ignore');

function mayBePoint(tokens: Tokens, usage: Usage): boolean {
  const tables = usage.reads.length + usage.writes.length;
  return tokens.length <= MAX_TOKENS && tables === 1 && !has(usage, NEVER) && usage.functions.every(isCheap);
}

export function pointInsert(tokens: Tokens, usage: Usage, parts: InsertParts): Point | undefined {
  if (!parts.isOneRow || !mayBePoint(tokens, usage)) return undefined;
  return {
    command: wordAt(tokens, 0) === 'replace' ? 'REPLACE' : 'INSERT',
    table: parts.table,
    equalities: [],
    updatedColumns: assignedColumns(parts.assignments).map(({ column }) => column),
  };
}

export function pointByKey(tokens: Tokens, usage: Usage, command: Point['command']): Point | undefined {
  if (!mayBePoint(tokens, usage) || wordAt(tokens, 0) !== command.toLowerCase()) return undefined;
  let at = command === 'SELECT' ? findOutside(tokens, 1, FROM) : skipWords(tokens, 1, CHANGE_MODIFIERS);
  if (command !== 'UPDATE' && wordAt(tokens, at++) !== 'from') return undefined;
  const target = qualifiedNameAt(tokens, at);
  if (target === undefined) return undefined;
  const clause = command === 'UPDATE' ? 'set' : 'where';
  at = wordAt(tokens, target.next) === 'as' ? target.next + 1 : target.next;
  if (wordAt(tokens, at) !== clause && tokens[at]?.name !== undefined) at++;
  if (wordAt(tokens, at) !== clause) return undefined;
  const where = findOutside(tokens, at, WHERE);
  const parameters = tokens.filter(({ kind }) => kind === Kind.Parameter);
  const equalities = conjuncts(tokens.slice(where + 1, findOutside(tokens, where, AFTER_WHERE)), 0)
    .map((condition) => equalityOf(condition, parameters))
    .filter((equality) => equality !== undefined);
  if (equalities.length === 0) return undefined;
  const updatedColumns = assignedColumns(tokens.slice(at + 1, where)).map(({ column }) => column);
  return { command, table: target.name, equalities, updatedColumns };
}

/** Conditions that must all hold for this one to. */
export function conjuncts(tokens: Tokens, depth: number): Tokens[] {
  if (depth > MAX_DEPTH || findOutside(tokens, 0, LOOSER_THAN_AND) < tokens.length) return [];
  const parts: Tokens[] = [];
  let start = 0;
  let betweens = 0;
  for (let at = 0; at <= tokens.length; at++) {
    at = findOutside(tokens, at, CONJUNCTION);
    if (wordAt(tokens, at) === 'between') betweens++;
    else if (betweens > 0) betweens--;
    else {
      parts.push(tokens.slice(start, at));
      start = at + 1;
    }
  }
  return parts.flatMap((part) =>
    wordAt(part, 0) === '(' && closerOf(part, 0) === part.length - 1 ? conjuncts(part.slice(1, -1), depth + 1) : [part],
  );
}

function equalityOf(tokens: Tokens, parameters: Tokens): Equality | undefined {
  // The server reads a list of one value as an equality.
  const list = tokens.findIndex(({ word }) => word === 'in');
  if (wordAt(tokens, list + 1) === '(' && closerOf(tokens, list + 1) === tokens.length - 1 && list > 0) {
    return compare(tokens.slice(0, list), tokens.slice(list + 2, -1), parameters);
  }
  const equals = tokens.findIndex(({ word }) => word === '=');
  if (equals === -1) return undefined;
  const [left, right] = [tokens.slice(0, equals), tokens.slice(equals + 1)];
  return compare(left, right, parameters) ?? compare(right, left, parameters);
}

/** These are values, even where a column has the name. */
const NOT_COLUMNS = /^(?:null|true|false|localtime(?:stamp)?|(?:current|utc)_(?:date|time|timestamp|user|role))$/;

function compare(name: Tokens, value: Tokens, parameters: Tokens): Equality | undefined {
  const isName = name.every((token, at) => (at % 2 === 0 ? token.name !== undefined : token.word === '.'));
  const column = isName && !NOT_COLUMNS.test(wordAt(name, 0)) ? foldedNameAt(name, name.length - 1) : undefined;
  const last: Token | undefined = value.at(-1);
  if (column === undefined || last === undefined || value.length > 2) return undefined;
  const prefix = value.length === 2 ? wordAt(value, 0) : undefined;
  if (last.kind === Kind.Parameter && prefix === undefined) {
    return { column, kind: last.kind, parameter: parameters.indexOf(last) };
  }
  if (!isLiteral(last.kind)) return undefined;
  const isSigned = (prefix === '-' || prefix === '+') && last.kind <= Kind.Decimal;
  if (prefix === undefined || isSigned) return { column, kind: last.kind, parameter: undefined };
  return isIntroducer(prefix) ? { column, kind: Kind.Binary, parameter: undefined } : undefined;
}
