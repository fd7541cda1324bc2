import {
  type ClassifierDefinition,
  type Definitions,
  type QueueDefinition,
  queuesOf,
  type WarehouseDefinition,
  warehouseOf,
} from '../../admission/definitions.js';
import { titleOf } from '../../admission/limits.js';
import type { WarehouseConfig } from '../../config/config.js';
import { GatewayError } from '../../errors.js';
import type { Sources } from '../sources.js';
import { cite } from '../text.js';
import type { Call } from './procedure.js';

export function findQueue(definitions: Definitions, warehouse: string, name: string): QueueDefinition {
  const queue = queuesOf(definitions, warehouse).find((each) => each.name === name);
  if (queue) return queue;
  throw new GatewayError('no-such-object', `query queue ${cite(name)} does not exist in warehouse ${warehouse}`);
}

/** An edit that returns undefined drops the queue. */
export function editQueue(
  { sources, warehouse }: Call,
  name: string,
  edit: (queue: QueueDefinition, definitions: Definitions) => QueueDefinition | undefined,
): Promise<void> {
  return sources.definitions.change((definitions) => {
    const queue = findQueue(definitions, warehouse, name);
    return { ...definitions, queues: replace(definitions.queues, queue, edit(queue, definitions)) };
  });
}

/** An edit that returns undefined drops the classifier. */
export function editClassifier(
  call: Call,
  queueName: string,
  name: string,
  edit: (classifier: ClassifierDefinition) => ClassifierDefinition | undefined,
): Promise<void> {
  return editQueue(call, queueName, (queue) => {
    const classifier = queue.classifiers.find((each) => each.name === name);
    if (classifier) return { ...queue, classifiers: replace(queue.classifiers, classifier, edit(classifier)) };
    throw new GatewayError('no-such-object', `classifier ${cite(name)} does not exist in ${titleOf(queue)}`);
  });
}

export function findWarehouse({ config }: Sources, name: string): WarehouseConfig {
  const warehouse = config().warehouses.get(name);
  if (warehouse) return warehouse;
  throw new GatewayError('no-such-object', `warehouse ${cite(name)} does not exist`);
}

export function editWarehouse(
  { sources }: Call,
  name: string,
  edit: (warehouse: WarehouseDefinition) => WarehouseDefinition,
): Promise<void> {
  return sources.definitions.change((definitions) => {
    const warehouse = warehouseOf(definitions, findWarehouse(sources, name).name);
    return { ...definitions, warehouses: replace(definitions.warehouses, warehouse, edit(warehouse)) };
  });
}

/** Appends when `before` is not listed, as a `default_queue` at first is not. */
function replace<T>(list: readonly T[], before: T, after: T | undefined): T[] {
  const index = list.includes(before) ? list.indexOf(before) : list.length;
  return after === undefined ? list.toSpliced(index, 1) : list.toSpliced(index, 1, after);
}
