import { createHash } from 'node:crypto';
import type { FixedPlan } from '../../statement/plan.js';
import { mayBeBuiltin } from './builtins.js';
import type { Operand, PointCandidate } from './point-candidate.js';
import { BUILTIN_TYPES, comparableTypes, isUndeclared } from './type-match.js';

export interface Column {
  readonly name: string;
  readonly type: number;
  readonly typeName: string;
  /** The type under a domain, and otherwise the same as `type`. */
  readonly baseType: number;
}

export interface KeyedTable {
  readonly id: string;
  readonly columns: readonly Column[];
  /** The columns of each key that holds for every row at every moment. */
  readonly keys: readonly (readonly string[])[];
}

/** A key column that a parameter fills. */
interface ParameterRule {
  readonly index: number;
  readonly types: readonly number[];
  readonly mustBeDeclared: boolean;
}

const SYSTEM_COLUMNS = ['ctid', 'xmin', 'xmax', 'cmin', 'cmax', 'tableoid'];

class PointPlan implements FixedPlan {
  readonly table: string;
  readonly columnTypes: string;

  constructor(
    readonly kind: FixedPlan['kind'],
    { id, columns }: KeyedTable,
    /** For each key that the statement covers, what its parameters must be. */
    private readonly keys: readonly (readonly ParameterRule[])[],
  ) {
    this.table = id;
    const types = columns.map(({ name, type }) => `${name}\0${type}`).sort();
    this.columnTypes = createHash('md5').update(types.join('\0')).digest('base64url');
  }

  accepts(parameterTypes: readonly number[]): boolean {
    for (const rules of this.keys) if (satisfies(parameterTypes, rules)) return true;
    return false;
  }
}

function satisfies(parameterTypes: readonly number[], rules: readonly ParameterRule[]): boolean {
  for (const { index, types, mustBeDeclared } of rules) {
    const declared = parameterTypes[index] ?? 0;
    if (isUndeclared(declared) ? mustBeDeclared : !types.includes(declared)) return false;
  }
  return true;
}

/** The fixed plan, if the statement's conditions single out one row of this table. */
export function pointPlan(point: PointCandidate, table: KeyedTable, kind: FixedPlan['kind']): FixedPlan | undefined {
  const columns = new Map(table.columns.map((column) => [column.name, column]));
  if (!point.fields.every((field) => columns.has(field) || SYSTEM_COLUMNS.includes(field))) return undefined;
  // A cast to any other type could run a user's function.
  const castsAreKnown = point.casts.every(
    (cast) =>
      (mayBeBuiltin(cast) && BUILTIN_TYPES.has(cast.name)) ||
      table.columns.some(({ typeName }) => typeName === cast.name),
  );
  if (!castsAreKnown) return undefined;
  if (point.command === 'INSERT') return new PointPlan(kind, table, [[]]);
  const keys = table.keys.flatMap((key) => {
    const rules = key.map((name) => rulesFor(point, columns.get(name)));
    return rules.every((rule) => rule !== undefined) ? [rules.flat()] : [];
  });
  return keys.length === 0 ? undefined : new PointPlan(kind, table, keys);
}

/** No rule if a value of the right type fills the column, and undefined if nothing does. */
function rulesFor(point: PointCandidate, column: Column | undefined): ParameterRule[] | undefined {
  if (column === undefined) return undefined;
  const types = [column.type, ...comparableTypes(column.baseType)];
  const operands = point.equalities.filter((equality) => equality.column === column.name).map(({ operand }) => operand);
  const matches = (operand: Operand): boolean =>
    operand.kind === 'untyped' ||
    (operand.kind === 'typed' &&
      (operand.type === column.typeName || types.includes(BUILTIN_TYPES.get(operand.type) ?? -1)));
  if (operands.some(matches)) return [];
  const parameter = operands.find((operand) => operand.kind === 'parameter');
  return parameter && [{ index: parameter.number - 1, types, mustBeDeclared: parameter.shared }];
}
