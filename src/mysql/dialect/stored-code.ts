import { readBody } from './body.js';
import { TextContext } from './context.js';
import { Kind } from './lexer.js';
import type { MysqlRules } from './statement.js';
import { tokenize } from './tokens.js';
import { NO_USAGE, Trait, type Usage, withTraits } from './usage.js';
import { UsageScan } from './usage-scan.js';

const UNREADABLE = withTraits(NO_USAGE, Trait.Opaque);
/** Bodies are read on the main thread. */
const MAX_TOKENS = 20_000;
/** What a misread quote could hide. */
const LOOKS_LIKE_CODE = /;\s*\w|:=|\w\(|\binto\s*@/i;

export interface Flavour {
  readonly isMariaDb: boolean;
  readonly version: number;
}

export function rulesOf({ isMariaDb, version }: Flavour, standardStrings: boolean, ansiQuotes: boolean): MysqlRules {
  return { dialect: 'mysql', encoding: 'utf8mb4', standardStrings, ansiQuotes, isMariaDb, version };
}

/** What a routine or trigger uses. The catalog gives no body to an account that may not see it. */
export function usageOfBody(
  body: string | null | undefined,
  sqlMode: string,
  parameters: readonly string[],
  flavour: Flavour,
): Usage {
  if (!body || sqlMode.includes('ORACLE')) return UNREADABLE;
  // Whatever the mode was, a backslash in a body that the catalog shows escapes no quote.
  const source = { bytes: Buffer.from(body), rules: rulesOf(flavour, true, sqlMode.includes('ANSI_QUOTES')) };
  const { tokens, isWhole } = tokenize(source, MAX_TOKENS);
  // MySQL does not double a quote inside a string either, so that it seems to end the string.
  const mayMisread =
    !flavour.isMariaDb &&
    tokens.some(
      ({ kind, start, end }) =>
        kind === Kind.String && LOOKS_LIKE_CODE.test(source.bytes.toString('latin1', start, end)),
    );
  if (!isWhole || mayMisread || tokens.at(-1)?.kind === Kind.Broken) return UNREADABLE;
  return readBody(tokens, new TextContext(source, { count: 0, bytesLeft: 0 }).inProgram(parameters)).usage;
}

/** What a view's query uses. The server has written it out, in its own way. */
export function usageOfExpression(definition: string | null | undefined, flavour: Flavour): Usage {
  if (!definition) return UNREADABLE;
  const { tokens, isWhole } = tokenize(
    { bytes: Buffer.from(definition), rules: rulesOf(flavour, false, false) },
    MAX_TOKENS,
  );
  const usage = new UsageScan(tokens, flavour.isMariaDb).scan(0).usage();
  return isWhole && !(usage.traits & Trait.Unknown) ? usage : UNREADABLE;
}
