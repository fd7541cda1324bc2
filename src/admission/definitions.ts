import type { ConditionName } from './conditions.js';

export const DEFAULT_QUEUE = 'default_queue';
export const DEFAULT_PRIORITY = 50;
export const NO_LIMIT = -1;

export const QUEUE_PROPERTIES = ['max_concurrency', 'max_queue_size', 'queue_timeout_ms'] as const;
export type QueueProperty = (typeof QUEUE_PROPERTIES)[number];

export interface ClassifierDefinition {
  readonly name: string;
  readonly priority: number;
  /** A condition that is present has at least one value. */
  readonly conditions: Readonly<Partial<Record<ConditionName, readonly string[]>>>;
}

export interface QueueDefinition {
  readonly warehouse: string;
  readonly name: string;
  /** An absent property is `NO_LIMIT`. */
  readonly properties: Readonly<Partial<Record<QueueProperty, number>>>;
  readonly classifiers: readonly ClassifierDefinition[];
}

/** Plain data, stored as it is. A `default_queue` need not be listed until it is given a property. */
export type Definitions = readonly QueueDefinition[];

export function emptyQueue(warehouse: string, name: string): QueueDefinition {
  return { warehouse, name, properties: {}, classifiers: [] };
}

/** All the queues of a warehouse, its `default_queue` included. */
export function queuesOf(definitions: Definitions, warehouse: string): QueueDefinition[] {
  const listed = definitions.filter((queue) => queue.warehouse === warehouse);
  return listed.some((queue) => queue.name === DEFAULT_QUEUE)
    ? listed
    : [emptyQueue(warehouse, DEFAULT_QUEUE), ...listed];
}
