import type { ClientFacts } from '../../admission/ticket.js';
import { maySee } from '../../catalog/access.js';
import type { ClientActivity } from '../../catalog/activity.js';
import type { Sources } from '../../catalog/sources.js';
import { truncate } from '../../catalog/text.js';
import type { Workload } from '../api/contract/index.js';
import { isWaiting, runInFlight } from './readings.js';
import type { RecentWork } from './recent-work.js';

const MAX_WORKLOADS = 20;
const MAX_WAITING_ONLY = 5;
const MAX_TEXT_LENGTH = 2048;

/** Who keeps the servers busy: what is in flight and what has finished lately, by account and digest. */
export function heaviestWorkloads(
  { clients, statistics }: Sources,
  recentWork: RecentWork,
  viewer: ClientActivity,
  onlyIn: string | undefined,
): Workload[] {
  const isWanted = (facts: ClientFacts): boolean =>
    facts.warehouse === (onlyIn ?? facts.warehouse) && maySee(viewer, facts);
  const found = inFlight([...clients()].filter(({ facts }) => isWanted(facts)));
  const busyDigests = new Set(Array.from(found.values(), ({ digest }) => digest));

  // There may be thousands, so only those that can be chosen become workloads.
  const finished = statistics.digests.entries
    .flatMap((entry) => {
      const work = isWanted(entry.client) && recentWork.of(entry.tally);
      return work ? { entry, work } : [];
    })
    .sort((one, other) => other.work.ms - one.work.ms)
    .filter(({ entry }, rank) => rank < MAX_WORKLOADS || busyDigests.has(entry.digest));
  for (const { entry, work } of finished) {
    const workload = workloadIn(found, entry.client, entry.digest, entry.text, entry.tally.queue);
    workload.recent_calls = work.calls;
    workload.recent_errors = work.errors;
    workload.recent_ms += work.ms;
    workload.recent_shortcuts = work.shortcuts;
  }

  const byTime = (one: Workload, other: Workload): number => other.recent_ms - one.recent_ms;
  const all = [...found.values()].sort(byTime);
  // One that only waits has used no time, and is still what an operator is looking for.
  const mostWaiting = all.filter(({ waiting }) => waiting > 0).sort((one, other) => other.waiting - one.waiting);
  const chosen = [...new Set([...mostWaiting.slice(0, MAX_WAITING_ONLY), ...all])].slice(0, MAX_WORKLOADS);
  return chosen.sort(byTime).map((workload) => ({
    ...workload,
    query: truncate(workload.query, MAX_TEXT_LENGTH),
    oldest_ms: Math.round(workload.oldest_ms),
    recent_ms: Math.round(workload.recent_ms),
  }));
}

function inFlight(clients: readonly ClientActivity[]): Map<string, Workload> {
  const found = new Map<string, Workload>();
  const now = performance.now();
  for (const client of clients) {
    const run = runInFlight(client);
    if (!run) continue;
    const queue = run.placement?.queue;
    const workload = workloadIn(found, client.facts, run.statement.digest, run.statement.normalized, queue);
    const ageMs = now - run.arrivedAt;
    if (isWaiting(run)) workload.waiting++;
    else {
      workload.running++;
      workload.recent_ms += ageMs - run.queuedMs;
    }
    if (ageMs < workload.oldest_ms) continue;
    workload.oldest_ms = ageMs;
    workload.application_name = client.facts.applicationName;
    workload.queue = queue ?? null;
  }
  return found;
}

/** Adds it if it is new. */
function workloadIn(
  found: Map<string, Workload>,
  { warehouse, database, user, applicationName }: ClientFacts,
  digest: string,
  query: string,
  queue: string | undefined,
): Workload {
  const key = `${digest}\0${warehouse}\0${database}\0${user}`;
  const workload = found.get(key) ?? {
    warehouse,
    database,
    user,
    digest,
    query,
    application_name: applicationName,
    queue: queue ?? null,
    running: 0,
    waiting: 0,
    oldest_ms: 0,
    recent_calls: 0,
    recent_errors: 0,
    recent_ms: 0,
    recent_shortcuts: {},
  };
  found.set(key, workload);
  return workload;
}
