import { BACKSLASH, byteAt, DOLLAR, DOUBLE_QUOTE, isOfClass, MINUS, QUOTE, SLASH, SPACE, STAR } from './characters.js';

// Each function here starts just inside a string, name or comment, and returns the offset after it.

export const UNTERMINATED = -1;

function isNewline(byte: number): boolean {
  return byte === 0x0a || byte === 0x0d;
}

export function lineCommentEnd(bytes: Buffer, from: number): number {
  let at = from;
  while (at < bytes.length && !isNewline(bytes[at] as number)) at++;
  return at;
}

export function blockCommentEnd(bytes: Buffer, from: number): number {
  let depth = 1;
  for (let at = from; at < bytes.length - 1; at++) {
    if (bytes[at] === SLASH && bytes[at + 1] === STAR) {
      depth++;
      at++;
    } else if (bytes[at] === STAR && bytes[at + 1] === SLASH) {
      if (--depth === 0) return at + 2;
      at++;
    }
  }
  return UNTERMINATED;
}

export function quotedNameEnd(bytes: Buffer, from: number): number {
  for (let at = from; at < bytes.length; at++) {
    if (bytes[at] === DOUBLE_QUOTE && byteAt(bytes, ++at) !== DOUBLE_QUOTE) return at;
  }
  return UNTERMINATED;
}

export type Escapes = 'none' | 'doubled-quotes' | 'backslashes';

export function stringEnd(bytes: Buffer, from: number, escapes: Escapes): number {
  const backslashes = escapes === 'backslashes';
  for (let at = from; at < bytes.length; at++) {
    const byte = bytes[at];
    if (byte === QUOTE) {
      const resumed = escapes !== 'none' && byteAt(bytes, at + 1) === QUOTE ? at + 1 : continuation(bytes, at + 1);
      if (resumed === undefined) return at + 1;
      at = resumed;
    } else if (backslashes && byte === BACKSLASH) at++;
  }
  return UNTERMINATED;
}

/** A string goes on at a quote that only white space with a line break separates from its end. */
export function continuation(bytes: Buffer, from: number): number | undefined {
  let brokeLine = false;
  let at = from;
  for (;;) {
    const byte = byteAt(bytes, at);
    if (isOfClass(bytes, at, SPACE)) {
      brokeLine ||= isNewline(byte);
      at++;
    } else if (byte === MINUS && byteAt(bytes, at + 1) === MINUS) at = lineCommentEnd(bytes, at);
    else return brokeLine && byte === QUOTE ? at : undefined;
  }
}

/** The opening tag lies from `tagStart` to `from`. Trail bytes are masked in `bytes`, so tags are compared in `raw`. */
export function dollarStringEnd(bytes: Buffer, raw: Buffer, tagStart: number, from: number): number {
  const length = from - tagStart;
  for (let at = bytes.indexOf(DOLLAR, from); at !== -1; at = bytes.indexOf(DOLLAR, at + 1)) {
    let matched = 1;
    while (matched < length && byteAt(raw, at + matched) === raw[tagStart + matched]) matched++;
    if (matched === length) return at + length;
  }
  return UNTERMINATED;
}
