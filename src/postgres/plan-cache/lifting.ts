import { lastingCopy } from '../../statement/lasting-copy.js';
import type { SqlText } from '../../statement/shape.js';
import { MINUS, QUOTE, SEMICOLON } from '../dialect/characters.js';
import { isLiteral, Kind, Lexer } from '../dialect/lexer.js';
import { numberType, PARAMETER_TYPES } from '../dialect/lift.js';
import { literalValue, mentionsRelativeTime } from '../dialect/literal-value.js';
import { eachToken } from '../dialect/tokens.js';
import { isUndeclared } from '../dialect/type-match.js';
import type { Bind } from '../protocol/frontend.js';
import type { Form, Slot } from './form.js';

/** One text's values, split into those that stay in the SQL and those that travel as parameters. */
export interface Lifting {
  /** Equal for texts of one shape that give the same SQL and parameter types. */
  readonly variant: string;
  /** The client's parameters, and then the lifted literals. */
  readonly values: (Buffer | null)[];
  readonly types: number[];
  readonly uses: Form['parameters'];
  /** The parameter that each literal has become, from 1. Zero: it stays. */
  readonly numbers: readonly number[];
}

/** `literals`: their kinds and ranges. Undefined if the server must be left to judge the client's own messages. */
export function lift(
  { bytes }: SqlText,
  literals: readonly number[],
  form: Form,
  declared: readonly number[],
  given: Bind['values'],
): Lifting | undefined {
  const count = form.parameters.reduce((most, { index }) => Math.max(most, index + 1), declared.length);
  if (given.length !== count) return undefined;
  const types = given.map((_, index) => declared[index] ?? 0);
  if (form.parameters.some(({ index, isCast }) => isCast && !isUndeclared(types[index] ?? 0))) return undefined;
  const values = [...given];
  const uses: (Slot & { index: number })[] = [...form.parameters];
  const numbers: number[] = [];
  let kept = '';
  for (const [at, slot] of form.literals.entries()) {
    const [kind, start, end] = literals.slice(3 * at, 3 * at + 3) as [Kind, number, number];
    const written = bytes.toString('latin1', start, end);
    const parameter = !form.keepsLiterals && slot?.varies(written) && parameterOf(bytes, kind, start, end, slot.prefix);
    if (slot && parameter) {
      uses.push({ index: values.length, column: slot.column, isCast: slot.isCast });
      types.push(parameter.type);
    }
    numbers.push(parameter ? values.push(parameter.value) : 0);
    kept += parameter ? '\0' : `\0${written}`;
  }
  return { variant: `${types}${kept}`, values, types, uses, numbers };
}

function parameterOf(
  bytes: Buffer,
  kind: Kind,
  start: number,
  end: number,
  prefix: string | undefined,
): { value: Buffer; type: number } | undefined {
  if (kind === Kind.String) {
    const value = bytes.subarray(start + 1, end - 1);
    return bytes[start] === QUOTE && !value.includes(QUOTE) ? { value, type: 0 } : undefined;
  }
  const from = prefix ? start - 1 : start;
  const letter = !prefix || bytes[from] === MINUS ? numberType(bytes, from, end, kind) : undefined;
  return letter ? { value: bytes.subarray(from, end), type: PARAMETER_TYPES[letter] as number } : undefined;
}

/** What the server prepares for a variant. Comments belong to one client's text, so all but hints are left out. */
export class LiftedSql {
  readonly bytes: Buffer;
  /** It keeps a time such as `'now'`, which preparing would freeze. */
  readonly freezesTime: boolean = false;
  /** Where each token of the client's text has gone, in bytes. */
  private readonly starts: number[] = [];

  constructor(text: SqlText, form: Form, { numbers }: Lifting) {
    const lexer = new Lexer(text.bytes, text.rules);
    let sql = '';
    let literal = 0;
    let copied = 0;
    for (let kind = lexer.next(); kind !== Kind.End; kind = lexer.next()) {
      const { start, end } = lexer;
      if ((kind === Kind.Comment && !lexer.isHint()) || text.bytes[start] === SEMICOLON) continue;
      const number = isLiteral(kind) ? numbers[literal++] : 0;
      const prefix = number ? form.literals[literal - 1]?.prefix : undefined;
      if (prefix) sql = sql.slice(0, this.starts.at(-1));
      if (sql !== '' && !sql.endsWith(' ') && (number || start > copied)) sql += ' ';
      if (kind !== Kind.Comment) this.starts.push(sql.length);
      if (number) sql += prefix && prefix !== '-' ? `$${number}::${prefix}` : `$${number}`;
      else sql += text.bytes.toString('latin1', start, end);
      // A word may follow a string directly, but not a parameter.
      copied = number ? 0 : end;
      if (kind !== Kind.String || number) continue;
      this.freezesTime ||= mentionsRelativeTime(literalValue(text, { kind, start, end }));
    }
    this.bytes = lastingCopy(Buffer.from(sql, 'latin1'));
  }

  /** Moves an error's position, in characters from 1, to the same token of a client's text. */
  positionIn(text: SqlText, position: number): number {
    const offset = Buffer.byteLength([...this.bytes.toString()].slice(0, position - 1).join(''));
    const token = [...eachToken(text)].filter(({ text: word }) => word !== ';')[
      this.starts.findLastIndex((start) => start <= offset)
    ];
    return [...text.bytes.toString('utf8', 0, token?.start ?? 0)].length + 1;
  }
}
