import { ShapeKeyBase } from '../../statement/shape-key.js';
import { DIGIT, NAME_PART, PLAIN_CLASSES } from './charsets.js';
import { isLiteral, Kind, Lexer } from './lexer.js';
import type { MysqlRules } from './statement.js';

const SPACE = 0x20;
const QUOTE = 0x27;
const DOT = 0x2e;
const BACKTICK = 0x60;
/** Stands before a token that could pass for a literal's mark. */
const ESCAPE = 0x1f;

const OTHER = 0;
const BLANKS = 1;
const PUNCTUATION = 2;
const NUMERAL = 3;
const LETTER = 4;
/** What each byte is in every character set. */
const ROLES = Uint8Array.from(PLAIN_CLASSES, (classes, byte) => {
  if (byte >= 0x80) return OTHER;
  if (classes & NAME_PART) return classes & DIGIT ? NUMERAL : LETTER;
  if (' \t\r\n'.includes(String.fromCharCode(byte))) return BLANKS;
  return '(),;=?+'.includes(String.fromCharCode(byte)) ? PUNCTUATION : OTHER;
});

/**
 * The key that texts share when they differ only in literals, comments and spacing. Case counts, as it does in
 * the names of tables.
 */
export class ShapeKey extends ShapeKeyBase {
  private lexer: Lexer | undefined = undefined;

  constructor(maxTextBytes: number) {
    super(3 * maxTextBytes + 1);
  }

  scan(bytes: Buffer, rules: MysqlRules): void {
    const { scratch } = this;
    // A local, since each use of a module's constant is checked anew.
    const roles = ROLES;
    const size = bytes.length;
    this.lexer ??= new Lexer(bytes, rules);
    const { lexer } = this;
    lexer.reset(bytes, rules);
    this.sawComment = false;
    scratch[0] = (rules.isMariaDb ? 1 : 0) | (rules.ansiQuotes ? 2 : 0);
    let length = 1;
    let allBits = 0;
    let at = 0;
    while (at < size) {
      let byte = bytes[at] as number;
      const role = roles[byte];
      // Most of a text is names, whole numbers and what stands between them, which are taken without the lexer.
      if (role === BLANKS) {
        at++;
        continue;
      }
      if (role === PUNCTUATION) {
        scratch[length++] = byte;
        at++;
        continue;
      }
      const start = at;
      const lengthBefore = length;
      if (role === LETTER) {
        do {
          scratch[length++] = byte;
          byte = ++at < size ? (bytes[at] as number) : SPACE;
        } while ((roles[byte] as number) >= NUMERAL);
        if (byte < 0x80 && byte !== QUOTE) {
          scratch[length++] = SPACE;
          continue;
        }
      } else if (role === NUMERAL) {
        do byte = ++at < size ? (bytes[at] as number) : SPACE;
        while (roles[byte] === NUMERAL);
        const next = roles[byte];
        if ((next === BLANKS || next === PUNCTUATION) && (start === 0 || bytes[start - 1] !== DOT)) {
          scratch[length++] = Kind.Integer;
          continue;
        }
      } else if (byte === BACKTICK) {
        do {
          scratch[length++] = byte;
          byte = ++at < size ? (bytes[at] as number) : 0x80;
        } while (byte !== BACKTICK && byte < 0x80);
        if (byte === BACKTICK && (++at === size || bytes[at] !== BACKTICK)) {
          scratch[length++] = BACKTICK;
          scratch[length++] = SPACE;
          continue;
        }
      } else if (byte === DOT && at + 1 < size && roles[bytes[at + 1] as number] !== NUMERAL) {
        scratch[length++] = DOT;
        scratch[length++] = SPACE;
        at++;
        continue;
      }
      length = lengthBefore;
      lexer.end = start;
      const kind = lexer.next();
      at = lexer.end;
      if (isLiteral(kind)) scratch[length++] = kind;
      else if (kind === Kind.Comment) this.sawComment = true;
      else if (kind !== Kind.Fence && kind !== Kind.End) {
        if (kind === Kind.Broken || (bytes[lexer.start] as number) < SPACE) scratch[length++] = ESCAPE;
        if (kind === Kind.Broken) continue;
        for (let from = lexer.start; from < at; from++) {
          byte = bytes[from] as number;
          allBits |= byte;
          scratch[length++] = byte;
        }
        if (roles[byte] !== PUNCTUATION || kind !== Kind.Symbol || at > lexer.start + 1) scratch[length++] = SPACE;
      }
    }
    this.finish(length, allBits, rules.encoding);
  }
}
