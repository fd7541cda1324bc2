import type { LexRules } from '../../statement/shape.js';
import {
  byteAt,
  CLASSES,
  COLON,
  DIGIT,
  DOLLAR,
  DOT,
  DOUBLE_QUOTE,
  HEX_DIGIT,
  isOfClass,
  LETTER,
  MINUS,
  NAME_PART,
  NON_SQL_OPERATOR,
  OPERATOR,
  PLUS,
  QUOTE,
  SLASH,
  SPACE,
  STAR,
  skipClass,
  UNDERSCORE,
} from './characters.js';
import {
  blockCommentEnd,
  dollarStringEnd,
  type Escapes,
  lineCommentEnd,
  quotedNameEnd,
  stringEnd,
  UNTERMINATED,
} from './enclosures.js';
import { maskTrailBytes } from './encodings.js';

export enum Kind {
  End,
  Comment,
  Word,
  QuotedName,
  Parameter,
  /** An operator or punctuation. */
  Symbol,
  Int4,
  Int8,
  Numeric,
  String,
  BitString,
  NationalString,
  /** What no server accepts, such as an unterminated string. It may hold a value, so it counts as a literal. */
  Junk,
}

export function isLiteral(kind: Kind): boolean {
  return kind >= Kind.Int4;
}

export function isNumber(kind: Kind): boolean {
  return kind >= Kind.Int4 && kind <= Kind.Numeric;
}

/** The type that PostgreSQL gives an integer, written with an optional minus sign in any base. */
export function integerKind(text: string): Kind {
  const digits = text.replaceAll('_', '').replace(/^(-?)0+(?=\d)/, '$1');
  if (digits.length > 70) return Kind.Numeric;
  const value = BigInt(digits);
  if (BigInt.asIntN(32, value) === value) return Kind.Int4;
  return BigInt.asIntN(64, value) === value ? Kind.Int8 : Kind.Numeric;
}

const RADIX_INTEGER = /^0(?:x[\da-f_]*[\da-f]|o[0-7_]*[0-7]|b[01_]*[01])$/i;

/** Cuts bytes into PostgreSQL's tokens, in linear time. After `next`, the token lies from `start` to `end`. */
export class Lexer {
  start = 0;
  end = 0;
  /** The text, with the trail bytes of its multi-byte characters made non-ASCII. */
  readonly bytes: Buffer;
  private readonly plainEscapes: Escapes;
  /** The signs cut off an operator's end are tokens of their own. Remembering them saves scanning each again. */
  private signsEnd = 0;

  constructor(
    private readonly raw: Buffer,
    rules: LexRules,
  ) {
    this.bytes = maskTrailBytes(raw, rules.encoding);
    this.plainEscapes = rules.standardStrings ? 'doubled-quotes' : 'backslashes';
  }

  next(): Kind {
    const { bytes } = this;
    const start = skipClass(bytes, this.end, SPACE);
    this.start = start;
    if (start >= bytes.length) return this.until(start, Kind.End);
    const byte = bytes[start] as number;
    const classes = CLASSES[byte] as number;
    if (classes & LETTER) return this.word(start);
    if (classes & DIGIT) return this.number(start);
    if (classes & OPERATOR) return this.operator(start);
    const second = byteAt(bytes, start + 1);
    switch (byte) {
      case QUOTE:
        return this.until(stringEnd(bytes, start + 1, this.plainEscapes), Kind.String);
      case DOUBLE_QUOTE:
        return this.until(quotedNameEnd(bytes, start + 1), Kind.QuotedName);
      case DOLLAR:
        return this.dollar(start);
      case DOT:
        if (isOfClass(bytes, start + 1, DIGIT)) return this.number(start);
        return this.until(start + (second === DOT ? 2 : 1), Kind.Symbol);
      case COLON:
        return this.until(start + (second === COLON || second === 0x3d ? 2 : 1), Kind.Symbol);
      default:
        return this.until(start + 1, byte < 0x20 ? Kind.Junk : Kind.Symbol);
    }
  }

  /** Whether the comment just read is a planner hint. */
  isHint(): boolean {
    return this.bytes[this.start] === SLASH && this.bytes[this.start + 2] === PLUS;
  }

  private until(end: number, kind: Kind): Kind {
    this.end = end === UNTERMINATED ? this.bytes.length : end;
    return end === UNTERMINATED ? Kind.Junk : kind;
  }

  private word(start: number): Kind {
    const { bytes } = this;
    const end = skipClass(bytes, start + 1, NAME_PART);
    if (end > start + 1) return this.until(end, Kind.Word);
    const letter = String.fromCharCode((bytes[start] as number) | 0x20);
    if (byteAt(bytes, end) === QUOTE) {
      if (letter === 'e') return this.until(stringEnd(bytes, end + 1, 'backslashes'), Kind.String);
      if (letter === 'n') return this.until(stringEnd(bytes, end + 1, this.plainEscapes), Kind.NationalString);
      if (letter === 'b' || letter === 'x') return this.until(stringEnd(bytes, end + 1, 'none'), Kind.BitString);
    } else if (letter === 'u' && byteAt(bytes, end) === 0x26) {
      const quote = byteAt(bytes, end + 1);
      if (quote === QUOTE) return this.until(stringEnd(bytes, end + 2, 'doubled-quotes'), Kind.String);
      if (quote === DOUBLE_QUOTE) return this.until(quotedNameEnd(bytes, end + 2), Kind.QuotedName);
    }
    return this.until(end, Kind.Word);
  }

  private number(start: number): Kind {
    const { bytes } = this;
    const integerEnd = digitsEnd(bytes, start);
    let end = integerEnd;
    if (byteAt(bytes, end) === DOT && byteAt(bytes, end + 1) !== DOT) end = digitsEnd(bytes, end + 1);
    if ((byteAt(bytes, end) | 0x20) === 0x65) {
      const exponent = isSign(byteAt(bytes, end + 1)) ? end + 2 : end + 1;
      if (isOfClass(bytes, exponent, DIGIT)) end = digitsEnd(bytes, exponent);
    }
    if (isOfClass(bytes, end, LETTER)) return this.numberWithLetters(start, end);
    if (end > integerEnd) return this.until(end, Kind.Numeric);
    return this.until(end, end - start <= 9 ? Kind.Int4 : integerKind(bytes.toString('latin1', start, end)));
  }

  private numberWithLetters(start: number, from: number): Kind {
    const end = skipClass(this.bytes, from, LETTER | HEX_DIGIT);
    const text = this.bytes.toString('latin1', start, end);
    return this.until(end, RADIX_INTEGER.test(text) && !text.includes('__') ? integerKind(text) : Kind.Junk);
  }

  private dollar(start: number): Kind {
    const { bytes } = this;
    const tagEnd = skipClass(bytes, start + 1, LETTER | DIGIT);
    if (isOfClass(bytes, start + 1, DIGIT)) {
      return this.until(tagEnd, skipClass(bytes, start + 1, DIGIT) === tagEnd ? Kind.Parameter : Kind.Junk);
    }
    if (byteAt(bytes, tagEnd) !== DOLLAR) return this.until(start + 1, Kind.Symbol);
    return this.until(dollarStringEnd(bytes, this.raw, start, tagEnd + 1), Kind.String);
  }

  private operator(start: number): Kind {
    const { bytes } = this;
    if (start < this.signsEnd) return this.until(start + 1, Kind.Symbol);
    let end = start;
    let classes = 0;
    while (isOfClass(bytes, end, OPERATOR) && !opensComment(bytes, end))
      classes |= CLASSES[bytes[end++] as number] as number;
    if (end === start) {
      const findEnd = bytes[start] === MINUS ? lineCommentEnd : blockCommentEnd;
      return this.until(findEnd(bytes, start + 2), Kind.Comment);
    }
    this.signsEnd = end;
    if (!(classes & NON_SQL_OPERATOR)) while (end > start + 1 && isSign(bytes[end - 1] as number)) end--;
    return this.until(end, Kind.Symbol);
  }
}

function isSign(byte: number): boolean {
  return byte === PLUS || byte === MINUS;
}

function opensComment(bytes: Buffer, at: number): boolean {
  const second = byteAt(bytes, at + 1);
  return (bytes[at] === MINUS && second === MINUS) || (bytes[at] === SLASH && second === STAR);
}

function digitsEnd(bytes: Buffer, from: number): number {
  let at = skipClass(bytes, from, DIGIT);
  while (at > from && byteAt(bytes, at) === UNDERSCORE && isOfClass(bytes, at + 1, DIGIT)) {
    at = skipClass(bytes, at + 1, DIGIT);
  }
  return at;
}
