import { Readable } from 'node:stream';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { stringify } from 'csv-stringify/sync';
import type { TextRow } from '../connection/driver.js';
import type { StoredResult } from './stored-result.js';

const BATCH_ROWS = 1000;
const BATCH_BYTES = 256 * 1024;
/** Without it, Excel reads UTF-8 in the system's own code page. */
const BYTE_ORDER_MARK = '\ufeff';
/** What a spreadsheet may take for a formula, also behind spaces and in full width. */
const FORMULA = /^\s*[=+\-@＝＋－＠]|^[\t\r\n]/;
/** Where the list separator is a semicolon or a tab, a spreadsheet ignores our quotes and begins a cell after one. */
const LATER_FORMULA = /([;\t\r\n])(?=[ "]{0,16}[=+\-@＝＋－＠])/g;
const NUMBER = /^-?(\d+(\.\d+)?(e[+-]?\d+)?|Infinity)$/i;

export function csvOf(result: StoredResult): Readable {
  return Readable.from(batches(result), { objectMode: false });
}

async function* batches(result: StoredResult): AsyncIterable<string> {
  const isNumber = result.columns.map((column) => column.is_number);
  yield BYTE_ORDER_MARK + lines([result.columns.map(({ name }) => name)], []);
  for (let offset = 0; offset < result.rowCount; await nextTurn()) {
    const rows = result.page(offset, BATCH_ROWS, BATCH_BYTES);
    offset += rows.length;
    yield lines(rows, isNumber);
  }
}

/** As in PostgreSQL's CSV, NULL is an empty field and an empty text is `""`. */
function lines(rows: readonly TextRow[], isNumber: readonly boolean[]): string {
  const cells = rows.map((row) =>
    row.map((value, index) => (value === null || (isNumber[index] && NUMBER.test(value)) ? value : asText(value))),
  );
  return stringify(cells, { record_delimiter: 'windows', quoted_match: /^$|[;\t\r\n]/ });
}

function asText(value: string): string {
  return `${FORMULA.test(value) ? "'" : ''}${value.replace(LATER_FORMULA, "$1'")}`;
}
