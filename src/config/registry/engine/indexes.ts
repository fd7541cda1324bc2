import { fileURLToPath } from 'node:url';
import { BadValue } from '../../config-error.js';
import { filesystemProfile } from '../../filesystem-profile.js';
import { dataSize, duration } from '../../quantities.js';
import { boolean, integer, listOf, path, string, type ValueType } from '../../value-types.js';
import { control } from './engine-property.js';

const folderUri: ValueType<string> = {
  ...path,
  parse(text, baseDir): string {
    if (!/^(\w+:\/\/|file:)/i.test(text)) return path.parse(text, baseDir);
    try {
      return path.parse(fileURLToPath(text), baseDir);
    } catch {
      throw new BadValue(
        'must be the path or the file:/// URI of a local or mounted folder; Sluice has no HDFS client',
      );
    }
  },
};

export const INDEXES = {
  'hetu.heuristicindex.filter.enabled': control({
    type: boolean,
    default: 'false',
    sessionName: 'heuristicindex_filter_enabled',
    effects: {
      duckdb:
        'Queries on a view of Parquet files skip the files that its bloom, minmax and bitmap indexes rule out. A queue or a session can switch that off, but not on.',
    },
  }),
  'hetu.heuristicindex.filter.cache.max-memory': control({
    type: dataSize('1kB', '1PB'),
    default: '10GB',
    needsRestart: true,
    effects: {
      duckdb:
        "Limits a warehouse's file indexes in memory. The least recently used goes first, and a larger one is not used.",
    },
  }),
  'hetu.heuristicindex.filter.cache.soft-reference': control({
    type: boolean,
    default: 'true',
    needsRestart: true,
    effects: {
      duckdb:
        "File indexes leave memory when under 5% of the machine's is available, or the gateway has 90% of its container's.",
    },
  }),
  'hetu.heuristicindex.filter.cache.ttl': control({
    type: duration('1ms', '365d'),
    default: '24h',
    needsRestart: true,
    effects: { duckdb: 'A file index leaves memory this long after it was loaded or built.' },
  }),
  'hetu.heuristicindex.filter.cache.loading-threads': control({
    type: integer(1, 1024),
    default: '10',
    needsRestart: true,
    effects: { duckdb: 'How many file indexes are loaded from the store at once.' },
  }),
  'hetu.heuristicindex.filter.cache.loading-delay': control({
    type: duration('0ms', '1h'),
    default: '10s',
    needsRestart: true,
    effects: {
      duckdb:
        'A query whose file index is not in memory runs without it, and the load starts this much later. At 0ms the query waits for the load.',
    },
  }),
  'hetu.heuristicindex.filter.cache.preload-indices': control({
    type: listOf(string),
    default: '',
    needsRestart: true,
    effects: { duckdb: 'The file indexes to load before the gateway takes clients, or ALL.' },
  }),
  'hetu.heuristicindex.indexstore.uri': control({
    type: folderUri,
    whenUnset: "indexes in the profile's folder, or else in the data directory",
    needsRestart: true,
    effects: { duckdb: 'Holds a folder for each file index.' },
  }),
  'hetu.heuristicindex.indexstore.filesystem.profile': control({
    type: filesystemProfile,
    whenUnset: 'the local file system',
    needsRestart: true,
    effects: {
      duckdb:
        'Names filesystem/NAME.properties beside the configuration file, which must be local. Without an indexstore.uri, file indexes are kept under its fs.local.directory.',
    },
  }),
} as const;
