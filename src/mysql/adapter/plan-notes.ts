import { readColumnDefinition } from '../protocol/columns.js';
import { counted } from '../protocol/fields.js';
import { PayloadReader } from '../protocol/reader.js';
import { joinRow, splitRow } from './rows.js';

const SEPARATOR = '; ';

/**
 * The rows of a server's EXPLAIN with `lines` added: to the first row's Extra in the tabular form, and as further
 * rows in the tree form. A JSON plan, and any other form, stays as it is.
 */
export function annotatePlan(columns: Buffer[], rows: Buffer[], lines: readonly string[], binary: boolean): Buffer[] {
  const [first, ...others] = rows;
  if (!first || lines.length === 0) return rows;
  const definitions = columns.map(readColumnDefinition);
  const types = definitions.map(({ type }) => type);
  const fields = splitRow(first, types, binary);
  const at = columns.length === 1 ? 0 : definitions.findIndex(({ name }) => name === 'Extra');
  if (at < 0) return rows;
  const field = fields[at];
  const said = field ? new PayloadReader(field).counted() : Buffer.alloc(0);
  if (columns.length === 1) {
    // `explain_format` can make a plain EXPLAIN answer in JSON.
    if (said.toString('latin1', 0, 1) === '{') return rows;
    return [...rows, ...lines.map((line) => joinRow([counted(line)], binary))];
  }
  const added = Buffer.from((said.length > 0 ? SEPARATOR : '') + lines.join(SEPARATOR));
  return [joinRow(fields.with(at, counted(Buffer.concat([said, added]))), binary), ...others];
}
