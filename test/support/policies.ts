import type { Endpoint } from './endpoint.js';
import type { EngineName } from './engines.js';
import type { WireClient } from './wire-client.js';

export const THRESHOLD = 'big_query_execution_time_threshold_sec';
export const RERUN = 'enable_rerun_as_big_query_when_exceeded_execution_time_threshold';

/** Queries that give the one value 1: in a few tenths of a second, or not while a test lasts. */
export const TAKING_LONG: Record<EngineName, { slow: string; endless: string }> = {
  postgres: { slow: 'SELECT 1 FROM pg_sleep(0.3)', endless: 'SELECT 1 FROM pg_sleep(600)' },
  mysql: {
    slow: 'SELECT 1 - SLEEP(0.3)',
    endless: 'SELECT n FROM (SELECT 1 AS n UNION SELECT 2) t WHERE SLEEP(600) = 0',
  },
  duckdb: {
    slow: 'SELECT sign(max(hash(n)))::int FROM range(100000000) r(n)',
    endless: 'SELECT sign(max(hash(n)))::int FROM range(1000000000000) r(n)',
  },
};

export async function setProperties(admin: WireClient, properties: Record<string, unknown>, queue = 'q') {
  for (const [key, value] of Object.entries(properties)) {
    await admin.ok(`CALL hg_set_query_queue_property('${queue}', '${key}', '${value}')`);
  }
}

/** What the log holds of one client, oldest first. */
export function logOf(gateway: Endpoint, client: WireClient) {
  return gateway.query(
    `SELECT query_id::text AS query_id, rerun_of::text AS rerun_of, status, message, computing_resource, query_queue_name, query_detail AS detail
     FROM hologres.hg_query_log WHERE query_detail->>'pid' = '${client.pid}' AND query_queue_name IS NOT NULL
     ORDER BY query_id`,
  );
}

export async function totalsOf(gateway: Endpoint, queue = 'q'): Promise<Record<string, number>> {
  const [row] = await gateway.query(`SELECT * FROM sluice.queues WHERE query_queue_name = '${queue}'`);
  return Object.fromEntries(Object.entries(row).map(([name, value]) => [name, Number(value)]));
}
