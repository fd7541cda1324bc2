import { isAscii, isUtf8 } from 'node:buffer';
import { unpackDateTime } from '../adapter/calendar.js';
import { isString, Kind } from '../dialect/lexer.js';
import { literalBytes, type Source, type Token } from '../dialect/tokens.js';
import { FieldType, STRING_TYPES } from '../protocol/columns.js';
import { type BoundValue, UNSIGNED } from './bound-values.js';

const INTEGERS: ReadonlySet<number> = new Set([FieldType.Tiny, FieldType.Short, FieldType.Long]);
const STRINGS: ReadonlySet<number> = new Set(STRING_TYPES);

/** A value as text, and the type in which the server computes with it. A string takes part in a sum as a double. */
export interface Meaning {
  readonly type: 'exact' | 'unsigned' | 'double' | 'string' | 'time';
  readonly text: string;
}

/** An empty string is NULL in one of MariaDB's modes. */
function stringOf(bytes: Buffer, encoding: string): Meaning | undefined {
  const isClear = bytes.length > 0 && (isAscii(bytes) || (encoding.startsWith('utf8') && isUtf8(bytes)));
  return isClear ? { type: 'string', text: bytes.toString() } : undefined;
}

export function meaningOfLiteral(source: Source, token: Pick<Token, 'kind' | 'start' | 'end'>): Meaning | undefined {
  const { kind, start, end } = token;
  if (kind <= Kind.Decimal) return { type: 'exact', text: source.bytes.toString('latin1', start, end) };
  return isString(kind) ? stringOf(literalBytes(source, token), source.rules.encoding) : undefined;
}

export function meaningOfBound({ type, bytes }: BoundValue, encoding: string): Meaning | undefined {
  const code = type & 0xff;
  if (!bytes) return undefined;
  if (code === FieldType.LongLong || INTEGERS.has(code)) return integerOf(bytes, (type & UNSIGNED) !== 0);
  if (code === FieldType.NewDecimal) return { type: 'exact', text: bytes.toString('latin1') };
  if (code === FieldType.Double) {
    const value = bytes.readDoubleLE();
    return Number.isSafeInteger(value) ? { type: 'double', text: `${value}` } : undefined;
  }
  if (code === FieldType.Date || code === FieldType.DateTime || code === FieldType.Timestamp) {
    const isWhole = bytes.length === 4 || bytes.length === 7 || bytes.length === 11;
    return isWhole ? { type: 'time', text: unpackDateTime(bytes, code !== FieldType.Date) } : undefined;
  }
  return STRINGS.has(code) ? stringOf(bytes, encoding) : undefined;
}

function integerOf(bytes: Buffer, isUnsigned: boolean): Meaning {
  const { length } = bytes;
  if (isUnsigned)
    return { type: 'unsigned', text: `${length === 8 ? bytes.readBigUInt64LE() : bytes.readUIntLE(0, length)}` };
  return { type: 'exact', text: `${length === 8 ? bytes.readBigInt64LE() : bytes.readIntLE(0, length)}` };
}
