import { QUERY_LOG } from '../query-log/entry.js';
import { POOLS, STAT_ACTIVITY } from './activity.js';
import { SERVERLESS_SLOTS, WATCHED_DIGESTS } from './big-queries.js';
import { CLUSTER_TABLES } from './cluster.js';
import { COUNTER_TABLES } from './counters.js';
import { CLASSIFIERS, PROPERTIES, QUERY_QUEUES } from './definitions.js';
import { HOT_ROWS } from './hot-rows.js';
import { LOCK_TABLES } from './locks.js';
import { MAINTENANCE } from './maintenance.js';
import { SERVERS } from './servers.js';
import { DIGESTS, QUERY_LOG_STATUS, QUEUES } from './statistics.js';
import type { Table } from './table.js';
import { ELASTIC_PLANS, MEMORY, USER_WAREHOUSES, WAREHOUSES } from './warehouses.js';

export const TABLES: readonly Table[] = [
  QUERY_QUEUES,
  CLASSIFIERS,
  WAREHOUSES,
  STAT_ACTIVITY,
  QUERY_LOG,
  QUEUES,
  POOLS,
  DIGESTS,
  PROPERTIES,
  QUERY_LOG_STATUS,
  SERVERLESS_SLOTS,
  WATCHED_DIGESTS,
  ELASTIC_PLANS,
  MEMORY,
  SERVERS,
  USER_WAREHOUSES,
  HOT_ROWS,
  MAINTENANCE,
  ...COUNTER_TABLES,
  ...LOCK_TABLES,
  ...CLUSTER_TABLES,
];
