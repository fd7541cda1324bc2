import { closerOf, nameOf, nesting, type Tokens, textAt, words } from '../dialect/tokens.js';

/** A WITH query that its statement reads more than once, and whose author left its evaluation to the engine. */
export interface RepeatedCte {
  readonly name: string;
  /** The offset of the bracket that opens its body. */
  readonly bodyAt: number;
}

const OPENS_FROM = words('from join table');
const ENDS_FROM = words('select where group having window qualify order limit offset fetch union intersect except');
/** These choose among rows or depend on their order, so two evaluations of one query may differ. */
const CHOOSING = words(`
  limit offset fetch over qualify any_value arbitrary first last mode min_by max_by arg_min arg_max argmin argmax
  list array array_agg string_agg listagg group_concat json_agg jsonb_agg json_object_agg jsonb_object_agg xmlagg`);

/** Works on tokens, since PostgreSQL's parser does not know all of DuckDB's syntax. */
export function repeatedCtes(tokens: Tokens): RepeatedCte[] {
  const uses = tableUses(tokens);
  const found: RepeatedCte[] = [];
  for (const [at, { text }] of tokens.entries()) {
    if (text !== 'with' || textAt(tokens, at + 1) === 'recursive') continue;
    let scopeEnd: number | undefined;
    for (let cte = definitionAt(tokens, at + 1); cte; ) {
      const { name, opener, closer, isDecided } = cte;
      scopeEnd ??= closerOf(tokens, closer);
      const end = scopeEnd;
      const count = uses.get(name.toLowerCase())?.filter((use) => use > closer && use < end).length ?? 0;
      if (count > 1 && !isDecided) found.push({ name, bodyAt: tokens[opener]?.start as number });
      cte = textAt(tokens, closer + 1) === ',' ? definitionAt(tokens, closer + 2) : undefined;
    }
  }
  return found.sort((one, other) => one.bodyAt - other.bodyAt);
}

/** Whether some WITH query might give other rows if it ran a second time. One can read another, so all count. */
export function choosesRows(tokens: Tokens): boolean {
  const opensBody = (at: number): boolean =>
    textAt(tokens, at) === '(' && /^(?:as|materialized)$/.test(textAt(tokens, at - 1));
  let bodyEnd = 0;
  return tokens.some(({ text }, at) => {
    if (at > bodyEnd && opensBody(at)) bodyEnd = closerOf(tokens, at);
    return at < bodyEnd && (CHOOSING.has(text) || (text === 'distinct' && textAt(tokens, at + 1) === 'on'));
  });
}

interface Definition {
  readonly name: string;
  readonly opener: number;
  readonly closer: number;
  readonly isDecided: boolean;
}

/** `name [(columns)] AS [[NOT] MATERIALIZED] (body)` */
function definitionAt(tokens: Tokens, at: number): Definition | undefined {
  const name = nameOf(tokens[at]);
  const as = textAt(tokens, at + 1) === '(' ? closerOf(tokens, at + 1) + 1 : at + 1;
  let opener = as + 1;
  for (const word of ['not', 'materialized']) if (textAt(tokens, opener) === word) opener++;
  if (name === undefined || textAt(tokens, as) !== 'as' || textAt(tokens, opener) !== '(') return undefined;
  return { name, opener, closer: closerOf(tokens, opener), isDecided: opener > as + 1 };
}

/** Where each bare name stands as a table, by the name in lower case. */
function tableUses(tokens: Tokens): Map<string, number[]> {
  const uses = new Map<string, number[]>();
  const inFrom = [false];
  let expectsTable = false;
  for (const [at, token] of tokens.entries()) {
    const { text } = token;
    const name: string | undefined =
      expectsTable && !/^[.(]$/.test(textAt(tokens, at + 1)) ? nameOf(token)?.toLowerCase() : undefined;
    if (name !== undefined && !uses.get(name)?.push(at)) uses.set(name, [at]);
    const opens: boolean = OPENS_FROM.has(text) && textAt(tokens, at - 1) !== 'distinct';
    if (nesting(text) > 0) inFrom.push(expectsTable);
    else if (nesting(text) < 0) inFrom.pop();
    else if (opens || ENDS_FROM.has(text)) inFrom.splice(-1, 1, opens);
    expectsTable = opens || ((text === ',' || text === '(') && inFrom.at(-1) === true);
  }
  return uses;
}
