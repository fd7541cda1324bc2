import {
  LOCAL,
  NO_LIMIT,
  QUEUE_PROPERTIES,
  type QueueProperties,
  type QueueProperty,
  SERVERLESS,
} from '../../admission/queue-properties.js';
import { SESSION_PROPERTIES, type SessionProperty, showSessionValue } from '../../config/session-properties.js';
import { checkAgainstFile, readEngineValue, whyIdle } from '../engine-settings.js';
import { editQueue, findWarehouse } from './edits.js';
import { type Call, type Procedure, warn } from './procedure.js';
import { badValue, readAmount, readBoolean, readChoice, readInteger } from './values.js';

const MAX_LIMIT = 2 ** 31 - 1;
/** The longest timer. */
const MAX_SECONDS = Math.floor(MAX_LIMIT / 1000);
const MAX_WEIGHT = 10_000;

export function readLimit(key: string, value: string): number {
  return readInteger(key, value, NO_LIMIT, MAX_LIMIT);
}

export function readConcurrency(key: string, value: string): number | 'auto' {
  if (value.trim().toLowerCase() === 'auto') return 'auto';
  if (Number.isNaN(Number(value))) throw badValue(key, value, 'a whole number, or auto');
  return readLimit(key, value);
}

function readRerunResource(key: string, value: string, { sources, warehouse }: Call): string {
  const name = value.trim().toLowerCase();
  if (name === SERVERLESS) return name;
  const kindOf = (each: string): string => findWarehouse(sources, each).backend.kind;
  if (!['', LOCAL, warehouse].includes(name) && kindOf(name) === kindOf(warehouse) && kindOf(name) !== 'duckdb')
    return name;
  throw badValue(key, value, `${SERVERLESS}, or another warehouse if both are PostgreSQL or both MySQL or both Trino`);
}

const READERS: { readonly [Key in QueueProperty]: (key: string, value: string, call: Call) => QueueProperties[Key] } = {
  max_concurrency: readConcurrency,
  max_queue_size: readLimit,
  queue_timeout_ms: readLimit,
  big_query_execution_time_threshold_sec: (key, value) => readAmount(key, value, 0.001, MAX_SECONDS),
  enable_rerun_as_big_query_when_exceeded_execution_time_threshold: readBoolean,
  rerun_big_query_on_computing_resource: readRerunResource,
  computing_resource: (key, value) => readChoice(key, value, [LOCAL, SERVERLESS]),
  query_priority_when_using_serverless_computing: (key, value) => readInteger(key, value, 1, 5),
  weight: (key, value) => readInteger(key, value, 1, MAX_WEIGHT),
  max_concurrency_per_user: readLimit,
  max_rate_per_sec: (key, value) => readAmount(key, value, 0, MAX_LIMIT),
  big_query_cost_threshold: (key, value) => readAmount(key, value, 0, Number.MAX_SAFE_INTEGER),
  big_query_watch_sec: (key, value) => readAmount(key, value, 0, MAX_SECONDS),
  dry_run: readBoolean,
};

function readProperty(key: string): QueueProperty {
  const property = QUEUE_PROPERTIES.find((each) => each === key.trim().toLowerCase());
  if (property) return property;
  throw badValue('queue property', key, `one of ${QUEUE_PROPERTIES.join(', ')}, or a name that SHOW SESSION lists`);
}

function enginePropertyOf(key: string): SessionProperty | undefined {
  return SESSION_PROPERTIES.get(key.trim().toLowerCase());
}

async function setEngineProperty(call: Call, name: string, property: SessionProperty, written: string): Promise<void> {
  await editQueue(call, name, (queue) => {
    const value = readEngineValue(property, written);
    checkAgainstFile(property, value, call.sources.config());
    return { ...queue, engine: { ...queue.engine, [property.sessionName]: showSessionValue(property, value) } };
  });
  const idle = whyIdle(property, call.sources.config(), call.warehouse);
  if (idle) warn(call, idle);
}

export const QUEUE_PROPERTY_PROCEDURES: readonly Procedure[] = [
  {
    name: 'hg_set_query_queue_property',
    required: ['queue', 'key', 'value'],
    run: (call, name, key, value): Promise<void> => {
      const engineProperty = enginePropertyOf(key);
      if (engineProperty) return setEngineProperty(call, name, engineProperty, value);
      return editQueue(call, name, (queue) => {
        const property = readProperty(key);
        return { ...queue, properties: { ...queue.properties, [property]: READERS[property](property, value, call) } };
      });
    },
  },
  {
    name: 'hg_remove_query_queue_property',
    required: ['queue', 'key'],
    run: (call, name, key): Promise<void> =>
      editQueue(call, name, (queue) => {
        const engineProperty = enginePropertyOf(key);
        if (engineProperty) {
          const { [engineProperty.sessionName]: _unset, ...engine } = queue.engine ?? {};
          return { ...queue, engine };
        }
        const { [readProperty(key)]: _removed, ...properties } = queue.properties;
        return { ...queue, properties };
      }),
  },
];
