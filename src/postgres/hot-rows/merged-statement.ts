import type { Replacements } from '../../hot-rows/job.js';
import { isNumber, type Kind } from '../dialect/lexer.js';
import { INT8, NUMERIC } from '../dialect/type-match.js';
import { isBinary } from '../protocol/frontend.js';
import type { Command } from './command.js';
import { type BoundValues, INTEGER_BYTES } from './values.js';

/** The client's own statement with other amounts. Undefined if one parameter would need two values. */
export function mergedStatement(own: BoundValues, replacements: Replacements): Command | undefined {
  const { bind, literals } = own;
  const values = [...bind.values];
  const types = [...own.types];
  const formats = values.map((_, index) => Number(isBinary(bind.parameterFormats, index)));
  const given = new Map<number, string>();
  let sql = own.sql.bytes.toString('latin1');
  // From the back, so that the places of the earlier literals hold.
  for (const { slot, text } of replacements.toSorted((one, other) => other.slot.index - one.slot.index)) {
    const { kind, index } = slot;
    if (kind === 'literal') {
      const literal = isNumber(literals[3 * index] as Kind) ? `(${text})` : `'${text}'`;
      sql = sql.slice(0, literals[3 * index + 1]) + literal + sql.slice(literals[3 * index + 2]);
      continue;
    }
    if ((given.get(index) ?? text) !== text) return undefined;
    given.set(index, text);
    values[index] = Buffer.from(text);
    formats[index] = 0;
    // Drivers declare the smallest type that holds one amount.
    if (INTEGER_BYTES[own.typeOf(slot) ?? '']) types[index] = text.includes('.') ? NUMERIC : INT8;
  }
  return { sql: Buffer.from(sql, 'latin1'), types, values, formats, resultFormats: bind.resultFormats };
}
