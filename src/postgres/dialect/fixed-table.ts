import type { FixedPlan, TableName } from '../../statement/plan.js';
import { CHEAP_FUNCTIONS } from './builtins.js';
import type { Catalog, Relation, StoredCall } from './catalog.js';
import { isTrusted } from './effects.js';
import type { PointCandidate } from './point-candidate.js';
import { pointPlan } from './point-plan.js';
import type { Statement } from './statement.js';

const FIRST_USER_OID = 16_384;

/** The statement's fixed plan on PostgreSQL, if nothing in the catalog can make it touch more rows or run long. */
export function fixedPlanOf({ point, usage }: Statement, catalog: Catalog): FixedPlan | undefined {
  const table = point && catalog.relation(point.table);
  if (point === undefined || table === undefined) return undefined;
  if (table.kind !== 'r' || table.descendants.length > 0 || table.hasRules || table.hasRowSecurity) return undefined;
  if (!usage.functions.every((name) => isCheap(name, catalog))) return undefined;
  if (usage.operators.some((name) => mayMeanUserOperator(name, table, catalog))) return undefined;
  if (point.command !== 'SELECT') {
    if (table.hasTriggers || cascades(point, table)) return undefined;
    const calls = point.command === 'DELETE' ? [] : table.calls;
    if (!calls.every((call) => isCheapOnWrite(call, usage.usesDefaults, catalog))) return undefined;
  }
  const isVolatile = usage.functions.some((name) => catalog.routines(name).some((routine) => routine.isVolatile));
  return pointPlan(point, table, point.locksRow || isVolatile ? 'exclusive' : 'shared-read');
}

function isCheap(name: TableName, catalog: Catalog): boolean {
  if (!CHEAP_FUNCTIONS.has(name.name)) return false;
  const routines = catalog.routines(name);
  return routines.length > 0 && routines.every((routine) => isTrusted(routine, name.name));
}

/** An operator on a type that neither the table nor the server has cannot be the one that is meant. */
function mayMeanUserOperator(name: TableName, table: Relation, catalog: Catalog): boolean {
  const isAtHand = (type: number): boolean =>
    type < FIRST_USER_OID || table.columns.some((column) => column.type === type || column.baseType === type);
  return catalog.userOperators(name).some(({ operandTypes }) => operandTypes.every(isAtHand));
}

export function cascades({ command, updatedColumns }: PointCandidate, table: Relation): boolean {
  if (command === 'DELETE') return table.cascadesDelete;
  return table.columns.some(
    ({ name, cascadesUpdate, isGenerated }) =>
      cascadesUpdate && (isGenerated ? updatedColumns.length > 0 : updatedColumns.includes(name)),
  );
}

function isCheapOnWrite(call: StoredCall, usesDefaults: boolean, catalog: Catalog): boolean {
  if (call.use === 'default' && !usesDefaults) return true;
  if (call.schema === 'pg_catalog')
    return call.use === 'default' ? CHEAP_FUNCTIONS.has(call.name) : !call.name.startsWith('pg_');
  if (call.use === 'default') return isCheap(call, catalog);
  return catalog.routines(call).every(({ isCompiled, isVolatile }) => isCompiled && !isVolatile);
}
