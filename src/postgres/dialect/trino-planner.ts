import type { Logger } from 'pino';
import type { Config, LiveConfig } from '../../config/config.js';
import type { Place } from '../../engines/trino/state.js';
import { CachingPlanner } from '../../statement/caching-planner.js';
import { FactsBuilder } from '../../statement/facts.js';
import { type Plan, Residue, type TableName } from '../../statement/plan.js';
import type { StatementShape } from '../../statement/shape.js';
import { detailsOf } from './statement.js';

const NOWHERE: Place = { catalog: '', schema: '' };
/** They describe the cluster that is asked. */
const OWN_CATALOGS: ReadonlySet<string | undefined> = new Set(['system', 'jmx']);
/** Table functions that hand a text to another database, which may do anything with it. */
const PASSES_THROUGH = /^(query|raw_query|procedure)$/;

/** Plans from the text alone: Trino has no keys, so no fixed plans, and a look-up there is itself a query. */
export class TrinoPlanner extends CachingPlanner {
  private readonly plans = new WeakMap<StatementShape, { config: Config; place: Place; plan: Plan }>();

  constructor(
    private readonly liveConfig: LiveConfig,
    log: Logger,
  ) {
    const fromText = (statement: StatementShape): Plan => this.planIn(statement, NOWHERE);
    super(
      { fetchEntries: async () => new Map(), needsCatalog: () => false, fromText, fromCatalog: fromText },
      liveConfig,
      log,
    );
  }

  /** `place` completes the names of its tables. */
  planIn(statement: StatementShape, place: Place): Plan {
    const config = this.liveConfig();
    const known = this.plans.get(statement);
    if (known?.config === config && known.place.catalog === place.catalog && known.place.schema === place.schema) {
      return known.plan;
    }
    const plan = makePlan(statement, place, config);
    this.plans.set(statement, { config, place, plan });
    return plan;
  }
}

function makePlan(statement: StatementShape, place: Place, config: Config): Plan {
  const { usage } = detailsOf(statement);
  // Trino folds quoted names too.
  const resolve = ({ catalog = place.catalog, schema = place.schema, name }: TableName): TableName => ({
    catalog: catalog.toLowerCase() || undefined,
    schema: schema.toLowerCase() || undefined,
    name: name.toLowerCase(),
  });
  const facts = new FactsBuilder(config.storage);
  const reads = usage.reads.map(resolve);
  for (const table of reads) facts.addTable(table, false);
  for (const table of usage.writes) facts.addTable(resolve(table), true);
  // Every table of Trino's is another system's.
  facts.addExternal();
  const lastingEffect = lastingEffectOf(statement);
  return {
    facts: facts.build(statement, ['trino']),
    fixed: undefined,
    residue: Residue.None,
    customSettings: [],
    readsSequenceState: false,
    advancesSequence: false,
    lastingEffect,
    fitsReplica: lastingEffect === undefined && !reads.some(({ catalog }) => OWN_CATALOGS.has(catalog)),
  };
}

/** No write is undone for certain, since each connector commits in its own way. */
function lastingEffectOf(outer: StatementShape): string | undefined {
  const statement = detailsOf(outer.action.kind === 'explain' ? outer.action.inner : outer);
  // It is judged by the statement that it names.
  if (statement.action.kind === 'execute' && statement.governedAs === undefined) return undefined;
  if (statement.governedAs !== 'SELECT') return 'only reads are rerun on Trino';
  const call = statement.usage.functions.find(({ name }) => PASSES_THROUGH.test(name.toLowerCase()));
  return call && `it calls ${call.name}, which may have a lasting effect`;
}
