import { dataSize } from '../../quantities.js';
import { boolean, fraction, integer, listOf, path } from '../../value-types.js';
import { control } from './engine-property.js';

export const SPILL = {
  'experimental.spill-enabled': control({
    type: boolean,
    sessionName: 'spill_enabled',
    effects: { trino: 'Lets queries spill to disk.' },
  }),
  'experimental.spill-order-by': control({
    type: boolean,
    sessionName: 'spill_order_by',
    effects: {},
  }),
  'experimental.spill-window-operator': control({
    type: boolean,
    sessionName: 'spill_window_operator',
    effects: {},
  }),
  'experimental.spiller-spill-path': control({
    type: listOf(path),
    effects: { trino: 'The folders for spill files.' },
  }),
  'experimental.spiller-max-used-space-threshold': control({
    type: fraction,
    default: '0.9',
    effects: { trino: 'A folder whose disk is fuller than this is skipped.' },
  }),
  'experimental.spiller-threads': control({
    type: integer(1, 1024),
    default: '4',
    effects: { trino: 'Threads that write spill files.' },
  }),
  'experimental.max-spill-per-node': control({
    type: dataSize('1MB', '1PB'),
    default: '100GB',
    effects: { trino: 'All spill files of a node together.' },
  }),
  'experimental.query-max-spill-per-node': control({
    type: dataSize('1MB', '1PB'),
    default: '100GB',
    effects: { trino: "One query's spill files on a node." },
  }),
  'experimental.aggregation-operator-unspill-memory-limit': control({
    type: dataSize('1kB', '1PB'),
    sessionName: 'aggregation_operator_unspill_memory_limit',
    effects: { trino: 'Memory for reading a spilled aggregation back.' },
  }),
  'experimental.spill-compression-enabled': control({
    type: boolean,
    default: 'false',
    effects: { trino: 'Compresses spill files.' },
  }),
  'experimental.spill-encryption-enabled': control({
    type: boolean,
    default: 'false',
    effects: { trino: 'Encrypts each spill file with a key of its own.' },
  }),
} as const;
