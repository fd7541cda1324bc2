import { isAscii } from 'node:buffer';
import type { Plan } from '../../statement/plan.js';
import type { SqlText } from '../../statement/shape.js';
import { MINUS, QUOTE, SEMICOLON } from './characters.js';
import { isAsciiSafe } from './encodings.js';
import { integerKind, isLiteral, isNumber, Kind, Lexer } from './lexer.js';
import { detailsOf } from './statement.js';
import { mentionsRelativeTime } from './tokens.js';
import { INT4, INT8, NUMERIC } from './type-match.js';

export interface LiftedStatement {
  /** Equal for equal SQL and types. */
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
const MAX_TEXT_BYTES = 16 * 1024;
/** One letter for the type of each parameter, in a variant's name. */
const TYPES: Readonly<Record<string, number>> = { i: INT4, l: INT8, n: NUMERIC, s: 0 };

/** A point read as a prepared statement and its values, or undefined if the text must be relayed as it is. */
export function liftLiterals(text: SqlText, plan: Plan): LiftedRead | undefined {
  const { bytes, rules, shape } = text;
  if (plan.fixed?.kind !== 'shared-read' || shape.statements.length !== 1 || bytes.length > MAX_TEXT_BYTES)
    return undefined;
  if (!rules.standardStrings || !isAsciiSafe(rules.encoding)) return undefined;
  const { point, memo } = detailsOf(shape.statements[0] as (typeof shape.statements)[number]);
  if (point === undefined) return undefined;

  const ranges: number[] = [];
  let types = '';
  let kept = '';
  let index = 0;
  const lexer = new Lexer(bytes, rules);
  for (let kind = lexer.next(); kind !== Kind.End; kind = lexer.next()) {
    const { start } = lexer;
    if (kind === Kind.Comment || bytes[start] === SEMICOLON) continue;
    if (types.length < point.liftable.length && index === point.liftable[types.length]) {
      if (bytes[start] === MINUS) {
        kind = lexer.next();
        index++;
        if (lexer.start !== start + 1) return undefined;
      }
      const { end } = lexer;
      const type = kind === Kind.String ? stringType(bytes, start, end) : numberType(bytes, start, end, kind);
      if (type === undefined) return undefined;
      types += type;
      if (kind === Kind.String) ranges.push(start + 1, end - 1);
      else ranges.push(start, end);
    } else if (isNumber(kind)) kept += ` ${bytes.toString('latin1', start, lexer.end)}`;
    else if (isLiteral(kind) || kind === Kind.Parameter) return undefined;
    index++;
  }

  memo.lifted ??= new Map();
  const variant = types + kept;
  let statement = memo.lifted.get(variant);
  if (statement === undefined) {
    if (memo.lifted.size >= MAX_VARIANTS) return undefined;
    statement = liftedStatement(text, ranges, types);
    memo.lifted.set(variant, statement);
  }
  return { statement, ranges };
}

/** Only a string whose bytes are its value: no prefix, doubled quote or continuation. */
function stringType(bytes: Buffer, start: number, end: number): string | undefined {
  if (bytes[start] !== QUOTE) return undefined;
  const value = bytes.toString('latin1', start + 1, end - 1);
  return value.includes("'") || mentionsRelativeTime(value) ? undefined : 's';
}

function numberType(bytes: Buffer, start: number, end: number, kind: Kind): string | undefined {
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
function liftedStatement({ bytes, rules }: SqlText, ranges: readonly number[], types: string): LiftedStatement {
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
    key: `${types}:${isAscii(encoded) ? '' : rules.encoding}:${sql}`,
    sql: encoded,
    parameterTypes: Array.from(types, (letter) => TYPES[letter] as number),
  };
}
