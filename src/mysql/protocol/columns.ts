import { counted, int } from './fields.js';
import { PayloadReader } from './reader.js';

export enum FieldType {
  Decimal = 0,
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
  VarChar = 15,
  Json = 245,
  NewDecimal = 246,
  TinyBlob = 249,
  MediumBlob = 250,
  LongBlob = 251,
  Blob = 252,
  VarString = 253,
  String = 254,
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

export const INTEGER_TYPES: readonly FieldType[] = [
  FieldType.Tiny,
  FieldType.Short,
  FieldType.Long,
  FieldType.LongLong,
  FieldType.Int24,
  FieldType.Year,
];
export const DECIMAL_TYPES: readonly FieldType[] = [FieldType.Decimal, FieldType.NewDecimal];
export const FLOAT_TYPES: readonly FieldType[] = [FieldType.Float, FieldType.Double];
export const TIME_TYPES: readonly FieldType[] = [
  FieldType.Timestamp,
  FieldType.Date,
  FieldType.Time,
  FieldType.DateTime,
];
export const STRING_TYPES: readonly FieldType[] = [
  FieldType.VarChar,
  FieldType.TinyBlob,
  FieldType.MediumBlob,
  FieldType.LongBlob,
  FieldType.Blob,
  FieldType.VarString,
  FieldType.String,
];

export enum ColumnFlag {
  NotNull = 0x01,
  Blob = 0x10,
  Unsigned = 0x20,
  Binary = 0x80,
}

export const BINARY_COLLATION = 63;
/** The `decimals` of a type that has no fixed number of them. */
export const FREE_DECIMALS = 31;
/** Those of a `ColumnForm`, and a filler. */
const FIXED_PART_BYTES = 12;

export interface ColumnForm {
  readonly collation: number;
  readonly width: number;
  readonly type: FieldType;
  readonly flags: number;
  readonly decimals: number;
}

/** The definition of a column that belongs to no table. */
export function encodeColumn(name: Buffer | string, { collation, width, type, flags, decimals }: ColumnForm): Buffer {
  return Buffer.concat([
    ...['def', '', '', '', name, ''].map(counted),
    int(1, FIXED_PART_BYTES),
    int(2, collation),
    int(4, width),
    int(1, type),
    int(2, flags),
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
