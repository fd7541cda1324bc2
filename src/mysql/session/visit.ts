import { SERVERLESS } from '../../admission/queue-properties.js';
import type { Task } from '../../routing/task.js';
import { Command } from '../protocol/codes.js';
import type { ServerConnection } from '../server/server-connection.js';
import { literalsOf, selectValues, sessionVariable, valuesOf } from '../server/variables.js';
import type { Client } from './client.js';
import { getConnection, setUp } from './readiness.js';

/** A server's own configuration may set these, and they change what a statement means or how its result reads. */
const RESULT_VARIABLES = [
  'character_set_client',
  'character_set_results',
  'collation_connection',
  'default_week_format',
  'div_precision_increment',
  'group_concat_max_len',
  'lc_time_names',
  'sql_mode',
  'sql_select_limit',
  'time_zone',
];
const WHO = "CONCAT_WS(' ', @@hostname, @@port, @@server_id)";
/** A cancel is noticed between two waits. */
const WAIT_SECONDS = 0.05;

/**
 * Leaves the client with a connection to another server that has applied all that its warehouse had written, set up
 * as a session of the warehouse would be. Returns why that could not be had.
 */
export function* visit(client: Client, destination: string): Task<string | undefined> {
  const { tenancy, warehouse, rules } = client;
  const config = warehouse.config();
  const first = [...config.warehouses.values()].find(({ backend }) => backend.kind === 'mysql');
  // MariaDB's positions do not say whose they are, so nothing could tell another warehouse's replica from ours.
  if (destination === SERVERLESS && first?.name !== client.facts.warehouse)
    return `serverless.url serves only ${first?.name}`;

  const home = yield* getConnection(client, 'reserve');
  const positionVariable = rules.isMariaDb ? '@@global.gtid_current_pos' : '@@global.gtid_executed';
  const isTracked = rules.isMariaDb ? '1' : "@@global.gtid_mode = 'ON'";
  const facts = [WHO, '@@global.log_bin + 0', `(${isTracked})`, positionVariable];
  const answer = home.ask(Command.Query, selectValues([...facts, ...RESULT_VARIABLES.map(sessionVariable)]));
  yield* client.collect(home);
  tenancy.release();
  if (answer.error) return answer.error.message;
  const [who, logsWrites, hasGtids, position, ...literals] = literalsOf(answer);
  const defaults = RESULT_VARIABLES.map((name, index): [string, string] => [name, literals[index] as string]);

  const pool = warehouse.poolAt(destination, tenancy.account);
  if (!pool) return 'it has left the configuration';
  const away = yield* tenancy.acquire('admitted', pool);
  const there = away.ask(Command.Query, selectValues([WHO, '@@global.read_only + 0']));
  yield* client.collect(away);
  if (there.error) return there.error.message;
  const [otherWho, isReadOnly] = literalsOf(there);
  // Without a binary log the warehouse can have no replica, so a server that takes writes shares its storage.
  if (otherWho !== who && (logsWrites === '1' || isReadOnly !== '0')) {
    if (logsWrites !== '1' || hasGtids !== '1') return 'without GTIDs nothing shows that the replica has caught up';
    const lag = yield* catchUp(client, away, position as string, config.serverless.catchUpTimeoutMs);
    if (lag !== undefined) return lag;
  }
  const { serverState } = client;
  yield* setUp(client, away, serverState.with({ variables: new Map([...serverState.variables, ...defaults]) }));
  return undefined;
}

function* catchUp(
  client: Client,
  away: ServerConnection,
  position: string,
  timeoutMs: number,
): Task<string | undefined> {
  const wait = client.rules.isMariaDb ? 'MASTER_GTID_WAIT' : 'WAIT_FOR_EXECUTED_GTID_SET';
  const deadline = performance.now() + timeoutMs;
  do {
    const answer = away.ask(Command.Query, selectValues([`${wait}(${position}, ${WAIT_SECONDS})`]));
    yield* client.collect(away);
    client.throwIfCancelled();
    if (answer.error) return answer.error.message;
    if (valuesOf(answer)[0]?.toString() === '0') return undefined;
  } while (performance.now() < deadline);
  return `the replica did not catch up within serverless.catch-up-timeout (${timeoutMs} ms)`;
}
