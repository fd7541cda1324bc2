import { dottedNameAt, nameOf, nesting, type Tokens, textAt, words } from '../dialect/tokens.js';

/** A WITH query. Its places are those of tokens. */
export interface Cte {
  readonly name: string;
  /** The brackets around its body. */
  readonly opener: number;
  readonly closer: number;
  /** The end of the query whose WITH defines it. */
  readonly scopeEnd: number;
  /** Its author has written MATERIALIZED or NOT MATERIALIZED. */
  readonly isDecided: boolean;
  readonly isRecursive: boolean;
}

/** A name that stands as a table. */
export interface TableUse {
  readonly at: number;
  readonly cte: Cte | undefined;
}

const OPENS_FROM = words('from join table');
const ENDS_FROM = words(`
  select with values where group having window qualify order limit offset fetch union intersect except`);
const BEFORE_A_TABLE = words('only lateral');
/** A FROM between their brackets is followed by a value. */
const TAKES_FROM = words('extract substring trim overlay');

/** Works on tokens, since PostgreSQL's parser does not know all of DuckDB's or Trino's syntax. */
export function tableUses(tokens: Tokens): TableUse[] {
  const ctes = ctesByName(tokens);
  const uses: TableUse[] = [];
  const levels = [{ inFrom: false, isCall: false }];
  let expectsTable = false;
  for (const [at, { text }] of tokens.entries()) {
    if (expectsTable && BEFORE_A_TABLE.has(text)) continue;
    const name = expectsTable && !OPENS_FROM.has(text) && !ENDS_FROM.has(text) ? dottedNameAt(tokens, at) : undefined;
    if (name && textAt(tokens, name.next) !== '(') {
      const named = name.parts.length === 1 ? ctes.get(name.name.toLowerCase()) : undefined;
      uses.push({ at, cte: named?.findLast((cte) => isInScope(cte, at)) });
    }
    const before = textAt(tokens, at - 1);
    if (nesting(text) > 0) levels.push({ inFrom: expectsTable, isCall: TAKES_FROM.has(before) });
    else if (nesting(text) < 0 && levels.length > 1) levels.pop();
    const level = levels.at(-1) as (typeof levels)[number];
    const isKeyword = before !== '.' && !level.isCall && textAt(tokens, at + 1) !== 'ordinality';
    const opens: boolean = isKeyword && OPENS_FROM.has(text) && before !== 'distinct';
    if (opens || (isKeyword && ENDS_FROM.has(text) && textAt(tokens, at + 2) !== 'zone')) level.inFrom = opens;
    expectsTable = opens || ((text === ',' || text === '(') && level.inFrom);
  }
  return uses;
}

function isInScope({ opener, closer, scopeEnd, isRecursive }: Cte, at: number): boolean {
  return at > (isRecursive ? opener : closer) && at < scopeEnd;
}

/** By the name in lower case. Of two whose scopes overlap, the inner comes last. */
function ctesByName(tokens: Tokens): Map<string, Cte[]> {
  const ends = levelEnds(tokens);
  const ctes = new Map<string, Cte[]>();
  for (const [at, { text }] of tokens.entries()) {
    if (text !== 'with') continue;
    const isRecursive = textAt(tokens, at + 1) === 'recursive';
    // `name [(columns)] AS [[NOT] MATERIALIZED] (body)`
    for (let next = isRecursive ? at + 2 : at + 1; ; ) {
      const name = nameOf(tokens[next]);
      const as = textAt(tokens, next + 1) === '(' ? (ends[next + 1] as number) + 1 : next + 1;
      let opener = as + 1;
      for (const word of ['not', 'materialized']) if (textAt(tokens, opener) === word) opener++;
      if (name === undefined || textAt(tokens, as) !== 'as' || textAt(tokens, opener) !== '(') break;
      const closer = ends[opener] as number;
      const cte = { name, opener, closer, scopeEnd: ends[at] as number, isDecided: opener > as + 1, isRecursive };
      if (!ctes.get(name.toLowerCase())?.push(cte)) ctes.set(name.toLowerCase(), [cte]);
      if (textAt(tokens, closer + 1) !== ',') break;
      next = closer + 2;
    }
  }
  return ctes;
}

/** For an opening bracket, the place of its closer. For other tokens, that of the bracket around them. */
function levelEnds(tokens: Tokens): number[] {
  const ends = new Array<number>(tokens.length);
  const closers: number[] = [];
  for (let at = tokens.length - 1; at >= 0; at--) {
    const change = nesting(textAt(tokens, at));
    if (change < 0) closers.push(at);
    ends[at] = (change > 0 ? closers.pop() : closers.at(-1)) ?? tokens.length;
  }
  return ends;
}
