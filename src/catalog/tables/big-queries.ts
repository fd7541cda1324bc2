import { PRIORITIES } from '../../admission/serverless.js';
import { queuesInForce } from './definitions.js';
import { defineTable, instantOf, roundMs } from './table.js';

export const SERVERLESS_SLOTS = defineTable({
  schema: 'sluice',
  name: 'serverless',
  columns: {
    priority: 'int32',
    slots: 'int32',
    running: 'int32',
    waiting: 'int32',
    longest_wait_ms: 'float64',
    admitted: 'int64',
    timed_out: 'int64',
  },
  rows: ({ admission, config }) =>
    PRIORITIES.map((priority) => {
      const { running, waiting, longestWaitMs, totals } = admission.serverless.activity(priority);
      return {
        priority,
        slots: config().serverless.slots,
        running,
        waiting,
        longest_wait_ms: roundMs(longestWaitMs),
        admitted: totals.admitted,
        timed_out: totals.timedOut,
      };
    }),
});

export const WATCHED_DIGESTS = defineTable({
  schema: 'sluice',
  name: 'watched_digests',
  columns: {
    warehouse_name: 'text',
    query_queue_name: 'text',
    datname: 'text',
    digest: 'text',
    trips: 'int32',
    watched_until: 'timestamptz',
  },
  rows: (sources, viewer) =>
    (viewer.isAdmin ? queuesInForce(sources) : []).flatMap(({ warehouse, name }) =>
      (sources.admission.queue(warehouse, name)?.policy.watches() ?? []).map(({ database, digest, trips, until }) => ({
        warehouse_name: warehouse,
        query_queue_name: name,
        datname: database,
        digest,
        trips,
        watched_until: instantOf(until),
      })),
    ),
});
