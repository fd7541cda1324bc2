import { duration } from '../../quantities.js';
import { boolean } from '../../value-types.js';
import { control } from './engine-property.js';

export const SPLIT_CACHE = {
  'hetu.split-cache-map.enabled': control({
    type: boolean,
    effects: {
      duckdb: 'Keeps the data and the Parquet metadata of the files that queries read in memory.',
    },
  }),
  'hetu.split-cache-map.state-update-interval': control({
    type: duration('100ms', '1h'),
    default: '2s',
    effects: {},
  }),
} as const;
