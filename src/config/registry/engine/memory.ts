import { dataSize } from '../../quantities.js';
import { control } from './engine-property.js';

const ON_POSTGRES = 'Lowers work_mem to it.';
const ON_MYSQL = "Lowers MariaDB's max_session_mem_used, or MySQL's tmp_table_size, to it.";

export const MEMORY = {
  'query.max-memory-per-node': control({
    type: dataSize('1MB', '1PB'),
    sessionName: 'query_max_memory_per_node',
    effects: {
      duckdb:
        "Reserved at admission. DuckDB's one limit is the sum of those that run, so it is exact only for a query that runs alone.",
      trino: "A query's memory on one node.",
      postgres: 'Sets work_mem, which holds for each sort or hash. One that needs more spills.',
      mysql: ON_MYSQL,
    },
  }),
  'query.max-total-memory-per-node': control({
    type: dataSize('1MB', '1PB'),
    sessionName: 'query_max_total_memory_per_node',
    effects: {
      duckdb: "A query's memory together with its unread rows in the gateway.",
      postgres: ON_POSTGRES,
      mysql: ON_MYSQL,
    },
  }),
  'query.max-memory': control({
    type: dataSize('1MB', '1PB'),
    sessionName: 'query_max_memory',
    effects: {
      duckdb: 'The same as query.max-memory-per-node; the lower one counts.',
      trino: "A query's memory over all nodes.",
      postgres: ON_POSTGRES,
      mysql: ON_MYSQL,
    },
  }),
  'query.max-total-memory': control({
    type: dataSize('1MB', '1PB'),
    sessionName: 'query_max_total_memory',
    effects: {
      duckdb: 'The same as query.max-total-memory-per-node; the lower one counts.',
      trino: "A query's memory over all nodes, with what could be spilled.",
      postgres: ON_POSTGRES,
      mysql: ON_MYSQL,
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
