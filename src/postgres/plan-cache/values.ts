import { createHash } from 'node:crypto';
import { INT2, INT4, INT8 } from '../dialect/type-match.js';
import { isBinary, writeFullBind } from '../protocol/frontend.js';
import type { MessageWriter } from '../protocol/writer.js';
import type { Lifting } from './lifting.js';
import type { Offer } from './offer.js';

const INTEGER_BYTES: ReadonlyMap<number | undefined, number> = new Map([
  [INT2, 2],
  [INT4, 4],
  [INT8, 8],
]);

/** The client's Bind, with the lifted literals as further values in text format. */
export function writeLiftedBind(out: MessageWriter, name: string, { bind }: Offer, { values }: Lifting): void {
  const { parameterFormats: formats, resultFormats } = bind;
  const parameterFormats = values.map((_, at) => (at < bind.values.length ? (formats[at] ?? formats[0] ?? 0) : 0));
  writeFullBind(out, '', name, { parameterFormats, values, resultFormats });
}

/** A value as the server's statistics write it. In binary format, only strings and integers come out right. */
export function textOf({ bind }: Offer, { values, types }: Lifting, index: number): string {
  const value = values[index];
  if (!value) return '';
  const isRaw = index < bind.values.length && isBinary(bind.parameterFormats, index);
  if (!isRaw || INTEGER_BYTES.get(types[index]) !== value.length) return value.toString();
  return String(value.length === 8 ? value.readBigInt64BE() : value.readIntBE(0, value.length));
}

export function digestOfValues({ values }: Lifting): string {
  return values.reduce((hash, value) => hash.update(value ?? '').update('\0'), createHash('sha1')).digest('base64');
}
