import type { Interval, ScalarKind, Value, ValueType, ZonedTime } from '../../engines/engine.js';
import { SqlError } from '../../errors.js';
import { MessageReader } from '../protocol/reader.js';
import { decodeNumeric, encodeNumeric } from './numeric.js';
import { decodeUtf8 } from './text-input.js';
import { JSONB_OID, TYPES } from './types.js';

/** PostgreSQL counts from 2000, and keeps the ends of the integer range for infinity. */
const EPOCH_DAYS = 10_957;
const EPOCH_MICROS = BigInt(EPOCH_DAYS) * 86_400_000_000n;
const MAX_INT32 = 2 ** 31 - 1;
const MAX_INT64 = 2n ** 63n - 1n;

interface Codec {
  encode(value: never): Buffer;
  /** Undefined: it is malformed. A type of fixed size gets just that many bytes. */
  decode(bytes: Buffer): Value | undefined;
}

function fixed<T extends Value>(
  size: number,
  write: (bytes: Buffer, value: T) => number,
  decode: (bytes: Buffer) => T | undefined,
): Codec {
  return {
    decode,
    encode(value: T): Buffer {
      const bytes = Buffer.allocUnsafe(size);
      write(bytes, value);
      return bytes;
    },
  };
}

function dateToWire(days: number): number {
  if (!Number.isFinite(days)) return days > 0 ? MAX_INT32 : ~MAX_INT32;
  if (days - EPOCH_DAYS <= ~MAX_INT32) throw new SqlError('22008', 'date out of range');
  return days - EPOCH_DAYS;
}

function timestampToWire(micros: bigint | number): bigint {
  if (typeof micros === 'number') return micros > 0 ? MAX_INT64 : ~MAX_INT64;
  if (micros - EPOCH_MICROS <= ~MAX_INT64) throw new SqlError('22008', 'timestamp out of range');
  return micros - EPOCH_MICROS;
}

const dateFromWire = (n: number): number => (n === MAX_INT32 || n === ~MAX_INT32 ? n * Infinity : n + EPOCH_DAYS);
const timestampFromWire = (n: bigint): bigint | number =>
  n === MAX_INT64 || n === ~MAX_INT64 ? Number(n) * Infinity : n + EPOCH_MICROS;

const TEXT: Codec = { encode: (value: string): Buffer => Buffer.from(value), decode: decodeUtf8 };
// biome-ignore format: one line for each type
const INT64: Codec = fixed<bigint>(8, (b, v) => b.writeBigInt64BE(v), (b) => b.readBigInt64BE());
const TIMESTAMP: Codec = fixed<bigint | number>(
  8,
  (bytes, value) => bytes.writeBigInt64BE(timestampToWire(value)),
  (bytes) => timestampFromWire(bytes.readBigInt64BE()),
);

// biome-ignore format: one line for each type
const CODECS: Readonly<Record<ScalarKind, Codec>> = {
  boolean: fixed<boolean>(1, (b, v) => b.writeUInt8(Number(v)), (b) => b[0] !== 0),
  int16: fixed<number>(2, (b, v) => b.writeInt16BE(v), (b) => b.readInt16BE()),
  int32: fixed<number>(4, (b, v) => b.writeInt32BE(v), (b) => b.readInt32BE()),
  int64: INT64,
  float32: fixed<number>(4, (b, v) => b.writeFloatBE(v), (b) => b.readFloatBE()),
  float64: fixed<number>(8, (b, v) => b.writeDoubleBE(v), (b) => b.readDoubleBE()),
  decimal: { encode: encodeNumeric, decode: (b): Value | undefined => whole(b, decodeNumeric) },
  text: TEXT,
  json: TEXT,
  uuid: fixed<string>(16, (b, v) => b.write(v.replaceAll('-', ''), 'hex'), uuidText),
  bits: { encode: encodeBits, decode: (b): Value | undefined => whole(b, decodeBits) },
  bytes: { encode: (v: Uint8Array): Buffer => Buffer.from(v), decode: (b): Value => b },
  date: fixed<number>(4, (b, v) => b.writeInt32BE(dateToWire(v)), (b) => dateFromWire(b.readInt32BE())),
  time: INT64,
  timetz: fixed<ZonedTime>(
    12,
    (b, v) => b.writeInt32BE(-v.offset, b.writeBigInt64BE(v.micros)),
    (b) => ({ micros: b.readBigInt64BE(), offset: 0 - b.readInt32BE(8) }),
  ),
  timestamp: TIMESTAMP,
  timestamptz: TIMESTAMP,
  interval: fixed<Interval>(
    16,
    (b, v) => b.writeInt32BE(v.months, b.writeInt32BE(v.days, b.writeBigInt64BE(v.micros))),
    (b) => ({ micros: b.readBigInt64BE(), days: b.readInt32BE(8), months: b.readInt32BE(12) }),
  ),
};

const int32s = (...values: number[]): Buffer => Buffer.from(Int32Array.from(values).buffer).swap32();

function uuidText(bytes: Buffer): string {
  return bytes.toString('hex').replace(/(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
}

function encodeBits(bits: string): Buffer {
  const bytes = (bits.match(/.{1,8}/g) ?? []).map((byte) => Number.parseInt(byte.padEnd(8, '0'), 2));
  return Buffer.concat([int32s(bits.length), Buffer.from(bytes)]);
}

function decodeBits(reader: MessageReader): string {
  const length = reader.uint32();
  const bytes = Array.from(reader.bytes(Math.ceil(length / 8)), (byte) => byte.toString(2).padStart(8, '0'));
  return bytes.join('').slice(0, length);
}

function whole<T>(bytes: Buffer, read: (reader: MessageReader) => T): T | undefined {
  const reader = new MessageReader(bytes, 0);
  const value = read(reader);
  return reader.remaining === 0 ? value : undefined;
}

export function binaryEncoder({ kind, array }: ValueType): (value: never) => Buffer {
  const { encode } = CODECS[kind];
  if (!array) return encode;
  return (items: readonly Value[]) => {
    if (items.length === 0) return int32s(0, 0, TYPES[kind].oid);
    const elements = items.flatMap((item) => {
      const bytes = item === null ? undefined : encode(item as never);
      return bytes === undefined ? [int32s(-1)] : [int32s(bytes.length), bytes];
    });
    return Buffer.concat([int32s(1, Number(items.includes(null)), TYPES[kind].oid, items.length, 1), ...elements]);
  };
}

export function decodeBinary(bytes: Buffer, { kind, array }: ValueType, oid: number): Value {
  const { size, name } = TYPES[kind];
  let value: Value | undefined;
  if (array) value = whole(bytes, (reader) => decodeArray(reader, kind));
  else if (oid === JSONB_OID) value = bytes[0] === 1 ? decodeUtf8(bytes.subarray(1)) : undefined;
  else if (size < 0 || size === bytes.length) value = CODECS[kind].decode(bytes);
  if (value === undefined) throw new SqlError('22P03', `incorrect binary data format for type ${name}`);
  return value;
}

function decodeArray(reader: MessageReader, kind: ScalarKind): Value[] {
  const [dimensions, , oid] = [reader.int32(), reader.int32(), reader.uint32()];
  if (dimensions === 0) return [];
  if (dimensions !== 1) throw new SqlError('0A000', 'an array parameter must have one dimension');
  const [length] = [reader.uint32(), reader.int32()];
  const items: Value[] = [];
  while (items.length < length) {
    const bytes = reader.value();
    items.push(bytes === null ? null : decodeBinary(bytes, { kind }, oid));
  }
  return items;
}
