import type { SqlText, StatementShape } from '../statement/shape.js';
import type { Route } from './router.js';

/** Adds rows to each text EXPLAIN of a routed text. `rowsFor` gets the statement under the EXPLAIN, and its place. */
export function explainAlso(
  { explanations }: Route,
  text: SqlText,
  rowsFor: (explained: StatementShape, index: number) => readonly string[],
): void {
  for (const [index, rows] of explanations ?? []) {
    const action = text.shape.statements[index]?.action;
    if (action?.kind === 'explain') explanations?.set(index, [...rows, ...rowsFor(action.inner, index)]);
  }
}
