import { LOCAL } from '../../admission/queue-properties.js';
import type { ClientActivity } from '../../catalog/activity.js';
import { shownText } from '../../catalog/statement-text.js';
import type { RowActivity } from '../activity.js';
import type { HotRowHost } from '../host.js';
import type { GatewayView } from './build-report.js';
import type { HeldRow, LockSession } from './report.js';
import { MAX_QUERY_LENGTH, UNKNOWN_SESSION } from './server-locks.js';

/** Statements always wait for a row that merges, but only for a commit or two. One that waits this long is blocked. */
const BLOCKED_AFTER_MS = 500;

/** The warehouse whose server has the client's connection. */
export function serverOf({ facts, run }: ClientActivity): string {
  const isAway =
    run !== undefined && run.resource !== LOCAL && (run.detour?.ranOn ?? 'other server') === 'other server';
  return isAway ? run.resource : facts.warehouse;
}

export function gatewayView(host: HotRowHost, warehouse: string): GatewayView {
  const { queryLog, warehouses } = host.config();
  const redact = queryLog.redactLiterals;
  const isMysql = warehouses.get(warehouse)?.backend.kind === 'mysql';
  const clients = [...host.clients()].filter((client) => serverOf(client) === warehouse);
  const byServerPid = new Map(clients.map((client) => [client.serverPid, client]));
  const blocked = host.rows
    .activity()
    .filter((row) => row.warehouse === warehouse && row.waiting > 0 && row.longestWaitMs >= BLOCKED_AFTER_MS);
  const held = new Map(blocked.map((row) => [heldRowOf(row, isMysql), row]));
  const describe = ({ pid, facts, run }: ClientActivity): Pick<LockSession, 'clientPid' | 'application' | 'query'> => ({
    clientPid: pid,
    application: facts.applicationName || null,
    query: run ? shownText(run, MAX_QUERY_LENGTH, redact) : null,
  });
  return {
    redact,
    heldRows: [...held.keys()],
    clientOn(serverPid): ReturnType<GatewayView['clientOn']> {
      const client = byServerPid.get(serverPid);
      return client && describe(client);
    },
    holderOf(row): LockSession | undefined {
      const [holder, other] = clients.filter((client) => lastLocked(client, held.get(row) as RowActivity));
      if (!holder || other) return undefined;
      return {
        ...UNKNOWN_SESSION,
        ...describe(holder),
        serverPid: holder.serverPid ?? null,
        user: holder.facts.user,
        state: 'idle',
      };
    },
  };
}

function heldRowOf({ database, schema, table, key, waiting, longestWaitMs }: RowActivity, isMysql: boolean): HeldRow {
  return {
    target: {
      kind: 'row',
      mode: 'a turn in the gateway',
      database: isMysql ? schema : database,
      table: `${schema}.${table}`,
      row: key,
    },
    waiting,
    longestWaitMs: Math.round(longestWaitMs),
  };
}

/** Whether it is idle in a transaction whose last statement locked a row of that table. */
function lastLocked({ state, facts, run }: ClientActivity, { database, table }: RowActivity): boolean {
  const form = run?.statement.row;
  return state === 'idle in transaction' && facts.database === database && !!form?.locks && form.table.name === table;
}
