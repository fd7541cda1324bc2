export const SPACE = 1;
export const LETTER = 2;
export const DIGIT = 4;
export const OPERATOR = 8;
/** An operator that holds one of these may end in `+` or `-`. */
export const NON_SQL_OPERATOR = 16;
export const HEX_DIGIT = 32;
const DOLLAR_SIGN = 64;
export const NAME_PART = LETTER | DIGIT | DOLLAR_SIGN;

const PATTERNS: readonly (readonly [number, RegExp])[] = [
  [SPACE, /[ \t\n\r\f\v]/],
  [LETTER, /[A-Za-z_\x80-\xff]/],
  [DIGIT, /\d/],
  [OPERATOR, /[~!@#^&|`?%+\-*/<>=]/],
  [NON_SQL_OPERATOR, /[~!@#^&|`?%]/],
  [HEX_DIGIT, /[\dA-Fa-f]/],
  [DOLLAR_SIGN, /\$/],
];

/** The classes of each byte, as bits. */
export const CLASSES = Uint8Array.from({ length: 256 }, (_, byte) =>
  PATTERNS.reduce((bits, [bit, pattern]) => (pattern.test(String.fromCharCode(byte)) ? bits | bit : bits), 0),
);

export const QUOTE = 0x27;
export const DOUBLE_QUOTE = 0x22;
export const DOLLAR = 0x24;
export const STAR = 0x2a;
export const PLUS = 0x2b;
export const MINUS = 0x2d;
export const DOT = 0x2e;
export const SLASH = 0x2f;
export const COLON = 0x3a;
export const SEMICOLON = 0x3b;
export const BACKSLASH = 0x5c;
export const UNDERSCORE = 0x5f;

/** Zero past the end. */
export function byteAt(bytes: Buffer, at: number): number {
  return at < bytes.length ? (bytes[at] as number) : 0;
}

export function isOfClass(bytes: Buffer, at: number, classes: number): boolean {
  return ((CLASSES[byteAt(bytes, at)] as number) & classes) !== 0;
}

export function skipClass(bytes: Buffer, from: number, classes: number): number {
  let at = from;
  while (at < bytes.length && ((CLASSES[bytes[at] as number] as number) & classes) !== 0) at++;
  return at;
}
