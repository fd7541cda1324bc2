import type { FormToken, Slot } from './form.js';

/** A token, with its slot if it is a value. */
export interface Piece extends FormToken {
  readonly slot: Slot | undefined;
}

export type Span = readonly Piece[];

export function spanOf(tokens: readonly FormToken[]): Span {
  const uses = new Map<number | undefined, number>();
  for (const { parameter } of tokens) uses.set(parameter, (uses.get(parameter) ?? 0) + 1);
  let literals = 0;
  let parameters = 0;
  return tokens.map((each, token) => {
    if (each.value === undefined) return { ...each, slot: undefined };
    const kind = each.value === 'parameter' ? 'parameter' : 'literal';
    const index = kind === 'literal' ? literals++ : (each.parameter ?? parameters++);
    const count = each.parameter === undefined ? 1 : (uses.get(each.parameter) as number);
    return { ...each, slot: { kind, index, token, uses: count, negated: false, casts: [] } };
  });
}

export function wordAt(span: Span, at: number): string {
  return span[at]?.word ?? '';
}

function nesting(word: string): number {
  if (word === '(' || word === '[') return 1;
  return word === ')' || word === ']' ? -1 : 0;
}

/** The first of these words from `from` on that is in no bracket opened since, or else the span's length. */
export function findOuter(span: Span, words: readonly string[], from = 0): number {
  let depth = 0;
  for (let at = from; at < span.length; at++) {
    const word = wordAt(span, at);
    if (depth === 0 && words.includes(word) && wordAt(span, at - 1) !== '.') return at;
    depth += nesting(word);
  }
  return span.length;
}

export function splitAt(span: Span, ...words: string[]): Span[] {
  const parts: Span[] = [];
  for (let from = 0; from <= span.length; ) {
    const to = findOuter(span, words, from);
    parts.push(span.slice(from, to));
    from = to + 1;
  }
  return parts;
}

/** What stands in the brackets that open at `at`, and the place after them. */
export function bracketAt(span: Span, at: number): { inner: Span; next: number } | undefined {
  const closer = wordAt(span, at) === '(' ? findOuter(span, [')'], at + 1) : span.length;
  return closer < span.length ? { inner: span.slice(at + 1, closer), next: closer + 1 } : undefined;
}

export function unwrap(span: Span): Span {
  const bracket = bracketAt(span, 0);
  return bracket?.next === span.length ? unwrap(bracket.inner) : span;
}

/** The arguments, if the whole span is a call of one of these functions. */
export function argumentsOf(span: Span, ...functions: string[]): Span[] | undefined {
  const bracket = functions.includes(wordAt(span, 0)) ? bracketAt(span, 1) : undefined;
  if (bracket?.next !== span.length) return undefined;
  return bracket.inner.length === 0 ? [] : splitAt(bracket.inner, ',');
}

export function dottedNameAt(span: Span, from: number): { parts: string[]; next: number } | undefined {
  const parts: string[] = [];
  for (let at = from; ; at += 2) {
    const name = span[at]?.name;
    if (name === undefined) return undefined;
    parts.push(name);
    if (wordAt(span, at + 1) !== '.') return { parts, next: at + 1 };
  }
}
