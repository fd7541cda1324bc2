import * as duck from '@duckdb/node-api';
import { SqlError } from '../../errors.js';
import type { Argument, ScalarKind, ValueType } from '../engine.js';

const MAX_DECIMAL_DIGITS = 38;
const EXACT_NUMBERS: readonly ScalarKind[] = ['int16', 'int32', 'int64', 'decimal'];
const DECIMAL = /^([+-]?)(?=\.?\d)(\d*)(?:\.(\d*))?(?:e([+-]?\d+))?$/i;

export interface Parameter {
  readonly type: ValueType;
  /** Its type is unknown and it stands in a sum or product, where DuckDB refuses text. Its value decides. */
  readonly arithmetic: boolean;
}

export function bindArgument(
  statement: duck.DuckDBPreparedStatement,
  index: number,
  { type, arithmetic }: Parameter,
  value: Argument,
): void {
  if (value === null) statement.bindNull(index);
  else if (value instanceof Uint8Array) statement.bindBlob(index, value);
  else if (typeof value !== 'string') statement.bindValue(index, toDuckDb(value, type.kind), carrierOf(type));
  else if (EXACT_NUMBERS.includes(type.kind) || arithmetic) bindNumber(statement, index, value);
  else statement.bindVarchar(index, spelling(value, type.kind));
}

/** As text, a number would be rounded to the scale of whatever it is compared with. */
function bindNumber(statement: duck.DuckDBPreparedStatement, index: number, text: string): void {
  const [, sign, whole, fraction = '', exponent] = DECIMAL.exec(text) ?? [];
  const significant = `${whole}${fraction}`.replace(/^0+/, '');
  const scale = fraction.length - Number(exponent ?? 0);
  const width = Math.max(1, scale, significant.length - Math.min(scale, 0));
  if (whole === undefined || width > MAX_DECIMAL_DIGITS) {
    if (exponent !== undefined || /^[+-]?(nan|infinity)$/i.test(text)) statement.bindDouble(index, Number(text));
    else statement.bindVarchar(index, text);
    return;
  }
  const digits = BigInt(`${sign}0${significant}`) * 10n ** BigInt(Math.max(0, -scale));
  if (scale > 0) statement.bindDecimal(index, duck.decimalValue(digits, width, scale));
  else if (BigInt.asIntN(32, digits) === digits) statement.bindInteger(index, Number(digits));
  else if (BigInt.asIntN(64, digits) === digits) statement.bindBigInt(index, digits);
  else statement.bindHugeInt(index, digits);
}

/** The type in which `toDuckDb`'s values travel until DuckDB casts them. */
export function carrierOf(type: ValueType): duck.DuckDBType {
  const scalar = type.kind === 'bytes' ? duck.BLOB : duck.VARCHAR;
  return type.array ? duck.LIST(scalar) : scalar;
}

export function toDuckDb(value: Argument, kind: ScalarKind): duck.DuckDBValue {
  if (value === null) return null;
  if (typeof value === 'string') return spelling(value, kind);
  if (value instanceof Uint8Array) return duck.blobValue(value);
  if (value.some(Array.isArray)) throw new SqlError('0A000', 'an array parameter must have one dimension');
  return duck.listValue(value.map((item) => toDuckDb(item, kind)));
}

/** Where DuckDB reads a literal otherwise than PostgreSQL does. */
function spelling(text: string, kind: ScalarKind): string {
  if (kind === 'interval') return text.replace(/(^| )\+/g, '$1');
  if (kind !== 'date' && kind !== 'timestamp' && kind !== 'timestamptz') return text;
  const dated = text.replace(/^(\d+-\d+-\d+)[T ]?(.*) BC$/, '$1 (BC) $2').trimEnd();
  // After a space, DuckDB takes an offset for the name of a zone.
  if (kind === 'timestamptz') return dated.replace(/(:\d\d(?:\.\d+)?) (?=[+-][\d:]{1,8}$)/, '$1');
  // PostgreSQL ignores the offset where the type has no zone; DuckDB would convert to UTC.
  return dated.replace(/(:\d\d(?:\.\d+)?|^\d+-\d+-\d+ ) ?(?:Z|[+-][\d:]{1,8})$/, '$1');
}
