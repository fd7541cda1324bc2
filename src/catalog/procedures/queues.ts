import { DEFAULT_QUEUE, emptyQueue, queuesOf } from '../../admission/definitions.js';
import { titleOf } from '../../admission/limits.js';
import { GatewayError } from '../../errors.js';
import { editQueue, findQueue } from './edits.js';
import { type Call, type Procedure, warn } from './procedure.js';
import { readConcurrency, readLimit } from './queue-properties.js';
import { badValue, checkName, checkRoom } from './values.js';

const MAX_QUEUES = 1000;

function createQueue({ sources, warehouse }: Call, name: string, concurrency = '-1', size = '-1'): Promise<void> {
  return sources.definitions.change((definitions) => {
    checkName('queue', name);
    if (sources.config().warehouses.has(name)) throw badValue('queue name', name, "different from every warehouse's");
    const properties = {
      max_concurrency: readConcurrency('max_concurrency', concurrency),
      max_queue_size: readLimit('max_queue_size', size),
    };
    const queues = queuesOf(definitions, warehouse);
    const existing = queues.find((queue) => queue.name === name);
    if (existing) throw new GatewayError('already-exists', `${titleOf(existing)} already exists`);
    checkRoom(queues.length, MAX_QUEUES, `warehouse ${warehouse}`, 'query queues');
    return { ...definitions, queues: [...definitions.queues, { ...emptyQueue(warehouse, name), properties }] };
  });
}

function dropQueue(call: Call, name: string): Promise<void> {
  return editQueue(call, name, (queue) => {
    if (name === DEFAULT_QUEUE) throw new GatewayError('bad-value', `${titleOf(queue)} cannot be dropped`);
    return undefined;
  });
}

async function clearQueue(call: Call, name: string): Promise<void> {
  const { sources, warehouse } = call;
  const queue = findQueue(sources.definitions.current, warehouse, name).name;
  sources.admission.clear(warehouse, queue);
  const gap = (await sources.cluster?.bus.ask('clear', { warehouse, queue }))?.gap;
  if (gap !== undefined) warn(call, `the queue may still have waiters on other gateways: ${gap}`);
}

export const QUEUE_PROCEDURES: readonly Procedure[] = [
  {
    name: 'hg_create_query_queue',
    required: ['queue'],
    optional: ['max_concurrency', 'max_queue_size'],
    run: createQueue,
  },
  { name: 'hg_drop_query_queue', required: ['queue'], run: dropQueue },
  { name: 'hg_clear_query_queue', required: ['queue'], run: clearQueue },
];
