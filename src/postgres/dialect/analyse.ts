import { parseSync } from 'libpg-query';
import type { Shape } from '../../statement/shape.js';
import { analyseStatement, type Context } from './analyse-statement.js';
import { literalValue } from './literal-value.js';
import { skeletonOf } from './skeleton.js';
import { rangesOf, splitTokens } from './split.js';
import type { Statement } from './statement.js';
import { eachToken, type Source, type Token, type Tokens } from './tokens.js';

export interface Analysis {
  readonly shape: Shape;
  /** False if a literal's value decided something, so that the shape holds for this text only. */
  readonly reusable: boolean;
  /** False if a limit was reached, and some statement was judged by its keywords for that reason. */
  readonly complete: boolean;
  /** The start and end offset of each statement. */
  readonly ranges: readonly number[];
}

export interface Limits {
  /** A text with more is taken as one statement that does not parse. */
  readonly tokens: number;
  /** Skeleton bytes for the parser, over all statements. Those that do not fit are not parsed. */
  readonly parserBytes: number;
  /** Bytes of the literals whose values are read, such as a DO body. Those that do not fit are read as empty. */
  readonly valueBytes: number;
}

export const FULL_LIMITS: Limits = { tokens: 4_000_000, parserBytes: 4 * 1024 * 1024, valueBytes: Infinity };

const MAX_STATEMENTS = 100_000;
/** What one call of the parser costs besides its text, in bytes of text. */
const PARSER_CALL_BYTES = 32;

/** The parser's module must be loaded. The mere start of a text is taken as one statement that does not parse. */
export function analyse(source: Source, limits: Limits, isWhole = true): Analysis {
  const tokens: Token[] = [];
  let complete = isWhole;
  for (const token of eachToken(source)) {
    if (tokens.length >= limits.tokens) {
      complete = false;
      break;
    }
    tokens.push(token);
  }
  const split = complete ? splitTokens(tokens) : [];
  complete &&= split.length <= MAX_STATEMENTS;
  const statements = complete ? split : [tokens];
  const ranges = complete ? rangesOf(split) : [0, source.bytes.length];
  let budget = complete ? limits.parserBytes : 0;
  let valuesRead = 0;
  let valueBudget = limits.valueBytes;
  const context: Context = {
    readValue(literal: Token): string {
      valuesRead++;
      valueBudget -= literal.end - literal.start;
      complete &&= valueBudget >= 0;
      return valueBudget >= 0 ? literalValue(source, literal) : '';
    },
    parse(statement: Tokens): ReturnType<Context['parse']> {
      const skeleton = skeletonOf(statement, budget);
      complete &&= skeleton !== undefined;
      if (skeleton === undefined) return undefined;
      budget -= skeleton.sql.length + PARSER_CALL_BYTES;
      try {
        const [first, second] = parseSync(skeleton.sql).stmts ?? [];
        return first?.stmt !== undefined && second === undefined ? { node: first.stmt, skeleton } : undefined;
      } catch {
        return undefined;
      }
    },
  };
  // A script repeats a few statements many times.
  const known = new Map<string, Statement>();
  const analyseOnce = (statement: Tokens): Statement => {
    const key = statements.length === 1 ? '' : statement.map(({ kind, text }) => text || `\0${kind}`).join(' ');
    const valuesBefore = valuesRead;
    const result = known.get(key) ?? analyseOrGuess(statement, context);
    if (valuesRead === valuesBefore) known.set(key, result);
    return result;
  };
  const shape = { statements: statements.map(analyseOnce) };
  return { shape, reusable: valuesRead === 0, complete, ranges };
}

/** A tree can be too deep to walk even though the parser made it. */
function analyseOrGuess(tokens: Tokens, context: Context): Statement {
  try {
    return analyseStatement(tokens, context);
  } catch {
    return analyseStatement(tokens, { ...context, parse: (): undefined => undefined });
  }
}
