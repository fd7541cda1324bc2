import { SqlError } from '../../errors.js';

export interface Token {
  readonly kind: 'word' | 'quoted' | 'string' | 'number' | 'parameter' | 'symbol';
  /** A folded word, a name or string without its quotes, a parameter's number. Escapes stay: see `constantOf`. */
  readonly value: string;
  readonly start: number;
  readonly end: number;
}

const TOKEN = new RegExp(
  [
    String.raw`([ \t\n\r\f\v\u00a0\u2000-\u200f\u202f\u205f\u2060\u3000\ufeff]+|--[^\n\r]*)`,
    '([eE]?\'|["`])',
    // The gaps in the ranges are the Unicode spaces, which DuckDB reads as spaces.
    String.raw`([a-zA-Z_\u0080-\uffff][\w$\u0080-\u009f\u00a1-\u1fff\u2010-\u202e\u2030-\u205e\u2061-\u2fff\u3001-\ufefe\uff00-\uffff]*)`,
    String.raw`((?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?)`,
    String.raw`\$(\d+)`,
    String.raw`(\$(?:[a-zA-Z_\u0080-\uffff][\w\u0080-\uffff]*)?\$)`,
    String.raw`::|/\*|[^]`,
  ].join('|'),
  'y',
);

const NOT_ASCII = /[\u0080-\uffff]/;
const ESCAPE = /\\(?:([0-7]{1,3})|x([\da-fA-F]{1,2})|u([\da-fA-F]{4})|U(00(?:0[\da-fA-F]|10)[\da-fA-F]{4})|(.))/gs;
const CONTROLS: Readonly<Record<string, string>> = { b: '\b', f: '\f', n: '\n', r: '\r', t: '\t' };

/** DuckDB's names, like PostgreSQL's, ignore the case of ASCII letters only. */
export function fold(name: string): string {
  return NOT_ASCII.test(name) ? name.replace(/[A-Z]+/g, (letters) => letters.toLowerCase()) : name.toLowerCase();
}

export function tokenize(text: string): Token[] {
  const tokens: Token[] = [];
  for (let start = 0, end = 0; start < text.length; start = end) {
    TOKEN.lastIndex = start;
    const [all, space, opener, word, number, parameter, dollars] = TOKEN.exec(text) as RegExpExecArray;
    end = start + all.length;
    if (space !== undefined) continue;
    if (opener !== undefined) {
      const quote = opener.slice(-1);
      const close = closingQuote(text, end, quote, opener.length > 1);
      const value = text.slice(end, close).replaceAll(quote + quote, quote);
      end = close + 1;
      tokens.push({ kind: quote === "'" ? 'string' : 'quoted', value, start, end });
    } else if (word !== undefined) tokens.push({ kind: 'word', value: fold(word), start, end });
    else if (number !== undefined) tokens.push({ kind: 'number', value: number, start, end });
    else if (parameter !== undefined) tokens.push({ kind: 'parameter', value: parameter, start, end });
    else if (dollars !== undefined) {
      const close = text.indexOf(dollars, end);
      if (close < 0) throw unterminated('dollar-quoted string');
      tokens.push({ kind: 'string', value: text.slice(end, close), start, end: close + dollars.length });
      end = close + dollars.length;
    } else if (all === '/*') end = commentEnd(text, end);
    else tokens.push({ kind: 'symbol', value: all, start, end });
  }
  return tokens;
}

/** A pattern for this would overflow the stack on a long string with many escapes. */
function closingQuote(text: string, from: number, quote: string, backslashes: boolean): number {
  for (let at = from; at < text.length; at++) {
    if (backslashes && text[at] === '\\') at++;
    else if (text[at] === quote && text[++at] !== quote) return at - 1;
  }
  throw unterminated(quote === "'" ? 'quoted string' : 'quoted identifier');
}

function commentEnd(text: string, from: number): number {
  const marks = /\/\*|\*\//g;
  marks.lastIndex = from;
  for (let depth = 1; depth > 0; ) {
    const mark = marks.exec(text);
    if (mark === null) throw unterminated('/* comment');
    depth += mark[0] === '/*' ? 1 : -1;
  }
  return marks.lastIndex;
}

function unterminated(what: string): SqlError {
  return new SqlError('42601', `unterminated ${what}`);
}

/** A token's value, with the escapes of an `E'…'` string resolved. `text` is what the token is from. */
export function constantOf(text: string, { kind, value, start }: Token): string {
  if (kind !== 'string' || !/e/i.test(text.charAt(start))) return value;
  // An octal or hexadecimal escape stands for a byte, so a character here stands for one too.
  const bytesOf = (characters: string): string => Buffer.from(characters).toString('latin1');
  const bytes = bytesOf(value).replace(ESCAPE, (_, octal, hex, short, long, other) => {
    if (other !== undefined) return CONTROLS[other] ?? other;
    if (short ?? long) return bytesOf(String.fromCodePoint(Number.parseInt(short ?? long, 16)));
    return String.fromCharCode(Number.parseInt(octal ?? hex, octal ? 8 : 16) & 0xff);
  });
  return Buffer.from(bytes, 'latin1').toString();
}

/** The keyword or symbol that a token is, or '' for any other token. */
export function bare(token: Token | undefined): string {
  return token?.kind === 'word' || token?.kind === 'symbol' ? token.value : '';
}

export function isName(token: Token | undefined): token is Token {
  return token?.kind === 'word' || token?.kind === 'quoted';
}

export interface Edit {
  readonly start: number;
  readonly end: number;
  readonly text: string;
}

/** The edits are in order and do not overlap. */
export function applyEdits(text: string, edits: readonly Edit[]): string {
  const kept = edits.map((edit, index) => text.slice(edits[index - 1]?.end ?? 0, edit.start) + edit.text);
  return kept.join('') + text.slice(edits.at(-1)?.end ?? 0);
}
