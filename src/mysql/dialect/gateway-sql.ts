import type { SqlText } from '../../statement/shape.js';
import { decode, isIntroducer } from './charsets.js';
import { selectedGatewaySetting } from './data-statements.js';
import { isString, Kind } from './lexer.js';
import { assignmentOf } from './set-statement.js';
import { sourceOf } from './sql-text.js';
import {
  foldedNameAt,
  literalValue,
  qualifiedNameAt,
  type Source,
  type Token,
  type Tokens,
  tokenize,
  wordAt,
} from './tokens.js';

/** The catalog refuses a text of a quarter of this, so a longer one need not be converted. */
const MAX_BYTES = 1024 * 1024;
const MAX_TOKENS = 100_000;
const OPERATORS: ReadonlyMap<string, string> = new Map([
  ['<=>', ' IS NOT DISTINCT FROM '],
  ['&&', ' AND '],
]);

function quoted(value: string, quote: string): string {
  return quote + value.replaceAll(quote, quote + quote) + quote;
}

function folded(name: string): string {
  return /^[a-z_][a-z0-9_]*$/i.test(name) ? name.toLowerCase() : quoted(name.toLowerCase(), '"');
}

/** One gateway statement, in the standard SQL that the catalog's session takes. */
export function forGateway(text: SqlText): string {
  const source = sourceOf(text);
  const list = text.bytes.length > MAX_BYTES ? undefined : tokenize(source, MAX_TOKENS, MAX_TOKENS);
  if (!list?.isWhole) return decode(text.bytes, text.rules.encoding);
  const tokens = list.tokens.slice(0, list.tokens.findLastIndex(({ word }) => word !== ';') + 1);
  const verb = wordAt(tokens, 0);
  const shown = verb === 'show' && tokens.length === 2 ? foldedNameAt(tokens, 1) : selectedGatewaySetting(tokens);
  if (shown !== undefined) return `SHOW ${folded(shown)}`;
  const assignment = verb === 'set' ? assignmentOf(tokens.slice(1)) : undefined;
  if (assignment) return `SET ${folded(assignment.name)} = ${convert(source, tokens.slice(1 + assignment.valueStart))}`;
  const called = verb === 'call' ? qualifiedNameAt(tokens, 1) : undefined;
  if (called === undefined) return convert(source, tokens);
  const { schema, name } = called.name;
  const procedure = schema === undefined ? folded(name) : `${folded(schema)}.${folded(name)}`;
  return `CALL ${procedure}${convert(source, tokens.slice(called.next)) || '()'}`;
}

function convert(source: Source, tokens: Tokens): string {
  const parts: string[] = [];
  let parameters = 0;
  let previousEnd = tokens[0]?.start;
  const spell = (token: Token): string => {
    if (token.kind === Kind.Parameter) return `$${++parameters}`;
    if (token.kind === Kind.QuotedName) return quoted(token.name ?? '', '"');
    if (token.kind === Kind.Binary) return quoted(literalValue(source, token), "'");
    return OPERATORS.get(token.word) ?? decode(source.bytes, source.rules.encoding, token.start, token.end);
  };
  for (let at = 0; at < tokens.length; at++) {
    const token = tokens[at] as Token;
    // Two minus signs would start a comment.
    if (token.start !== previousEnd || (token.word === '-' && parts.at(-1) === '-')) parts.push(' ');
    if (isString(token.kind)) {
      let value = literalValue(source, token);
      while (isString(tokens[at + 1]?.kind)) value += literalValue(source, tokens[++at] as Token);
      parts.push(quoted(value, "'"));
    } else if (token.word === 'limit' && wordAt(tokens, at + 2) === ',' && at + 3 < tokens.length) {
      const offset = spell(tokens[at + 1] as Token);
      at += 3;
      parts.push(`LIMIT ${spell(tokens[at] as Token)} OFFSET ${offset}`);
    } else if (!isIntroducer(token.word)) parts.push(spell(token));
    previousEnd = tokens[at]?.end;
  }
  return parts.join('');
}
