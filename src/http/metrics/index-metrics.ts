import type { FileIndexes } from '../../indexes/file-indexes.js';
import { counter, type Family, gauge, type Value } from './families.js';

function ofIndexes(value: (indexes: FileIndexes) => number): Family['values'] {
  return ({ sources }): Value[] =>
    (sources.fileIndexes?.() ?? []).map((indexes) => [{ warehouse: indexes.options.warehouse }, value(indexes)]);
}

export const INDEX_METRICS: readonly Family[] = [
  gauge(
    'file_indexes',
    'File indexes of a DuckDB warehouse.',
    ofIndexes(({ byName }) => byName.size),
  ),
  gauge(
    'file_indexes_damaged',
    'File indexes that were found damaged, and are ignored.',
    ofIndexes(({ byName }) => [...byName.values()].filter(({ damage }) => damage !== undefined).length),
  ),
  counter(
    'file_index_files_read_total',
    'Files that an index left for a query to read.',
    ofIndexes(({ counts }) => counts.filesRead),
  ),
  counter(
    'file_index_files_skipped_total',
    'Files that an index spared a query.',
    ofIndexes(({ counts }) => counts.filesSkipped),
  ),
  counter(
    'file_index_files_indexed_total',
    'Files read by CREATE INDEX and UPDATE INDEX.',
    ofIndexes(({ counts }) => counts.filesIndexed),
  ),
  gauge(
    'file_index_cache_bytes',
    'Memory that the cached indexes take.',
    ofIndexes(({ cache }) => cache.bytes),
  ),
  counter(
    'file_index_cache_hits_total',
    'Times that a query found an index in memory.',
    ofIndexes(({ cache }) => cache.counts.hits),
  ),
  counter(
    'file_index_cache_misses_total',
    'Times that it did not.',
    ofIndexes(({ cache }) => cache.counts.misses),
  ),
  counter(
    'file_index_cache_loads_total',
    'Indexes loaded from the store.',
    ofIndexes(({ cache }) => cache.counts.loads),
  ),
  counter(
    'file_index_cache_evictions_total',
    'Indexes dropped from memory for room, by age or under pressure.',
    ofIndexes(({ cache }) => cache.counts.evictions),
  ),
];
