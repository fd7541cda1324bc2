export interface QueueField {
  readonly key: string;
  readonly label: string;
  readonly hint?: string;
}

export interface FieldGroup {
  readonly title: string;
  readonly fields: readonly QueueField[];
}

export const RERUN = 'enable_rerun_as_big_query_when_exceeded_execution_time_threshold';

const GROUPS: readonly FieldGroup[] = [
  {
    title: 'Limits',
    fields: [
      { key: 'max_concurrency', label: 'Run at once', hint: 'A number, or auto' },
      { key: 'max_queue_size', label: 'May wait', hint: 'Any more are refused' },
      { key: 'queue_timeout_ms', label: 'Longest wait (ms)' },
    ],
  },
  {
    title: 'Big queries',
    fields: [
      { key: 'big_query_execution_time_threshold_sec', label: 'Cancel after (s)', hint: 'Waiting does not count' },
      { key: 'big_query_cost_threshold', label: 'Big above this cost', hint: "By the planner's estimate" },
      { key: 'big_query_watch_sec', label: 'Remember as big (s)', hint: 'After two cancels in a row' },
      { key: RERUN, label: 'Rerun a big query instead of failing it' },
    ],
  },
  {
    title: 'Fairness',
    fields: [
      { key: 'weight', label: 'Weight', hint: "Share of the warehouse's slots" },
      { key: 'max_concurrency_per_user', label: 'Running for each user' },
      { key: 'max_rate_per_sec', label: 'Arrivals a second' },
    ],
  },
  {
    title: 'Placement',
    fields: [
      { key: 'computing_resource', label: 'Run on', hint: 'local or serverless' },
      { key: 'rerun_big_query_on_computing_resource', label: 'Rerun on', hint: 'serverless or a warehouse' },
      {
        key: 'query_priority_when_using_serverless_computing',
        label: 'Serverless priority',
        hint: '1 to 5; 5 goes first',
      },
      { key: 'dry_run', label: 'Dry run: only record what the queue would have done' },
    ],
  },
];

/** A property that has no wording here is still offered, under its own name. */
export function fieldGroups(keys: readonly string[]): FieldGroup[] {
  const known = new Set(GROUPS.flatMap(({ fields }) => fields.map(({ key }) => key)));
  const others = keys.filter((key) => !known.has(key)).map((key) => ({ key, label: key }));
  return others.length > 0 ? [...GROUPS, { title: 'Other', fields: others }] : [...GROUPS];
}
