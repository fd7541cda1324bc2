import { boolean, integer, oneOf } from '../../value-types.js';
import { control } from './engine-property.js';

export const OPTIMIZER = {
  'join-distribution-type': control({
    type: oneOf('AUTOMATIC', 'PARTITIONED', 'BROADCAST'),
    sessionName: 'join_distribution_type',
    effects: { trino: "How a join's sides are spread over nodes." },
  }),
  'redistribute-writes': control({
    type: boolean,
    sessionName: 'redistribute_writes',
    effects: { trino: 'Spreads rows over nodes before they are written. false also switches scale-writers off.' },
  }),
  'optimizer.dictionary-aggregation': control({
    type: boolean,
    sessionName: 'dictionary_aggregation',
    effects: { trino: 'Aggregates on dictionaries.' },
  }),
  'optimizer.optimize-hash-generation': control({
    type: boolean,
    sessionName: 'optimize_hash_generation',
    effects: { trino: 'Computes hash codes early, once.' },
  }),
  'optimizer.optimize-metadata-queries': control({
    type: boolean,
    sessionName: 'optimize_metadata_queries',
    effects: {
      duckdb:
        "False stops it from answering or simplifying queries by column statistics. Only the file's value counts.",
      trino: 'Answers aggregates of partition keys from metadata.',
    },
  }),
  'optimizer.push-aggregation-through-join': control({
    type: boolean,
    sessionName: 'push_aggregation_through_join',
    effects: {
      duckdb: "False keeps aggregates above joins. Only the file's value counts.",
      trino: 'Aggregates below an outer join.',
    },
  }),
  'optimizer.push-table-write-through-union': control({
    type: boolean,
    sessionName: 'push_table_write_through_union',
    effects: { trino: 'Writes each branch of a UNION ALL in parallel.' },
  }),
  'optimizer.join-reordering-strategy': control({
    type: oneOf('AUTOMATIC', 'ELIMINATE_CROSS_JOINS', 'NONE'),
    sessionName: 'join_reordering_strategy',
    effects: {
      duckdb: "NONE keeps the order and the sides of joins as written. Only the file's value counts.",
      trino: 'How joins are reordered.',
      postgres:
        'NONE sets join_collapse_limit to 1, which keeps the order of explicit joins. The others leave the order to the planner.',
    },
  }),
  'optimizer.max-reordered-joins': control({
    type: integer(2, 2 ** 31 - 1),
    sessionName: 'max_reordered_joins',
    effects: {
      duckdb: "More joins than this are ordered greedily, without a full search. Only the file's value counts.",
      trino: 'Joins that are reordered at once.',
      postgres: 'Sets join_collapse_limit and from_collapse_limit.',
      mysql: 'Sets optimizer_search_depth, up to 61.',
    },
  }),
  'hetu.query-pushdown': control({
    type: boolean,
    sessionName: 'query_pushdown',
    effects: {
      duckdb: "False keeps filters out of scans. Only the file's value counts.",
      trino: 'Pushes filters and aggregates into connectors.',
    },
  }),
  'regex-library': control({
    type: oneOf('JONI', 'RE2J'),
    effects: { trino: 'The library behind the regular expression functions.' },
  }),
  're2j.dfa-states-limit': control({
    type: integer(2, 2 ** 31 - 1),
    effects: { trino: 'States that RE2J may build before it takes its slower way.' },
  }),
  're2j.dfa-retries': control({
    type: integer(0, 2 ** 31 - 1),
    effects: { trino: 'How often RE2J tries again after that limit.' },
  }),
} as const;
