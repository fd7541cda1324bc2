import { createHash } from 'node:crypto';
import { isLiteral, Kind } from './lexer.js';
import { nesting, type Tokens, textAt, words } from './tokens.js';

// Users store digests in classifiers, so nothing here may change. docs/fixed-plans.md gives the definition.

const VALUE_WORDS = words('true false null');
const SUBQUERY_WORDS = words('select with values table from');
const WORDS_BEFORE_A_VALUE = words(`
  all and between by case default distinct else for from having limit not offset on or return returning select
  symmetric then to when where`);
const ROLE_OBJECTS = words('role user group');
const SECRET_MODIFIERS = words('or replace persistent temporary');
const MAX_NORMALIZED_LENGTH = 65_536;

export interface Digest {
  readonly digest: string;
  readonly normalized: string;
}

/** An open IN list. Both numbers are offsets into the output. */
interface List {
  previousItem: number | undefined;
  item: number;
}

export function digestOf(tokens: Tokens): Digest {
  const out: string[] = [];
  const brackets: (List | undefined)[] = [];
  const secretsStart = secretsStartOf(tokens);
  for (const [at, { text }] of tokens.entries()) {
    if (at === secretsStart) {
      out.push('?');
      break;
    }
    if (isValue(tokens, at)) {
      for (let sign = at - 1; isUnarySign(tokens, sign); sign--) out.pop();
      out.push('?');
      continue;
    }
    const step = nesting(text);
    const list = brackets.at(-1);
    if (list !== undefined && (text === ',' || step < 0)) endItem(out, list);
    out.push(text);
    if (step < 0) brackets.pop();
    else if (step > 0)
      brackets.push(opensInList(tokens, at) ? { previousItem: undefined, item: out.length } : undefined);
  }
  const normalized = out.join(' ');
  return {
    digest: createHash('md5').update(normalized).digest('hex'),
    // A slice alone would keep the whole text alive.
    normalized: Buffer.from(normalized.slice(0, MAX_NORMALIZED_LENGTH)).toString(),
  };
}

/** A password in the wrong quotes, or in none, is no literal, and must still not be shown. */
function secretsStartOf(tokens: Tokens): number | undefined {
  if (textAt(tokens, 0) !== 'create' && textAt(tokens, 0) !== 'alter') return undefined;
  let objectAt = 1;
  while (SECRET_MODIFIERS.has(textAt(tokens, objectAt))) objectAt++;
  if (textAt(tokens, objectAt) === 'secret') return objectAt + 1;
  const keyword = ROLE_OBJECTS.has(textAt(tokens, 1)) ? tokens.findIndex(({ text }) => text === 'password') : -1;
  return keyword === -1 ? undefined : keyword + 1;
}

export function opensInList(tokens: Tokens, at: number): boolean {
  return textAt(tokens, at) === '(' && textAt(tokens, at - 1) === 'in' && !SUBQUERY_WORDS.has(textAt(tokens, at + 1));
}

function isValue(tokens: Tokens, at: number): boolean {
  const token = tokens[at];
  if (token === undefined) return false;
  if (isLiteral(token.kind) || token.kind === Kind.Parameter) return true;
  if (!VALUE_WORDS.has(token.text)) return false;
  return textAt(tokens, textAt(tokens, at - 1) === 'not' ? at - 2 : at - 1) !== 'is';
}

function isUnarySign(tokens: Tokens, at: number): boolean {
  const sign = textAt(tokens, at);
  if (sign !== '-' && sign !== '+') return false;
  const before = tokens[at - 1];
  if (before === undefined) return true;
  if (before.kind === Kind.Symbol) return nesting(before.text) >= 0 && before.text !== '?';
  return WORDS_BEFORE_A_VALUE.has(before.text) && textAt(tokens, at - 2) !== '.';
}

/** Drops the item that ends here, and the comma before it, if it repeats the previous one. */
function endItem(out: string[], list: List): void {
  const { previousItem, item } = list;
  const repeats =
    previousItem !== undefined &&
    out.length - item === item - 1 - previousItem &&
    out.slice(item).every((text, offset) => text === out[previousItem + offset]);
  if (repeats) out.length = item - 1;
  else list.previousItem = item;
  list.item = out.length + 1;
}
