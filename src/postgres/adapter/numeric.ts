import type { MessageReader } from '../protocol/reader.js';

// PostgreSQL's binary numeric: a count of base-10000 digits, the first one's weight, a sign, the scale, the digits.

const NEGATIVE = 0x4000;
const SPECIALS: Readonly<Record<number, string>> = { 49152: 'NaN', 53248: 'Infinity', 61440: '-Infinity' };

export function encodeNumeric(text: string): Buffer {
  const [whole = '', fraction = ''] = text.replace('-', '').split('.');
  const wholeGroups = Math.ceil(whole.length / 4);
  const padded = whole.padStart(wholeGroups * 4, '0') + fraction.padEnd(Math.ceil(fraction.length / 4) * 4, '0');
  const groups = (padded.match(/.{4}/g) ?? []).map(Number);
  const first = groups.findIndex(Boolean);
  const digits = first < 0 ? [] : groups.slice(first, groups.findLastIndex(Boolean) + 1);
  const [weight, sign] = first < 0 ? [0, 0] : [wholeGroups - 1 - first, text.startsWith('-') ? NEGATIVE : 0];
  return Buffer.from(Uint16Array.from([digits.length, weight, sign, fraction.length, ...digits]).buffer).swap16();
}

/** Undefined: it is malformed. */
export function decodeNumeric(reader: MessageReader): string | undefined {
  const count = reader.uint16();
  const weight = (reader.uint16() << 16) >> 16;
  const [sign, scale] = [reader.uint16(), reader.uint16()];
  const digits = Array.from({ length: count }, () => reader.uint16());
  if (sign !== 0 && sign !== NEGATIVE) return SPECIALS[sign];
  if (digits.some((digit) => digit > 9999)) return undefined;
  const all = digits.map((digit) => String(digit).padStart(4, '0')).join('');
  const point = 4 * (weight + 1);
  const whole = point > 0 ? all.slice(0, point).padEnd(point, '0').replace(/^0+/, '') : '';
  const fraction = (point < 0 ? '0'.repeat(-point) + all : all.slice(point)).slice(0, scale).padEnd(scale, '0');
  return `${sign === NEGATIVE ? '-' : ''}${whole || '0'}${scale > 0 ? '.' : ''}${fraction}`;
}
