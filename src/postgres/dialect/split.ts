import { nesting, type Token, type Tokens, textAt } from './tokens.js';

/** The tokens of each statement that is not empty, without its semicolon. */
export function splitTokens(tokens: Iterable<Token>): Tokens[] {
  const statements: Tokens[] = [];
  let current: Token[] = [];
  let depth = 0;
  /** Where the BEGIN ATOMIC body that is open starts. Its semicolons do not end the statement. */
  let bodyStart: number | undefined;
  for (const token of tokens) {
    const { text } = token;
    if (text === ';' && depth <= 0 && bodyStart === undefined) {
      if (current.length > 0) statements.push(current);
      current = [];
      depth = 0;
      continue;
    }
    const previous = current.at(-1)?.text;
    if (text === 'end' && (previous === ';' || current.length === bodyStart)) bodyStart = undefined;
    else if (text === 'atomic' && previous === 'begin' && depth === 0 && createsRoutine(current)) {
      bodyStart ??= current.length + 1;
    }
    depth += nesting(text);
    current.push(token);
  }
  if (current.length > 0) statements.push(current);
  return statements;
}

function createsRoutine(tokens: Tokens): boolean {
  const object = textAt(tokens, textAt(tokens, 1) === 'or' ? 3 : 1);
  return textAt(tokens, 0) === 'create' && (object === 'function' || object === 'procedure');
}

/** The start and end offset of each statement, in one flat list. */
export function rangesOf(statements: readonly Tokens[]): number[] {
  return statements.flatMap((tokens) => [tokens[0]?.start ?? 0, tokens.at(-1)?.end ?? 0]);
}
