import type { EngineValues } from '../../config/engine-values.js';
import { showSize } from '../../config/quantities.js';
import { SqlError } from '../../errors.js';
import type { TrinoError } from './page.js';

/** Trino's session properties that limit memory, with the properties of Sluice that set them. */
const LIMITS: ReadonlyMap<string, string> = new Map([
  ['query_max_memory_per_node', 'query.max-memory-per-node'],
  ['query_max_memory', 'query.max-memory'],
  ['query_max_total_memory', 'query.max-total-memory'],
]);
const UNITS: readonly string[] = ['B', 'kB', 'MB', 'GB', 'TB', 'PB'];

function bytesOf(size: string): number {
  const [, count, unit = ''] = /^\s*([\d.]+)\s*(\w+)\s*$/.exec(size) ?? [];
  return Number(count) * 1024 ** UNITS.indexOf(unit);
}

/** The property whose limit a client would escape with this session property of Trino's. */
export function escapedLimit(name: string, value: string, forwarded: ReadonlyMap<string, string>): string | undefined {
  const limit = LIMITS.has(name) ? forwarded.get(name) : undefined;
  if (limit !== undefined) return bytesOf(value) <= bytesOf(limit) ? undefined : LIMITS.get(name);
  // Under either of these, Trino applies none of the limits.
  const liftsAll =
    (name === 'resource_overcommit' && !/^false$/i.test(value)) ||
    (name === 'retry_policy' && /^task$/i.test(value) && forwarded.get(name) !== 'TASK');
  return liftsAll ? [...LIMITS].find(([each]) => forwarded.has(each))?.[1] : undefined;
}

export function raisedLimit(name: string, property: string): SqlError {
  return new SqlError('42501', `this value of ${name} would lift ${property}, which a client may lower but not raise`);
}

/** Trino applies no memory limit to a query whose tasks it retries. These two can be checked from its reports. */
export function unenforcedExcess(values: EngineValues, peakBytes = 0): TrinoError | undefined {
  if (values.snapshot_enabled !== true) return undefined;
  for (const [kind, limit] of [
    ['user', values['query.max-memory']],
    ['total', values['query.max-total-memory']],
  ] as const) {
    if (limit === undefined || peakBytes <= limit) continue;
    const message = `Query exceeded distributed ${kind} memory limit of ${showSize(limit)}`;
    return { errorName: 'EXCEEDED_GLOBAL_MEMORY_LIMIT', errorType: 'INSUFFICIENT_RESOURCES', message };
  }
  return undefined;
}
