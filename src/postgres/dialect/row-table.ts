import type { Constraint, RowTable, TableColumn } from '../../statement/rows/table.js';
import { words } from '../../statement/words.js';
import type { Relation, RelationColumn, StoredConstraint } from './catalog.js';
import { BUILTIN_TYPES } from './type-match.js';

const KINDS: ReadonlyMap<number | undefined, TableColumn['kind']> = new Map(
  Object.entries({
    integer: 'int2 int4 int8',
    decimal: 'numeric',
    float: 'float4 float8',
    time: 'date timestamp timestamptz',
    text: 'text varchar bpchar',
    uuid: 'uuid',
  }).flatMap(([kind, types]) => types.split(' ').map((type) => [BUILTIN_TYPES.get(type), kind as TableColumn['kind']])),
);
const NODES_OF_BOUNDS = words('OPEXPR BOOLEXPR VAR CONST FUNCEXPR');
/** The casts among them keep the order of values. */
const CALLS_OF_BOUNDS = words('< <= > >= int2 int4 int8 numeric float8');

/** A domain counts as `other`, since it can have checks of its own. */
export function kindOf(type: number): TableColumn['kind'] {
  return KINDS.get(type) ?? 'other';
}

export function rowTableOf(relation: Relation): RowTable {
  const columns = relation.columns.toSorted((one, other) => one.number - other.number);
  const namesIn = (tree: string | null, listed: readonly number[] = []): string[] => {
    const mentioned = Array.from(tree?.matchAll(/:varattno (\d+)/g) ?? [], ([, number]) => Number(number));
    // Zero stands for the whole row.
    const isUsed = ({ number }: RelationColumn): boolean =>
      listed.includes(number) || mentioned.includes(number) || mentioned.includes(0);
    return columns.filter(isUsed).map(({ name }) => name);
  };
  return {
    schema: relation.schema ?? '',
    name: relation.name,
    columns: columns.map((column) => {
      const { name, definition: type, isNullable, generation } = column;
      const kind = kindOf(column.type);
      return { name, kind, type, scale: scaleOf(kind, type), isNullable, follows: namesIn(generation) };
    }),
    keys: relation.keys.filter((key) => key.every((name) => name !== null)),
    constraints: relation.constraints.map((constraint) => {
      const names = namesIn(constraint.tree, constraint.numbers ?? []);
      return { name: constraint.name, columns: names, kind: kindOfConstraint(constraint, names) };
    }),
    obstacle: obstacleOf(relation),
    version: relation.version,
  };
}

export function scaleOf(kind: TableColumn['kind'], type: string): number | undefined {
  const digits = kind === 'integer' ? '0' : kind === 'decimal' && /,\s*(\d+)\)$/.exec(type)?.[1];
  return digits ? Number(digits) : undefined;
}

function kindOfConstraint(
  { tree, calls, isValidCheck }: StoredConstraint,
  names: readonly string[],
): Constraint['kind'] {
  if (!isValidCheck || tree === null || /:boolop (?!and)|:constisnull true/.test(tree)) return 'other';
  const nodes = Array.from(tree.matchAll(/\{(\w+)/g), ([, node]) => node as string);
  if (!nodes.every((node) => NODES_OF_BOUNDS.has(node)) || !calls.every((name) => CALLS_OF_BOUNDS.has(name ?? ''))) {
    return 'other';
  }
  // Where the column stands on both sides of a comparison, a cast can make it hold for some values and not others.
  const comparisons = nodes.filter((node) => node === 'OPEXPR').length;
  if (names.length === 1 && nodes.filter((node) => node === 'VAR').length > comparisons) return 'other';
  return names.length === 1 && !/:constvalue \d+ \[[ 0]*[^ 0\]]/.test(tree) ? 'zero-bound' : 'bounds';
}

function obstacleOf(table: Relation): string | undefined {
  if (table.descendants.length > 0) return 'the table has partitions or children';
  if (table.kind !== 'r') return 'it writes to a view or a foreign table';
  if (table.hasTriggers) return 'the table has a trigger';
  if (table.hasRules) return 'the table has a rule';
  if (table.hasRowSecurity) return 'the table has row-level security';
  if (table.columns.some(({ definition }) => /^numeric\(\d+,-/.test(definition))) {
    return 'the table has a column that rounds whole numbers';
  }
  return table.mayLock ? undefined : 'its account lacks the UPDATE privilege on the whole table';
}
