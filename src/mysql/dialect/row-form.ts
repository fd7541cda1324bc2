import type { FormToken } from '../../statement/rows/form.js';
import { MAX_FORM_TOKENS, rowFormOf } from '../../statement/rows/read-form.js';
import { words } from '../../statement/words.js';
import { isLiteral, Kind } from './lexer.js';
import type { Statement } from './statement.js';
import { type Token, type Tokens, wordAt } from './tokens.js';

const VERBS = words('select insert update delete');

function valueKindOf(kind: Kind): FormToken['value'] {
  if (kind === Kind.Parameter) return 'parameter';
  if (kind === Kind.Binary) return 'other';
  if (kind <= Kind.Float) return 'number';
  return isLiteral(kind) ? 'string' : undefined;
}

function formToken({ kind, word, name }: Token): FormToken {
  return { word: kind === Kind.Parameter ? '' : word, name, value: valueKindOf(kind) };
}

/** A shape's key has a mark for each literal token, so every text of the shape has its literals at the same places. */
export function withRowForm(statement: Statement, tokens: Tokens): Statement {
  if (statement.action.kind !== 'plain' || tokens.length > MAX_FORM_TOKENS || !VERBS.has(wordAt(tokens, 0)))
    return statement;
  const row = rowFormOf(tokens.map(formToken), 'mysql');
  return row ? { ...statement, row } : statement;
}
