import type { LexRules } from '../../statement/shape.js';
import { isLiteral, Kind, Lexer } from './lexer.js';

const LOWER_CASE = Uint8Array.from({ length: 256 }, (_, byte) => (byte >= 0x41 && byte <= 0x5a ? byte | 0x20 : byte));

/** Makes the key that texts share when they differ only in literals, comments, spacing and the case of words. */
export class ShapeKeys {
  /** Whether the last text had a comment. */
  sawComment = false;
  private readonly scratch: Buffer;

  constructor(maxTextBytes: number) {
    this.scratch = Buffer.allocUnsafeSlow(2 * maxTextBytes);
  }

  keyOf(raw: Buffer, rules: LexRules): string {
    const { scratch } = this;
    const lexer = new Lexer(raw, rules);
    // A trail byte can look like a capital letter.
    const folds = lexer.bytes === raw;
    let length = 0;
    let allBits = 0;
    this.sawComment = false;
    for (let kind = lexer.next(); kind !== Kind.End; kind = lexer.next()) {
      if (isLiteral(kind)) {
        // No other token starts with a control character.
        scratch[length++] = kind;
        continue;
      }
      if (kind === Kind.Comment) {
        this.sawComment = true;
        if (!lexer.isHint()) continue;
      }
      const lowers = folds && kind === Kind.Word;
      for (let at = lexer.start, { end } = lexer; at < end; at++) {
        const byte = raw[at] as number;
        allBits |= byte;
        scratch[length++] = lowers ? (LOWER_CASE[byte] as number) : byte;
      }
      scratch[length++] = 0x20;
    }
    const key = scratch.toString('latin1', 0, length);
    return allBits < 0x80 ? key : `\0${rules.encoding}\0${key}`;
  }
}
