import { analyseStatement, opaqueStatement } from './analyse-statement.js';
import type { Context } from './reading.js';
import type { Statement } from './statement.js';
import { literalBytes, type Source, type Token, type Tokens, tokenize, wordAt } from './tokens.js';

/** EXPLAIN within PREPARE within a block, and so on. */
const MAX_DEPTH = 4;

/** What the statements of one text have read of its literals. */
export interface ValuesRead {
  count: number;
  /** Below zero once a value was too long to read. */
  bytesLeft: number;
}

export class TextContext implements Context {
  constructor(
    private readonly source: Source,
    private readonly values: ValuesRead,
    readonly locals: Set<string> | undefined = undefined,
    private readonly depth = 0,
  ) {}

  get isMariaDb(): boolean {
    return this.source.rules.isMariaDb;
  }

  readValue(literal: Token): Source | undefined {
    this.values.count++;
    this.values.bytesLeft -= literal.end - literal.start;
    if (this.values.bytesLeft < 0 || literal.end === 0) return undefined;
    return { bytes: literalBytes(this.source, literal), rules: this.source.rules };
  }

  inner(statement: Tokens | Source | undefined): Statement {
    if (statement === undefined || this.depth >= MAX_DEPTH) return opaqueStatement([]);
    if (!('bytes' in statement)) {
      return analyseStatement(statement, new TextContext(this.source, this.values, this.locals, this.depth + 1));
    }
    const { tokens } = tokenize(statement);
    const withoutEnd = wordAt(tokens, tokens.length - 1) === ';' ? tokens.slice(0, -1) : tokens;
    return analyseStatement(withoutEnd, new TextContext(statement, this.values, undefined, this.depth + 1));
  }

  inProgram(parameters: readonly string[] = []): Context {
    return new TextContext(this.source, this.values, new Set(parameters), this.depth);
  }
}
