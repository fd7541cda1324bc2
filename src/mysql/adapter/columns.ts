import type { Column, ScalarKind, ValueType } from '../../engines/engine.js';
import { counted, int } from '../protocol/fields.js';
import { PayloadReader } from '../protocol/reader.js';
import type { Charset } from './charsets.js';

export enum FieldType {
  Tiny = 1,
  Short = 2,
  Long = 3,
  Float = 4,
  Double = 5,
  Null = 6,
  Timestamp = 7,
  LongLong = 8,
  Int24 = 9,
  Date = 10,
  Time = 11,
  DateTime = 12,
  Year = 13,
  Json = 245,
  NewDecimal = 246,
  Blob = 252,
  VarString = 253,
}

/** The bytes of a binary value of each type that has no length before it. */
export const FIXED_SIZES: ReadonlyMap<FieldType, number> = new Map([
  [FieldType.Null, 0],
  [FieldType.Tiny, 1],
  [FieldType.Short, 2],
  [FieldType.Year, 2],
  [FieldType.Long, 4],
  [FieldType.Int24, 4],
  [FieldType.Float, 4],
  [FieldType.LongLong, 8],
  [FieldType.Double, 8],
]);

const BINARY_COLLATION = 63;
const BLOB_FLAG = 0x10;
const BINARY_FLAG = 0x80;
const FREE_DECIMALS = 31;
const MOST_DECIMALS = 30;
const LONGEST = 0xffffff;
/** Length, collation, width, type, flags, decimals and filler. */
const FIXED_PART_BYTES = 12;

type Form = readonly [type: FieldType, width: number, decimals: number];

const TEXT: Form = [FieldType.VarString, LONGEST, FREE_DECIMALS];
const DATE_TIME: Form = [FieldType.DateTime, 26, 6];
const FORMS: Readonly<Record<ScalarKind, Form>> = {
  // Drivers take TINYINT(1) for a boolean.
  boolean: [FieldType.Tiny, 1, 0],
  int16: [FieldType.Short, 6, 0],
  int32: [FieldType.Long, 11, 0],
  int64: [FieldType.LongLong, 20, 0],
  float32: [FieldType.Float, 12, FREE_DECIMALS],
  float64: [FieldType.Double, 22, FREE_DECIMALS],
  decimal: [FieldType.NewDecimal, 67, MOST_DECIMALS],
  text: TEXT,
  json: [FieldType.Json, LONGEST, 0],
  uuid: TEXT,
  bits: TEXT,
  bytes: [FieldType.Blob, LONGEST, 0],
  date: [FieldType.Date, 10, 0],
  time: [FieldType.Time, 17, 6],
  timetz: TEXT,
  timestamp: DATE_TIME,
  timestamptz: DATE_TIME,
  interval: TEXT,
};

function formOf({ kind, array, precision, scale = 0 }: ValueType): Form {
  if (array) return FORMS.json;
  if (kind !== 'decimal' || precision === undefined) return FORMS[kind];
  return [FieldType.NewDecimal, precision + (scale > 0 ? 2 : 1), Math.min(scale, MOST_DECIMALS)];
}

export function columnDefinition({ name, type: valueType }: Column, charset: Charset): Buffer {
  const [type, width, decimals] = formOf(valueType);
  const isText = type === FieldType.VarString || type === FieldType.Json;
  return Buffer.concat([
    ...['def', '', '', '', charset.encode(name), ''].map((field) => counted(field)),
    int(1, FIXED_PART_BYTES),
    int(2, isText ? charset.collation : BINARY_COLLATION),
    int(4, width),
    int(1, type),
    int(2, (isText ? 0 : BINARY_FLAG) | (type === FieldType.Blob ? BLOB_FLAG : 0)),
    int(1, decimals),
    int(2, 0),
  ]);
}

export interface ServerColumn {
  readonly name: string;
  readonly collation: number;
  readonly type: FieldType;
}

export function readColumnDefinition(payload: Buffer): ServerColumn {
  const reader = new PayloadReader(payload);
  const [, , , , name = ''] = Array.from({ length: 6 }, () => reader.counted().toString());
  reader.skip(1);
  const collation = reader.int(2);
  reader.skip(4);
  return { name, collation, type: reader.int(1) };
}
