import { isUtf8 } from 'node:buffer';
import type { Argument, ScalarKind, ValueType } from '../../engines/engine.js';
import { SqlError } from '../../errors.js';
import { TYPES } from './types.js';

const SPACES = ' \t\n\v\f\r';

export function decodeUtf8(bytes: Buffer): string {
  if (!isUtf8(bytes) || bytes.includes(0)) throw new SqlError('22021', 'invalid byte sequence for encoding "UTF8"');
  return bytes.toString();
}

/** Undoes what is particular to PostgreSQL's text form. The engine reads the rest. */
export function argumentFromText(text: string, { kind, array }: ValueType): Argument {
  if (array) return arrayElements(text).map((item) => (item === null ? null : argumentFromText(item, { kind })));
  switch (kind) {
    case 'boolean':
      if (/^(t|tr|tru|true|y|ye|yes|on|1)$/i.test(text.trim())) return 'true';
      if (/^(f|fa|fal|fals|false|n|no|of|off|0)$/i.test(text.trim())) return 'false';
      throw invalid(kind, text);
    case 'int16':
    case 'int32':
    case 'int64':
      if (!/^[+-]?\d+$/.test(text.trim())) throw invalid(kind, text);
      return text.trim();
    case 'decimal':
      if (!/^[+-]?((\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?|nan|inf(inity)?)$/i.test(text.trim())) throw invalid(kind, text);
      return text.trim();
    case 'bytes':
      return bytesFromText(text);
    default:
      return text;
  }
}

function invalid(kind: ScalarKind, text: string): SqlError {
  return new SqlError('22P02', `invalid input syntax for type ${TYPES[kind].name}: "${text.slice(0, 200)}"`);
}

function bytesFromText(text: string): Buffer {
  if (text.startsWith('\\x')) {
    const hex = text.slice(2).replace(/\s/g, '');
    const bytes = Buffer.from(hex, 'hex');
    if (bytes.length * 2 !== hex.length) throw invalid('bytes', text);
    return bytes;
  }
  const raw = Buffer.from(text).toString('latin1');
  const unescaped = raw.replace(/\\(\\|[0-3][0-7]{2})?/g, (_, code: string | undefined) => {
    if (code === undefined) throw invalid('bytes', text);
    return code === '\\' ? code : String.fromCharCode(Number.parseInt(code, 8));
  });
  return Buffer.from(unescaped, 'latin1');
}

/** Read in a loop, since a pattern for a whole element would overflow the stack on a long one. */
function arrayElements(literal: string): (string | null)[] {
  const text = literal.trim();
  if (/^\{\s*\{/.test(text)) throw new SqlError('0A000', 'an array parameter must have one dimension');
  if (/^\{\s*\}$/.test(text)) return [];
  const items: (string | null)[] = [];
  for (let at = 0; text[at] === (at === 0 ? '{' : ','); ) {
    const start = skipSpaces(text, at + 1);
    const quoted = text[start] === '"';
    const end = quoted ? quotedEnd(text, start) : plainEnd(text, start);
    if (end === start) break;
    const raw = quoted ? text.slice(start + 1, end - 1) : text.slice(start, end);
    items.push(!quoted && /^null$/i.test(raw) ? null : raw.replace(/\\(.)/gs, '$1'));
    at = skipSpaces(text, end);
    if (at === text.length - 1 && text[at] === '}') return items;
  }
  throw new SqlError('22P02', `malformed array literal: "${literal.slice(0, 200)}"`);
}

function skipSpaces(text: string, from: number): number {
  let at = from;
  while (at < text.length && SPACES.includes(text.charAt(at))) at++;
  return at;
}

function quotedEnd(text: string, start: number): number {
  let at = start + 1;
  while (at < text.length && text[at] !== '"') at += text[at] === '\\' ? 2 : 1;
  return at + 1;
}

/** Spaces before the next comma are not part of the element. */
function plainEnd(text: string, start: number): number {
  let end = start;
  for (let at = start; at < text.length && !'"{},'.includes(text.charAt(at)); at++) {
    if (text[at] === '\\') end = ++at + 1;
    else if (!SPACES.includes(text.charAt(at))) end = at + 1;
  }
  return end;
}
