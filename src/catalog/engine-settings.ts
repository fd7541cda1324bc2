import type { Admission } from '../admission/admission.js';
import { titleOf } from '../admission/limits.js';
import type { ClientFacts, Placement } from '../admission/ticket.js';
import type { Config } from '../config/config.js';
import { BadValue } from '../config/config-error.js';
import { INDEX_FILTER } from '../config/engine-layers.js';
import type { Place } from '../config/registry/engine/engine-property.js';
import {
  CAPS,
  parseSessionValue,
  SESSION_PROPERTIES,
  type SessionProperty,
  type SessionValue,
  showSessionValue,
} from '../config/session-properties.js';
import { GatewayError } from '../errors.js';
import type { StatementFacts } from '../statement/plan.js';
import type { SessionValues } from './session-values.js';
import { cite } from './text.js';

// The rules for setting an engine property, in a session or on a queue.

const PLAIN_SELECT: StatementFacts = {
  command: 'SELECT',
  digest: '',
  readTables: [],
  writeTables: [],
  engineTypes: [],
  storageMode: 'hot',
};

const ENGINES: Readonly<Record<string, string>> = {
  postgres: 'PostgreSQL',
  mysql: 'MySQL',
  duckdb: 'DuckDB',
  trino: 'Trino',
};

/** DuckDB has these for its one instance, so only the file can set them. */
const PER_DUCKDB_INSTANCE: ReadonlySet<string> = new Set([
  'join_reordering_strategy',
  'max_reordered_joins',
  'optimize_metadata_queries',
  'push_aggregation_through_join',
  'query_pushdown',
  'task_concurrency',
]);

export function readEngineValue(property: SessionProperty, written: string): SessionValue {
  try {
    return parseSessionValue(property, written);
  } catch (error) {
    if (!(error instanceof BadValue)) throw error;
    throw new GatewayError('bad-value', `invalid ${property.sessionName} ${cite(written)}: it ${error.message}`);
  }
}

/** The queue that a client's own facts lead to, whatever it reads. SET and SHOW go by it. */
export function usualPlacement(admission: Admission, facts: ClientFacts): Placement {
  return admission.place(PLAIN_SELECT, facts, []);
}

export function checkAgainstFile({ name, sessionName }: SessionProperty, value: unknown, { engine }: Config): void {
  if (name !== INDEX_FILTER || !value || engine[name]) return;
  throw new GatewayError('bad-value', `${sessionName} can be switched on only if the configuration has ${name}=true`);
}

/** Throws if the client may not have this value. */
export function checkForClient(
  property: SessionProperty,
  value: unknown,
  config: Config,
  admission: Admission,
  facts: ClientFacts,
): void {
  const { name, sessionName } = property;
  checkAgainstFile(property, value, config);
  if (!CAPS.includes(name)) return;
  const { engine, definition } = admission.queueFor(usualPlacement(admission, facts));
  const cap = engine?.[name] ?? config.engine[name];
  if (cap === undefined || (value as number) <= (cap as number)) return;
  const source =
    engine?.[name] === undefined ? `the configuration has ${name}` : `${titleOf(definition)} has ${sessionName}`;
  const limit = `${source} = ${showSessionValue(property, cap)}`;
  throw new GatewayError('bad-value', `${sessionName} may be lowered but not raised: ${limit}`);
}

export function checkLoginValues(
  { current }: SessionValues,
  config: Config,
  admission: Admission,
  facts: ClientFacts,
): void {
  if (!current) return;
  for (const property of SESSION_PROPERTIES.values()) {
    if (property.name in current) checkForClient(property, current[property.name], config, admission, facts);
  }
}

/** What to tell someone who sets it for a session or a queue of this warehouse, if it will not do all that it says. */
export function whyIdle(
  { name, sessionName, effects }: SessionProperty,
  config: Config,
  warehouse: string,
): string | undefined {
  const kind = config.warehouses.get(warehouse)?.backend.kind as Place | undefined;
  if (kind === undefined) return undefined;
  const idle = `${sessionName} has no effect on warehouse ${warehouse}`;
  if (kind === 'duckdb' && effects.duckdb && PER_DUCKDB_INSTANCE.has(sessionName)) {
    return `${idle}: DuckDB has it only for its whole instance, so set ${name} in the configuration`;
  }
  return (effects[kind] ?? effects.gateway) ? undefined : `${idle}: ${ENGINES[kind]} has no such control`;
}
