import type { Logger } from 'pino';
import type { Config, LiveConfig } from '../../config/config.js';
import { CachingPlanner, type LookUp, type PlanSource } from '../../statement/caching-planner.js';
import type { Plan } from '../../statement/plan.js';
import type { StatementShape } from '../../statement/shape.js';
import { Catalog, fetchEntries } from './catalog.js';
import { CatalogPlan } from './catalog-plan.js';
import { detailsOf } from './statement.js';
import { planFromText } from './text-plan.js';

/** A statement with more names than this is planned from its text. */
const MAX_NAMES = 2000;

const POSTGRES: PlanSource = {
  fetchEntries,
  needsCatalog(statement: StatementShape): boolean {
    const { reads, writes, functions } = detailsOf(statement).usage;
    const names = reads.length + writes.length + functions.length;
    return names > 0 && names <= MAX_NAMES;
  },
  fromText: (statement: StatementShape, config: Config): Plan => planFromText(statement, 'postgres', config),
  fromCatalog: (statement: StatementShape, lookUp: LookUp, config: Config): Plan =>
    new CatalogPlan(detailsOf(statement), new Catalog(lookUp), config).build(),
};

/** Plans the statements of one PostgreSQL warehouse. */
export class Planner extends CachingPlanner {
  constructor(config: LiveConfig, log: Logger) {
    super(POSTGRES, config, log);
  }
}
