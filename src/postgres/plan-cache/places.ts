import type { A_Expr, DeleteStmt, InsertStmt, Node, SelectStmt, TypeName, UpdateStmt } from 'libpg-query';
import { COMPARISONS } from '../dialect/builtins.js';
import { castsParameterAlike, stringsOf } from '../dialect/nodes.js';
import { words } from '../dialect/tokens.js';

/** A place where a parameter means what a literal does. */
export interface Place {
  /** The column that the value is looked up in, if it is tested for equality with one. */
  readonly column: string | undefined;
  readonly cast: TypeName | undefined;
}

type Query = SelectStmt &
  Pick<InsertStmt, 'selectStmt'> &
  Pick<DeleteStmt, 'usingClause'> &
  Pick<UpdateStmt, 'relation'>;

const QUERIES = ['SelectStmt', 'InsertStmt', 'UpdateStmt', 'DeleteStmt'];
const EQUALITIES = words('= <>');
const COMPARING = words('AEXPR_OP AEXPR_OP_ANY AEXPR_OP_ALL AEXPR_IN');
const RANGES = words('AEXPR_BETWEEN AEXPR_NOT_BETWEEN');

export function queryOf(node: Node | undefined): Query | undefined {
  const [type = '', query] = Object.entries(node ?? {})[0] ?? [];
  return QUERIES.includes(type) ? query : undefined;
}

/**
 * The values that WHERE and ON compare with something of a row, by their offset in the text. Anywhere else a value
 * may name a column, have to match another expression, shape the plan as a LIKE prefix does, or fail while it is planned.
 */
export class Places {
  readonly found = new Map<number, Place>();

  constructor(query: Query) {
    this.addQuery(query);
  }

  private addQuery(query: Query | undefined): void {
    if (!query) return;
    for (const cte of query.withClause?.ctes ?? []) {
      if ('CommonTableExpr' in cte) this.addQuery(queryOf(cte.CommonTableExpr.ctequery));
    }
    for (const part of [query.larg, query.rarg, queryOf(query.selectStmt)]) this.addQuery(part);
    for (const source of query.fromClause ?? query.usingClause ?? []) this.addSource(source);
    this.addCondition(query.whereClause);
    // A literal stays here, since it tells the planner how many rows are wanted.
    for (const count of [query.limitCount, query.limitOffset]) if (count && 'ParamRef' in count) this.addValue(count);
    if (query.groupClause || query.distinctClause) return;
    for (const target of query.targetList ?? []) if ('ResTarget' in target) this.addSubquery(target.ResTarget.val);
  }

  private addSource(node: Node | undefined): void {
    if (node && 'RangeSubselect' in node) this.addQuery(queryOf(node.RangeSubselect.subquery));
    if (!node || !('JoinExpr' in node)) return;
    this.addSource(node.JoinExpr.larg);
    this.addSource(node.JoinExpr.rarg);
    this.addCondition(node.JoinExpr.quals);
  }

  private addSubquery(node: Node | undefined): void {
    if (node && 'SubLink' in node) this.addQuery(queryOf(node.SubLink.subselect));
  }

  private addCondition(node: Node | undefined): void {
    if (node && 'BoolExpr' in node) for (const part of node.BoolExpr.args ?? []) this.addCondition(part);
    else if (node && 'A_Expr' in node) this.addComparison(node.A_Expr);
    else this.addSubquery(node);
  }

  private addComparison({ kind = 'AEXPR_OP', name, lexpr, rexpr }: A_Expr): void {
    const operator = stringsOf(name).join('.');
    if (!lexpr || !rexpr || !(RANGES.has(kind) || (COMPARING.has(kind) && COMPARISONS.has(operator)))) return;
    this.addSubquery(lexpr);
    this.addSubquery(rexpr);
    const [subject, values] = kind === 'AEXPR_OP' && !readsRow(lexpr) ? [rexpr, lexpr] : [lexpr, rexpr];
    if (!readsRow(subject)) return;
    const isLookup = EQUALITIES.has(operator) && 'ColumnRef' in subject;
    const column = isLookup ? stringsOf(subject.ColumnRef.fields).at(-1) : undefined;
    for (const value of 'List' in values ? (values.List.items ?? []) : [values]) this.addValue(value, column);
  }

  private addValue(node: Node, column?: string): void {
    const { typeName: cast, arg: value = node } = 'TypeCast' in node ? node.TypeCast : {};
    if (cast && !castsParameterAlike(cast)) return;
    const { location } = ('A_Const' in value && value.A_Const) || ('ParamRef' in value && value.ParamRef) || {};
    if (location !== undefined) this.found.set(location, { column, cast });
  }
}

function readsRow(value: unknown): boolean {
  return typeof value === 'object' && value !== null && ('ColumnRef' in value || Object.values(value).some(readsRow));
}
