import { BLANK, CONTROL, classesOf, DIGIT, LEAD, NAME_PART, PLAIN_CLASSES, TRAIL } from './charsets.js';
import type { MysqlRules } from './statement.js';

/** The literals come first. */
export enum Kind {
  Integer = 1,
  Decimal,
  Float,
  /** In hexadecimal or bits. */
  Binary,
  /** A string of up to 15 digits, which converts to a number exactly. */
  Digits,
  String,
  Parameter,
  Word,
  QuotedName,
  UserVariable,
  Symbol,
  /** Also a versioned comment that this server skips. */
  Comment,
  Hint,
  /** The start or end of a versioned comment whose inside is code. */
  Fence,
  /** A quote or comment that never ends. */
  Broken,
  End,
}

export function isLiteral(kind: Kind): boolean {
  return kind <= Kind.String;
}

export function isString(kind: Kind | undefined): boolean {
  return kind === Kind.String || kind === Kind.Digits;
}

const NEWLINE = 0x0a;
const BANG = 0x21;
const DOUBLE_QUOTE = 0x22;
const HASH = 0x23;
const QUOTE = 0x27;
const STAR = 0x2a;
const PLUS = 0x2b;
const MINUS = 0x2d;
const DOT = 0x2e;
const SLASH = 0x2f;
const ZERO = 0x30;
const QUESTION_MARK = 0x3f;
const AT = 0x40;
const CAPITAL_M = 0x4d;
const BACKSLASH = 0x5c;
const BACKTICK = 0x60;
const LOWER_B = 0x62;
const LOWER_E = 0x65;
const LOWER_N = 0x6e;
const LOWER_X = 0x78;
const LOWER_CASE = 0x20;
const MAX_EXACT_DIGITS = 15;

const OPERATORS: readonly Buffer[] = '<=> ->> := <= >= <> != << >> && || ->'.split(' ').map((op) => Buffer.from(op));
const STARTS_OPERATOR = Uint8Array.from(PLAIN_CLASSES, (_, byte) => Number(OPERATORS.some((op) => op[0] === byte)));
const BASED_NUMBER = /^0(?:x[\da-fA-F]+|b[01]+)$/;

/** Cuts a text where the server's own lexer does. It makes no strings: a token is `start` and `end`. */
export class Lexer {
  start = 0;
  /** Where the next token is looked for. */
  end = 0;
  /** Inside a versioned comment. */
  isFenced = false;
  private classes: Uint8Array;

  constructor(
    private bytes: Buffer,
    private rules: MysqlRules,
  ) {
    this.classes = classesOf(rules.encoding);
  }

  reset(bytes: Buffer, rules: MysqlRules): void {
    if (rules.encoding !== this.rules.encoding) this.classes = classesOf(rules.encoding);
    this.bytes = bytes;
    this.rules = rules;
    this.end = 0;
    this.isFenced = false;
  }

  next(): Kind {
    let at = this.end;
    while (this.is(at, BLANK)) at++;
    this.start = at;
    if (at >= this.bytes.length) return this.token(Kind.End, at);
    const byte = this.peek(at);
    if (this.is(at, NAME_PART)) return this.is(at, DIGIT) ? this.number(at) : this.word(at);
    switch (byte) {
      case QUOTE:
        return this.string(at);
      case DOUBLE_QUOTE:
        return this.rules.ansiQuotes ? this.quoted(Kind.QuotedName, at, false) : this.string(at);
      case BACKTICK:
        return this.quoted(Kind.QuotedName, at, false);
      case QUESTION_MARK:
        return this.token(Kind.Parameter, at + 1);
      case AT:
        return this.variable(at);
      case HASH:
        return this.lineComment(at);
      case MINUS:
        if (this.peek(at + 1) !== MINUS) break;
        if (at + 2 >= this.bytes.length || this.is(at + 2, BLANK | CONTROL)) return this.lineComment(at);
        break;
      case SLASH:
        if (this.peek(at + 1) === STAR) return this.blockComment(at + 2);
        break;
      case STAR:
        if (!this.isFenced || this.peek(at + 1) !== SLASH) break;
        this.isFenced = false;
        return this.token(Kind.Fence, at + 2);
      case DOT:
        if (this.is(at + 1, DIGIT) && !(at > 0 && this.is(at - 1, NAME_PART))) return this.fraction(at);
        break;
    }
    return this.symbol(at, byte);
  }

  private token(kind: Kind, end: number): Kind {
    this.end = end;
    return kind;
  }

  private peek(at: number): number {
    return at < this.bytes.length ? (this.bytes[at] as number) : -1;
  }

  private is(at: number, wanted: number): boolean {
    return at < this.bytes.length && ((this.classes[this.bytes[at] as number] as number) & wanted) !== 0;
  }

  private nameEnd(from: number): number {
    let at = from;
    while (this.is(at, NAME_PART)) at += this.is(at, LEAD) && this.is(at + 1, TRAIL) ? 2 : 1;
    return at;
  }

  private digitsEnd(from: number): number {
    let at = from;
    while (this.is(at, DIGIT)) at++;
    return at;
  }

  private word(at: number): Kind {
    if (this.peek(at + 1) === QUOTE) {
      const prefix = this.peek(at) | LOWER_CASE;
      if (prefix === LOWER_N) return this.quoted(Kind.String, at + 1, !this.rules.standardStrings);
      if (prefix === LOWER_X || prefix === LOWER_B) {
        const close = this.bytes.indexOf(QUOTE, at + 2);
        return close === -1 ? this.token(Kind.Broken, this.bytes.length) : this.token(Kind.Binary, close + 1);
      }
    }
    return this.token(Kind.Word, this.nameEnd(at));
  }

  /** A name may start with digits, and after a qualifier it may have nothing else. */
  private number(start: number): Kind {
    const at = this.digitsEnd(start);
    const isQualified = start > 0 && this.peek(start - 1) === DOT;
    if (!isQualified) {
      if (this.peek(at) === DOT) return this.fraction(at);
      if (!this.is(at, NAME_PART)) return this.token(Kind.Integer, at);
      const exponentEnd = this.exponentEnd(at);
      if (exponentEnd > at) return this.token(Kind.Float, exponentEnd);
    }
    const end = this.nameEnd(at);
    const isBased =
      !isQualified && this.peek(start) === ZERO && BASED_NUMBER.test(this.bytes.toString('latin1', start, end));
    return this.token(isBased ? Kind.Binary : Kind.Word, end);
  }

  private fraction(dot: number): Kind {
    const at = this.digitsEnd(dot + 1);
    const end = this.exponentEnd(at);
    return this.token(end > at ? Kind.Float : Kind.Decimal, end);
  }

  private exponentEnd(at: number): number {
    if ((this.peek(at) | LOWER_CASE) !== LOWER_E) return at;
    const digits = this.peek(at + 1) === PLUS || this.peek(at + 1) === MINUS ? at + 2 : at + 1;
    return this.is(digits, DIGIT) ? this.digitsEnd(digits) : at;
  }

  private string(open: number): Kind {
    const kind = this.quoted(Kind.String, open, !this.rules.standardStrings);
    const length = this.end - open - 2;
    if (kind === Kind.Broken || length > MAX_EXACT_DIGITS + 1) return kind;
    const first = this.peek(open + 1) === MINUS ? open + 2 : open + 1;
    const last = this.digitsEnd(first);
    return last === this.end - 1 && last > first && last - first <= MAX_EXACT_DIGITS ? Kind.Digits : kind;
  }

  private quoted(kind: Kind, open: number, escapes: boolean): Kind {
    const { bytes } = this;
    const size = bytes.length;
    const quote = bytes[open];
    for (let at = open + 1; at < size; at++) {
      const byte = bytes[at] as number;
      if (byte === quote) {
        if (this.peek(at + 1) !== quote) return this.token(kind, at + 1);
        at++;
      } else if (byte === BACKSLASH) {
        if (escapes) at++;
      } else if (byte >= 0x80 && this.is(at, LEAD) && this.is(at + 1, TRAIL)) at++;
    }
    return this.token(Kind.Broken, size);
  }

  private variable(start: number): Kind {
    const first = this.peek(start + 1);
    if (first === AT) return this.token(Kind.Symbol, start + 2);
    if (first === QUOTE || first === DOUBLE_QUOTE || first === BACKTICK) {
      const isName = first === BACKTICK || (first === DOUBLE_QUOTE && this.rules.ansiQuotes);
      return this.quoted(Kind.UserVariable, start + 1, !isName && !this.rules.standardStrings);
    }
    let at = this.nameEnd(start + 1);
    while (this.peek(at) === DOT) at = this.nameEnd(at + 1);
    return this.token(Kind.UserVariable, at);
  }

  private symbol(at: number, byte: number): Kind {
    if (STARTS_OPERATOR[byte] === 1) {
      for (const operator of OPERATORS) {
        if (operator[0] !== byte || operator[1] !== this.peek(at + 1)) continue;
        if (operator.length === 2 || operator[2] === this.peek(at + 2)) {
          return this.token(Kind.Symbol, at + operator.length);
        }
      }
    }
    return this.token(Kind.Symbol, at + 1);
  }

  private lineComment(start: number): Kind {
    const newline = this.bytes.indexOf(NEWLINE, start);
    return this.token(Kind.Comment, newline === -1 ? this.bytes.length : newline);
  }

  private blockComment(inside: number): Kind {
    const first = this.peek(inside);
    const isMariaDbOnly = this.rules.isMariaDb && first === CAPITAL_M && this.peek(inside + 1) === BANG;
    if (first === BANG || isMariaDbOnly) return this.versioned(isMariaDbOnly ? inside + 2 : inside + 1, isMariaDbOnly);
    return this.commentRest(first === PLUS ? Kind.Hint : Kind.Comment, inside, false);
  }

  private versioned(at: number, isMariaDbOnly: boolean): Kind {
    const { isMariaDb, version } = this.rules;
    const digits = this.digitsEnd(at) - at;
    const takesSix = isMariaDb || (version >= 80_034 && this.is(at + 6, BLANK));
    const length = digits < 5 ? 0 : digits > 5 && takesSix ? 6 : 5;
    const needed = Number(this.bytes.toString('latin1', at, at + length));
    // MariaDB parted from MySQL before 5.7.
    const isMysqlOnly = isMariaDb && !isMariaDbOnly && needed >= 50_700 && needed <= 99_999;
    if (needed > version || isMysqlOnly) return this.commentRest(Kind.Comment, at, true);
    this.isFenced = true;
    return this.token(Kind.Fence, at + length);
  }

  /** Only a versioned comment can hold other comments, and only one deep. */
  private commentRest(kind: Kind, from: number, mayNest: boolean): Kind {
    const { bytes } = this;
    let isNested = false;
    for (let at = from; at + 1 < bytes.length; at++) {
      if (bytes[at] === STAR && bytes[at + 1] === SLASH) {
        if (!isNested) return this.token(kind, at + 2);
        isNested = false;
        at++;
      } else if (mayNest && !isNested && bytes[at] === SLASH && bytes[at + 1] === STAR) {
        isNested = true;
        at++;
      }
    }
    return this.token(Kind.Broken, bytes.length);
  }
}
