import { type Config, isServer } from '../config.js';
import type { PropertyGroup } from '../property.js';
import { duration } from '../quantities.js';
import { sqlName } from '../sql-name.js';
import { boolean, listOf } from '../value-types.js';

/** For what needs a table's key. */
export function whyNoKeys({ warehouses }: Config): string | undefined {
  return [...warehouses.values()].every(({ backend }) => backend.kind === 'trino') ? 'Trino has no keys' : undefined;
}

function whyNothingIsShared({ fixedPlan, warehouses }: Config): string | undefined {
  if (!fixedPlan.enabled) return 'fixed-plan.enabled is false';
  const pooled = [...warehouses.values()].filter(({ backend }) => isServer(backend));
  return pooled.every(({ poolMode }) => poolMode === 'session') ? 'every pool-mode is session' : undefined;
}

export const STATEMENTS = {
  'fixed-plan.enabled': {
    type: boolean,
    default: 'true',
    appliesTo: 'warehouse',
    effect: 'Whether statements on one row, found by its key, skip the queues.',
    idleBecause: whyNoKeys,
  },
  'fixed-plan.pipelining': {
    type: boolean,
    default: 'true',
    appliesTo: 'server',
    effect: 'Whether point reads of many clients share a server connection.',
    idleBecause: whyNothingIsShared,
  },
  'storage.cold-tables': {
    type: listOf(sqlName('table name', ['table', 'schema.table'])),
    default: '',
    appliesTo: 'warehouse',
    effect: 'A statement that touches one of these tables has the storage_mode cold for classifiers.',
  },
  'storage.cold-tablespaces': {
    type: listOf(sqlName('name', ['tablespace'])),
    default: '',
    appliesTo: 'postgres',
    effect: 'A statement that touches a table in one of these tablespaces has the storage_mode cold for classifiers.',
  },
} as const satisfies PropertyGroup;

export const QUERY_LOG = {
  'query-log.min-duration': {
    type: duration('0ms', '24d'),
    default: '100ms',
    appliesTo: 'gateway',
    effect: 'Statements that take this long are logged, beside those that waited or failed. 0ms logs all.',
  },
  'query-log.retention': {
    type: duration('1s', '3650d'),
    default: '30d',
    appliesTo: 'gateway',
    effect: 'How long the query log keeps a statement.',
  },
  'query-log.redact-literals': {
    type: boolean,
    default: 'false',
    appliesTo: 'gateway',
    effect: 'Whether the values in a statement are left out of the query log.',
  },
} as const satisfies PropertyGroup;
