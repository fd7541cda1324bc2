import type { EnginePropertyName, EngineValues } from './engine-values.js';
import { showDuration, showSize } from './quantities.js';

/** Trino's names for one of openLooKeng's properties, each with the text of its value. */
export type TrinoValues = Readonly<Record<string, string>>;

export interface Translation<T> {
  /** For config.properties, which Trino reads when it starts. */
  readonly config?: (value: T) => TrinoValues;
  /** Sent with each statement. */
  readonly session?: (value: T) => TrinoValues;
  /** Why Trino has neither, where a reader would expect it to. */
  readonly absent?: string;
}

type Translations = { readonly [Name in EnginePropertyName]?: Translation<NonNullable<EngineValues[Name]>> };

function named<T>(config: string, session?: string, show: (value: T) => string = String): Translation<T> {
  return {
    config: (value) => ({ [config]: show(value) }),
    ...(session && { session: (value: T): TrinoValues => ({ [session]: show(value) }) }),
  };
}

const size = (config: string, session?: string): Translation<number> => named(config, session, showSize);

const ALWAYS_SPILLS = { absent: 'Trino refuses it, and spills every operator that it can' };

/** Trino's own pauses between the attempts of a task. */
const FIRST_PAUSE_MS = 10_000;
const LONGEST_PAUSE_MS = 60_000;

/** As Trino 434 has them. It refuses to start with a name that it does not know. */
const TRANSLATIONS: Translations = {
  'query.max-memory-per-node': size('query.max-memory-per-node', 'query_max_memory_per_node'),
  'query.max-total-memory-per-node': { absent: 'Trino refuses it, and has only query.max-memory-per-node' },
  'query.max-memory': size('query.max-memory', 'query_max_memory'),
  'query.max-total-memory': size('query.max-total-memory', 'query_max_total_memory'),
  'memory.heap-headroom-per-node': size('memory.heap-headroom-per-node'),

  'experimental.spill-enabled': named('spill-enabled', 'spill_enabled'),
  'experimental.spill-order-by': ALWAYS_SPILLS,
  'experimental.spill-window-operator': ALWAYS_SPILLS,
  'experimental.spiller-spill-path': named('spiller-spill-path'),
  'experimental.spiller-max-used-space-threshold': named('spiller-max-used-space-threshold'),
  'experimental.spiller-threads': named('spiller-threads'),
  'experimental.max-spill-per-node': size('max-spill-per-node'),
  'experimental.query-max-spill-per-node': size('query-max-spill-per-node'),
  'experimental.aggregation-operator-unspill-memory-limit': size(
    'aggregation-operator-unspill-memory-limit',
    'aggregation_operator_unspill_memory_limit',
  ),
  'experimental.spill-compression-enabled': named('spill-compression-enabled'),
  'experimental.spill-encryption-enabled': named('spill-encryption-enabled'),

  'exchange.client-threads': named('exchange.client-threads'),
  'exchange.concurrent-request-multiplier': named('exchange.concurrent-request-multiplier'),
  'exchange.max-buffer-size': size('exchange.max-buffer-size'),
  'exchange.max-response-size': size('exchange.max-response-size'),
  'sink.max-buffer-size': size('sink.max-buffer-size'),

  'task.concurrency': named('task.concurrency', 'task_concurrency'),
  'task.http-response-threads': named('task.http-response-threads'),
  'task.http-timeout-threads': named('task.http-timeout-threads'),
  'task.info-update-interval': named('task.info-update-interval', undefined, showDuration),
  'task.max-partial-aggregation-memory': size('task.max-partial-aggregation-memory'),
  'task.max-worker-threads': named('task.max-worker-threads'),
  'task.min-drivers': named('task.min-drivers'),
  'task.writer-count': {
    config: (count) => ({ 'task.min-writer-count': `${count}`, 'task.max-writer-count': `${count}` }),
    session: (count) => ({ task_min_writer_count: `${count}`, task_max_writer_count: `${count}` }),
  },
  'node-scheduler.max-splits-per-node': named('node-scheduler.max-splits-per-node'),
  'node-scheduler.max-pending-splits-per-task': named('node-scheduler.min-pending-splits-per-task'),
  'node-scheduler.min-candidates': named('node-scheduler.min-candidates'),
  'node-scheduler.network-topology': named('node-scheduler.policy', undefined, (topology) =>
    topology === 'flat' ? 'topology' : 'uniform',
  ),

  'join-distribution-type': named('join-distribution-type', 'join_distribution_type'),
  // While Trino scales its writers, which is its default, it spreads the rows whatever this says.
  'redistribute-writes': {
    config: (on) => ({ 'redistribute-writes': `${on}`, ...(!on && { 'scale-writers': 'false' }) }),
    session: (on) => ({ redistribute_writes: `${on}`, ...(!on && { scale_writers: 'false' }) }),
  },
  'optimizer.dictionary-aggregation': named('optimizer.dictionary-aggregation', 'dictionary_aggregation'),
  'optimizer.optimize-hash-generation': named('optimizer.optimize-hash-generation', 'optimize_hash_generation'),
  'optimizer.optimize-metadata-queries': named('optimizer.optimize-metadata-queries', 'optimize_metadata_queries'),
  'optimizer.push-aggregation-through-join': named(
    'optimizer.push-aggregation-through-outer-join',
    'push_aggregation_through_outer_join',
  ),
  'optimizer.push-table-write-through-union': named(
    'optimizer.push-table-write-through-union',
    'push_table_write_through_union',
  ),
  'optimizer.join-reordering-strategy': named('optimizer.join-reordering-strategy', 'join_reordering_strategy'),
  'optimizer.max-reordered-joins': named('optimizer.max-reordered-joins', 'max_reordered_joins'),
  'hetu.query-pushdown': { session: (on) => ({ allow_pushdown_into_connectors: `${on}` }) },
  'regex-library': named('regex-library'),
  're2j.dfa-states-limit': named('re2j.dfa-states-limit'),
  're2j.dfa-retries': named('re2j.dfa-retries'),

  snapshot_enabled: named('retry-policy', 'retry_policy', (on) => (on ? 'TASK' : 'NONE')),
  'hetu.snapshot.maxRetries': {
    config: (count) => ({ 'task-retry-attempts-per-task': `${count}`, 'query-retry-attempts': `${count}` }),
    session: (count) => ({ task_retry_attempts_per_task: `${count}`, query_retry_attempts: `${count}` }),
  },
  'hetu.snapshot.retryTimeout': {
    config: (ms) => ({ 'node-scheduler.allowed-no-matching-node-period': showDuration(ms) }),
    session: (ms) => ({
      retry_initial_delay: showDuration(Math.min(ms, FIRST_PAUSE_MS)),
      retry_max_delay: showDuration(Math.min(ms, LONGEST_PAUSE_MS)),
    }),
  },
};

/** Undefined for a property that Trino has nothing like. */
export function translationOf(name: string): Translation<unknown> | undefined {
  return Object.hasOwn(TRANSLATIONS, name)
    ? (TRANSLATIONS[name as EnginePropertyName] as Translation<unknown>)
    : undefined;
}

/** Those of the values that have this form in Trino, under Trino's names. */
export function translate(values: EngineValues, form: 'config' | 'session'): Map<string, string> {
  return new Map(
    Object.entries(values).flatMap(([name, value]) =>
      value === undefined ? [] : Object.entries(translationOf(name)?.[form]?.(value) ?? {}),
    ),
  );
}

/** Trino's names for a property in one form: those that every value gives. */
export function trinoNamesOf(name: string, form: 'config' | 'session'): string[] {
  return Object.keys(translationOf(name)?.[form]?.(1) ?? {});
}

/** The property that gives this line of Trino's config.properties. */
export function openLooKengNameOf(trinoName: string): string | undefined {
  return Object.keys(TRANSLATIONS).find((name) => trinoNamesOf(name, 'config').includes(trinoName));
}
