import { dataSize, duration } from '../../quantities.js';
import { integer, oneOf, powerOfTwo } from '../../value-types.js';
import { control } from './engine-property.js';

const CANDIDATES =
  'With warehouse.NAME.reads = replicas, a read goes to the least busy of this many replicas, drawn at random.';

export const TASKS = {
  'task.concurrency': control({
    type: powerOfTwo,
    sessionName: 'task_concurrency',
    effects: {
      duckdb: "The threads that all queries share. Only the file's value counts.",
      trino: 'Parallel operators within a task.',
      postgres: 'Sets max_parallel_workers_per_gather to one less.',
    },
  }),
  'task.http-response-threads': control({
    type: integer(1, 2 ** 31 - 1),
    effects: { trino: 'Threads that answer HTTP requests.' },
  }),
  'task.http-timeout-threads': control({
    type: integer(1, 2 ** 31 - 1),
    effects: { trino: 'Threads that time HTTP requests out.' },
  }),
  'task.info-update-interval': control({
    type: duration('1ms', '10s'),
    default: '3s',
    effects: {
      duckdb: 'When set, hg_stat_activity shows the progress of queries, refreshed this often.',
      trino: "How often the coordinator hears of a task's progress.",
    },
  }),
  'task.max-partial-aggregation-memory': control({
    type: dataSize('1kB', '1PB'),
    effects: { trino: 'Memory of a partial aggregation.' },
  }),
  'task.max-worker-threads': control({
    type: integer(1, 65_536),
    effects: {
      duckdb: 'The threads that all queries share, if lower than task.concurrency.',
      trino: 'Threads that process splits.',
      postgres: 'Sets max_parallel_workers.',
    },
  }),
  'task.min-drivers': control({
    type: integer(1, 2 ** 31 - 1),
    effects: { trino: 'Splits that a node aims to keep running.' },
  }),
  'task.writer-count': control({
    type: powerOfTwo,
    sessionName: 'task_writer_count',
    effects: { trino: 'Writers of a task, as both the least and the most.' },
  }),
  'node-scheduler.max-splits-per-node': control({
    type: integer(1, 2 ** 31 - 1),
    effects: { trino: 'Splits that one node runs.' },
  }),
  'node-scheduler.max-pending-splits-per-task': control({
    type: integer(1, 2 ** 31 - 1),
    effects: { trino: 'Splits that may wait for a task on a full node.' },
  }),
  'node-scheduler.min-candidates': control({
    type: integer(1, 2 ** 31 - 1),
    default: '10',
    effects: { trino: 'Nodes considered for a split.', postgres: CANDIDATES, mysql: CANDIDATES },
  }),
  'node-scheduler.network-topology': control({
    type: oneOf('legacy', 'flat'),
    effects: { trino: 'Whether splits prefer the node that has their data.' },
  }),
} as const;
