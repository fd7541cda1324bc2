import { BACKSLASH, DOLLAR, QUOTE } from './characters.js';
import { continuation } from './enclosures.js';
import { decode, maskTrailBytes } from './encodings.js';
import { Kind } from './lexer.js';
import type { Source, Token } from './tokens.js';

/** The value of a string in any of its forms. Any other token is given as written. */
export function literalValue({ bytes, rules }: Source, { kind, start, end }: Omit<Token, 'text'>): string {
  const raw = bytes.subarray(start, end);
  if (kind !== Kind.String && kind !== Kind.NationalString) return decode(raw, rules.encoding);
  const masked = maskTrailBytes(raw, rules.encoding);
  if (masked[0] === DOLLAR) {
    const tagLength = masked.indexOf(DOLLAR, 1) + 1;
    return decode(raw, rules.encoding, tagLength, raw.length - tagLength);
  }
  let from = masked.indexOf(QUOTE) + 1;
  const prefix = masked.toString('latin1', 0, from - 1).toLowerCase();
  const backslashes = prefix === 'e' || (prefix !== 'u&' && !rules.standardStrings);
  let value = '';
  for (let at = from; at < masked.length; at++) {
    if (backslashes && masked[at] === BACKSLASH) at++;
    else if (masked[at] === QUOTE) {
      const doubled = masked[at + 1] === QUOTE;
      value += decode(raw, rules.encoding, from, doubled ? at + 1 : at);
      at = doubled ? at + 1 : (continuation(masked, at + 1) ?? masked.length);
      from = at + 1;
    }
  }
  if (prefix === 'u&') return unescapeUnicode(value);
  return backslashes ? unescapeBackslashes(value) : value;
}

const CONTROL_ESCAPES: Readonly<Record<string, string>> = { b: '\b', f: '\f', n: '\n', r: '\r', t: '\t', v: '\v' };

function character(digits: string, radix: number): string {
  return String.fromCodePoint(Math.min(Number.parseInt(digits, radix), 0x10ffff));
}

function unescapeBackslashes(value: string): string {
  return value.replace(/\\([0-7]{1,3}|x[\da-fA-F]{1,2}|u[\da-fA-F]{4}|U[\da-fA-F]{8}|.)/gs, (_, code: string) => {
    if (/^[0-7]/.test(code)) return character(code, 8);
    return code.length > 1 ? character(code.slice(1), 16) : (CONTROL_ESCAPES[code] ?? code);
  });
}

export function unescapeUnicode(value: string): string {
  return value.replace(/\\(\\|[\da-f]{4}|\+[\da-f]{6})/gi, (_, code: string) =>
    code === '\\' ? code : character(code, 16),
  );
}

export function mentionsRelativeTime(value: string): boolean {
  return /(?<![a-z])(?:now|today|tomorrow|yesterday)(?![a-z])/i.test(value);
}
