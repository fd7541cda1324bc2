import { boolean, integer } from '../../value-types.js';
import { control } from './engine-property.js';

export const PLAN_CACHE = {
  'hetu.executionplan.cache.enabled': control({
    type: boolean,
    default: 'false',
    effects: {
      postgres:
        'A statement that repeats has its changing literals lifted and runs as a prepared statement, while that saves time. MySQL, MariaDB, DuckDB and Trino plan a prepared statement again for each set of values, so it has no effect on them.',
    },
  }),
  'hetu.executionplan.cache.limit': control({
    type: integer(1, 1_000_000),
    default: '10000',
    effects: {
      postgres:
        "The most statements that a warehouse's plan cache keeps prepared. The one used longest ago is closed on the server. One connection holds at most pool.prepared-statements.",
    },
  }),
  'hetu.executionplan.cache.timeout': control({
    type: integer(1, 2 ** 31 - 1),
    default: '86400000',
    effects: { postgres: 'Milliseconds after its last run at which a cached statement is closed on the server.' },
  }),
} as const;
