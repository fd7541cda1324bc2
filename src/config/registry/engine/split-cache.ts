import { duration } from '../../quantities.js';
import { boolean } from '../../value-types.js';
import { control } from './engine-property.js';

const AFFINITY = 'With warehouse.NAME.reads = replicas, reads of a table prefer the replica that last read it.';
const SHARING = 'How often the gateways of a cluster tell each other which replica reads which table.';

export const SPLIT_CACHE = {
  'hetu.split-cache-map.enabled': control({
    type: boolean,
    effects: {
      duckdb: 'Keeps the data and the Parquet metadata of the files that queries read in memory.',
      postgres: AFFINITY,
      mysql: AFFINITY,
    },
  }),
  'hetu.split-cache-map.state-update-interval': control({
    type: duration('100ms', '1h'),
    default: '2s',
    effects: { postgres: SHARING, mysql: SHARING },
  }),
} as const;
