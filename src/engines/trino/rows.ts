import { Backend } from '../../postgres/protocol/codes.js';
import type { Column, EncodedRows, FormatValue, Row, ScalarKind } from '../engine.js';
import { Byte, type Json, JsonReader } from './json-reader.js';
import { notTrino, type TrinoColumn } from './page.js';
import { typeNamed, type ValueReader, valueReader } from './types.js';

const BATCH_BYTES = 128 * 1024;
const NO_ROWS: Buffer = Buffer.from('[]');

/** How most of a column's values become PostgreSQL's text without being decoded. */
enum Copy {
  Never,
  Boolean,
  Integer,
  Float,
  Text,
  Decimal,
  Date,
  Time,
  Timestamp,
}

const COPIES: Readonly<Partial<Record<ScalarKind, Copy>>> = {
  boolean: Copy.Boolean,
  int16: Copy.Integer,
  int32: Copy.Integer,
  int64: Copy.Integer,
  float64: Copy.Float,
  text: Copy.Text,
  uuid: Copy.Text,
  decimal: Copy.Decimal,
  date: Copy.Date,
  time: Copy.Time,
  timestamp: Copy.Timestamp,
};

/** Reads the rows of one result, a page at a time. */
export class RowReader {
  readonly columns: readonly Column[];
  private readonly readers: readonly ValueReader[];
  private readonly copies: Uint8Array;
  /** It stands before a row, at the `[` that opens the page or at a comma. */
  private json = new JsonReader(NO_ROWS);

  constructor(columns: readonly TrinoColumn[], onAmbiguous: (text: string) => void) {
    this.columns = columns.map(({ name, type }) => ({ name, type: typeNamed(type) }));
    this.readers = columns.map((column) => valueReader(column, onAmbiguous));
    this.copies = Uint8Array.from(
      this.columns,
      ({ type }) => (type.array ? undefined : COPIES[type.kind]) ?? Copy.Never,
    );
  }

  get hasRows(): boolean {
    return this.json.at < this.json.bytes.length - 2;
  }

  begin(data: Buffer = NO_ROWS): void {
    this.json = new JsonReader(data);
  }

  values(): Row[] {
    const { json, readers } = this;
    const rows: Row[] = [];
    for (const stop = json.at + BATCH_BYTES; this.hasRows && json.at < stop; ) {
      json.at++;
      const row = json.value();
      if (!Array.isArray(row) || row.length !== readers.length) throw notTrino();
      rows.push(readers.map((read, index) => read(row[index] as Json)));
    }
    return rows;
  }

  /** At least one row. */
  encoded(limit: number, format: FormatValue): EncodedRows {
    let out = Buffer.allocUnsafe(Math.min(BATCH_BYTES, 2 * this.json.bytes.length));
    let [size, count] = [0, 0];
    while (count < limit && this.hasRows) {
      const rowAt = this.json.at;
      const end = this.encodeRow(out, size, format);
      if (end <= out.length) {
        size = end;
        count++;
        continue;
      }
      this.json.at = rowAt;
      if (count > 0) break;
      out = Buffer.allocUnsafe(end);
    }
    return { bytes: out.subarray(0, size), count };
  }

  /** Returns where the message ends. What falls past the end of `out` is dropped, as by any typed array. */
  private encodeRow(out: Buffer, start: number, format: FormatValue): number {
    const { json, copies } = this;
    const { bytes } = json;
    let at = json.at + 1;
    let end = start + 7;
    for (let column = 0; column < copies.length; column++) {
      if (bytes[at++] !== (column === 0 ? Byte.OpenList : Byte.Comma)) throw notTrino();
      const copy = copies[column] as Copy;
      const first = bytes[at];
      let length: number;
      if (first === Byte.N) {
        putInt32(out, end, -1);
        end += 4;
        at += 4;
        continue;
      }
      if (copy >= Copy.Text && first === Byte.Quote) {
        const copied = copyString(bytes, at + 1, out, end + 4);
        length = copied < 0 || copy === Copy.Text ? copied : usableLength(copy, bytes, at + 1, copied);
        if (length >= 0) at += copied + 2;
      } else if (copy === Copy.Integer || copy === Copy.Float) {
        length = copyNumber(bytes, at, out, end + 4);
        if (length >= 0) at += length;
        if (length > 2 && bytes[at - 2] === Byte.Dot && bytes[at - 1] === Byte.Zero) length -= 2;
      } else if (copy === Copy.Boolean) {
        out[end + 4] = first as number;
        length = 1;
        at += first === Byte.T ? 4 : 5;
      } else length = -1;
      if (length < 0) {
        json.at = at;
        const text = format(column, (this.readers[column] as ValueReader)(json.value()));
        length = Buffer.byteLength(text);
        if (end + 4 + length <= out.length) out.write(text, end + 4);
        at = json.at;
      }
      putInt32(out, end, length);
      end += 4 + length;
    }
    if (bytes[at] !== Byte.CloseList) throw notTrino();
    json.at = at + 1;
    out[start] = Backend.DataRow;
    putInt32(out, start + 1, end - start - 1);
    out[start + 5] = copies.length >> 8;
    out[start + 6] = copies.length;
    return end;
  }
}

function putInt32(out: Buffer, at: number, value: number): void {
  out[at] = value >> 24;
  out[at + 1] = value >> 16;
  out[at + 2] = value >> 8;
  out[at + 3] = value;
}

/** Its length, or -1 if it has an escape. */
function copyString(bytes: Buffer, from: number, out: Buffer, to: number): number {
  for (let at = from, target = to; at < bytes.length; at++) {
    const byte = bytes[at] as number;
    if (byte === Byte.Quote) return at - from;
    if (byte === Byte.Backslash) break;
    out[target++] = byte;
  }
  return -1;
}

/** Its length, or -1 if it has an exponent or is a string such as "NaN". */
function copyNumber(bytes: Buffer, from: number, out: Buffer, to: number): number {
  let at = from;
  let byte = bytes[at] as number;
  for (let target = to; byte >= Byte.Minus && byte <= Byte.Nine; byte = bytes[++at] as number) out[target++] = byte;
  return byte === Byte.Comma || byte === Byte.CloseList ? at - from : -1;
}

/** How much of a string PostgreSQL would write too, or -1 if it writes something else. */
function usableLength(copy: Copy, bytes: Buffer, from: number, length: number): number {
  if (copy === Copy.Decimal) {
    // An exponent is negative, and has one or two digits.
    return length > 3 && (bytes[from + length - 2] === Byte.Minus || bytes[from + length - 3] === Byte.Minus)
      ? -1
      : length;
  }
  // Years before 1000 include those BC, and one after 9999 has a sign.
  if (copy !== Copy.Time && ((bytes[from] as number) <= Byte.Zero || bytes[from + 4] !== Byte.Minus)) return -1;
  const whole = copy === Copy.Time ? 8 : 19;
  let kept = length;
  while (kept > whole && (bytes[from + kept - 1] === Byte.Zero || kept === whole + 1)) kept--;
  return kept;
}
