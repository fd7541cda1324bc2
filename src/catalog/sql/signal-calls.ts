import { bare, isName, type Token } from '../../engines/duckdb/lexer.js';
import { SqlError } from '../../errors.js';
import { SIGNAL_FUNCTIONS } from '../signals.js';

const STARTS_QUERY: ReadonlySet<string> = new Set(['select', 'from', 'with']);
const ENDS_SELECT_LIST: ReadonlySet<string> = new Set(['from', 'where', 'group', 'having', 'qualify', 'order']);
const DROPS_ROWS: ReadonlySet<string> = new Set(['limit', 'offset', 'fetch']);

/**
 * DuckDB computes a select list before ORDER BY and LIMIT, leaves out a subquery's unused columns, and tries conditions
 * in any order. So only a call in the outermost select list, with no limit after it, signals just the chosen clients.
 */
export function checkSignalCalls(tokens: readonly Token[]): void {
  /** For the query and each open bracket: whether it lies in the outermost select list. */
  const inSelectList = [false];
  let called: string | undefined;
  let dropsRows = false;
  for (const [at, token] of tokens.entries()) {
    const [word, before, after] = [bare(token), bare(tokens[at - 1]), bare(tokens[at + 1])];
    const isOutermost = inSelectList.length === 1;
    if (word === '(') inSelectList.push(inSelectList.at(-1) === true && !STARTS_QUERY.has(after));
    else if (word === ')' && !isOutermost) inSelectList.pop();
    else if (word === 'select') inSelectList[inSelectList.length - 1] = isOutermost;
    else if (isOutermost && DROPS_ROWS.has(word)) dropsRows = true;
    else if (isOutermost && ENDS_SELECT_LIST.has(word) && before !== 'distinct') inSelectList[0] = false;
    else if (isName(token) && after === '(' && SIGNAL_FUNCTIONS.some((name) => name === token.value.toLowerCase())) {
      called = token.value;
      if (!inSelectList.at(-1)) throw misplaced(called);
    }
  }
  if (called !== undefined && dropsRows) throw misplaced(called);
}

function misplaced(name: string): SqlError {
  const message = `on system tables, ${name} must be in the outermost select list, of a query without LIMIT or OFFSET`;
  return new SqlError('0A000', message, {
    hint: `Choose the clients in a subquery: SELECT ${name}(pid) FROM (SELECT pid FROM hg_stat_activity …) AS chosen.`,
  });
}
