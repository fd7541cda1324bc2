import { isAscii } from 'node:buffer';
import { lastingCopy } from '../../statement/lasting-copy.js';
import type { FixedPlan, Plan } from '../../statement/plan.js';
import type { SqlText, StatementShape } from '../../statement/shape.js';
import { MINUS, QUOTE, SEMICOLON } from './characters.js';
import { isAsciiSafe } from './encodings.js';
import { integerKind, isLiteral, Kind, Lexer } from './lexer.js';
import { mentionsRelativeTime } from './literal-value.js';
import { ReadText } from './sql-text.js';
import { detailsOf } from './statement.js';
import { INT4, INT8, NUMERIC } from './type-match.js';

export interface LiftedStatement {
  /** Equal for equal SQL, parameter types and column types. */
  readonly key: string;
  readonly sql: Buffer;
  readonly parameterTypes: readonly number[];
}

export interface LiftedRead {
  readonly statement: LiftedStatement;
  /** Flat start and end pairs into the text's bytes. Each is one parameter's value in text format. */
  readonly ranges: readonly number[];
}

/** Past this many, a number that stays in the SQL changes too often for preparing to pay. */
const MAX_VARIANTS = 16;
const MAX_KEPT_LENGTH = 256;
const MAX_TEXT_BYTES = 16 * 1024;
/** One letter for the type of each parameter, in a variant's name. */
export const PARAMETER_TYPES: Readonly<Record<string, number>> = { i: INT4, l: INT8, n: NUMERIC, s: 0 };

/** Each plan's statements, by the types of their parameters and the numbers that stay in their SQL. */
const variantsByPlan = new WeakMap<FixedPlan, Map<string, LiftedStatement>>();

/** A point read as a prepared statement and its values, or undefined if the text must be relayed as it is. */
export function liftLiterals(text: SqlText, { fixed }: Plan): LiftedRead | undefined {
  const { bytes, rules, shape } = text;
  const literals = text instanceof ReadText ? text.literals : undefined;
  if (literals === undefined || fixed?.kind !== 'shared-read' || shape.statements.length !== 1) return undefined;
  if (bytes.length > MAX_TEXT_BYTES || !rules.standardStrings || !isAsciiSafe(rules.encoding)) return undefined;
  const lifts = detailsOf(shape.statements[0] as StatementShape).point?.lifts;
  if (lifts === undefined) return undefined;

  let ranges: number[] | undefined;
  let types = '';
  let kept = '';
  for (let index = 0; index < lifts.length; index++) {
    const kind = literals[3 * index] as Kind;
    let start = literals[3 * index + 1] as number;
    let end = literals[3 * index + 2] as number;
    if (lifts[index] === 'kept') {
      kept += ` ${bytes.toString('latin1', start, end)}`;
      continue;
    }
    if (lifts[index] === 'signed' && bytes[--start] !== MINUS) return undefined;
    const type = kind === Kind.String ? stringType(bytes, start++, end--) : numberType(bytes, start, end, kind);
    if (type === undefined) return undefined;
    types += type;
    if (ranges === undefined) ranges = [start, end];
    else ranges.push(start, end);
  }
  if (ranges === undefined || kept.length > MAX_KEPT_LENGTH) return undefined;

  let variants = variantsByPlan.get(fixed);
  if (variants === undefined) {
    variants = new Map();
    variantsByPlan.set(fixed, variants);
  }
  const variant = types + kept;
  let statement = variants.get(variant);
  if (statement === undefined) {
    if (variants.size >= MAX_VARIANTS) return undefined;
    statement = liftedStatement(text, ranges, types, fixed);
    variants.set(variant, statement);
  }
  return { statement, ranges };
}

/** Only a string whose bytes are its value: no prefix, doubled quote or continuation. */
function stringType(bytes: Buffer, start: number, end: number): string | undefined {
  if (bytes[start] !== QUOTE) return undefined;
  let hasWOrY = false;
  for (let at = start + 1; at < end - 1; at++) {
    const byte = bytes[at] as number;
    if (byte === QUOTE) return undefined;
    hasWOrY ||= (byte | 0x20) === 0x77 || (byte | 0x20) === 0x79;
  }
  // Each relative time has one of those letters, and most keys are spared the decoding.
  return hasWOrY && mentionsRelativeTime(bytes.toString('latin1', start, end)) ? undefined : 's';
}

export function numberType(bytes: Buffer, start: number, end: number, kind: Kind): string | undefined {
  let isInteger = true;
  for (let at = bytes[start] === MINUS ? start + 1 : start; at < end; at++) {
    const byte = bytes[at] as number;
    // Underscores and other bases than ten mean different things to different server versions.
    if (byte > 0x39 && (kind !== Kind.Numeric || (byte | 0x20) !== 0x65)) return undefined;
    isInteger &&= byte >= 0x30 && byte <= 0x39;
  }
  // The least integer of a type is in range only with its sign.
  const needsSign = kind !== Kind.Int4 && isInteger && bytes[start] === MINUS;
  const signed = needsSign ? integerKind(bytes.toString('latin1', start, end)) : kind;
  if (signed === Kind.Int4) return 'i';
  return signed === Kind.Int8 ? 'l' : 'n';
}

/** Comments belong to one client's text, so all but hints are left out. */
function liftedStatement(
  { bytes, rules }: SqlText,
  ranges: readonly number[],
  types: string,
  fixed: FixedPlan,
): LiftedStatement {
  const lexer = new Lexer(bytes, rules);
  let sql = '';
  let lifted = 0;
  let copied = 0;
  for (let kind = lexer.next(); kind !== Kind.End; kind = lexer.next()) {
    const { start, end } = lexer;
    if ((kind === Kind.Comment && !lexer.isHint()) || bytes[start] === SEMICOLON) continue;
    if (end <= (ranges[2 * lifted] ?? Infinity)) {
      sql += (start > copied ? ' ' : '') + bytes.toString('latin1', start, end);
      copied = end;
    } else if (isLiteral(kind)) sql += ` $${++lifted}`;
  }
  const encoded = Buffer.from(sql.replace(/^ /, ''), 'latin1');
  return {
    key: `${types}:${fixed.columnTypes}:${isAscii(encoded) ? '' : rules.encoding}:${sql}`,
    sql: lastingCopy(encoded),
    parameterTypes: Array.from(types, (letter) => PARAMETER_TYPES[letter] as number),
  };
}
