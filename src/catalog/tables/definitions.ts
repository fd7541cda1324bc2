import { type QueueDefinition, queuesOf } from '../../admission/definitions.js';
import { QUEUE_PROPERTIES, type QueueProperty, withDefaults } from '../../admission/queue-properties.js';
import type { Sources } from '../sources.js';
import { defineTable } from './table.js';

/** The others are listed once they are set. */
const ALWAYS_LISTED: readonly QueueProperty[] = ['max_concurrency', 'max_queue_size', 'queue_timeout_ms'];

/** Leaves out what is kept for warehouses that are not configured. */
export function queuesInForce({ config, definitions }: Sources): QueueDefinition[] {
  return [...config().warehouses.keys()].flatMap((warehouse) => queuesOf(definitions.current, warehouse));
}

function listedProperties({ properties, engine = {} }: QueueDefinition): [string, string][] {
  const listed = QUEUE_PROPERTIES.filter((key) => ALWAYS_LISTED.includes(key) || key in properties);
  const all = withDefaults(properties);
  return [...listed.map((key): [string, string] => [key, String(all[key])]), ...Object.entries(engine)];
}

export const QUERY_QUEUES = defineTable({
  schema: 'hologres',
  name: 'hg_query_queues',
  columns: { warehouse_name: 'text', query_queue_name: 'text', property_key: 'text', property_value: 'text' },
  rows: (sources) =>
    queuesInForce(sources).flatMap((queue) =>
      listedProperties(queue).map(([key, value]) => ({
        warehouse_name: queue.warehouse,
        query_queue_name: queue.name,
        property_key: key,
        property_value: value,
      })),
    ),
});

export const CLASSIFIERS = defineTable({
  schema: 'hologres',
  name: 'hg_classifiers',
  columns: {
    warehouse_name: 'text',
    query_queue_name: 'text',
    classifier_name: 'text',
    property_key: 'text',
    property_value: 'text',
  },
  rows: (sources) =>
    queuesInForce(sources).flatMap((queue) =>
      queue.classifiers.flatMap(({ name, priority, conditions }) =>
        Object.entries({ priority: [String(priority)], ...conditions }).flatMap(([key, values]) =>
          values.map((value) => ({
            warehouse_name: queue.warehouse,
            query_queue_name: queue.name,
            classifier_name: name,
            property_key: key,
            property_value: value,
          })),
        ),
      ),
    ),
});

export const PROPERTIES = defineTable({
  schema: 'sluice',
  name: 'properties',
  columns: {
    name: 'text',
    type: 'text',
    default_value: 'text',
    value: 'text',
    applies_to: 'text',
    effect: 'text',
    source: 'text',
  },
  rows: ({ properties }) => properties(),
});
