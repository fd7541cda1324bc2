import type { Statement } from '../engine.js';
import { Cursor } from './cursor.js';
import { bare, type Token, tokenize } from './lexer.js';
import { transactionControl } from './transaction-control.js';

export function splitStatements(text: string): Statement[] {
  const groups: Token[][] = [[]];
  for (const token of tokenize(text)) {
    if (bare(token) === ';') groups.push([]);
    else groups.at(-1)?.push(token);
  }
  return groups
    .filter((tokens) => tokens.length > 0)
    .map((tokens) => ({
      text: text.slice(tokens[0]?.start, tokens.at(-1)?.end),
      control: transactionControl(new Cursor(text, tokens)),
    }));
}
