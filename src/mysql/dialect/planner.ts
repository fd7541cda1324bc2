import type { Logger } from 'pino';
import type { Config, LiveConfig } from '../../config/config.js';
import { CachingPlanner, type LookUp, type PlanSource } from '../../statement/caching-planner.js';
import type { CatalogScope } from '../../statement/plan.js';
import type { StatementShape } from '../../statement/shape.js';
import { isBuiltin } from './builtins.js';
import { Catalog } from './catalog.js';
import { fetchEntries } from './catalog-query.js';
import { makePlan } from './make-plan.js';
import { detailsOf, type MysqlPlan } from './statement.js';

/** A statement with more names than this is planned from its text. */
const MAX_NAMES = 2000;

/** The plan that needs no catalog. */
export function planFromText(statement: StatementShape, config: Config): MysqlPlan {
  const { memo } = detailsOf(statement);
  if (memo.plan === undefined || memo.config !== config) {
    memo.plan = makePlan(detailsOf(statement), undefined, config);
    memo.config = config;
  }
  return memo.plan;
}

const MYSQL: PlanSource = {
  fetchEntries,
  needsCatalog(statement: StatementShape): boolean {
    const { reads, writes, functions, procedures } = detailsOf(statement).usage;
    const names = reads.length + writes.length + procedures.length;
    return names + functions.length <= MAX_NAMES && (names > 0 || !functions.every(isBuiltin));
  },
  fromText: planFromText,
  fromCatalog: (statement: StatementShape, lookUp: LookUp, config: Config): MysqlPlan =>
    makePlan(detailsOf(statement), new Catalog(lookUp), config),
};

/** Plans the statements of one MySQL or MariaDB warehouse. A scope's key is the client's current database. */
export class Planner extends CachingPlanner {
  constructor(config: LiveConfig, log: Logger) {
    super(MYSQL, config, log);
  }

  override plan(statement: StatementShape, scope: CatalogScope): MysqlPlan | Promise<MysqlPlan> {
    return super.plan(statement, scope) as MysqlPlan | Promise<MysqlPlan>;
  }
}
