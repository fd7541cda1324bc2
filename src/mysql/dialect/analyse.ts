import type { Shape } from '../../statement/shape.js';
import { analyseStatement, opaqueStatement } from './analyse-statement.js';
import { statementEnd } from './compound.js';
import { TextContext } from './context.js';
import { secretsStartOf } from './digest.js';
import { Kind } from './lexer.js';
import { withRowForm } from './row-form.js';
import type { Statement } from './statement.js';
import { type Source, type Tokens, tokenize } from './tokens.js';

export interface Analysis {
  readonly shape: Shape;
  /** False if a literal's value decided something, so that the shape holds for this text only. */
  readonly reusable: boolean;
  /** False if a limit was reached, and something was taken as unreadable for that reason. */
  readonly complete: boolean;
  /** The offset at which each statement ends: that of its semicolon, or the length of the text. */
  readonly ends: readonly number[];
}

export interface Limits {
  readonly tokens: number;
  /** Bytes of the literals whose values are read, such as that of a PREPARE. */
  readonly valueBytes: number;
}

export const FULL_LIMITS: Limits = { tokens: 32_000_000, valueBytes: 4 * 1024 * 1024 };

const MAX_STATEMENTS = 100_000;
/** The start of an unreadable text is enough to tell it from others. */
const MAX_OPAQUE_TOKENS = 10_000;
const MAX_SHARED_TOKENS = 1000;

/** Where a quote may end under one `sql_mode` or character set and not under another. */
const AMBIGUOUS: readonly (readonly [setting: string, pattern: RegExp])[] = [
  ['sql_mode', /\\['"]/],
  ['character_set_client', /[\x80-\xff][\\`]/],
];

/** The cautious reading of a text, from its start. */
export function unreadable(tokens: Tokens, length: number): Analysis {
  const shape = { statements: [opaqueStatement(tokens.slice(0, MAX_OPAQUE_TOKENS))] };
  return { shape, reusable: false, complete: false, ends: [length] };
}

export function analyse(source: Source, limits: Limits): Analysis {
  const { bytes } = source;
  const { tokens, isWhole, hintsAtIndexes } = tokenize(source, limits.tokens);
  if (!isWhole) return unreadable(tokens, bytes.length);
  const values = { count: 0, bytesLeft: limits.valueBytes };
  const context = new TextContext(source, values);
  const statements: Statement[] = [];
  const ends: number[] = [];
  // A script repeats a few statements many times.
  const known = new Map<string, Statement>();
  const analyseWhole = (part: Tokens): Statement => withRowForm(analyseStatement(part, context), part);
  const analyseOnce = (part: Tokens): Statement => {
    if (statements.length === 0 || part.length > MAX_SHARED_TOKENS) return analyseWhole(part);
    const key = JSON.stringify(part.map(({ kind, text, name }) => (text ? [text, name] : kind)));
    const valuesBefore = values.count;
    const statement = known.get(key) ?? analyseWhole(part);
    if (values.count === valuesBefore) known.set(key, statement);
    return statement;
  };
  const changed = new Set<string>();
  const last = tokens.findLastIndex(({ word }) => word !== ';');
  let isLost = false;
  for (let start = 0; start <= last; ) {
    let end = isLost || statements.length >= MAX_STATEMENTS ? undefined : statementEnd(tokens, start);
    // After a stray quote, what looks like the next statement may be the rest of a password.
    if (tokens[last]?.kind === Kind.Broken && secretsStartOf(tokens.slice(start, end)) !== undefined) end = undefined;
    const statement =
      end === undefined
        ? opaqueStatement(tokens.slice(start, start + MAX_OPAQUE_TOKENS))
        : analyseOnce(tokens.slice(start, end));
    const offset = tokens[end ?? tokens.length]?.start ?? bytes.length;
    statements.push(hintsAtIndexes ? { ...statement, point: undefined } : statement);
    ends.push(offset);
    start = (end ?? last) + 1;
    // The server reads each statement by the settings that those before it have left.
    for (const [setting, pattern] of AMBIGUOUS) {
      if (start > last || changed.has(setting) || !statement.settings.includes(setting)) continue;
      changed.add(setting);
      isLost ||= pattern.test(bytes.toString('latin1', offset));
    }
  }
  return { shape: { statements }, reusable: values.count + changed.size === 0, complete: values.bytesLeft >= 0, ends };
}
