import { type DuckDBDataChunk, type DuckDBResult, DuckDBTypeId } from '@duckdb/node-api';
import { Backend } from '../../postgres/protocol/codes.js';
import { MessageWriter } from '../../postgres/protocol/writer.js';
import type { Column, EncodedRows, FormatValue, Result, Row, Value } from '../engine.js';
import type { Runner } from './runner.js';
import { TextColumn } from './text-column.js';
import { type Convert, converterTo, resultTypeChanged } from './values.js';

/** Values converted at a time, so that a wide result does not hold up the event loop. */
const BATCH_VALUES = 16_384;
const BATCH_BYTES = 60 * 1024;

type FieldWriter = Pick<TextColumn, 'write'>;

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
  const isText = columns.map(
    ({ type }, index) => result.columnTypeId(index) === DuckDBTypeId.VARCHAR && ['text', 'json'].includes(type.kind),
  );
  const out = new MessageWriter();
  let chunk: DuckDBDataChunk | undefined;
  let writers: FieldWriter[] | undefined;
  let at = 0;

  /** The chunk in hand, and where its next batch ends. Undefined after the last row. */
  async function nextBatch(limit: number): Promise<[DuckDBDataChunk, number] | undefined> {
    if (chunk === undefined || at === chunk.rowCount) [chunk, writers, at] = [await chunks.next(), undefined, 0];
    return chunk && [chunk, Math.min(chunk.rowCount, at + Math.min(limit, Math.ceil(BATCH_VALUES / columns.length)))];
  }

  return {
    close: chunks.close,
    async next(): Promise<Row[] | undefined> {
      const [current, end = 0] = (await nextBatch(Number.POSITIVE_INFINITY)) ?? [];
      if (!current) return undefined;
      const readers = converters.map((convert, index) =>
        isText[index] ? textReaderOf(current, index) : readerOf(current, index, convert),
      );
      const rows: Row[] = [];
      for (; at < end; at++) rows.push(readers.map((read) => read(at)));
      return rows;
    },
    async nextEncoded(limit: number, format: FormatValue): Promise<EncodedRows | undefined> {
      const [current, end = 0] = (await nextBatch(limit)) ?? [];
      if (!current) return undefined;
      writers ??= converters.map((convert, index) =>
        isText[index] ? new TextColumn(current, index) : formatted(readerOf(current, index, convert), index, format),
      );
      const from = at;
      for (; at < end && out.length < BATCH_BYTES; at++) {
        out.begin(Backend.DataRow).int16(writers.length);
        for (const writer of writers) writer.write(out, at);
        out.end();
      }
      return { bytes: out.take(), count: at - from };
    },
  };
}

function readerOf(chunk: DuckDBDataChunk, index: number, convert: Convert): (row: number) => Value {
  const vector = chunk.getColumnVector(index);
  return (row) => {
    const value = vector.getItem(row);
    return value === null ? null : convert(value as never);
  };
}

function textReaderOf(chunk: DuckDBDataChunk, index: number): (row: number) => Value {
  const column = new TextColumn(chunk, index);
  return (row) => column.read(row);
}

function formatted(read: (row: number) => Value, column: number, format: FormatValue): FieldWriter {
  return {
    write(out, row): void {
      const value = read(row);
      if (value === null) out.int32(-1);
      else out.field(format(column, value));
    },
  };
}
