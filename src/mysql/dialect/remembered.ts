import type { SqlText } from '../../statement/shape.js';
import { Kind, Lexer } from './lexer.js';
import { sourceOf } from './sql-text.js';
import { detailsOf } from './statement.js';
import { isCode, type Source, type Token, type Tokens, tokenAt, wordAt } from './tokens.js';
import { isOfSession, systemVariableAt } from './variables.js';

/** What a client's last statement left, which the connection that it has now does not know. */
export interface Remembered {
  readonly rowCount?: number | bigint;
  readonly foundRows?: number | bigint;
  readonly warningCount?: number;
  readonly errorCount?: number;
  readonly connectionId?: number;
}

const FUNCTIONS: ReadonlyMap<string, keyof Remembered> = new Map([
  ['row_count', 'rowCount'],
  ['found_rows', 'foundRows'],
  ['connection_id', 'connectionId'],
] as const);
const VARIABLES: ReadonlyMap<string, keyof Remembered> = new Map([
  ['warning_count', 'warningCount'],
  ['error_count', 'errorCount'],
] as const);
const SIGNED: ReadonlySet<keyof Remembered> = new Set(['rowCount', 'foundRows'] as const);

const REPLACED =
  /IF\(0,((?:[`"]?(?:row_count|found_rows|connection_id)\b[^)]*\))|@@[^,]*_count[`"]?),(?:-?\d+|CAST\(\d+ AS UNSIGNED\))\)/gi;

/** The first statement's tokens, without the values and commas that make up nearly all of a huge one. */
function namesOfFirst(source: Source): Tokens {
  const lexer = new Lexer(source.bytes, source.rules);
  const tokens: Token[] = [];
  let wanted = 0;
  for (let kind = lexer.next(); kind !== Kind.End; kind = lexer.next()) {
    if (!isCode(kind)) continue;
    const byte = String.fromCharCode(source.bytes[lexer.start] as number);
    if (byte === ';') break;
    if (kind === Kind.Word || kind === Kind.QuotedName || byte === '@' || byte === '.') wanted = 3;
    if (wanted-- > 0) tokens.push(tokenAt(source, lexer, kind, tokens.at(-1)));
  }
  return tokens;
}

function readingAt(tokens: Tokens, at: number): { field: keyof Remembered | undefined; last: number } | undefined {
  if (wordAt(tokens, at) === '@@') {
    const variable = systemVariableAt(tokens, at + 1);
    if (variable === undefined || !isOfSession(variable.scope)) return undefined;
    return { field: VARIABLES.get(variable.name), last: variable.next - 1 };
  }
  if (wordAt(tokens, at + 1) !== '(' || wordAt(tokens, at + 2) !== ')' || wordAt(tokens, at - 1) === '.')
    return undefined;
  return { field: FUNCTIONS.get(tokens[at]?.name?.toLowerCase() ?? ''), last: at + 2 };
}

/**
 * The text with these values in place of the calls and variables that would read them, in its first statement.
 * The original stays in a branch that is never taken, so that the result keeps its type. Undefined if nothing changed.
 */
export function withRemembered(text: SqlText, values: Remembered): Buffer | undefined {
  const [first] = text.shape.statements;
  if (first === undefined || !detailsOf(first).readsDiagnostics) return undefined;
  const tokens = namesOfFirst(sourceOf(text));
  const parts: Buffer[] = [];
  let copied = 0;
  for (const [at, { start }] of tokens.entries()) {
    const { field, last = at } = readingAt(tokens, at) ?? {};
    // Beside a table such as the process list, the id must be the server's own.
    if (field === undefined || (field === 'connectionId' && detailsOf(first).usesTables)) continue;
    if (values[field] === undefined) continue;
    const { end } = tokens[last] as Token;
    // As in `SELECT@@error_count`.
    const gap = /[\w$\x80-\xff]/.test(text.bytes.toString('latin1', start - 1, start)) ? ' ' : '';
    // Signed and unsigned together would make a decimal.
    const literal = SIGNED.has(field) ? values[field] : `CAST(${values[field]} AS UNSIGNED)`;
    parts.push(text.bytes.subarray(copied, start), Buffer.from(`${gap}IF(0,`));
    parts.push(text.bytes.subarray(start, end), Buffer.from(`,${literal})`));
    copied = end;
  }
  return parts.length === 0 ? undefined : Buffer.concat([...parts, text.bytes.subarray(copied)]);
}

/** The name that a result column would have had without `withRemembered`. */
export function originalName(columnName: Buffer): Buffer {
  if (!columnName.includes('IF(0,')) return columnName;
  return Buffer.from(columnName.toString('latin1').replace(REPLACED, '$1'), 'latin1');
}
