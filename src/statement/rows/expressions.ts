import { words } from '../words.js';
import type { Assignment, Slot } from './form.js';
import { argumentsOf, dottedNameAt, findOuter, type Span, splitAt, unwrap, wordAt } from './span.js';

const BARE_CLOCKS = words('current_timestamp localtimestamp current_date utc_timestamp');
const CLOCKS = [
  ...BARE_CLOCKS,
  ...words('now clock_timestamp statement_timestamp transaction_timestamp sysdate curdate'),
];
const CONSTANTS = words('null true false');
/** Other than these, a word is taken for a column, and the table decides. */
const CONDITION_WORDS = words('and or not is in between like ilike distinct from unknown null true false');
const TYPE_WORDS = words('with without time zone precision varying integer');

/** A literal or a parameter, with any signs, brackets and casts around it. */
export function slotOf(expression: Span): Slot | undefined {
  const span = unwrap(expression);
  const first = wordAt(span, 0);
  if (span.length === 1) return span[0]?.value === 'other' ? undefined : span[0]?.slot;
  if (first === '+' || first === '-') {
    const inner = slotOf(span.slice(1));
    return first === '-' ? inner && negate(inner) : inner;
  }
  const [cast, extra] = argumentsOf(span, 'cast') ?? [];
  const [value = [], ...types] = cast && !extra ? splitAt(cast, 'as') : splitAt(span, '::');
  const inner = types.length > 0 && types.every(isTypeName) ? slotOf(value) : undefined;
  const casts = types.map((type) => type.map(({ name }) => name?.toLowerCase()).join(' '));
  return inner && { ...inner, casts: [...inner.casts, ...casts] };
}

function isTypeName([first, ...rest]: Span): boolean {
  return first?.name !== undefined && rest.every(({ word }) => TYPE_WORDS.has(word));
}

export function negate(slot: Slot): Slot {
  return { ...slot, negated: !slot.negated };
}

/** A column's name, and the name that stands before it. */
export function columnOf(expression: Span): { column: string; owner: string | undefined } | undefined {
  const span = unwrap(expression);
  const name = dottedNameAt(span, 0);
  if (name?.next !== span.length || (span.length === 1 && isKeywordValue(wordAt(span, 0)))) return undefined;
  return { column: name.parts.at(-1) as string, owner: name.parts.at(-2) };
}

function isKeywordValue(word: string): boolean {
  return CONSTANTS.has(word) || BARE_CLOCKS.has(word) || word === 'default';
}

/** Undefined unless the expression is a value, a constant or the clock. */
export function assignmentOf(column: string, expression: Span): Assignment | undefined {
  const span = unwrap(expression);
  const name = wordAt(span, 0);
  const slot = slotOf(span);
  if (slot || (span.length === 1 && CONSTANTS.has(name))) return { column, slot, clock: undefined };
  const call = argumentsOf(span, ...CLOCKS);
  const precision = call?.[0] && slotOf(call[0]);
  const isClock = call ? call.length === (precision ? 1 : 0) : span.length === 1 && BARE_CLOCKS.has(name);
  return isClock ? { column, slot: undefined, clock: { name, isCall: call !== undefined, precision } } : undefined;
}

/** Conditions that must all hold for this one to. */
export function conjunctsOf(condition: Span): Span[] {
  const span = unwrap(condition);
  // Beside one of these, an AND may not be the outermost operator.
  if (findOuter(span, ['or', '||', 'xor', 'case', 'between', ':=']) < span.length) return [span];
  const parts = splitAt(span, 'and', '&&');
  return parts.length === 1 ? parts : parts.flatMap(conjunctsOf);
}

export interface Comparison {
  readonly column: string;
  readonly relation: 'equal' | 'above' | 'below';
  readonly slot: Slot;
}

export function comparisonOf(span: Span): Comparison | undefined {
  const at = findOuter(span, ['=', 'in', '<', '<=', '>', '>=']);
  const operator = wordAt(span, at);
  const [left, right] = [span.slice(0, at), span.slice(at + 1)];
  const isReversed = operator !== 'in' && columnOf(left) === undefined;
  const column = columnOf(isReversed ? right : left)?.column;
  const slot = slotOf(isReversed ? left : right);
  if (column === undefined || slot === undefined) return undefined;
  if (operator === '=' || operator === 'in') return { column, relation: 'equal', slot };
  return { column, relation: operator.startsWith('>') === isReversed ? 'below' : 'above', slot };
}

/** What a condition depends on. Undefined if it has a call, a subquery or a variable, which could be anything. */
export function dependenciesOf(span: Span): { names: string[]; readsClock: boolean } | undefined {
  const names: string[] = [];
  let readsClock = false;
  let isType = false;
  for (const [at, { word, name, value }] of span.entries()) {
    const next = wordAt(span, at + 1);
    isType = wordAt(span, at - 1) === '::' || (isType && TYPE_WORDS.has(word));
    if (isType || value !== undefined || CONDITION_WORDS.has(word) || next === '.') continue;
    if (BARE_CLOCKS.has(word) || (next === '(' && CLOCKS.includes(word))) readsClock = true;
    else if (name === undefined ? /^(?:$|@|:=)/.test(word) : next === '(' || word === 'select') return undefined;
    else if (name !== undefined) names.push(name);
  }
  return { names, readsClock };
}
