import type { EngineValues } from '../../../config/engine-values.js';

/** DuckDB's settings by name, as SQL constants. Undefined leaves, or brings back, its default. */
export type DuckDbSettings = Readonly<Record<string, string | undefined>>;

/** When each of DuckDB's optimizers is switched off. */
const OPTIMIZERS: Readonly<Record<string, (values: EngineValues) => boolean>> = {
  statistics_propagation: (values) => values['optimizer.optimize-metadata-queries'] === false,
  partial_aggregate_pushdown: (values) => values['optimizer.push-aggregation-through-join'] === false,
  'join_order,build_side_probe_side': (values) => values['optimizer.join-reordering-strategy'] === 'NONE',
  'filter_pushdown,remote_pushdown': (values) => values['hetu.query-pushdown'] === false,
  common_subplan: (values) =>
    values['optimizer.reuse-table-scan'] === false || values['optimizer.cte-reuse-enabled'] === false,
};

/** DuckDB has one value of each for all its clients, so only the file's count. */
export function instanceSettings(values: EngineValues): DuckDbSettings {
  const disabled = Object.keys(OPTIMIZERS).filter((name) => OPTIMIZERS[name]?.(values));
  const reorderedJoins = values['optimizer.max-reordered-joins'];
  const caches = values['hetu.split-cache-map.enabled']?.toString();
  return {
    disabled_optimizers: disabled.length > 0 ? `'${disabled}'` : undefined,
    // It counts tables, and names the first count that is too many.
    approximate_join_order_threshold: reorderedJoins === undefined ? undefined : String(reorderedJoins + 2),
    enable_external_file_cache: caches,
    cache_local_files: caches,
    parquet_metadata_cache: caches,
    // Last, since DuckDB first waits for the tasks that its threads are on.
    threads: lowest(values['task.concurrency'], values['task.max-worker-threads'])?.toString(),
  };
}

/** The statements that set up a client's connection. */
export function connectionSetup(values: EngineValues): string {
  const buffer = lowest(values['exchange.max-buffer-size'], values['sink.max-buffer-size']);
  const reportsProgress = values['task.info-update-interval'] !== undefined;
  return (
    (buffer === undefined ? '' : `SET SESSION streaming_buffer_size = '${buffer}B';`) +
    (reportsProgress ? 'SET SESSION enable_progress_bar_print = false; SET SESSION enable_progress_bar = true;' : '')
  );
}

/** The instance's lock lets these through. No client's SET, RESET or PRAGMA of a setting reaches DuckDB. */
export const TUNED_SETTINGS: readonly string[] = [
  ...Object.keys(instanceSettings({})),
  ...['memory_limit', 'max_temp_directory_size', 'checkpoint_threshold'],
  ...['streaming_buffer_size', 'enable_progress_bar', 'enable_progress_bar_print'],
];

function lowest(...numbers: (number | undefined)[]): number | undefined {
  const set = numbers.filter((number) => number !== undefined);
  return set.length > 0 ? Math.min(...set) : undefined;
}
