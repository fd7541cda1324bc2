import type { TableName } from '../../statement/plan.js';
import { words } from '../../statement/words.js';
import { classesOf, decode, LEAD, TRAIL } from './charsets.js';
import { isLiteral, Kind, Lexer } from './lexer.js';
import type { MysqlRules } from './statement.js';

export interface Source {
  readonly bytes: Buffer;
  readonly rules: MysqlRules;
}

export interface Token {
  readonly kind: Kind;
  readonly start: number;
  readonly end: number;
  /** As a digest has it: words in lower case, quoted names as written, and empty for a literal. */
  readonly text: string;
  /** The text of a symbol, or of a word that may be a keyword where it stands. Otherwise empty. */
  readonly word: string;
  /** What a word or a quoted name names, in the case that it was written in. */
  readonly name: string | undefined;
}

export type Tokens = readonly Token[];

const BACKSLASH = 0x5c;
/** `FROM .t` is an old spelling of `FROM t`. */
const BEFORE_A_BARE_DOT = words('from join into update');
const ESCAPES: ReadonlyMap<number, number> = new Map(
  Object.entries({ 0: 0, b: 8, t: 9, n: 10, r: 13, Z: 26 }).map(([letter, byte]) => [letter.charCodeAt(0), byte]),
);

/** Reads the token that the lexer is at. `previous` is the last one that was code. */
export function tokenAt({ bytes, rules }: Source, { start, end }: Lexer, kind: Kind, previous?: Token): Token {
  let text = '';
  let word = '';
  let name: string | undefined;
  if (kind === Kind.Symbol || kind === Kind.Parameter) {
    text = end === start + 1 ? String.fromCharCode(bytes[start] as number) : bytes.toString('latin1', start, end);
    word = text;
  } else if (kind === Kind.Word) {
    name = decode(bytes, rules.encoding, start, end);
    text = lowerAscii(name);
    if (previous?.word !== '.' && previous?.word !== '@@') word = text;
  } else if (kind === Kind.QuotedName) {
    text = decode(bytes, rules.encoding, start, end);
    const quote = text.charAt(0);
    name = text.slice(1, -1).replaceAll(quote + quote, quote);
  } else if (kind === Kind.UserVariable) text = lowerAscii(decode(bytes, rules.encoding, start, end));
  return { kind, start, end, text, word, name };
}

function lowerAscii(text: string): string {
  return /[^ -~]/.test(text) ? text.replace(/[A-Z]+/g, (letters) => letters.toLowerCase()) : text.toLowerCase();
}

export function isCode(kind: Kind): boolean {
  return kind !== Kind.Comment && kind !== Kind.Hint && kind !== Kind.Fence;
}

/** The tokens one at a time, comments included. */
export function* eachToken(source: Source): Generator<Token> {
  const lexer = new Lexer(source.bytes, source.rules);
  let previous: Token | undefined;
  for (let kind = lexer.next(); kind !== Kind.End; kind = lexer.next()) {
    const token = tokenAt(source, lexer, kind, previous);
    if (isCode(kind)) previous = token;
    yield token;
  }
}

export interface TokenList {
  readonly tokens: Tokens;
  /** False if the text has more tokens than were asked for. */
  readonly isWhole: boolean;
  /** An optimizer hint may keep the server from using an index. */
  readonly hintsAtIndexes: boolean;
}

/** Further into a statement, values and their punctuation share tokens that have no place. A dump has millions. */
const MAX_PLACED_TOKENS = 10_000;
const ROW_PUNCTUATION = Uint8Array.from({ length: 256 }, (_, byte) =>
  Number('(),'.includes(String.fromCharCode(byte))),
);

function unplaced(kind: Kind, text: string): Token {
  return { kind, start: 0, end: 0, text, word: text, name: undefined };
}

/** The tokens that are code. */
export function tokenize(source: Source, limit = Infinity, placed = MAX_PLACED_TOKENS): TokenList {
  const { bytes, rules } = source;
  const lexer = new Lexer(bytes, rules);
  const tokens: Token[] = [];
  const shared = new Array<Token | undefined>(256).fill(undefined);
  let hintsAtIndexes = false;
  let statementStart = 0;
  let previous: Token | undefined;
  for (let kind = lexer.next(); kind !== Kind.End; kind = lexer.next()) {
    if (kind === Kind.Hint) hintsAtIndexes ||= /index|set_var/i.test(bytes.toString('latin1', lexer.start, lexer.end));
    if (!isCode(kind)) continue;
    if (tokens.length >= limit) return { tokens, isWhole: false, hintsAtIndexes };
    const slot = isLiteral(kind) ? kind : (bytes[lexer.start] as number);
    if (tokens.length - statementStart > placed && (isLiteral(kind) || ROW_PUNCTUATION[slot] === 1)) {
      shared[slot] ??= unplaced(kind, isLiteral(kind) ? '' : String.fromCharCode(slot));
      previous = shared[slot];
    } else {
      const token = tokenAt(source, lexer, kind, previous);
      if (token.word === ';') statementStart = tokens.length;
      if (token.word === '.' && previous?.kind === Kind.Word && !BEFORE_A_BARE_DOT.has(previous.word)) {
        tokens[tokens.length - 1] = { ...previous, word: '' };
      }
      previous = token;
    }
    tokens.push(previous);
  }
  return { tokens, isWhole: true, hintsAtIndexes };
}

export function wordAt(tokens: Tokens, at: number): string {
  return at >= 0 && at < tokens.length ? (tokens[at] as Token).word : '';
}

/** For names whose case does not count: all but those of tables and databases. */
export function foldedNameAt(tokens: Tokens, at: number): string | undefined {
  return tokens[at]?.name?.toLowerCase();
}

/** The words of the tokens from `from` on, with a space between them, to match short statements against. */
export function phraseAt(tokens: Tokens, from: number, count: number): string {
  return tokens
    .slice(from, from + count)
    .map(({ word }) => word || '_')
    .join(' ');
}

/** The index of the bracket that closes the one at `open`, or the number of tokens. */
export function closerOf(tokens: Tokens, open: number): number {
  let depth = 0;
  for (let at = open; at < tokens.length; at++) {
    const { word } = tokens[at] as Token;
    if (word === '(') depth++;
    else if (word === ')' && --depth === 0) return at;
  }
  return tokens.length;
}

/** The index after `(a, b, …)`, or `at` if no bracket opens there. Unlike `closerOf`, it never looks past the list. */
export function afterNames(tokens: Tokens, at: number): number {
  if (wordAt(tokens, at) !== '(') return at;
  let end = at + 1;
  while (tokens[end]?.name !== undefined || wordAt(tokens, end) === ',') end++;
  return wordAt(tokens, end) === ')' ? end + 1 : at;
}

/** The index of the first of these words that is outside brackets, or the number of tokens. */
export function findOutside(tokens: Tokens, from: number, wanted: ReadonlySet<string>): number {
  for (let at = from; at < tokens.length; at++) {
    const { word } = tokens[at] as Token;
    if (wanted.has(word)) return at;
    if (word === '(') at = closerOf(tokens, at);
  }
  return tokens.length;
}

export function skipWords(tokens: Tokens, from: number, skipped: ReadonlySet<string>): number {
  let at = from;
  while (skipped.has(wordAt(tokens, at))) at++;
  return at;
}

const COMMA = words(',');

export function splitAtCommas(tokens: Tokens): Tokens[] {
  const items: Tokens[] = [];
  for (let at = 0; at < tokens.length; ) {
    const end = findOutside(tokens, at, COMMA);
    items.push(tokens.slice(at, end));
    at = end + 1;
  }
  return items;
}

/** `name` or `schema.name`, and the index after it. */
export function qualifiedNameAt(tokens: Tokens, from: number): { name: TableName; next: number } | undefined {
  const at = wordAt(tokens, from) === '.' ? from + 1 : from;
  const first = tokens[at]?.name;
  if (first === undefined) return undefined;
  const second = wordAt(tokens, at + 1) === '.' ? tokens[at + 2]?.name : undefined;
  if (second === undefined) return { name: { schema: undefined, name: first }, next: at + 1 };
  return { name: { schema: first, name: second }, next: at + 3 };
}

/** The bytes that a literal stands for, or a number's own. */
export function literalBytes(
  { bytes, rules }: Source,
  { kind, start, end }: Pick<Token, 'kind' | 'start' | 'end'>,
): Buffer {
  if (kind === Kind.Binary) {
    const [, hex] = /^(?:0x|x')([\da-f]*)/i.exec(bytes.toString('latin1', start, end)) ?? [];
    if (hex !== undefined) return Buffer.from(hex.length % 2 === 0 ? hex : `0${hex}`, 'hex');
  }
  if (kind !== Kind.String && kind !== Kind.Digits) return bytes.subarray(start, end);
  const classes = classesOf(rules.encoding);
  const has = (at: number, wanted: number): boolean => ((classes[bytes[at] as number] as number) & wanted) !== 0;
  const quote = bytes[end - 1];
  const value = Buffer.allocUnsafe(end - start);
  let length = 0;
  for (let at = bytes[start] === quote ? start + 1 : start + 2; at < end - 1; at++) {
    let byte = bytes[at] as number;
    if (has(at, LEAD) && has(at + 1, TRAIL)) {
      value[length++] = byte;
      byte = bytes[++at] as number;
    } else if (byte === quote) at++;
    else if (byte === BACKSLASH && !rules.standardStrings) {
      byte = bytes[++at] as number;
      // LIKE needs to see these two escapes.
      if ('%_'.includes(String.fromCharCode(byte))) value[length++] = BACKSLASH;
      byte = ESCAPES.get(byte) ?? byte;
    }
    value[length++] = byte;
  }
  return value.subarray(0, length);
}

export function literalValue(source: Source, token: Token): string {
  return decode(literalBytes(source, token), source.rules.encoding);
}
