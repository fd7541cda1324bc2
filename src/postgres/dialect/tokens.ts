import type { TableName } from '../../statement/plan.js';
import type { LexRules } from '../../statement/shape.js';
import { decode } from './encodings.js';
import { isLiteral, Kind, Lexer } from './lexer.js';
import { unescapeUnicode } from './literal-value.js';

export { words } from '../../statement/words.js';

export interface Source {
  readonly bytes: Buffer;
  readonly rules: LexRules;
}

export interface Token {
  readonly kind: Kind;
  readonly start: number;
  readonly end: number;
  /** A word in lower case, an empty string for a literal, and anything else as written. */
  readonly text: string;
}

export type Tokens = readonly Token[];

export const UTF8_RULES: LexRules = { standardStrings: true, encoding: 'UTF8' };

const MAX_NAME_BYTES = 63;

/** The tokens one by one, without the comments unless they are asked for. */
export function* eachToken({ bytes, rules }: Source, withComments = false): Generator<Token> {
  const lexer = new Lexer(bytes, rules);
  for (let kind = lexer.next(); kind !== Kind.End; kind = lexer.next()) {
    if (kind === Kind.Comment && !withComments) continue;
    const { start, end } = lexer;
    let text = '';
    if (kind === Kind.Symbol && end === start + 1) text = String.fromCharCode(bytes[start] as number);
    else if (!isLiteral(kind)) text = decode(bytes, rules.encoding, start, end);
    yield { kind, start, end, text: kind === Kind.Word ? foldCase(text) : text };
  }
}

export function sourceOf(sql: string): Source {
  return { bytes: Buffer.from(sql), rules: UTF8_RULES };
}

/** The server folds ASCII letters only. */
function foldCase(word: string): string {
  return word.replace(/[A-Z]+/g, (letters) => letters.toLowerCase());
}

export function textAt(tokens: Tokens, at: number): string {
  return tokens[at]?.text ?? '';
}

/** 1 for an opening bracket and -1 for a closing one. */
export function nesting(text: string): number {
  if (text === '(' || text === '[') return 1;
  return text === ')' || text === ']' ? -1 : 0;
}

/** The first token from `from` on that passes the test outside any bracket opened since, or the number of tokens. */
export function findOuter(tokens: Tokens, from: number, test: (text: string, at: number) => boolean): number {
  let depth = 0;
  for (let at = from; at < tokens.length; at++) {
    const text = textAt(tokens, at);
    if (depth <= 0 && test(text, at)) return at;
    depth += nesting(text);
  }
  return tokens.length;
}

export function closerOf(tokens: Tokens, opener: number): number {
  return findOuter(tokens, opener + 1, (text) => nesting(text) < 0);
}

/** The name that the server reads from an identifier. */
export function nameOf(token: Token | undefined): string | undefined {
  if (token?.kind !== Kind.Word && token?.kind !== Kind.QuotedName) return undefined;
  let name = token.text;
  if (token.kind === Kind.QuotedName) {
    name = name.slice(name.indexOf('"') + 1, -1).replaceAll('""', '"');
    if (!token.text.startsWith('"')) name = unescapeUnicode(name);
  }
  if (Buffer.byteLength(name) <= MAX_NAME_BYTES) return name;
  return name.slice(0, new TextEncoder().encodeInto(name, new Uint8Array(MAX_NAME_BYTES)).read);
}

export interface DottedName extends TableName {
  readonly parts: readonly string[];
  /** The token after it. */
  readonly next: number;
}

export function dottedNameAt(tokens: Tokens, from: number): DottedName | undefined {
  const parts: string[] = [];
  let next = from;
  for (let at = from; at === from || textAt(tokens, at - 1) === '.'; at += 2) {
    const part = nameOf(tokens[at]);
    if (part === undefined) break;
    parts.push(part);
    next = at + 1;
  }
  return parts.length === 0 ? undefined : { ...qualifiedName(parts), parts, next };
}

export function qualifiedName(parts: readonly string[]): TableName {
  return { ...(parts.length > 2 && { catalog: parts.at(-3) }), schema: parts.at(-2), name: parts.at(-1) ?? '' };
}
