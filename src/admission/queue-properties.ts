export const NO_LIMIT = -1;
export const LOCAL = 'local';
export const SERVERLESS = 'serverless';

/** A number that can be switched off is off at `NO_LIMIT`. */
export interface QueueProperties {
  readonly max_concurrency: number | 'auto';
  readonly max_queue_size: number;
  readonly queue_timeout_ms: number;
  readonly big_query_execution_time_threshold_sec: number;
  readonly enable_rerun_as_big_query_when_exceeded_execution_time_threshold: boolean;
  /** `serverless`, or a warehouse. */
  readonly rerun_big_query_on_computing_resource: string;
  readonly computing_resource: typeof LOCAL | typeof SERVERLESS;
  readonly query_priority_when_using_serverless_computing: number;
  readonly weight: number;
  readonly max_concurrency_per_user: number;
  readonly max_rate_per_sec: number;
  readonly big_query_cost_threshold: number;
  readonly big_query_watch_sec: number;
  readonly dry_run: boolean;
}

export type QueueProperty = keyof QueueProperties;

export const QUEUE_DEFAULTS: QueueProperties = {
  max_concurrency: NO_LIMIT,
  max_queue_size: NO_LIMIT,
  queue_timeout_ms: NO_LIMIT,
  big_query_execution_time_threshold_sec: NO_LIMIT,
  enable_rerun_as_big_query_when_exceeded_execution_time_threshold: false,
  rerun_big_query_on_computing_resource: SERVERLESS,
  computing_resource: LOCAL,
  query_priority_when_using_serverless_computing: 3,
  weight: 1,
  max_concurrency_per_user: NO_LIMIT,
  max_rate_per_sec: NO_LIMIT,
  big_query_cost_threshold: NO_LIMIT,
  big_query_watch_sec: NO_LIMIT,
  dry_run: false,
};

export const QUEUE_PROPERTIES = Object.keys(QUEUE_DEFAULTS) as readonly QueueProperty[];

export function withDefaults(properties: Partial<QueueProperties>): QueueProperties {
  return { ...QUEUE_DEFAULTS, ...properties };
}

export function orInfinity(limit: number): number {
  return limit === NO_LIMIT ? Number.POSITIVE_INFINITY : limit;
}

export function orNoLimit(limit: number): number {
  return Number.isFinite(limit) ? limit : NO_LIMIT;
}
