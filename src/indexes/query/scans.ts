import { fold } from '../../engines/duckdb/lexer.js';
import { descendants, type Node } from '../syntax-tree.js';

export type Operator = 'in' | 'any' | 'between' | '<' | '<=' | '>' | '>=';

export interface Comparison {
  readonly kind: 'comparison';
  /** Folded. The table need not have it. */
  readonly column: string;
  readonly operator: Operator;
  readonly operands: readonly Node[];
}

/** Never true where its columns are null, so it also holds on the nullable side of an outer join. */
export type Filter = Comparison | { readonly kind: 'all' | 'some'; readonly parts: readonly Filter[] };

/** A table in a FROM clause. Its rows that fail the filter make no difference to the answer. */
export interface Scan {
  readonly table: Node;
  readonly path: readonly string[];
  readonly filter: Filter;
}

const ANYTHING: Filter = { kind: 'all', parts: [] };
/** With the column on the left, and on the right. */
const OPERATORS: ReadonlyMap<string | undefined, readonly [Operator, Operator]> = new Map([
  ['COMPARE_EQUAL', ['in', 'in']],
  ['COMPARE_LESSTHAN', ['<', '>']],
  ['COMPARE_LESSTHANOREQUALTO', ['<=', '>=']],
  ['COMPARE_GREATERTHAN', ['>', '<']],
  ['COMPARE_GREATERTHANOREQUALTO', ['>=', '<=']],
] as const);
/** DuckDB orders all values, NaN too, so NOT turns a comparison into its opposite. */
const OPPOSITES: ReadonlyMap<string | undefined, string> = new Map([
  ['COMPARE_NOTEQUAL', 'COMPARE_EQUAL'],
  ['COMPARE_LESSTHAN', 'COMPARE_GREATERTHANOREQUALTO'],
  ['COMPARE_LESSTHANOREQUALTO', 'COMPARE_GREATERTHAN'],
  ['COMPARE_GREATERTHAN', 'COMPARE_LESSTHANOREQUALTO'],
  ['COMPARE_GREATERTHANOREQUALTO', 'COMPARE_LESSTHAN'],
  ['CONJUNCTION_AND', 'CONJUNCTION_OR'],
  ['CONJUNCTION_OR', 'CONJUNCTION_AND'],
]);
/** The sides whose rows count only where the ON condition holds. Other kinds of join are not looked into. */
const NARROWED_BY_ON: ReadonlyMap<string | undefined, readonly ('left' | 'right')[]> = new Map([
  ['INNER', ['left', 'right']],
  ['LEFT', ['right']],
  ['RIGHT', ['left']],
  ['FULL', []],
  ['SEMI', ['left', 'right']],
  ['ANTI', ['right']],
] as const);
const ROW_BY_ROW_JOINS: readonly (string | undefined)[] = ['REGULAR', 'CROSS', 'NATURAL'];

/** `spellsColumns`: a column of the result that has no alias is named by its expression's text. */
export function scansOf(root: Node, spellsColumns: boolean): Scan[] {
  const nodes = descendants(root);
  const ctes = new Set(nodes.flatMap(({ cte_map }) => cte_map?.map ?? []).map(({ key }) => fold(key)));
  const selects = nodes.filter(({ type }) => type === 'SELECT_NODE');
  const scans = selects
    .filter(({ sample }) => !sample)
    .flatMap(({ from_table: from, where_clause }) => (from ? scansIn(from, [where_clause], mergedIn(from)) : []))
    .filter(({ path }) => !ctes.has(path.at(-1) as string));
  const spelled = new Set(
    selects
      .filter((select) => spellsColumns || select !== root)
      .flatMap(({ select_list = [] }) => select_list.filter(({ alias }) => alias === undefined))
      .flatMap(descendants),
  );
  if (scans.some(({ table }) => spelled.has(table))) return [];
  // The parser copies some expressions.
  const places = new Map(scans.map((scan) => [scan.table.query_location as number, scan]));
  return [...places].sort(([one], [other]) => one - other).map(([, scan]) => scan);
}

type IsMerged = (column: string) => boolean;

/** On its own, the name of a column in USING may stand for the other table's. */
function mergedIn(from: Node): IsMerged {
  const joins = descendants(from).filter(({ type }) => type === 'JOIN');
  return (column): boolean =>
    joins.some(({ ref_type, using_columns }) => ref_type === 'NATURAL' || using_columns?.map(fold).includes(column));
}

function scansIn(table: Node, conditions: readonly (Node | undefined)[], isMerged: IsMerged): Scan[] {
  if (table.sample || table.at_clause || table.column_name_alias) return [];
  if (table.type === 'BASE_TABLE') {
    const path = table.qualified_name?.path.map(fold) ?? [];
    const name = fold(table.alias ?? table.table_name ?? '');
    const columnOf = (node: Node | undefined): string | undefined => {
      const [first, second, third] = node?.column_names?.map(fold) ?? [];
      if (second === undefined) return first === undefined || isMerged(first) ? undefined : first;
      return third === undefined && first === name ? second : undefined;
    };
    return [{ table, path, filter: { kind: 'all', parts: conditions.map((each) => filterOf(each, columnOf)) } }];
  }
  const narrowed = NARROWED_BY_ON.get(table.join_type);
  if (narrowed === undefined || table.alias || !ROW_BY_ROW_JOINS.includes(table.ref_type)) return [];
  return (['left', 'right'] as const).flatMap((side) => {
    const isHidden = side === 'right' && (table.join_type === 'SEMI' || table.join_type === 'ANTI');
    const own = narrowed.includes(side) ? [table.condition] : [];
    return scansIn(table[side] as Node, isHidden ? own : [...conditions, ...own], isMerged);
  });
}

function filterOf(node: Node | undefined, columnOf: (node: Node | undefined) => string | undefined): Filter {
  const compare = (subject: Node | undefined, operator: Operator, operands: readonly (Node | undefined)[]): Filter => {
    const column = columnOf(subject);
    return column === undefined ? ANYTHING : { kind: 'comparison', column, operator, operands: operands as Node[] };
  };
  const [first, ...others] = node?.children ?? [];
  switch (node?.type) {
    case 'CONJUNCTION_AND':
    case 'CONJUNCTION_OR': {
      const parts = (node.children ?? []).map((child) => filterOf(child, columnOf));
      return { kind: node.type === 'CONJUNCTION_AND' ? 'all' : 'some', parts };
    }
    case 'OPERATOR_NOT':
      return filterOf(first && negated(first), columnOf);
    case 'COMPARE_IN':
      return compare(first, 'in', others);
    case 'COMPARE_BETWEEN':
      return compare(node.input, 'between', [node.lower, node.upper]);
    case 'SUBQUERY': {
      const list = listOfAny(node);
      return list === undefined ? ANYTHING : compare(node.child, 'any', [list]);
    }
    default: {
      const operators = OPERATORS.get(node?.type);
      if (node === undefined || operators === undefined) return ANYTHING;
      return node.left?.column_names
        ? compare(node.left, operators[0], [node.right])
        : compare(node.right, operators[1], [node.left]);
    }
  }
}

/** Undefined where the opposite is nothing that an index could look for. */
function negated(node: Node): Node | undefined {
  if (node.type === 'OPERATOR_NOT') return node.children?.[0];
  const type = OPPOSITES.get(node.type);
  const children = node.children?.map((child) => ({ type: 'OPERATOR_NOT', children: [child] }));
  return type === undefined ? undefined : { ...node, type, children };
}

/** The parser writes `= ANY(list)` as `= ANY(SELECT unnest(list))`. */
function listOfAny({ subquery_type, comparison_type, subquery }: Node): Node | undefined {
  if (subquery_type !== 'ANY' || comparison_type !== 'COMPARE_EQUAL') return undefined;
  const [call] = subquery?.node.select_list ?? [];
  const isUnnest = call?.function_name === 'unnest' && call.arguments?.length === 1;
  return isUnnest ? call.arguments?.[0]?.expression : undefined;
}
