import { boolean, integer } from '../../value-types.js';
import { control } from './engine-property.js';

export const REUSE = {
  'optimizer.reuse-table-scan': control({
    type: boolean,
    sessionName: 'reuse_table_scan',
    effects: {},
  }),
  'optimizer.cte-reuse-enabled': control({
    type: boolean,
    sessionName: 'cte_reuse_enabled',
    effects: {},
  }),
  'cte.cte-max-queue-size': control({
    type: integer(1, 1_000_000),
    default: '1024',
    sessionName: 'cte_max_queue_size',
    effects: {},
  }),
  'cte.cte-max-prefetch-queue-size': control({
    type: integer(1, 1_000_000),
    default: '512',
    sessionName: 'cte_max_prefetch_queue_size',
    effects: {},
  }),
  'experimental.spill-reuse-tablescan': control({
    type: boolean,
    default: 'false',
    sessionName: 'spill_reuse_tablescan',
    effects: {},
  }),
  'experimental.spill-threshold-reuse-tablescan': control({
    type: integer(0, 1_000_000),
    default: '10',
    sessionName: 'spill_threshold_reuse_tablescan',
    effects: {},
  }),
} as const;
