import { EDGES_MS } from '../../catalog/statistics/latencies.js';
import { type QueueReading, type Reading, refusalsOf } from '../monitor/readings.js';
import { counter, type Family, gauge, type Labels, type Value } from './families.js';

/** Each is one of `EDGES_MS`. */
const SHOWN_EDGES_MS: ReadonlySet<number> = new Set([
  1, 2.5, 5, 10, 25, 50, 100, 250, 500, 1000, 2500, 5000, 10_000, 30_000, 60_000, 300_000,
]);

function labelsOf({ warehouse, queue }: Reading): Labels {
  return { warehouse, queue: queue ?? '' };
}

function perQueue(value: (reading: QueueReading) => number): Family['values'] {
  return ({ queues }): Value[] =>
    queues.map((reading): Value => [labelsOf(reading), value(reading)]).filter(([, number]) => Number.isFinite(number));
}

function perLane(value: (reading: Reading) => number): Family['values'] {
  return ({ lanes }): Value[] => lanes.map((reading) => [labelsOf(reading), value(reading)]);
}

function perQueueBy(label: string, counts: (reading: QueueReading) => Record<string, number>): Family['values'] {
  return ({ queues }): Value[] =>
    queues.flatMap((reading) =>
      Object.entries(counts(reading)).map(([name, count]): Value => [{ ...labelsOf(reading), [label]: name }, count]),
    );
}

function* histogramOf(reading: Reading): Iterable<Value> {
  const { buckets, calls, totalMs } = reading.latencies;
  const labels = labelsOf(reading);
  let count = 0;
  for (const [index, edgeMs] of EDGES_MS.entries()) {
    count += buckets[index] ?? 0;
    if (SHOWN_EDGES_MS.has(edgeMs)) yield [{ ...labels, le: String(edgeMs / 1000) }, count, '_bucket'];
  }
  yield [{ ...labels, le: '+Inf' }, calls, '_bucket'];
  yield [labels, totalMs / 1000, '_sum'];
  yield [labels, calls, '_count'];
}

export const QUEUE_METRICS: readonly Family[] = [
  gauge(
    'queue_running',
    'Statements and transactions that hold a slot.',
    perQueue(({ running }) => running),
  ),
  gauge(
    'queue_waiting',
    'Statements that wait for a slot.',
    perQueue(({ waiting }) => waiting),
  ),
  gauge(
    'queue_longest_wait_seconds',
    'How long the oldest waiter has waited.',
    perQueue((each) => each.longestWaitMs / 1000),
  ),
  gauge(
    'queue_max_concurrency',
    'The limit of the moment. Absent for no limit.',
    perQueue(({ live }) => live.queue.activity().concurrency),
  ),
  gauge(
    'queue_max_size',
    'How many may wait. Absent for no limit.',
    perQueue(({ live }) => live.queue.limits.size),
  ),
  counter(
    'queue_admitted_total',
    'Statements that got a slot.',
    perQueue(({ live }) => live.queue.totals.admitted),
  ),
  counter(
    'queue_waited_total',
    'Statements that had to wait.',
    perQueue(({ live }) => live.queue.totals.queued),
  ),
  counter('queue_wait_seconds_total', 'Time that finished statements spent waiting.', ({ queues, sources }) =>
    queues.map((each) => [
      labelsOf(each),
      (sources.statistics.ofQueue(each.warehouse, each.queue)?.queuedMs ?? 0) / 1000,
    ]),
  ),
  counter(
    'queue_refused_total',
    'Statements that the queue turned away.',
    perQueueBy('reason', ({ live }) => refusalsOf(live)),
  ),
  counter(
    'queue_big_queries_total',
    'Big queries that were killed, rerun, or moved without a first try.',
    perQueueBy('outcome', ({ killed, rerun, live }) => ({ killed, rerun, moved: live.policy.totals.moved })),
  ),
  counter(
    'statements_total',
    'Finished statements.',
    perLane(({ latencies }) => latencies.calls),
  ),
  counter(
    'statement_errors_total',
    'Finished statements that failed.',
    perLane(({ latencies }) => latencies.errors),
  ),
  {
    name: 'statement_duration_seconds',
    type: 'histogram',
    help: "Time from a statement's arrival to its last reply.",
    values: ({ lanes }): Value[] => lanes.flatMap((reading) => [...histogramOf(reading)]),
  },
];
