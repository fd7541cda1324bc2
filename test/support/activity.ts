import type { StatementRun } from '../../src/catalog/activity.js';
import type { Endpoint } from './endpoint.js';
import { eventually } from './wait.js';
import type { WireClient } from './wire-client.js';

/** Waits until the gateway shows the client's statement at a stage. */
export function reaches(gateway: Endpoint, client: WireClient, stage: StatementRun['stage']): Promise<void> {
  const sql = `SELECT running_info->>'current_stage' AS stage FROM hg_stat_activity WHERE pid = ${client.pid} AND state = 'active'`;
  return eventually(async () => (await gateway.query(sql)).map((row) => row.stage), [stage]);
}
