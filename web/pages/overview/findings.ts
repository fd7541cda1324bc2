// Turns the overview's figures into what is wrong now, in plain words, the worst first.
import type { Alert, HotRow, Point, QueueLoad, Warehouse, Workload } from '../../data/contract';
import type { Overview } from '../../data/use-api';
import { count, duration, plural, sentence, sum } from '../../lib/format';
import { NO_LIMIT } from '../../lib/queues';
import { type History, seriesKey } from './use-history';

/** A refusal or a cancel is news for this long. */
const RECENT_MS = 10_000;
/** Shorter waits are a queue doing its ordinary job. */
const LONG_WAIT_MS = 1000;
const LONG_RUN_MS = 30_000;
/** So many at once in a queue with no limit are more than most servers have cores. */
const CROWD = 16;
const MANY_ERRORS = 20;
export const HOT_ROW_WAITERS = 5;

export type Remedy = 'limit' | 'cancel' | 'edit-queue' | 'resume' | 'failures' | 'activity' | 'locks';

export interface Finding {
  readonly key: string;
  readonly tone: 'bad' | 'warn' | 'accent';
  readonly headline: string;
  readonly detail: string;
  readonly warehouse: string | null;
  readonly queue?: string;
  readonly culprit?: Workload;
  /** The likeliest first. */
  readonly remedies: readonly Remedy[];
}

const inFlight = ({ running, waiting }: Workload): number => running + waiting;

function busiest(workloads: readonly Workload[]): Workload | undefined {
  return workloads.filter(inFlight).toSorted((a, b) => inFlight(b) - inFlight(a))[0];
}

function mostFailing(workloads: readonly Workload[]): Workload | undefined {
  return workloads
    .filter(({ recent_errors }) => recent_errors > 0)
    .toSorted((a, b) => b.recent_errors - a.recent_errors)[0];
}

function ofWarehouse({ name, state, held }: Warehouse): Finding | undefined {
  const about = { key: `warehouse ${name}`, warehouse: name };
  if (state === 'paused' || state === 'suspended') {
    const detail =
      state === 'paused'
        ? `It holds ${plural(held, 'statement')} until it is resumed.`
        : 'It refuses every statement until it is resumed.';
    return { ...about, tone: 'warn', headline: `Warehouse ${name} is ${state}`, detail, remedies: ['resume'] };
  }
  if (state === 'down') {
    const detail = 'The gateway cannot reach its server. Check the server, and the network to it.';
    return { ...about, tone: 'bad', headline: `Warehouse ${name} does not answer`, detail, remedies: ['failures'] };
  }
  return undefined;
}

function ofQueue(queue: QueueLoad, recent: readonly Point[], workloads: readonly Workload[]): Finding | undefined {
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
    const remedies = ['limit', 'edit-queue', 'activity'] as const;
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

function ofWorkload(culprit: Workload): Finding | undefined {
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

function ofHotRow(row: HotRow, workloads: readonly Workload[]): Finding {
  const { warehouse, table, key, reason, merge_ratio: ratio } = row;
  const fate =
    reason === null && ratio !== null && ratio > 1 ? `They are merged, ${ratio.toFixed(1)} to 1.` : undefined;
  return {
    key: `row ${warehouse} ${row.database} ${row.schema} ${table} ${key}`,
    tone: fate ? 'accent' : 'warn',
    headline: `Row ${key} of ${table} is hot`,
    detail: `${count(row.waiting)} statements wait for it. ${fate ?? sentence(`They are not merged${reason ? `: ${reason}` : ''}`)}`,
    warehouse,
    culprit: busiest(workloads.filter((each) => each.warehouse === warehouse && each.digest === row.digest)),
    remedies: ['locks'],
  };
}

function remediesFor({ kind, queue }: Alert): Remedy[] {
  if (kind === 'pool-exhausted') return ['limit', 'cancel', 'activity'];
  if (/lock|counter|redis/.test(kind)) return ['locks'];
  return queue === null ? [] : ['edit-queue', kind === 'queue-waiting' ? 'activity' : 'failures'];
}

function ofAlert(alert: Alert, workloads: readonly Workload[]): Finding {
  const { kind, severity, warehouse, queue, message } = alert;
  const [, headline = message, detail = ''] = /^(.+?)\. (.*)$/s.exec(message) ?? [];
  const remedies = remediesFor(alert);
  return {
    key: `alert ${kind} ${warehouse} ${queue}`,
    tone: severity === 'critical' ? 'bad' : 'warn',
    headline,
    detail,
    warehouse,
    queue: queue ?? undefined,
    culprit: remedies.includes('limit') ? busiest(workloads.filter((each) => each.warehouse === warehouse)) : undefined,
    remedies,
  };
}

const RANKS = { bad: 0, warn: 1, accent: 2 };

export function findingsOf(
  overview: Overview,
  history: History | undefined,
  hotRows: readonly HotRow[],
  only: string | undefined,
): Finding[] {
  const { alerts, queues, workloads } = overview;
  const since = Date.parse(overview.now) - RECENT_MS;
  const points = new Map(history?.series.map((series) => [seriesKey(series), series.points]));
  const onWarehouse = (name: string): Workload[] => workloads.filter(({ warehouse }) => warehouse === name);

  const ofWarehouses = overview.warehouses
    .filter(({ name }) => only === undefined || name === only)
    .flatMap((warehouse) => ofWarehouse(warehouse) ?? []);
  const ofQueues = queues.flatMap((queue) => {
    const recent = points
      .get(seriesKey({ warehouse: queue.warehouse, queue: queue.name }))
      ?.filter(({ at }) => at > since);
    return (
      ofQueue(
        queue,
        recent ?? [],
        onWarehouse(queue.warehouse).filter((each) => each.queue === queue.name),
      ) ?? []
    );
  });
  const ofRows = hotRows.filter(({ waiting }) => waiting >= HOT_ROW_WAITERS).map((row) => ofHotRow(row, workloads));
  const found = [...ofWarehouses, ...ofQueues, ...ofRows];

  // The gateway's alert of the same trouble would only say it twice.
  const isTold = ({ kind, warehouse, queue }: Alert): boolean =>
    queue === null
      ? kind.startsWith('warehouse') && ofWarehouses.some((each) => each.warehouse === warehouse)
      : ofQueues.some((each) => each.warehouse === warehouse && each.queue === queue);
  const untold = alerts.filter((alert) => !isTold(alert)).map((alert) => ofAlert(alert, workloads));
  const isExplained = (workload: Workload): boolean =>
    [...found, ...untold].some(
      ({ culprit, warehouse, queue }) =>
        culprit === workload || (warehouse === workload.warehouse && queue === workload.queue),
    );
  const ofWorkloads = workloads.filter((each) => !isExplained(each)).flatMap((each) => ofWorkload(each) ?? []);
  return [...found, ...untold, ...ofWorkloads].toSorted((a, b) => RANKS[a.tone] - RANKS[b.tone]);
}
