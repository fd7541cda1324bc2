import { bare, type Token } from './lexer.js';

export const WRITES: ReadonlySet<string> = new Set(['insert', 'update', 'delete', 'merge']);
const QUERIES: ReadonlySet<string> = new Set(
  '( select with from values table pivot unpivot pivot_wider pivot_longer describe desc summarize'.split(' '),
);
const MODIFIERS: ReadonlySet<string> = new Set('or replace temp temporary unique unlogged recursive local'.split(' '));

export interface Command {
  /** The tag's words. */
  readonly name: string;
  readonly returnsRows: boolean;
  /** A query that may have a write in its WITH. */
  readonly mayWrite?: boolean;
}

export function commandOf(tokens: readonly Token[]): Command {
  const outer = outerWords(tokens);
  const first = bare(tokens[0]);
  const verb = first === 'with' ? (outer.find((word) => WRITES.has(word) || word === 'select') ?? first) : first;
  if (QUERIES.has(verb)) {
    const mayWrite = tokens.some((token, at) => WRITES.has(bare(token)) && /^[()]$/.test(bare(tokens[at - 1])));
    return { name: 'SELECT', returnsRows: true, mayWrite };
  }
  if (WRITES.has(verb)) return { name: verb.toUpperCase(), returnsRows: outer.includes('returning') };
  if (verb === 'truncate') return { name: 'TRUNCATE TABLE', returnsRows: false };
  if (verb === 'create' || verb === 'drop' || verb === 'alter') {
    const object = outer.slice(1).find((word) => !MODIFIERS.has(word)) ?? '';
    const fromQuery = verb === 'create' && object === 'table' && outer.includes('as');
    return { name: fromQuery ? 'SELECT' : `${verb} ${object}`.toUpperCase(), returnsRows: false };
  }
  return { name: verb.toUpperCase(), returnsRows: ['show', 'explain', 'call', 'pragma'].includes(verb) };
}

export function startsQuery(word: string): boolean {
  return QUERIES.has(word);
}

/** The keywords outside all parentheses. */
function outerWords(tokens: readonly Token[]): string[] {
  const words: string[] = [];
  let depth = 0;
  for (const token of tokens) {
    depth += Number(bare(token) === '(') - Number(bare(token) === ')');
    if (depth === 0 && token.kind === 'word') words.push(token.value);
  }
  return words;
}
