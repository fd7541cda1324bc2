import type { StatementShape } from './shape.js';

/** Work that may spill, as far as a statement's own text shows it. */
export interface Operators {
  readonly sorts: boolean;
  readonly hasWindow: boolean;
}

const QUOTED_NAME = /"[^"]*"|`[^`]*`/g;
/** After the call, or after its IGNORE NULLS. */
const WINDOW_CALL = /(?:\)| nulls) over [(\w]/;

/** In `WINDOW w AS (…)`. A query of a WITH starts otherwise. */
const WINDOW_STARTS: ReadonlySet<string | undefined> = new Set(['partition', 'order']);

const known: WeakMap<StatementShape, Operators> = new WeakMap();

export function operatorsOf(statement: StatementShape): Operators {
  const operators = known.get(statement) ?? findOperators(statement.normalized.replace(QUOTED_NAME, 'name'));
  known.set(statement, operators);
  return operators;
}

/** A window's own ORDER BY belongs to the window. */
function findOperators(normalized: string): Operators {
  const words = normalized.split(' ');
  const areWindows: boolean[] = [];
  let sorts = false;
  for (const [at, word] of words.entries()) {
    if (word === '(')
      areWindows.push(words[at - 1] === 'over' || (words[at - 1] === 'as' && WINDOW_STARTS.has(words[at + 1])));
    else if (word === ')') areWindows.pop();
    else sorts ||= word === 'order' && words[at + 1] === 'by' && !areWindows.at(-1);
  }
  return { sorts, hasWindow: WINDOW_CALL.test(normalized) };
}
