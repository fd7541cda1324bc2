import type { Token } from '../lexer.js';
import { find, nameOf, split, type Term, wordOf } from './terms.js';

/** Columns, each with the constant or parameter that it equals in every row that a statement changes. */
export type Equalities = readonly (readonly [column: string, value: Token])[];

/** With one of these, an AND need not join two conditions that must both hold. */
const NO_CONJUNCTION: ReadonlySet<string> = new Set(['or', 'between', 'case', 'select', 'from', 'lambda']);

/** Of the WHERE among these clauses. `alias` is what the statement calls its table. */
export function filterEqualities(clauses: readonly Term[], alias: string): Equalities {
  const [, condition] = split(split(clauses, 'returning')[0] as Term[], 'where');
  return condition === undefined ? [] : conjuncts(condition, alias);
}

/** Of `(columns) VALUES (one row) ON CONFLICT (key)`. */
export function upsertEqualities(clauses: readonly Term[]): Equalities {
  const [columns, values, row] = clauses;
  const key = find(clauses, 'on', 'conflict') === 3 ? clauses[5] : undefined;
  if (!Array.isArray(columns) || wordOf(values) !== 'values' || !Array.isArray(row) || !Array.isArray(key)) return [];
  const [keyNames, items] = [key.map(nameOf), split(row, ',')];
  return split(columns, ',').flatMap(([column], at) =>
    keyNames.includes(nameOf(column)) ? equality(column, items[at]) : [],
  );
}

function conjuncts(condition: readonly Term[], alias: string): Equalities {
  if (condition.some((term) => NO_CONJUNCTION.has(wordOf(term)))) return [];
  return split(condition, 'and').flatMap((part) => {
    if (part.length === 1 && Array.isArray(part[0])) return conjuncts(part[0], alias);
    const [column, operator, ...operand] = nameOf(part[0]) === alias && wordOf(part[1]) === '.' ? part.slice(2) : part;
    if (wordOf(operator) === '=') return equality(column, operand);
    const [list] = operand;
    return wordOf(operator) === 'in' && operand.length === 1 && Array.isArray(list) ? equality(column, list) : [];
  });
}

function equality(column: Term | undefined, operand: readonly Term[] | undefined): Equalities {
  const value = operand?.length === 1 ? operand[0] : undefined;
  if (column === undefined || value === undefined || Array.isArray(column) || Array.isArray(value)) return [];
  const name = column.kind === 'string' ? undefined : nameOf(column);
  return name !== undefined && ['number', 'string', 'parameter'].includes(value.kind) ? [[name, value]] : [];
}
