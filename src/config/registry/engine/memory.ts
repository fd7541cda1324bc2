import { dataSize } from '../../quantities.js';
import { control } from './engine-property.js';

export const MEMORY = {
  'query.max-memory-per-node': control({
    type: dataSize('1MB', '1PB'),
    sessionName: 'query_max_memory_per_node',
    effects: {
      duckdb:
        "Reserved at admission. DuckDB's one limit is the sum of those that run, so it is exact only for a query that runs alone.",
      trino: "A query's memory on one node.",
    },
  }),
  'query.max-total-memory-per-node': control({
    type: dataSize('1MB', '1PB'),
    sessionName: 'query_max_total_memory_per_node',
    effects: {
      duckdb: "A query's memory together with its unread rows in the gateway.",
    },
  }),
  'query.max-memory': control({
    type: dataSize('1MB', '1PB'),
    sessionName: 'query_max_memory',
    effects: {
      duckdb: 'The same as query.max-memory-per-node; the lower one counts.',
      trino: "A query's memory over all nodes.",
    },
  }),
  'query.max-total-memory': control({
    type: dataSize('1MB', '1PB'),
    sessionName: 'query_max_total_memory',
    effects: {
      duckdb: 'The same as query.max-total-memory-per-node; the lower one counts.',
      trino: "A query's memory over all nodes, with what could be spilled.",
    },
  }),
  'memory.heap-headroom-per-node': control({
    type: dataSize('0B', '1PB'),
    effects: {
      duckdb: 'The part of warehouse.NAME.node-memory that DuckDB may not use and no query may reserve.',
      trino: 'Heap that queries may not use.',
    },
  }),
} as const;
