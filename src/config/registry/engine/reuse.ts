import { boolean, integer } from '../../value-types.js';
import { control } from './engine-property.js';

const CTE_CHOICE =
  'A CTE that a read uses more than once is sent as MATERIALIZED if true, and as NOT MATERIALIZED if false, ' +
  'unless that could change the answer.';

export const REUSE = {
  'optimizer.reuse-table-scan': control({
    type: boolean,
    whenUnset: 'no result is shared',
    sessionName: 'reuse_table_scan',
    effects: {
      gateway: 'Equal autocommit reads that wait in a queue together run once and share the result.',
      duckdb: 'False in the file also stops it from computing equal parts of one plan once.',
    },
  }),
  'optimizer.cte-reuse-enabled': control({
    type: boolean,
    sessionName: 'cte_reuse_enabled',
    effects: { duckdb: CTE_CHOICE, postgres: `${CTE_CHOICE} It needs version 12.` },
  }),
  'cte.cte-max-queue-size': control({
    type: integer(1, 1_000_000),
    default: '1024',
    sessionName: 'cte_max_queue_size',
    effects: {
      gateway:
        'The pages of 64kB that a shared result may keep in memory for its readers. ' +
        'A larger result spills if it may, and is otherwise run by each.',
    },
  }),
  'cte.cte-max-prefetch-queue-size': control({
    type: integer(1, 1_000_000),
    default: '512',
    sessionName: 'cte_max_prefetch_queue_size',
    effects: {
      gateway:
        'The pages of 64kB that a shared result is read ahead of the client that runs it. ' +
        'If that client stays further behind, the others go on without it.',
    },
  }),
  'experimental.spill-reuse-tablescan': control({
    type: boolean,
    default: 'false',
    sessionName: 'spill_reuse_tablescan',
    effects: { gateway: 'A shared result may overflow to disk. It needs experimental.spill-enabled.' },
  }),
  'experimental.spill-threshold-reuse-tablescan': control({
    type: integer(0, 1_000_000),
    default: '10',
    sessionName: 'spill_threshold_reuse_tablescan',
    effects: { gateway: 'The megabytes that a shared result which may spill keeps in memory.' },
  }),
} as const;
