import type { Argument, ValueType } from '../../engines/engine.js';
import { EXECUTE_HEAD_BYTES } from '../protocol/codes.js';
import { FIXED_SIZES, FieldType } from '../protocol/columns.js';
import { PayloadReader } from '../protocol/reader.js';
import { unpackDateTime, unpackTime } from './calendar.js';
import type { Charset } from './charsets.js';
import { hasBit } from './rows.js';

/** A COM_STMT_EXECUTE, with what earlier commands said about its statement. */
export interface BinaryExecution {
  /** The whole command. */
  readonly payload: Buffer;
  readonly parameterCount: number;
  /** Two bytes for each parameter: the payload's own, or the last that were sent if it omits them. */
  readonly types: Buffer;
  readonly longData: ReadonlyMap<number, Buffer[]>;
}

const UNSIGNED = 0x80;

/** Text, or the bytes of a string. */
function readValue(reader: PayloadReader, type: FieldType, isUnsigned: boolean): string | Buffer | null {
  const size = FIXED_SIZES.get(type);
  const bytes = size === undefined ? reader.counted() : reader.bytes(size);
  switch (type) {
    case FieldType.Null:
      return null;
    case FieldType.Float:
      return String(bytes.readFloatLE());
    case FieldType.Double:
      return String(bytes.readDoubleLE());
    case FieldType.LongLong:
      return String(isUnsigned ? bytes.readBigUInt64LE() : bytes.readBigInt64LE());
    case FieldType.Date:
    case FieldType.DateTime:
    case FieldType.Timestamp:
      return unpackDateTime(bytes, type !== FieldType.Date);
    case FieldType.Time:
      return unpackTime(bytes);
    default:
      if (size === undefined) return bytes;
      return String(isUnsigned ? bytes.readUIntLE(0, size) : bytes.readIntLE(0, size));
  }
}

/** `wanted` decides which strings are bytes: drivers send text as BLOB and bytes as STRING, as it suits them. */
export function readArguments(execution: BinaryExecution, wanted: readonly ValueType[], charset: Charset): Argument[] {
  const { payload, parameterCount, longData } = execution;
  if (parameterCount === 0) return [];
  const reader = new PayloadReader(payload, EXECUTE_HEAD_BYTES);
  const nulls = reader.bytes(Math.ceil(parameterCount / 8));
  if (reader.int(1) !== 0) reader.skip(2 * parameterCount);
  const types = new PayloadReader(execution.types);
  return Array.from({ length: parameterCount }, (_, index): Argument => {
    const [type, flags] = [types.int(1), types.int(1)];
    const chunks = longData.get(index);
    if (!chunks && hasBit(nulls, index)) return null;
    const value = chunks ? Buffer.concat(chunks) : readValue(reader, type, (flags & UNSIGNED) !== 0);
    return Buffer.isBuffer(value) && wanted[index]?.kind !== 'bytes' ? charset.decode(value) : value;
  });
}
