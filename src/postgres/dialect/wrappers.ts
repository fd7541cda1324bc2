import { isLiteral } from './lexer.js';
import { closerOf, eachToken, nameOf, sourceOf, type Token, type Tokens, textAt, words } from './tokens.js';

// EXPLAIN and PREPARE are read from tokens, so that they are known even around a statement that does not parse.

const QUERY_STARTS = words('( select with values table from');
const OFF = words('false off 0');

export interface ExplainHead {
  readonly analyze: boolean;
  readonly asText: boolean;
  readonly innerStart: number;
}

export function explainHead(tokens: Tokens, readValue: (literal: Token) => string): ExplainHead | undefined {
  if (textAt(tokens, 0) !== 'explain') return undefined;
  if (textAt(tokens, 1) !== '(' || QUERY_STARTS.has(textAt(tokens, 2))) {
    const analyze = isAnalyze(textAt(tokens, 1));
    const next = analyze ? 2 : 1;
    return { analyze, asText: true, innerStart: textAt(tokens, next) === 'verbose' ? next + 1 : next };
  }
  const closer = closerOf(tokens, 1);
  const argumentOf = (option: number): string => {
    const token = tokens[textAt(tokens, option + 1) === '+' ? option + 2 : option + 1];
    if (token === undefined) return '';
    return (isLiteral(token.kind) ? readValue(token).replace(/^0+$/, '0') : (nameOf(token) ?? '')).toLowerCase();
  };
  let analyze = false;
  let asText = true;
  let isPlan = true;
  for (let at = 2; at < closer; at++) {
    const option = at === 2 || textAt(tokens, at - 1) === ',' ? nameOf(tokens[at]) : undefined;
    if (isAnalyze(option)) analyze = !OFF.has(argumentOf(at));
    else if (option === 'format') asText = argumentOf(at) === 'text';
    // Trino answers these with JSON and with a boolean.
    else if (option === 'type' && /^(io|validate)$/.test(argumentOf(at))) isPlan = false;
  }
  return { analyze, asText: asText && isPlan, innerStart: closer + 1 };
}

function isAnalyze(word: string | undefined): boolean {
  return word === 'analyze' || word === 'analyse';
}

export function prepareHead(tokens: Tokens): { readonly name: string; readonly innerStart: number } | undefined {
  const name = textAt(tokens, 0) === 'prepare' ? nameOf(tokens[1]) : undefined;
  if (name === undefined) return undefined;
  const as = textAt(tokens, 2) === '(' ? closerOf(tokens, 2) + 1 : 2;
  // Trino has FROM in place of AS.
  return /^(as|from)$/.test(textAt(tokens, as)) ? { name, innerStart: as + 1 } : undefined;
}

/** Trino's `EXECUTE name USING …`. */
export function executedName(tokens: Tokens): string | undefined {
  return textAt(tokens, 0) === 'execute' && textAt(tokens, 2) === 'using' ? nameOf(tokens[1]) : undefined;
}

/** The statement inside Trino's `EXECUTE IMMEDIATE '…'`. */
export function immediateStatement(tokens: Tokens, readValue: (literal: Token) => string): Tokens | undefined {
  const literal = textAt(tokens, 0) === 'execute' && textAt(tokens, 1) === 'immediate' ? tokens[2] : undefined;
  return literal && isLiteral(literal.kind) ? [...eachToken(sourceOf(readValue(literal)))] : undefined;
}
