import type { Logger } from 'pino';
import type { Config, LiveConfig } from '../../config/config.js';
import { CachingPlanner, type LookUp, type PlanSource } from '../../statement/caching-planner.js';
import { FactsBuilder } from '../../statement/facts.js';
import type { FixedPlan, Plan, TableName } from '../../statement/plan.js';
import { planRow } from '../../statement/rows/plan-row.js';
import type { StatementShape } from '../../statement/shape.js';
import { mayBeBuiltin } from './builtins.js';
import { type DuckDbRelation, fetchRelations, relationKey } from './duckdb-catalog.js';
import { withFoldedNames } from './duckdb-row-table.js';
import { pointPlan } from './point-plan.js';
import { detailsOf, type Statement } from './statement.js';
import { ENGINE_TYPES, planFromText, touchesFiles } from './text-plan.js';

function fromCatalog(shape: StatementShape, lookUp: LookUp, config: Config): Plan {
  const statement = detailsOf(shape);
  const find = (name: TableName): DuckDbRelation | undefined => lookUp(relationKey(name)) as DuckDbRelation | undefined;
  const facts = new FactsBuilder(config.storage);
  const add = (name: TableName, written: boolean): void => {
    const relation = find(name);
    if (!facts.addTable(relation ?? name, written) || relation?.view === undefined) return;
    if (touchesFiles(relation.view)) facts.addExternal();
    for (const table of relation.view.reads) {
      // DuckDB looks in the view's own schema first.
      add(find({ schema: table.schema ?? relation.schema, name: table.name }) ?? table, false);
    }
  };
  const { usage, point, row } = statement;
  const target = row && find(row.table);
  for (const table of usage.reads) add(table, false);
  for (const table of usage.writes) add(table, true);
  if (touchesFiles(usage)) facts.addExternal();
  return {
    ...planFromText(statement, 'duckdb', config),
    facts: facts.build(statement, ENGINE_TYPES.duckdb),
    fixed: fixedPlanOf(statement, point && find(point.table)),
    row: row && target && !target.view ? planRow(withFoldedNames(row), target.rowTable) : undefined,
  };
}

function fixedPlanOf({ point, usage }: Statement, table: DuckDbRelation | undefined): FixedPlan | undefined {
  if (point === undefined || table === undefined || table.view !== undefined) return undefined;
  if (!usage.functions.every(mayBeBuiltin) || (usage.usesDefaults && !table.hasCheapDefaults)) return undefined;
  const equalities = point.equalities.map(({ column, operand }) => ({ column: column.toLowerCase(), operand }));
  return pointPlan(
    { ...point, equalities, fields: point.fields.map((field) => field.toLowerCase()) },
    table,
    'exclusive',
  );
}

const DUCKDB: PlanSource = {
  fetchEntries: fetchRelations,
  needsCatalog(statement: StatementShape): boolean {
    const { reads, writes } = detailsOf(statement).usage;
    return reads.length + writes.length > 0;
  },
  fromText: (statement: StatementShape, config: Config): Plan => planFromText(statement, 'duckdb', config),
  fromCatalog,
};

/** Plans the statements of one DuckDB warehouse. */
export class DuckDbPlanner extends CachingPlanner {
  constructor(config: LiveConfig, log: Logger) {
    super(DUCKDB, config, log);
  }
}
