import { dataSize } from '../../quantities.js';
import { boolean, fraction, integer, listOf, path } from '../../value-types.js';
import { control } from './engine-property.js';

export const SPILL = {
  'experimental.spill-enabled': control({
    type: boolean,
    sessionName: 'spill_enabled',
    effects: {
      duckdb: 'False forbids spill. DuckDB has one switch, which is off while none of the running queries may spill.',
      gateway: 'Spools a result to disk, so that a slow client frees its slot and a large result can still be rerun.',
      trino: 'Lets queries spill to disk.',
      postgres: 'False sets temp_file_limit to 0, if the user may set it.',
    },
  }),
  'experimental.spill-order-by': control({
    type: boolean,
    sessionName: 'spill_order_by',
    effects: {
      duckdb: 'False runs a query that sorts as if spill were off.',
    },
  }),
  'experimental.spill-window-operator': control({
    type: boolean,
    sessionName: 'spill_window_operator',
    effects: {
      duckdb: 'False runs a query with a window function as if spill were off.',
    },
  }),
  'experimental.spiller-spill-path': control({
    type: listOf(path),
    effects: {
      duckdb: 'Spills to the first folder with room when the gateway starts, and otherwise beside its file.',
      gateway: 'Its spill files go to these folders in turn. Without any, they go to spill/ in the data directory.',
      trino: 'The folders for spill files.',
    },
  }),
  'experimental.spiller-max-used-space-threshold': control({
    type: fraction,
    default: '0.9',
    effects: {
      duckdb: 'A query fails when its spill would make the disk fuller than this.',
      gateway: 'Skips a folder whose disk is fuller than this.',
      trino: 'A folder whose disk is fuller than this is skipped.',
    },
  }),
  'experimental.spiller-threads': control({
    type: integer(1, 1024),
    default: '4',
    effects: {
      gateway: 'Writes to its spill files that run at once.',
      trino: 'Threads that write spill files.',
    },
  }),
  'experimental.max-spill-per-node': control({
    type: dataSize('1MB', '1PB'),
    default: '100GB',
    effects: {
      duckdb: "Its spill counts toward the same total as the gateway's.",
      gateway: 'All of its spill files together.',
      trino: 'All spill files of a node together.',
    },
  }),
  'experimental.query-max-spill-per-node': control({
    type: dataSize('1MB', '1PB'),
    default: '100GB',
    effects: {
      duckdb: 'It may spill this much for each running query.',
      gateway: "One statement's spill files at any moment.",
      trino: "One query's spill files on a node.",
      postgres: 'Sets temp_file_limit, if the user may set it.',
    },
  }),
  'experimental.aggregation-operator-unspill-memory-limit': control({
    type: dataSize('1kB', '1PB'),
    sessionName: 'aggregation_operator_unspill_memory_limit',
    effects: { trino: 'Memory for reading a spilled aggregation back.' },
  }),
  'experimental.spill-compression-enabled': control({
    type: boolean,
    default: 'false',
    effects: {
      gateway: 'Compresses its spill files.',
      trino: 'Compresses spill files.',
    },
  }),
  'experimental.spill-encryption-enabled': control({
    type: boolean,
    default: 'false',
    effects: {
      duckdb: 'True forbids spill, since it cannot encrypt its files safely.',
      gateway: 'Encrypts each of its spill files with a random key that is kept only in memory.',
      trino: 'Encrypts each spill file with a key of its own.',
    },
  }),
} as const;
