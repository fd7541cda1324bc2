import type { DuckDBDataChunk, DuckDBResult } from '@duckdb/node-api';
import type { Column, Result, Row, Value } from '../engine.js';
import type { Runner } from './runner.js';
import { type Convert, converterTo, resultTypeChanged } from './values.js';

/** Values converted at a time, so that a wide result does not hold up the event loop. */
const BATCH_VALUES = 16_384;

export function rowsOf(runner: Runner, result: DuckDBResult, columns: readonly Column[], signal: AbortSignal): Result {
  const chunks = runner.chunksOf(result, signal);
  let converters: Convert[];
  try {
    if (result.columnCount !== columns.length) throw resultTypeChanged();
    converters = columns.map((column, index) => converterTo(column.type, result.columnType(index)));
  } catch (error) {
    chunks.close();
    throw error;
  }
  let chunk: DuckDBDataChunk | undefined;
  let from = 0;
  return {
    close: chunks.close,
    async next(): Promise<Row[] | undefined> {
      if (chunk === undefined || from === chunk.rowCount) [chunk, from] = [await chunks.next(), 0];
      if (chunk === undefined) return undefined;
      const length = Math.min(chunk.rowCount - from, Math.ceil(BATCH_VALUES / columns.length));
      const rows = Array.from({ length }, (): Value[] => []);
      for (const [index, convert] of converters.entries()) {
        const vector = chunk.getColumnVector(index);
        rows.forEach((row, at) => {
          const value = vector.getItem(from + at);
          row.push(value === null ? null : convert(value as never));
        });
      }
      from += length;
      return rows;
    },
  };
}
