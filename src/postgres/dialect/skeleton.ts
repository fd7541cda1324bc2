import { opensInList } from './digest.js';
import { isLiteral, Kind } from './lexer.js';
import { closerOf, findOuter, nesting, type Token, type Tokens, textAt } from './tokens.js';

/** A statement as the parser gets it: a stand-in for each literal, and no repeated items in long lists. */
export interface Skeleton {
  readonly sql: string;
  /** The index of the statement's token at each of the parser's locations. */
  readonly tokenAt: ReadonlyMap<number, number>;
}

const STAND_INS: ReadonlyMap<Kind, string> = new Map([
  [Kind.Int4, '1'],
  [Kind.Int8, '9999999999'],
  [Kind.Numeric, '1.5'],
  [Kind.String, "'x'"],
  [Kind.BitString, "b'1'"],
  [Kind.NationalString, "n'x'"],
  [Kind.Junk, '\\'],
]);

/** Enough to tell a list of one item from a longer one. */
const ITEMS_ALWAYS_KEPT = 2;

/** Undefined if it would be longer than `maxBytes`. */
export function skeletonOf(tokens: Tokens, maxBytes: number): Skeleton | undefined {
  const parts: string[] = [];
  const tokenAt = new Map<number, number>();
  let length = 0;
  const copy = (from: number, to: number): void => {
    for (let at = from; at < to && length <= maxBytes; at++) {
      const { kind, text } = tokens[at] as Token;
      if (text === 'uescape' && tokens[at - 1]?.kind === Kind.String) at++;
      else {
        const part = STAND_INS.get(kind) ?? text;
        parts.push(part);
        tokenAt.set(length, at);
        length += Buffer.byteLength(part) + 1;
      }
    }
  };
  for (let at = 0; at < tokens.length && length <= maxBytes; ) {
    copy(at, at + 1);
    if (opensInList(tokens, at) || (textAt(tokens, at) === '[' && textAt(tokens, at - 1) === 'array')) {
      at = copyList(tokens, at + 1, itemEnd, copy);
    } else if (textAt(tokens, at) === 'values' && textAt(tokens, at + 1) === '(') {
      at = copyList(tokens, at + 1, rowEnd, copy);
    } else at++;
  }
  return length > maxBytes ? undefined : { sql: parts.join(' '), tokenAt };
}

function itemEnd(tokens: Tokens, from: number): number {
  return findOuter(tokens, from, (text) => text === ',' || nesting(text) < 0);
}

function rowEnd(tokens: Tokens, from: number): number {
  return textAt(tokens, from) === '(' ? Math.min(closerOf(tokens, from) + 1, tokens.length) : from;
}

/** Copies the items that show something new, and returns where the list ends. */
function copyList(
  tokens: Tokens,
  first: number,
  endOf: typeof itemEnd,
  copy: (from: number, to: number) => void,
): number {
  const seen = new Set<string>();
  for (let from = first, count = 0; ; count++) {
    const to = endOf(tokens, from);
    const outline = tokens.slice(from, to).map(outlineOf).join(' ');
    if (count < ITEMS_ALWAYS_KEPT || !seen.has(outline)) copy(count === 0 ? from : from - 1, to);
    seen.add(outline);
    if (textAt(tokens, to) !== ',') return to;
    from = to + 1;
  }
}

function outlineOf({ kind, text }: Token): string {
  return (isLiteral(kind) && kind !== Kind.Junk) || kind === Kind.Parameter || text === 'null' ? '?' : text;
}
