import {
  type DuckDBDecimalValue,
  type DuckDBListType,
  type DuckDBListValue,
  type DuckDBType,
  type DuckDBValue,
  DuckDBTypeId as Id,
  quotedString,
} from '@duckdb/node-api';
import { read, type WithRunner } from '../database.js';
import { after, bytesKey, decimalKey, isInteger, type Key, keyMaker, numberKey, scaleOf, type Test } from '../keys.js';
import { NULL, type Operand } from './operands.js';
import type { Operator } from './scans.js';

export interface Evaluation {
  readonly withRunner: WithRunner;
  readonly zone: string;
  readonly signal: AbortSignal;
}

/** Undefined where DuckDB would compare in a type that orders the column's values otherwise, or would fail. */
export async function testOf(
  operator: Operator,
  operands: readonly Operand[],
  type: DuckDBType,
  evaluation: Evaluation,
): Promise<Test | undefined> {
  const keys = await keysOf(operands, type, evaluation);
  if (keys === undefined) return undefined;
  if (operator === 'in' || operator === 'any') return { points: keys.filter((key) => key !== null) };
  if (keys.includes(null)) return { points: [] };
  const [first, last] = [keys[0] as Key, keys.at(-1) as Key];
  if (operator === '<' || operator === '<=') return { from: '', to: operator === '<' ? first : after(first) };
  return { from: operator === '>' ? after(first) : first, to: operator === 'between' ? after(last) : undefined };
}

async function keysOf(
  operands: readonly Operand[],
  type: DuckDBType,
  evaluation: Evaluation,
): Promise<(Key | null)[] | undefined> {
  const isText = type.typeId === Id.VARCHAR;
  const plain = operands.map((operand) => {
    const { string, integer } = operand;
    if (isText && string !== undefined) return bytesKey(Buffer.from(string));
    if (isInteger(type) && integer !== undefined) return numberKey(integer);
    return operand === NULL ? null : undefined;
  });
  if (!plain.includes(undefined)) return plain as (Key | null)[];
  // Compared with anything else, it is the text that is converted.
  if (isText) return undefined;
  return askDuckDb(operands, type, evaluation).catch(() => void evaluation.signal.throwIfAborted());
}

/**
 * A list gives the constants the type that they share with the column. A comparison has rules of its own, so each
 * must also prove to have kept its value, and to have the same value when it meets the column alone.
 */
async function askDuckDb(
  operands: readonly Operand[],
  type: DuckDBType,
  { withRunner, zone, signal }: Evaluation,
): Promise<(Key | null)[] | undefined> {
  const column = `CAST(NULL AS ${type})`;
  const proofs = operands.flatMap(({ sql }, at) =>
    [sql, `[${column}, ${sql}][2]`].map((value) => `(common[${at + 2}] IS NOT DISTINCT FROM ${value})`),
  );
  const list = `[${column}, ${operands.map(({ sql }) => sql).join(', ')}]`;
  const result = await withRunner(async (runner) => {
    if (zone !== 'UTC') await runner.run(`SET SESSION TimeZone = ${quotedString(zone)}`);
    return read(runner, signal, `SELECT common, ${proofs.join(' AND ')} FROM (SELECT ${list} AS common)`);
  });
  const keyOf = keyMakerIn((result.columnType(0) as DuckDBListType).valueType, type);
  if (keyOf === undefined || result.value(1, 0) !== true) return undefined;
  return (result.value(0, 0) as DuckDBListValue).items.slice(1).map((value) => (value === null ? null : keyOf(value)));
}

/** For constants of the type `common`, provided that the column's values reach that type unchanged. */
function keyMakerIn(common: DuckDBType, column: DuckDBType): ((value: DuckDBValue) => Key) | undefined {
  const excess = (scaleOf(common) ?? Number.NaN) - (scaleOf(column) ?? Number.NaN);
  if (excess >= 0) {
    return (value): Key =>
      decimalKey(typeof value === 'object' ? (value as DuckDBDecimalValue).value : BigInt(value), excess);
  }
  const isWidened =
    (column.typeId === Id.FLOAT && common.typeId === Id.DOUBLE) ||
    (column.typeId === Id.DATE && common.typeId === Id.TIMESTAMP);
  return isWidened || `${common}` === `${column}` ? keyMaker(common) : undefined;
}
