import { NO_LIMIT, QUEUE_PROPERTIES, type QueueProperty } from '../../admission/definitions.js';
import { GatewayError } from '../../errors.js';
import { editQueue } from './edits.js';
import type { Procedure } from './procedure.js';
import { readChoice, readInteger } from './values.js';

const MAX_LIMIT = 2 ** 31 - 1;
const NOT_SUPPORTED = new Set([
  'big_query_execution_time_threshold_sec',
  'enable_rerun_as_big_query_when_exceeded_execution_time_threshold',
  'rerun_big_query_on_computing_resource',
  'computing_resource',
  'query_priority_when_using_serverless_computing',
  'weight',
  'max_concurrency_per_user',
  'max_rate_per_sec',
  'big_query_cost_threshold',
  'big_query_watch_sec',
  'dry_run',
]);

export function readLimit(property: QueueProperty, value: string): number {
  if (property === 'max_concurrency' && value.trim().toLowerCase() === 'auto') {
    throw new GatewayError('not-supported', "max_concurrency = 'auto' is not supported by this release of Sluice");
  }
  return readInteger(property, value, NO_LIMIT, MAX_LIMIT);
}

function readProperty(key: string): QueueProperty {
  if (NOT_SUPPORTED.has(key.trim().toLowerCase())) {
    throw new GatewayError('not-supported', `queue property ${key} is not supported by this release of Sluice`);
  }
  return readChoice('queue property', key, QUEUE_PROPERTIES);
}

export const QUEUE_PROPERTY_PROCEDURES: readonly Procedure[] = [
  {
    name: 'hg_set_query_queue_property',
    required: ['queue', 'key', 'value'],
    run: (call, name, key, value): Promise<void> =>
      editQueue(call, name, (queue) => {
        const property = readProperty(key);
        return { ...queue, properties: { ...queue.properties, [property]: readLimit(property, value) } };
      }),
  },
  {
    name: 'hg_remove_query_queue_property',
    required: ['queue', 'key'],
    run: (call, name, key): Promise<void> =>
      editQueue(call, name, (queue) => {
        const { [readProperty(key)]: _removed, ...properties } = queue.properties;
        return { ...queue, properties };
      }),
  },
];
