import { CONDITION_NAMES, CONDITIONS } from '../../../admission/conditions.js';
import { orNoLimit, QUEUE_DEFAULTS } from '../../../admission/queue-properties.js';
import type { Sources } from '../../../catalog/sources.js';
import { roundMs } from '../../../catalog/tables/table.js';
import { SESSION_PROPERTIES } from '../../../config/session-properties.js';
import { type QueueReading, readQueues } from '../../monitor/readings.js';
import type { Queue, QueueLoad } from '../contract/index.js';
import type { Handlers } from '../handler.js';

export function loadOf({ warehouse, queue, live, running, waiting, longestWaitMs }: QueueReading): QueueLoad {
  return {
    warehouse,
    name: queue,
    max_concurrency: orNoLimit(live.queue.activity().concurrency),
    max_queue_size: orNoLimit(live.queue.limits.size),
    running,
    waiting,
    longest_wait_ms: Math.round(longestWaitMs),
  };
}

function queueOf(reading: QueueReading, { statistics }: Sources): Queue {
  const { live, refused, killed, rerun, latencies } = reading;
  const { properties, engine, classifiers } = live.definition;
  const { admitted, queued } = live.queue.totals;
  const tally = statistics.ofQueue(reading.warehouse, reading.queue);
  const percentile = (rank: number): number | null => (tally?.calls ? roundMs(tally.percentileMs(rank)) : null);
  return {
    ...loadOf(reading),
    properties: { ...properties, ...engine },
    classifiers: classifiers as Queue['classifiers'],
    totals: {
      admitted,
      queued,
      refused,
      killed,
      rerun,
      calls: latencies.calls,
      errors: latencies.errors,
      p50_ms: percentile(50),
      p95_ms: percentile(95),
      p99_ms: percentile(99),
    },
  };
}

export const QUEUE_HANDLERS: Handlers<'GET /api/queues'> = {
  'GET /api/queues': ({ sources, caller, query }) => ({
    queues: readQueues(sources)
      .filter(caller.within(query.warehouse))
      .map((reading) => queueOf(reading, sources)),
    property_defaults: { ...QUEUE_DEFAULTS },
    engine_properties: [...SESSION_PROPERTIES.values()].map(({ sessionName, type }) => ({
      name: sessionName,
      expects: type.range ?? 'true, false',
    })),
    conditions: CONDITION_NAMES.map((name) => ({ name, expects: CONDITIONS[name].expects })),
  }),
};
