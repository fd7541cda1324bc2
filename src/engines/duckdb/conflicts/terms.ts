import { bare, fold, isName, type Token } from '../lexer.js';

/** A token, or all that stands between a pair of brackets. */
export type Term = Token | Term[];

export function nest(tokens: readonly Token[]): Term[] {
  const open: Term[][] = [[]];
  for (const token of tokens) {
    const symbol = token.kind === 'symbol' ? token.value : '';
    const inner = open.at(-1) as Term[];
    if (symbol === '(' || symbol === '[' || symbol === '{') {
      const group: Term[] = [];
      inner.push(group);
      open.push(group);
    } else if (open.length > 1 && (symbol === ')' || symbol === ']' || symbol === '}')) open.pop();
    else inner.push(token);
  }
  return open[0] as Term[];
}

export function wordOf(term: Term | undefined): string {
  return Array.isArray(term) ? '' : bare(term);
}

/** DuckDB ignores case even in quoted names, and takes a string for a table's name. */
export function nameOf(term: Term | undefined): string | undefined {
  if (Array.isArray(term)) return undefined;
  return term?.kind === 'string' || isName(term) ? fold(term.value) : undefined;
}

/** The names in a term, or in a list of them. */
export function namesIn(term: Term | undefined): string[] {
  return Array.isArray(term) ? term.flatMap(namesIn) : [nameOf(term) ?? []].flat();
}

export function split(terms: readonly Term[], separator: string): Term[][] {
  const parts: Term[][] = [[]];
  for (const term of terms) {
    if (wordOf(term) === separator) parts.push([]);
    else parts.at(-1)?.push(term);
  }
  return parts;
}

/** Where these keywords first come in a row, or -1. */
export function find(terms: readonly Term[], ...words: string[]): number {
  return terms.findIndex((_, at) => words.every((word, ahead) => wordOf(terms[at + ahead]) === word));
}
