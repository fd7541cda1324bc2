import type { Point, QueueLoad, Workload } from '../../../data/contract';
import { count, duration, plural, sum } from '../../../lib/format';
import { NO_LIMIT } from '../../../lib/queues';
import { busiest, type Finding, mostFailing } from './finding';

/** A refusal or a cancel is news for this long. */
export const RECENT_MS = 10_000;
/** Shorter waits are a queue doing its ordinary job. */
const LONG_WAIT_MS = 1000;
const LONG_RUN_MS = 30_000;
/** So many at once in a queue with no limit are more than most servers have cores. */
const CROWD = 16;
const MANY_ERRORS = 20;

export function ofQueue(
  queue: QueueLoad,
  recent: readonly Point[],
  workloads: readonly Workload[],
): Finding | undefined {
  const { warehouse, name, running, waiting, max_concurrency: limit } = queue;
  const about = {
    key: `queue ${warehouse} ${name}`,
    warehouse,
    queue: name,
    culprit: busiest(workloads) ?? mostFailing(workloads),
  };
  const lately = `in the last ${duration(RECENT_MS)}`;
  const refused = sum(recent, (point) => point.refused);
  const load = `${count(running)} running${limit === NO_LIMIT ? '' : ` of ${count(limit)} allowed`}, ${count(waiting)} waiting`;

  if (refused > 0 && limit === 0 && queue.max_queue_size === 0) {
    const detail = `It is a block list, and refused ${plural(refused, 'statement')} ${lately}.`;
    return {
      ...about,
      tone: 'accent',
      headline: `Queue ${name} is blocking statements`,
      detail,
      remedies: ['failures', 'edit-queue'],
    };
  }
  if (refused > 0) {
    const detail = `${count(refused)} refused ${lately}.${running + waiting > 0 ? ` Now ${load}.` : ''}`;
    const remedies = ['limit', 'edit-queue', 'failures'] as const;
    return { ...about, tone: 'bad', headline: `Queue ${name} is refusing statements`, detail, remedies };
  }
  if (queue.longest_wait_ms >= LONG_WAIT_MS) {
    const detail = `${load}, the longest for ${duration(queue.longest_wait_ms)}.`;
    const remedies =
      limit === 0 ? (['edit-queue', 'activity'] as const) : (['limit', 'cancel', 'edit-queue', 'activity'] as const);
    return { ...about, tone: 'warn', headline: `Statements are piling up in queue ${name}`, detail, remedies };
  }
  if (limit === NO_LIMIT && running >= CROWD) {
    const headline = `${count(running)} statements are running at once in queue ${name}`;
    const detail = 'The queue has no limit, so they all compete for the server.';
    return { ...about, tone: 'warn', headline, detail, remedies: ['limit', 'cancel', 'edit-queue'] };
  }
  const killed = sum(recent, (point) => point.killed);
  const rerun = sum(recent, (point) => point.rerun);
  if (killed + rerun === 0) return undefined;
  const fates = [killed > 0 && `${count(killed)} killed`, rerun > 0 && `${count(rerun)} rerun`].filter(Boolean);
  return {
    ...about,
    culprit: mostFailing(workloads),
    tone: killed > 0 ? 'warn' : 'accent',
    headline: `Big queries in queue ${name} are being ${killed > 0 ? 'killed' : 'rerun'}`,
    detail: `They ran past its time limit: ${fates.join(' and ')} ${lately}.`,
    remedies: ['failures', 'edit-queue'],
  };
}

export function ofWorkload(culprit: Workload): Finding | undefined {
  const { warehouse, user, digest, recent_errors: errors, recent_calls: calls } = culprit;
  const about = {
    key: `workload ${warehouse} ${culprit.database} ${user} ${digest}`,
    warehouse,
    culprit,
    tone: 'warn',
  } as const;
  if (culprit.running > 0 && culprit.oldest_ms >= LONG_RUN_MS) {
    const headline = `A statement from ${user} has been going for ${duration(culprit.oldest_ms)}`;
    const detail = 'Cancel it if nobody needs the answer.';
    return { ...about, headline, detail, remedies: ['cancel', 'limit', 'activity'] };
  }
  return errors >= MANY_ERRORS && errors >= calls / 2
    ? {
        ...about,
        headline: `A statement from ${user} keeps failing`,
        detail: `${count(errors)} of its ${plural(calls, 'call')} failed in the last minute.`,
        remedies: ['failures'],
      }
    : undefined;
}
