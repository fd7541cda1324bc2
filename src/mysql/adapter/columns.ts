import type { Column, ScalarKind, ValueType } from '../../engines/engine.js';
import { BINARY_COLLATION, ColumnFlag, encodeColumn, FieldType, FREE_DECIMALS } from '../protocol/columns.js';
import type { Charset } from './charsets.js';

const MOST_DECIMALS = 30;
const LONGEST = 0xffffff;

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
  return encodeColumn(charset.encode(name), {
    collation: isText ? charset.collation : BINARY_COLLATION,
    width,
    type,
    flags: (isText ? 0 : ColumnFlag.Binary) | (type === FieldType.Blob ? ColumnFlag.Blob : 0),
    decimals,
  });
}
