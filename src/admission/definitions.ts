import type { CounterTableDefinition } from '../hot-rows/strategies/definition.js';
import type { ConditionName } from './conditions.js';
import type { ElasticPlan } from './elastic-plan.js';
import type { QueueProperties } from './queue-properties.js';

export const DEFAULT_QUEUE = 'default_queue';
export const DEFAULT_PRIORITY = 50;

export interface ClassifierDefinition {
  readonly name: string;
  readonly priority: number;
  /** A condition that is present has at least one value. */
  readonly conditions: Readonly<Partial<Record<ConditionName, readonly string[]>>>;
}

export interface QueueDefinition {
  readonly warehouse: string;
  readonly name: string;
  /** An absent property has its default. */
  readonly properties: Partial<QueueProperties>;
  /** The engine properties that it sets, by session name, as they would be written in the file. */
  readonly engine?: Readonly<Record<string, string>>;
  readonly classifiers: readonly ClassifierDefinition[];
}

export type WarehouseState = 'running' | 'paused' | 'suspended';

export interface WarehouseDefinition {
  readonly name: string;
  readonly state: WarehouseState;
  /** Absent: the configuration decides. */
  readonly slots?: number | undefined;
  readonly elasticPlans: readonly ElasticPlan[];
}

/** Plain data, stored as it is. A warehouse or a `default_queue` need not be listed until it is changed. */
export interface Definitions {
  readonly queues: readonly QueueDefinition[];
  readonly warehouses: readonly WarehouseDefinition[];
  readonly defaultWarehouse?: string | undefined;
  readonly userDefaults: readonly { readonly user: string; readonly warehouse: string }[];
  readonly counterTables?: readonly CounterTableDefinition[];
  /** Set if a cluster holds or held just these. Of two copies with one lineage, the higher revision is the later. */
  readonly shared?: { readonly lineage: string; readonly revision: number } | undefined;
}

export const NO_DEFINITIONS: Definitions = { queues: [], warehouses: [], userDefaults: [] };

export function emptyQueue(warehouse: string, name: string): QueueDefinition {
  return { warehouse, name, properties: {}, classifiers: [] };
}

/** All the queues of a warehouse, its `default_queue` included. */
export function queuesOf({ queues }: Definitions, warehouse: string): QueueDefinition[] {
  const listed = queues.filter((queue) => queue.warehouse === warehouse);
  return listed.some((queue) => queue.name === DEFAULT_QUEUE)
    ? listed
    : [emptyQueue(warehouse, DEFAULT_QUEUE), ...listed];
}

export function warehouseOf({ warehouses }: Definitions, name: string): WarehouseDefinition {
  return warehouses.find((warehouse) => warehouse.name === name) ?? { name, state: 'running', elasticPlans: [] };
}
