import { QUERY_LOG } from '../query-log/entry.js';
import { POOLS, STAT_ACTIVITY } from './activity.js';
import { CLASSIFIERS, PROPERTIES, QUERY_QUEUES, WAREHOUSES } from './definitions.js';
import { DIGESTS, QUERY_LOG_STATUS, QUEUES } from './statistics.js';
import type { Table } from './table.js';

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
];
