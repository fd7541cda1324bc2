import type { ClientFacts } from '../../admission/ticket.js';
import { maySee } from '../../catalog/access.js';
import type { ClientActivity } from '../../catalog/activity.js';
import type { Sources } from '../../catalog/sources.js';
import { truncate } from '../../catalog/text.js';
import type { Workload } from '../api/contract/index.js';
import { isWaiting, runInFlight } from './readings.js';
import type { RecentWork } from './recent-work.js';

const MAX_WORKLOADS = 20;
const MAX_TEXT_LENGTH = 2048;

/** Who keeps the servers busy: what has finished lately and what is in flight, by account and digest. */
export function heaviestWorkloads(
  { clients, statistics }: Sources,
  recentWork: RecentWork,
  viewer: ClientActivity,
  onlyIn: string | undefined,
): Workload[] {
  const found = new Map<string, Workload>();
  const isWanted = (facts: ClientFacts): boolean =>
    facts.warehouse === (onlyIn ?? facts.warehouse) && maySee(viewer, facts);
  const workloadOf = ({ warehouse, database, user }: ClientFacts, digest: string, query: string): Workload => {
    const key = `${digest}\0${warehouse}\0${database}\0${user}`;
    const workload = found.get(key) ?? {
      ...{ warehouse, database, user, digest, query, application_name: null, queue: null },
      ...{ running: 0, waiting: 0, oldest_ms: 0, recent_calls: 0, recent_errors: 0, recent_ms: 0 },
    };
    found.set(key, workload);
    return workload;
  };

  for (const { client, digest, text, tally } of statistics.digests.entries) {
    const work = isWanted(client) && recentWork.of(tally);
    if (!work) continue;
    const recent = { recent_calls: work.calls, recent_errors: work.errors, recent_ms: work.ms };
    const last = { application_name: client.applicationName, queue: tally.queue ?? null };
    Object.assign(workloadOf(client, digest, text), recent, last);
  }
  const now = performance.now();
  for (const client of clients()) {
    const run = runInFlight(client);
    if (!run || !isWanted(client.facts)) continue;
    const workload = workloadOf(client.facts, run.statement.digest, run.statement.normalized);
    const ageMs = now - run.arrivedAt;
    workload[isWaiting(run) ? 'waiting' : 'running']++;
    if (!isWaiting(run)) workload.recent_ms += ageMs - run.queuedMs;
    if (ageMs < workload.oldest_ms) continue;
    workload.oldest_ms = ageMs;
    workload.application_name = client.facts.applicationName;
    workload.queue = run.placement?.queue ?? null;
  }
  const all = [...found.values()];
  // One that only waits has used no time, and is still what an operator is looking for.
  const mostWaiting = all.filter(({ waiting }) => waiting > 0).sort((one, other) => other.waiting - one.waiting);
  const byTime = (one: Workload, other: Workload): number => other.recent_ms - one.recent_ms;
  const chosen = [...new Set([...mostWaiting.slice(0, MAX_WORKLOADS / 4), ...all.sort(byTime)])].slice(
    0,
    MAX_WORKLOADS,
  );
  return chosen.sort(byTime).map((workload) => ({
    ...workload,
    query: truncate(workload.query, MAX_TEXT_LENGTH),
    oldest_ms: Math.round(workload.oldest_ms),
    recent_ms: Math.round(workload.recent_ms),
  }));
}
