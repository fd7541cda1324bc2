import type { A_Const, A_Expr, Node, RangeVar } from 'libpg-query';
import type { TableName } from '../../statement/plan.js';
import { CHEAP_FUNCTIONS, CHEAP_OPERATORS, COMPARISONS, mayBeBuiltin } from './builtins.js';
import { isLiteral, isNumber, Kind } from './lexer.js';
import { castsParameterAlike, hasOnly, stringsOf, tableOf, typeNameOf, withoutCasts } from './nodes.js';
import type { Skeleton } from './skeleton.js';
import type { Usage } from './statement.js';
import { type Tokens, textAt, words } from './tokens.js';
import type { TreeUsage } from './tree-usage.js';

/** A value that a column is compared with: a type's name, or a parameter whose type the client may declare. */
export type Operand =
  | { readonly kind: 'typed'; readonly type: string }
  | { readonly kind: 'untyped' }
  /** `shared`: the parameter occurs again, and may get its type from the other place. */
  | { readonly kind: 'parameter'; readonly number: number; readonly shared: boolean };

/** A literal stays in the SQL, or becomes a parameter alone or together with the minus sign before it. */
export type Lift = 'kept' | 'alone' | 'signed';

/** A statement that is a fixed plan if the catalog agrees. */
export interface PointCandidate {
  readonly command: 'SELECT' | 'INSERT' | 'UPDATE' | 'DELETE';
  readonly table: TableName;
  readonly locksRow: boolean;
  /** The conditions `column = value` that must all hold. */
  readonly equalities: readonly { readonly column: string; readonly operand: Operand }[];
  readonly updatedColumns: readonly string[];
  readonly fields: readonly string[];
  readonly casts: readonly TableName[];
  /** What becomes of each literal, in order. Undefined if the statement cannot be lifted. */
  readonly lifts: readonly Lift[] | undefined;
}

const CHEAP_NODES = words(`
  A_ArrayExpr A_Const A_Expr A_Indices A_Indirection A_Star BoolExpr BooleanTest CaseExpr CaseWhen CoalesceExpr
  CollateClause ColumnRef FuncCall IndexElem Integer List LockingClause MinMaxExpr MultiAssignRef NullTest ParamRef
  RangeVar ResTarget RowExpr SQLValueFunction SetToDefault SortBy String TypeCast
  SelectStmt InsertStmt UpdateStmt DeleteStmt`);
/** Another cast of a number can fail, which the text does even if no row is found, and a parameter does not. */
const CASTS_THAT_FIT: ReadonlyMap<Kind, ReadonlySet<string>> = new Map([
  [Kind.Int4, words('int4 int8 numeric')],
  [Kind.Int8, words('int8 numeric')],
  [Kind.Numeric, words('numeric')],
]);

type Target = Pick<PointCandidate, 'command' | 'locksRow'> & {
  readonly relation: RangeVar | undefined;
  readonly where?: Node | undefined;
  readonly assignments?: readonly Node[] | undefined;
};

interface Comparison {
  readonly column: string;
  readonly operator: string;
  readonly value: Node;
}

export function pointCandidate(
  node: Node,
  tree: TreeUsage,
  usage: Usage,
  tokens: Tokens,
  skeleton: Skeleton,
): PointCandidate | undefined {
  const target = targetOf(node);
  // A column alias list gives the table's names to other columns.
  if (target?.relation === undefined || target.relation.alias?.colnames !== undefined) return undefined;
  if (usage.reads.length + usage.writes.length !== 1 || !isCheap(tree, usage)) return undefined;
  const comparisons = conjuncts(target.where).flatMap(comparisonsOf);
  const shared = repeatedParameters(tokens);
  const equalities = comparisons.flatMap(({ column, operator, value }) => {
    const operand = operator === '=' ? operandOf(value, shared) : undefined;
    return operand === undefined ? [] : [{ column, operand }];
  });
  if (equalities.length === 0 && target.command !== 'INSERT') return undefined;
  return {
    command: target.command,
    table: tableOf(target.relation),
    locksRow: target.locksRow,
    equalities,
    updatedColumns: (target.assignments ?? []).map((item) => ('ResTarget' in item && item.ResTarget.name) || ''),
    fields: [...tree.fields].filter((field) => field !== '*'),
    casts: tree.casts.list(),
    lifts: liftsOf(tokens, new Set(comparisons.map(({ value }) => liftableToken(value, tokens, skeleton)))),
  };
}

function targetOf(node: Node): Target | undefined {
  if ('SelectStmt' in node) {
    const { fromClause: [from, second] = [], whereClause, lockingClause } = node.SelectStmt;
    if (from === undefined || second !== undefined || !('RangeVar' in from)) return undefined;
    return { command: 'SELECT', relation: from.RangeVar, where: whereClause, locksRow: lockingClause !== undefined };
  }
  if ('UpdateStmt' in node) {
    const { relation, whereClause, targetList } = node.UpdateStmt;
    return { command: 'UPDATE', relation, where: whereClause, assignments: targetList, locksRow: true };
  }
  if ('DeleteStmt' in node) {
    return {
      command: 'DELETE',
      relation: node.DeleteStmt.relation,
      where: node.DeleteStmt.whereClause,
      locksRow: true,
    };
  }
  if (!('InsertStmt' in node)) return undefined;
  const { relation, selectStmt, onConflictClause } = node.InsertStmt;
  if (selectStmt !== undefined && !isOneRow(selectStmt)) return undefined;
  return { command: 'INSERT', relation, assignments: onConflictClause?.targetList, locksRow: true };
}

function isOneRow(source: Node): boolean {
  if (!('SelectStmt' in source) || source.SelectStmt.valuesLists?.length !== 1) return false;
  return hasOnly(source.SelectStmt, 'valuesLists');
}

function isCheap(tree: TreeUsage, usage: Usage): boolean {
  return (
    [...tree.nodeTypes].every((type) => CHEAP_NODES.has(type)) &&
    usage.functions.every(({ name }) => CHEAP_FUNCTIONS.has(name)) &&
    usage.operators.every((operator) => mayBeBuiltin(operator) && CHEAP_OPERATORS.has(operator.name))
  );
}

function conjuncts(node: Node | undefined): Node[] {
  if (node === undefined) return [];
  return 'BoolExpr' in node && node.BoolExpr.boolop === 'AND_EXPR'
    ? (node.BoolExpr.args ?? []).flatMap(conjuncts)
    : [node];
}

function comparisonsOf(node: Node): Comparison[] {
  if (!('A_Expr' in node)) return [];
  const operator = stringsOf(node.A_Expr.name).at(-1) ?? '';
  const { lexpr: left } = node.A_Expr;
  const right = rightSide(node.A_Expr);
  if (left === undefined || right === undefined || !COMPARISONS.has(operator)) return [];
  if ([left, right].some((side) => 'RowExpr' in side && side.RowExpr.args?.some(isStar))) return [];
  const sides: (Node | undefined)[][] =
    'RowExpr' in left && 'RowExpr' in right
      ? (left.RowExpr.args ?? []).map((item, index) => [item, right.RowExpr.args?.[index]])
      : [[left, right]];
  return sides.flatMap(([one, other]) => {
    const [column, value] = one !== undefined && 'ColumnRef' in one ? [one, other] : [other, one];
    if (column === undefined || value === undefined || !('ColumnRef' in column)) return [];
    return [{ column: stringsOf(column.ColumnRef.fields).at(-1) ?? '', operator, value }];
  });
}

/** In a row, it stands for several items, and shifts those after it. */
function isStar(node: Node): boolean {
  if ('A_Indirection' in node) return true;
  return 'ColumnRef' in node && stringsOf(node.ColumnRef.fields).at(-1) === '*';
}

function rightSide({ kind, rexpr }: A_Expr): Node | undefined {
  if (kind === 'AEXPR_OP') return rexpr;
  const items = kind === 'AEXPR_IN' && rexpr !== undefined && 'List' in rexpr ? rexpr.List.items : undefined;
  return items?.length === 1 ? items[0] : undefined;
}

function repeatedParameters(tokens: Tokens): ReadonlySet<number> {
  const seen = new Set<number>();
  const repeated = new Set<number>();
  for (const { kind, text } of tokens) {
    const number = Number(text.slice(1));
    if (kind === Kind.Parameter) (seen.has(number) ? repeated : seen).add(number);
  }
  return repeated;
}

function operandOf(value: Node, shared: ReadonlySet<number>): Operand | undefined {
  if ('A_Const' in value) return literalOperand(value.A_Const);
  if ('ParamRef' in value) {
    const { number = 0 } = value.ParamRef;
    return { kind: 'parameter', number, shared: shared.has(number) };
  }
  const inner = withoutCasts(value);
  if (!('TypeCast' in value) || inner === undefined || !('A_Const' in inner || 'ParamRef' in inner)) return undefined;
  const { typeName = {} } = value.TypeCast;
  return typeName.arrayBounds === undefined ? { kind: 'typed', type: typeNameOf(typeName) } : undefined;
}

function literalOperand({ ival, fval, boolval, bsval }: A_Const): Operand {
  if (fval !== undefined) return { kind: 'typed', type: fval.fval?.includes('.') ? 'numeric' : 'int8' };
  const type = (ival && 'int4') ?? (boolval && 'bool') ?? (bsval && 'bit');
  return type === undefined ? { kind: 'untyped' } : { kind: 'typed', type };
}

/** A string that stayed in the SQL would be read once, under the settings and the clock of that moment. */
function liftsOf(tokens: Tokens, starts: ReadonlySet<number | undefined>): Lift[] | undefined {
  const lifts: Lift[] = [];
  for (const [at, { kind }] of tokens.entries()) {
    if (kind === Kind.Parameter) return undefined;
    if (!isLiteral(kind)) continue;
    if (starts.has(at)) lifts.push('alone');
    else if (!isNumber(kind)) return undefined;
    else lifts.push(starts.has(at - 1) && textAt(tokens, at - 1) === '-' ? 'signed' : 'kept');
  }
  return lifts;
}

/** The token at which the value starts, if it is a literal that means the same as a parameter. */
function liftableToken(value: Node, tokens: Tokens, { tokenAt }: Skeleton): number | undefined {
  const { typeName: cast, arg: literal = value } = 'TypeCast' in value ? value.TypeCast : {};
  if (cast && !castsParameterAlike(cast)) return undefined;
  const at = 'A_Const' in literal ? tokenAt.get(literal.A_Const.location ?? -1) : undefined;
  if (at === undefined) return undefined;
  if (tokens[at]?.kind === Kind.String) return !cast || textAt(tokens, at + 1) === '::' ? at : undefined;
  const kind = tokens[textAt(tokens, at) === '-' ? at + 1 : at]?.kind ?? Kind.End;
  return isNumber(kind) && (!cast || CASTS_THAT_FIT.get(kind)?.has(typeNameOf(cast))) ? at : undefined;
}
