import { type Digest, DigestBuilder } from '../../statement/digest-builder.js';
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

export function digestOf(tokens: Tokens): Digest {
  const out = new DigestBuilder();
  const secretsStart = secretsStartOf(tokens);
  for (const [at, { text }] of tokens.entries()) {
    if (at === secretsStart) {
      out.add('?');
      break;
    }
    if (isValue(tokens, at)) {
      for (let sign = at - 1; isUnarySign(tokens, sign); sign--) out.dropLast();
      out.add('?');
    } else if (text === ',') out.comma();
    else if (nesting(text) > 0) out.open(text, opensInList(tokens, at));
    else if (nesting(text) < 0) out.close(text);
    else out.add(text);
  }
  return out.finish();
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
