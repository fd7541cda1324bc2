import { isAscii, isUtf8 } from 'node:buffer';
import type { LexRules } from '../../statement/shape.js';
import { ShapeKeyBase } from '../../statement/shape-key.js';
import { CLASSES, LETTER, NAME_PART, QUOTE } from './characters.js';
import { isLiteral, Kind, Lexer } from './lexer.js';

const BLANK = 0x20;
const AMPERSAND = 0x26;
/** A text with more literals than this is not lifted, so their places are not kept. */
const MAX_NOTED_LITERALS = 64;

/** A name's byte in lower case, and 0 for any other byte. */
const FOLDED = Uint8Array.from(CLASSES, (classes, byte) => {
  if (!(classes & NAME_PART)) return 0;
  return byte >= 0x41 && byte <= 0x5a ? byte | 0x20 : byte;
});

const OTHER = 0;
const BLANKS = 1;
const PUNCTUATION = 2;
const WORD = 3;
/** What each byte is the start of. */
const STARTS = Uint8Array.from(CLASSES, (classes, byte) => {
  if (classes & LETTER) return WORD;
  if (' \t\r\n'.includes(String.fromCharCode(byte))) return BLANKS;
  return '(),;'.includes(String.fromCharCode(byte)) ? PUNCTUATION : OTHER;
});

/** The key that texts share when they differ only in literals, comments, spacing and the case of words. */
export class ShapeKey extends ShapeKeyBase {
  /** The kind, start and end of each literal, in one flat list. Undefined if the text must be relayed as it is. */
  literals: number[] | undefined = undefined;

  constructor(maxTextBytes: number) {
    // A token of one byte takes two, with the blank after it.
    super(2 * maxTextBytes);
  }

  scan(raw: Buffer, rules: LexRules): void {
    const { scratch } = this;
    // Locals, since each use of a module's constant is checked anew.
    const folded = FOLDED;
    const starts = STARTS;
    const lexer = new Lexer(raw, rules);
    // A trail byte can look like a capital letter.
    const folds = lexer.bytes === raw;
    const size = raw.length;
    let literals: number[] | undefined;
    let liftable = true;
    let length = 0;
    let allBits = 0;
    let at = 0;
    this.sawComment = false;
    while (at < size) {
      let byte = raw[at] as number;
      const opens = starts[byte];
      // Most of a text is words and what stands between them, which are copied as they are read, without the lexer.
      if (opens === BLANKS) {
        at++;
        continue;
      }
      if (opens === PUNCTUATION) {
        scratch[length++] = byte;
        scratch[length++] = BLANK;
        at++;
        continue;
      }
      if (opens === WORD && folds && !mayBePrefix(raw, at)) {
        for (; at < size; at++) {
          byte = folded[raw[at] as number] as number;
          if (byte === 0) break;
          allBits |= byte;
          scratch[length++] = byte;
        }
        scratch[length++] = BLANK;
        continue;
      }
      lexer.end = at;
      const kind = lexer.next();
      const { start, end } = lexer;
      // Not every server version takes the rarer white space.
      if (start > at) liftable = false;
      at = end;
      if (isLiteral(kind)) {
        // No other token starts with a control character.
        scratch[length++] = kind;
        if (literals === undefined) literals = [kind, start, end];
        else if (literals.length < 3 * MAX_NOTED_LITERALS) literals.push(kind, start, end);
        else liftable = false;
        continue;
      }
      if (kind === Kind.Comment) this.sawComment = true;
      if (kind === Kind.End || (kind === Kind.Comment && !lexer.isHint())) continue;
      const lowers = folds && kind === Kind.Word;
      for (let from = start; from < end; from++) {
        byte = raw[from] as number;
        allBits |= byte;
        scratch[length++] = lowers ? (folded[byte] as number) : byte;
      }
      scratch[length++] = BLANK;
    }
    // The server refuses a badly encoded comment, which a lifted statement would leave out.
    if (this.sawComment) liftable &&= rules.encoding === 'UTF8' ? isUtf8(raw) : isAscii(raw);
    this.literals = liftable ? (literals ?? []) : undefined;
    this.finish(length, allBits, rules.encoding);
  }
}

/** As in `E'…'` or `U&"…"`. */
function mayBePrefix(bytes: Buffer, at: number): boolean {
  const next = at + 1 < bytes.length ? bytes[at + 1] : 0;
  return next === QUOTE || next === AMPERSAND;
}
