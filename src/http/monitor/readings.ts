import type { LiveQueue } from '../../admission/warehouse-queues.js';
import type { ClientActivity, StatementRun } from '../../catalog/activity.js';
import type { Sources } from '../../catalog/sources.js';
import type { Latencies } from '../../catalog/statistics/latencies.js';
import { queuesInForce } from '../../catalog/tables/definitions.js';

/** A queue, or a warehouse's statements outside its queues, as it is now. Counts are since its start. */
export interface Reading {
  readonly warehouse: string;
  readonly queue: string | null;
  readonly live: LiveQueue | undefined;
  readonly running: number;
  readonly waiting: number;
  readonly longestWaitMs: number;
  readonly refused: number;
  readonly killed: number;
  readonly rerun: number;
  /** The same object for as long as the counts go on. */
  readonly latencies: Latencies;
}

export type QueueReading = Reading & { readonly queue: string; readonly live: LiveQueue };

export function runInFlight(client: ClientActivity): StatementRun | undefined {
  return client.state === 'active' ? client.run : undefined;
}

export function isWaiting({ stage }: StatementRun): boolean {
  return stage === 'queued' || stage === 'paused' || stage === 'merging' || stage.startsWith('waiting');
}

/** A wait is added to the run only when it ends. */
export function queueTimeMs({ stage, arrivedAt, queuedMs }: StatementRun, now: number): number {
  return stage === 'queued' || stage === 'paused' ? now - arrivedAt : queuedMs;
}

export function refusalsOf({ queue, policy }: LiveQueue): Record<string, number> {
  return {
    full: queue.totals.refused,
    timed_out: queue.totals.timedOut,
    cleared: queue.totals.cleared,
    rate: policy.totals.rateLimited,
    big: policy.totals.refusedAsBig,
  };
}

export function readQueues(sources: Sources): QueueReading[] {
  return queuesInForce(sources).flatMap(({ warehouse, name }) => {
    const live = sources.admission.queue(warehouse, name);
    const latencies = sources.statistics.countsOf(warehouse, name)?.latencies;
    if (!live || !latencies) return [];
    const { running, waiting, longestWaitMs } = live.queue.activity();
    const { killed, rerun } = live.policy.totals;
    const refused = Object.values(refusalsOf(live)).reduce((sum, count) => sum + count);
    return { warehouse, queue: name, live, running, waiting, longestWaitMs, refused, killed, rerun, latencies };
  });
}

export function readOutsideQueues({ config, clients, statistics }: Sources): Reading[] {
  const loads = new Map([...config().warehouses.keys()].map((name) => [name, { running: 0, waiting: 0 }]));
  for (const client of clients()) {
    const run = runInFlight(client);
    const load = run && !run.placement && loads.get(client.facts.warehouse);
    if (load) load[isWaiting(run) ? 'waiting' : 'running']++;
  }
  const none = { queue: null, live: undefined, longestWaitMs: 0, refused: 0, killed: 0, rerun: 0 };
  return [...loads].map(([warehouse, load]) => ({
    warehouse,
    ...load,
    ...none,
    latencies: statistics.latenciesOutsideQueues(warehouse),
  }));
}
