import { isAscii, isUtf8 } from 'node:buffer';
import type { Values } from '../../hot-rows/job.js';
import type { Slot } from '../../statement/rows/form.js';
import type { SqlText } from '../../statement/shape.js';
import { decodeNumeric } from '../adapter/numeric.js';
import { dateText, timestampText } from '../adapter/time-text.js';
import { isAsciiSafe } from '../dialect/encodings.js';
import { isNumber, Kind } from '../dialect/lexer.js';
import { ReadText } from '../dialect/sql-text.js';
import { BUILTIN_TYPES, isUndeclared } from '../dialect/type-match.js';
import { type Bind, decodeBind, isBinary } from '../protocol/frontend.js';
import { MessageReader } from '../protocol/reader.js';

const TYPE_NAMES: ReadonlyMap<number, string> = new Map([...BUILTIN_TYPES].map(([name, oid]) => [oid, name]));
export const INTEGER_BYTES: Readonly<Record<string, number>> = { int2: 2, int4: 4, int8: 8 };

const NO_BIND: Bind = { portal: '', statement: '', tailAt: 0, parameterFormats: [], values: [], resultFormats: [] };
const READABLE = /^(?:int[248]|numeric|text|varchar|bpchar|uuid|date|timestamp|timestamptz)$/;
const PLAIN_STRING = /^'(?:[^'\\]|'')*'$/;
const MAX_BYTES = 16 * 1024;
const DAYS_TO_2000 = 10_957;
const MICROS_TO_2000 = 946_684_800_000_000n;

/** The literals of a text, and the parameters of its Bind. */
export class BoundValues implements Values {
  private constructor(
    readonly sql: SqlText,
    /** The kind, start and end of each literal. */
    readonly literals: readonly number[],
    readonly bind: Bind,
    readonly types: readonly number[],
  ) {}

  /** Undefined for a message that is large or malformed, which is left to the server. */
  static of(sql: SqlText, bindMessage: Buffer | undefined, types: readonly number[]): BoundValues | undefined {
    const literals = sql instanceof ReadText ? sql.literals : undefined;
    const size = sql.bytes.length + (bindMessage?.length ?? 0);
    if (!literals || size > MAX_BYTES || !isAsciiSafe(sql.rules.encoding)) return undefined;
    try {
      const bind = bindMessage ? decodeBind(bindMessage) : NO_BIND;
      const { parameterFormats: formats, values } = bind;
      const fits = (formats.length <= 1 || formats.length === values.length) && formats.every((code) => code <= 1);
      return fits ? new BoundValues(sql, literals, bind, types) : undefined;
    } catch {
      return undefined;
    }
  }

  get literalCount(): number {
    return this.literals.length / 3;
  }

  get parameterCount(): number {
    return this.bind.values.length;
  }

  raw(kind: Slot['kind'], index: number): string {
    if (kind === 'literal') return this.literalAt(index);
    const value = this.bind.values[index];
    return value ? (isBinary(this.bind.parameterFormats, index) ? 'b' : 't') + value.toString('latin1') : '';
  }

  text({ kind, index }: Slot): string | undefined {
    if (kind === 'parameter') return this.parameterText(index);
    const written = this.literalAt(index);
    const literalKind = this.literals[3 * index] as Kind;
    if (isNumber(literalKind)) return written;
    if (literalKind !== Kind.String || !PLAIN_STRING.test(written)) return undefined;
    return this.decode(Buffer.from(written.slice(1, -1).replaceAll("''", "'"), 'latin1'));
  }

  /** Of a parameter whose type is declared and built in. */
  typeOf({ kind, index }: Pick<Slot, 'kind' | 'index'>): string | undefined {
    return kind === 'parameter' ? TYPE_NAMES.get(this.types[index] ?? 0) : undefined;
  }

  private literalAt(index: number): string {
    return this.sql.bytes.toString('latin1', this.literals[3 * index + 1], this.literals[3 * index + 2]);
  }

  private parameterText(index: number): string | undefined {
    const value = this.bind.values[index];
    const type = this.typeOf({ kind: 'parameter', index }) ?? '';
    if (!value || !(READABLE.test(type) || isUndeclared(this.types[index] ?? 0))) return undefined;
    if (isBinary(this.bind.parameterFormats, index)) return this.decodeBinary(value, type);
    const text = this.decode(value);
    const bytes = INTEGER_BYTES[type];
    // A sum has a wider type, so the server would not see that this one is out of range.
    return bytes && !(/^-?\d+$/.test(text ?? '') && Math.abs(Number(text)) < 2 ** (8 * bytes - 1)) ? undefined : text;
  }

  private decode(bytes: Buffer): string | undefined {
    const isSure = isAscii(bytes) || (this.sql.rules.encoding === 'UTF8' && isUtf8(bytes));
    return isSure && !bytes.includes(0) ? bytes.toString() : undefined;
  }

  private decodeBinary(value: Buffer, type: string): string | undefined {
    const { length } = value;
    if (INTEGER_BYTES[type] === length)
      return String(length === 8 ? value.readBigInt64BE() : value.readIntBE(0, length));
    if (type === 'text' || type === 'varchar' || type === 'bpchar') return this.decode(value);
    if (type === 'uuid' && length === 16)
      return value.toString('hex').replace(/(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
    if (type === 'date' && length === 4) return dateText(value.readInt32BE() + DAYS_TO_2000);
    if (type.startsWith('timestamp') && length === 8) {
      return timestampText(value.readBigInt64BE() + MICROS_TO_2000) + (type === 'timestamptz' ? '+00' : '');
    }
    const isWhole = type === 'numeric' && length >= 8 && length === 8 + 2 * value.readUInt16BE();
    return isWhole ? decodeNumeric(new MessageReader(value, 0)) : undefined;
  }
}
