import { maySee } from '../../../catalog/access.js';
import type { ClientActivity, StatementRun } from '../../../catalog/activity.js';
import { findClients, type SignalTarget } from '../../../catalog/signals.js';
import type { Sources } from '../../../catalog/sources.js';
import { instantOf } from '../../../catalog/tables/table.js';
import type { SignalAction } from '../../../cluster/topics.js';
import { isWaiting, runInFlight } from '../../monitor/readings.js';
import type { LogFilter } from '../../query-log/log-reader.js';
import { FULL_TEXT, LISTED_TEXT, liveQuery, liveText, maskTexts } from '../../query-log/queries.js';
import { isRerun, timelineOf } from '../../query-log/timeline.js';
import { ApiError } from '../api-error.js';
import type { Caller } from '../caller.js';
import type { IdleTransaction, InputOf, Query } from '../contract/index.js';
import type { QUERY_ROUTES } from '../contract/queries.js';
import type { Handlers, Services } from '../handler.js';

const MAX_IDLE_TRANSACTIONS = 100;
const LOGGED_STATUS = { succeeded: 'SUCCESS', failed: 'FAILED' } as const;

type Filter = InputOf<'GET /api/queries'>['query'];
type InFlight = readonly [ClientActivity, StatementRun];

function inFlight({ clients }: Sources, caller: Caller): InFlight[] {
  const found: InFlight[] = [];
  for (const client of clients()) {
    const run = runInFlight(client);
    if (run && maySee(caller, client.facts)) found.push([client, run]);
  }
  return found;
}

function fits({ facts, run }: ClientActivity, { warehouse, user, queue, digest }: Filter): boolean {
  return (
    (warehouse === undefined || warehouse === facts.warehouse) &&
    (user === undefined || user === facts.user) &&
    (queue === undefined || queue === run?.placement?.queue) &&
    (digest === undefined || digest === run?.statement.digest)
  );
}

async function idleTransactions({ clients }: Sources, caller: Caller, filter: Filter): Promise<IdleTransaction[]> {
  const isWanted = (client: ClientActivity): boolean =>
    client.state.startsWith('idle in') && maySee(caller, client.facts) && fits(client, filter);
  const oldest = [...clients()]
    .filter(isWanted)
    .sort((one, other) => (one.run?.arrivedAt ?? 0) - (other.run?.arrivedAt ?? 0))
    .slice(0, MAX_IDLE_TRANSACTIONS);
  await maskTexts(oldest.map(({ run }) => run));
  return oldest
    .filter(isWanted)
    .map(({ pid, facts: { warehouse, database, user, applicationName }, address, run }) => ({
      pid,
      warehouse,
      database,
      user,
      application_name: applicationName,
      client_address: address,
      last_query: run ? liveText(run, LISTED_TEXT) : null,
      last_query_at: run ? instantOf(run.arrivedAt) : null,
    }));
}

async function findOne(
  { sources, logReader }: Services,
  caller: Caller,
  key: 'query_id' | 'rerun_of',
  id: string,
): Promise<Query | undefined> {
  const { idOf } = sources.queryLog;
  const live = inFlight(sources, caller).find(([, run]) => {
    const sequence = key === 'query_id' ? run.sequence : run.detour?.rerunOf;
    return sequence !== undefined && idOf(sequence) === id;
  });
  if (live) return liveQuery(sources, ...live, FULL_TEXT);
  return (await logReader.read(caller, { [key]: id }, { limit: 1, maxTextLength: FULL_TEXT })).queries[0];
}

function signal({ log }: Sources, caller: Caller, target: SignalTarget, action: SignalAction): { sql: string } {
  const { pid } = target;
  log.info({ user: caller.facts.user, address: caller.address, pid }, `called pg_${action}_backend`);
  void target[action]();
  if (target.engine === 'mysql') return { sql: `KILL ${action === 'cancel' ? 'QUERY' : 'CONNECTION'} ${pid}` };
  return { sql: `SELECT pg_${action}_backend(${pid})` };
}

async function signalPid(
  sources: Sources,
  caller: Caller,
  pid: number,
  action: SignalAction,
): Promise<{ sql: string }> {
  const client = (await findClients(sources, pid)).find(({ facts }) => maySee(caller, facts));
  if (!client) throw new ApiError(404, 'there is no such client', { field: 'pid' });
  return signal(sources, caller, client, action);
}

export const QUERY_HANDLERS: Handlers<keyof typeof QUERY_ROUTES> = {
  'GET /api/queries': async ({ sources, logReader, caller, query: filter }) => {
    const { status, limit, before } = filter;
    const isLiveOnly = status === 'active' || status === 'waiting' || status === 'running';
    const ofLog: LogFilter = {
      digest: filter.digest,
      usename: filter.user,
      query_queue_name: filter.queue,
      status: status === 'succeeded' || status === 'failed' ? LOGGED_STATUS[status] : undefined,
      warehouse_name: filter.warehouse,
    };
    const page = isLiveOnly
      ? undefined
      : await logReader.read(caller, ofLog, { limit, before, maxTextLength: LISTED_TEXT });
    const logged = (page?.queries ?? []).toSorted((one, other) => other.started_at.localeCompare(one.started_at));
    const wantsLive = before === undefined && (isLiveOnly || status === undefined);
    const live = (wantsLive ? inFlight(sources, caller) : []).filter(
      ([client, run]) => fits(client, filter) && status !== (isWaiting(run) ? 'running' : 'waiting'),
    );
    // When there are too many, those that have held a server the longest matter most.
    const chosen = live
      .sort(
        ([, one], [, other]) => Number(isWaiting(one)) - Number(isWaiting(other)) || one.arrivedAt - other.arrivedAt,
      )
      .slice(0, limit);
    await maskTexts(chosen.map(([, run]) => run));
    const listed = chosen
      .filter(([client, run]) => runInFlight(client) === run)
      .sort(([, one], [, other]) => other.arrivedAt - one.arrivedAt)
      .map((each) => liveQuery(sources, ...each, LISTED_TEXT));
    const ended = new Set(logged.map(({ id }) => id));
    return {
      queries: [...listed.filter(({ id }) => !ended.has(id)), ...logged],
      active: live.length,
      next: page?.next ?? null,
      idle_transactions: wantsLive ? await idleTransactions(sources, caller, filter) : [],
    };
  },

  'GET /api/queries/:id': async (context) => {
    const { caller, params } = context;
    const query = await findOne(context, caller, 'query_id', params.id);
    if (!query) throw new ApiError(404, 'the statement is neither in flight nor in the query log', { field: 'id' });
    const first = query.rerun_of === null ? undefined : await findOne(context, caller, 'query_id', query.rerun_of);
    const second = isRerun(query) ? await findOne(context, caller, 'rerun_of', query.id) : undefined;
    return { query, timeline: [first, query, second].flatMap((each) => (each ? timelineOf(each) : [])) };
  },

  'POST /api/queries/:id/cancel': ({ sources, caller, params }) => {
    const [client] =
      inFlight(sources, caller).find(([, run]) => sources.queryLog.idOf(run.sequence) === params.id) ?? [];
    if (!client) throw new ApiError(404, 'the statement is not running or waiting', { field: 'id' });
    return signal(sources, caller, client, 'cancel');
  },

  'POST /api/clients/:pid/cancel': ({ sources, caller, params }) => signalPid(sources, caller, params.pid, 'cancel'),

  'POST /api/clients/:pid/terminate': ({ sources, caller, params }) =>
    signalPid(sources, caller, params.pid, 'terminate'),
};
