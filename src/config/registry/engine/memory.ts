import { dataSize } from '../../quantities.js';
import { control } from './engine-property.js';

export const MEMORY = {
  'query.max-memory-per-node': control({
    type: dataSize('1MB', '1PB'),
    sessionName: 'query_max_memory_per_node',
    effects: { trino: "A query's memory on one node." },
  }),
  'query.max-total-memory-per-node': control({
    type: dataSize('1MB', '1PB'),
    sessionName: 'query_max_total_memory_per_node',
    effects: {},
  }),
  'query.max-memory': control({
    type: dataSize('1MB', '1PB'),
    sessionName: 'query_max_memory',
    effects: { trino: "A query's memory over all nodes." },
  }),
  'query.max-total-memory': control({
    type: dataSize('1MB', '1PB'),
    sessionName: 'query_max_total_memory',
    effects: { trino: 'The same, with memory that could be spilled.' },
  }),
  'memory.heap-headroom-per-node': control({
    type: dataSize('0B', '1PB'),
    effects: { trino: 'Heap that queries may not use.' },
  }),
} as const;
