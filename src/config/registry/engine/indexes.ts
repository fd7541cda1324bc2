import { dataSize, duration } from '../../quantities.js';
import { boolean, integer, listOf, path, string } from '../../value-types.js';
import { control } from './engine-property.js';

export const INDEXES = {
  'hetu.heuristicindex.filter.enabled': control({
    type: boolean,
    default: 'false',
    sessionName: 'heuristicindex_filter_enabled',
    effects: {},
  }),
  'hetu.heuristicindex.filter.cache.max-memory': control({
    type: dataSize('1kB', '1PB'),
    default: '10GB',
    effects: {},
  }),
  'hetu.heuristicindex.filter.cache.soft-reference': control({
    type: boolean,
    default: 'true',
    effects: {},
  }),
  'hetu.heuristicindex.filter.cache.ttl': control({
    type: duration('1ms', '365d'),
    default: '24h',
    effects: {},
  }),
  'hetu.heuristicindex.filter.cache.loading-threads': control({
    type: integer(1, 1024),
    default: '10',
    effects: {},
  }),
  'hetu.heuristicindex.filter.cache.loading-delay': control({
    type: duration('0ms', '1h'),
    default: '10s',
    effects: {},
  }),
  'hetu.heuristicindex.filter.cache.preload-indices': control({
    type: listOf(string),
    default: '',
    effects: {},
  }),
  'hetu.heuristicindex.indexstore.uri': control({
    type: path,
    effects: {},
  }),
  'hetu.heuristicindex.indexstore.filesystem.profile': control({
    type: string,
    effects: {},
  }),
} as const;
