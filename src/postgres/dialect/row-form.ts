import type { FormToken, RowForm } from '../../statement/rows/form.js';
import { MAX_FORM_TOKENS, rowFormOf } from '../../statement/rows/read-form.js';
import { isLiteral, isNumber, Kind } from './lexer.js';
import { nameOf, type Token, type Tokens } from './tokens.js';

export function rowFormIn(tokens: Tokens): RowForm | undefined {
  return tokens.length > MAX_FORM_TOKENS ? undefined : rowFormOf(tokens.map(formToken), 'postgres');
}

function formToken(token: Token): FormToken {
  const { kind, text } = token;
  if (kind === Kind.Parameter) {
    return { word: '', name: undefined, value: 'parameter', parameter: Number(text.slice(1)) - 1 };
  }
  if (!isLiteral(kind)) return { word: kind === Kind.QuotedName ? '' : text, name: nameOf(token), value: undefined };
  const value = isNumber(kind) ? 'number' : kind === Kind.String ? 'string' : 'other';
  return { word: '', name: undefined, value };
}
