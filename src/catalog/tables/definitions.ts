import { NO_LIMIT, QUEUE_PROPERTIES, type QueueDefinition, queuesOf } from '../../admission/definitions.js';
import { FIRST_WAREHOUSE } from '../../config/config.js';
import type { Sources } from '../sources.js';
import { defineTable } from './table.js';

/** Leaves out what is kept for warehouses that are not configured. */
export function queuesInForce({ config, definitions }: Sources): QueueDefinition[] {
  return [...config().warehouses.keys()].flatMap((warehouse) => queuesOf(definitions.current, warehouse));
}

export const QUERY_QUEUES = defineTable({
  schema: 'hologres',
  name: 'hg_query_queues',
  columns: { warehouse_name: 'text', query_queue_name: 'text', property_key: 'text', property_value: 'text' },
  rows: (sources) =>
    queuesInForce(sources).flatMap((queue) =>
      QUEUE_PROPERTIES.map((key) => ({
        warehouse_name: queue.warehouse,
        query_queue_name: queue.name,
        property_key: key,
        property_value: String(queue.properties[key] ?? NO_LIMIT),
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

const STATUS = { running: 1, failed: 3 } as const;

export const WAREHOUSES = defineTable({
  schema: 'hologres',
  name: 'hg_warehouses',
  columns: {
    warehouse_id: 'int32',
    warehouse_name: 'text',
    cpu: 'int32',
    mem: 'int32',
    cluster_min_count: 'int32',
    cluster_max_count: 'int32',
    target_status: 'int32',
    status: 'int32',
    status_detail: 'text',
    is_default: 'boolean',
    config: 'text',
    comment: 'text',
  },
  rows: ({ config, warehouseIsUp }) =>
    [...config().warehouses.values()].map(({ name, backend, poolMode, poolSize }, index) => ({
      warehouse_id: index + 1,
      warehouse_name: name,
      cpu: NO_LIMIT,
      mem: null,
      cluster_min_count: 1,
      cluster_max_count: 1,
      target_status: STATUS.running,
      status: warehouseIsUp(name) ? STATUS.running : STATUS.failed,
      status_detail: warehouseIsUp(name) ? null : 'the server does not answer',
      is_default: name === FIRST_WAREHOUSE,
      config: JSON.stringify({ engine: backend.kind, pool_mode: poolMode, pool_size: poolSize }),
      comment: null,
    })),
});

export const PROPERTIES = defineTable({
  schema: 'sluice',
  name: 'properties',
  columns: { name: 'text', type: 'text', default_value: 'text', value: 'text', applies_to: 'text', effect: 'text' },
  rows: ({ properties }) => properties(),
});
