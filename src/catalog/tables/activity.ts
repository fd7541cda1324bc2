import { maySee } from '../access.js';
import type { ClientActivity, StatementRun } from '../activity.js';
import { shownText } from '../statement-text.js';
import { defineTable, instantOf, roundMs } from './table.js';

const MAX_QUERY_LENGTH = 2048;

function runningInfo({ state }: ClientActivity, run: StatementRun | undefined): object | undefined {
  if (!run || state !== 'active') return undefined;
  return {
    query_queue: run.placement?.queue ?? null,
    classifier: run.placement?.classifier ?? null,
    fixed_plan: run.fixedPlan,
    current_resource: run.resource,
    current_stage: run.stage,
    replica: run.replica,
    progress: run.progress === undefined ? undefined : Math.round(run.progress * 10) / 10,
    shortcuts: run.shortcuts,
  };
}

export const STAT_ACTIVITY = defineTable({
  schema: 'main',
  name: 'hg_stat_activity',
  columns: {
    pid: 'int32',
    server_pid: 'int32',
    usename: 'text',
    datname: 'text',
    application_name: 'text',
    state: 'text',
    query: 'text',
    query_start: 'timestamptz',
    query_id: 'int64',
    running_info: 'json',
    warehouse_name: 'text',
    client_addr: 'text',
    digest: 'text',
  },
  *rows({ clients, queryLog }, viewer) {
    for (const client of [...clients()].filter(({ facts }) => maySee(viewer, facts))) {
      const { facts, run } = client;
      yield {
        pid: client.pid,
        server_pid: client.serverPid,
        usename: facts.user,
        datname: facts.database,
        application_name: facts.applicationName,
        state: client.state,
        query: run && shownText(run, MAX_QUERY_LENGTH),
        query_start: run && instantOf(run.arrivedAt),
        query_id: run && queryLog.idOf(run.sequence),
        running_info: runningInfo(client, run),
        warehouse_name: facts.warehouse,
        client_addr: client.address,
        digest: run?.statement.digest,
      };
    }
  },
});

export const POOLS = defineTable({
  schema: 'sluice',
  name: 'pools',
  columns: {
    warehouse_name: 'text',
    datname: 'text',
    usename: 'text',
    pool_size: 'int32',
    connections: 'int32',
    idle: 'int32',
    pinned: 'int32',
    pipelines: 'int32',
    waiting: 'int32',
    longest_wait_ms: 'float64',
    computing_resource: 'text',
  },
  rows: ({ pools }, viewer) =>
    [...pools()]
      .filter((pool) => maySee(viewer, pool))
      .map((pool) => ({
        warehouse_name: pool.warehouse,
        datname: pool.database,
        usename: pool.user,
        pool_size: pool.poolSize,
        connections: pool.connections,
        idle: pool.idle,
        pinned: pool.pinned,
        pipelines: pool.pipelines,
        waiting: pool.waiting,
        longest_wait_ms: roundMs(pool.longestWaitMs),
        computing_resource: pool.resource,
      })),
});
