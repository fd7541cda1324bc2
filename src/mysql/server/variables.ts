import {
  DECIMAL_TYPES,
  type FieldType,
  FLOAT_TYPES,
  INTEGER_TYPES,
  readColumnDefinition,
} from '../protocol/columns.js';
import type { Answer } from './answer.js';

const NUMERIC: ReadonlySet<FieldType> = new Set([...INTEGER_TYPES, ...DECIMAL_TYPES, ...FLOAT_TYPES]);
/** MariaDB casts a boolean variable to these. One spelling keeps equal states equal. */
const SWITCHES: ReadonlyMap<string, string> = new Map([
  ['OFF', '0'],
  ['ON', '1'],
]);

/**
 * Selects expressions so that `literalsOf` can read them in any session. Bytes escape `character_set_results`, and the
 * LIMIT overrides `sql_select_limit`.
 */
export function selectValues(expressions: readonly string[]): string {
  return `SELECT ${expressions.map((each) => `${each}, CAST(${each} AS BINARY)`).join(', ')} LIMIT 1`;
}

export function sessionVariable(name: string): string {
  return `@@session.${name}`;
}

/** Empty if the query failed. */
export function valuesOf(answer: Answer): (Buffer | null)[] {
  return answer.takeFields().filter((_field, index) => index % 2 === 1);
}

/** The same as SQL literals, which mean one thing under every sql_mode and character set. */
export function literalsOf(answer: Answer, values: readonly (Buffer | null)[] = valuesOf(answer)): string[] {
  return values.map((value, index) => {
    if (value === null) return 'NULL';
    const text = value.toString('latin1');
    const { name, type, collation } = readColumnDefinition(answer.definitions[2 * index] as Buffer);
    // This variable really holds a collation, which labels every column of text. Its name leaves that out.
    if (name === sessionVariable('character_set_results')) return `${collation}`;
    const number = NUMERIC.has(type) ? (SWITCHES.get(text) ?? text) : '';
    if (/^[-+.\de]+$/i.test(number)) return number;
    return /^[\w ,.:=+*/-]+$/.test(text) ? `'${text}'` : `_utf8mb4 x'${value.toString('hex')}'`;
  });
}
