import type { A_Expr, ColumnRef, CopyStmt, FuncCall, Node, RangeVar, TypeName, WithClause } from 'libpg-query';
import { NameSet } from '../../statement/facts.js';
import { Residue } from '../../statement/plan.js';
import type { GovernedCommand } from '../../statement/shape.js';
import { residueOfCall } from './builtins.js';
import { stringsOf, tableOf } from './nodes.js';
import type { Usage } from './statement.js';
import { qualifiedName } from './tokens.js';

/** The WITH queries that a name can mean: the first `visible` of `names`, and those of the enclosing queries. */
interface CteScope {
  readonly names: ReadonlyMap<string | undefined, number>;
  readonly visible: number;
  readonly outer: CteScope | undefined;
}

const WRITES: ReadonlyMap<string, GovernedCommand> = new Map([
  ['InsertStmt', 'INSERT'],
  ['UpdateStmt', 'UPDATE'],
  ['DeleteStmt', 'DELETE'],
  ['MergeStmt', 'MERGE'],
]);

/** Well within any thread's stack, so that the same text always gets the same answer. An operator takes two. */
const MAX_DEPTH = 2500;

/** One walk over a parse tree, and what it found. Throws if the tree is too deep. */
export class TreeUsage {
  readonly nodeTypes = new Set<string>();
  readonly casts = new NameSet();
  /** The `x` of each `t.x`, which is a function call if the table has no such column. */
  readonly fields = new Set<string>();
  /** The outermost command that writes. */
  write: GovernedCommand | undefined;
  creates: RangeVar | undefined;
  private readonly reads = new NameSet();
  private readonly writes = new NameSet();
  private readonly functions = new NameSet();
  private readonly operators = new NameSet();
  private depth = 0;
  private usesDefaults = false;
  private changesRows = false;
  private namesFile = false;
  private residue = Residue.None;

  constructor(root: Node) {
    this.walk(root, undefined);
  }

  usage(): Usage {
    return {
      reads: this.reads.list(),
      writes: this.writes.list(),
      functions: this.functions.list(),
      operators: this.operators.list(),
      usesDefaults: this.usesDefaults,
      changesRows: this.changesRows,
      locksRows: this.nodeTypes.has('LockingClause'),
      namesFile: this.namesFile,
      residue: this.residue,
    };
  }

  private walk(value: unknown, outer: CteScope | undefined): void {
    if (typeof value !== 'object' || value === null) return;
    if (++this.depth > MAX_DEPTH) throw new RangeError('the statement is nested too deeply');
    const { withClause } = value as { withClause?: WithClause };
    const scope = withClause === undefined ? outer : this.walkCtes(withClause, outer);
    for (const [key, child] of Object.entries(value)) {
      // FOR UPDATE OF names aliases, not tables.
      if (key === 'withClause' || key === 'lockedRels') continue;
      if (/^[A-Z]/.test(key)) this.nodeTypes.add(key);
      this.visit(key, child, scope);
      this.walk(child, scope);
    }
    this.depth--;
  }

  private walkCtes({ ctes = [], recursive }: WithClause, outer: CteScope | undefined): CteScope {
    const names = new Map(
      ctes.map((cte, index) => ['CommonTableExpr' in cte ? cte.CommonTableExpr.ctename : '', index]),
    );
    for (const [index, cte] of ctes.entries())
      this.walk(cte, { names, visible: recursive ? ctes.length : index, outer });
    return { names, visible: ctes.length, outer };
  }

  private visit(key: string, node: unknown, scope: CteScope | undefined): void {
    const write = WRITES.get(key);
    if (write !== undefined) this.addWrite(write, (node as { relation?: RangeVar }).relation);
    else if (key === 'RangeVar') {
      if (!isCte(node as RangeVar, scope)) this.reads.add(tableOf(node as RangeVar));
    } else if (key === 'into' || key === 'intoClause') {
      this.creates = (node as { rel?: RangeVar }).rel;
      this.writes.add(tableOf(this.creates));
      this.write ??= 'INSERT';
      if (this.creates?.relpersistence === 't') this.leave(Residue.Inspectable);
    } else if (key === 'CopyStmt') this.addCopy(node as CopyStmt);
    else if (key === 'FuncCall' || key === 'funccall') this.addCall(node as FuncCall);
    else if (key === 'A_Expr') {
      const { kind = '', name } = node as A_Expr;
      const operators = kind.includes('BETWEEN') ? [['<='], ['>=']] : [stringsOf(name)];
      for (const operator of operators) this.operators.add(qualifiedName(operator));
    } else if (key === 'typeName') this.casts.add(qualifiedName(stringsOf((node as TypeName).names)));
    else if (key === 'ColumnRef') {
      const parts = stringsOf((node as ColumnRef).fields);
      if (parts.length > 1) this.fields.add(parts.at(-1) as string);
    } else if (key === 'indirection') for (const field of stringsOf(node as Node[])) this.fields.add(field);
    else if (key === 'onConflictClause') this.changesRows = true;
    else if (key === 'SetToDefault') this.usesDefaults = true;
  }

  private addWrite(command: GovernedCommand, relation: RangeVar | undefined): void {
    this.write ??= command;
    this.changesRows ||= command !== 'INSERT';
    this.writes.add(tableOf(relation));
    this.usesDefaults ||= command === 'INSERT' || command === 'MERGE';
    if (relation?.relname === 'pg_settings') this.leave(Residue.Inspectable);
  }

  private addCopy({ relation, is_from: isFrom, filename }: CopyStmt): void {
    this.namesFile = filename !== undefined;
    if (isFrom) this.addWrite('INSERT', relation);
    else if (relation !== undefined) this.reads.add(tableOf(relation));
  }

  private addCall({ funcname, args = [] }: FuncCall): void {
    const routine = qualifiedName(stringsOf(funcname));
    this.functions.add(routine);
    const third = args[2];
    const isLocal = routine.name === 'set_config' && third && 'A_Const' in third && third.A_Const.boolval?.boolval;
    if (!isLocal) this.leave(residueOfCall(routine.name));
  }

  private leave(residue: Residue): void {
    this.residue = Math.max(this.residue, residue);
  }
}

function isCte({ schemaname, relname }: RangeVar, innermost: CteScope | undefined): boolean {
  if (schemaname !== undefined) return false;
  for (let scope = innermost; scope !== undefined; scope = scope.outer) {
    if ((scope.names.get(relname) ?? Infinity) < scope.visible) return true;
  }
  return false;
}
