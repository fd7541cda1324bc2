import type { Statement } from './statement.js';
import type { Source, Token, Tokens } from './tokens.js';

/** What one kind of statement says of itself. The rest has defaults, or follows from its usage. */
export type Reading = Partial<Statement>;

export interface Context {
  readonly isMariaDb: boolean;
  /** The names that a stored program has declared, in lower case. Undefined outside one. */
  readonly locals: Set<string> | undefined;
  /** The shape then holds for this text only. Undefined if the value is too long to read here. */
  readValue(literal: Token): Source | undefined;
  /** Analyses a statement within this one: its own tokens, or the value of a literal. */
  inner(statement: Tokens | Source | undefined): Statement;
  /** The context for the statements of a block or a stored program with these parameters. */
  inProgram(parameters?: readonly string[]): Context;
}
