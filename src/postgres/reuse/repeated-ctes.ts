import { closerOf, type Tokens, textAt, words } from '../dialect/tokens.js';
import { type Cte, tableUses } from './table-uses.js';

/** A WITH query that its statement reads more than once, and whose author left its evaluation to the engine. */
export interface RepeatedCte {
  readonly name: string;
  /** The offset of the bracket that opens its body. */
  readonly bodyAt: number;
}

/** These choose among rows or depend on their order, so two evaluations of one query may differ. */
const CHOOSING = words(`
  limit offset fetch over qualify any_value arbitrary first last mode min_by max_by arg_min arg_max argmin argmax
  list array array_agg string_agg listagg group_concat json_agg jsonb_agg json_object_agg jsonb_object_agg xmlagg`);

export function repeatedCtes(tokens: Tokens): RepeatedCte[] {
  const uses = new Map<Cte, number>();
  for (const { cte } of tableUses(tokens)) if (cte) uses.set(cte, (uses.get(cte) ?? 0) + 1);
  return [...uses]
    .filter(([{ isDecided, isRecursive }, count]) => count > 1 && !isDecided && !isRecursive)
    .map(([{ name, opener }]) => ({ name, bodyAt: tokens[opener]?.start as number }))
    .sort((one, other) => one.bodyAt - other.bodyAt);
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
