import { SERVERLESS } from '../../admission/queue-properties.js';
import { RecentOrigins } from '../../routing/recent-origins.js';
import type { Replica } from '../../routing/replica-reads.js';
import type { Task } from '../../routing/task.js';
import { Command } from '../protocol/codes.js';
import type { ServerConnection } from '../server/server-connection.js';
import type { SessionState } from '../server/session-state.js';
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
/** From MariaDB 12 on it is a word, and no longer a number. */
const IS_READ_ONLY = "(CAST(@@global.read_only AS CHAR) NOT IN ('0', 'OFF'))";
/** A cancel is noticed between two waits. */
const WAIT_SECONDS = 0.05;

/** What another server must match, to answer as the warehouse would. */
interface Origin {
  readonly who: string;
  readonly logsWrites: boolean;
  readonly hasGtids: boolean;
  readonly position: string;
  /** The client's state with the warehouse's values of `RESULT_VARIABLES`. */
  readonly state: SessionState;
}

/** By the key of a client's state. Only their states are of use. */
const recentOrigins: RecentOrigins<Origin> = new RecentOrigins();

/**
 * Leaves the client with a connection to another server, set up as a session of the warehouse would be. Unless some lag
 * is allowed, it has applied all that the warehouse had written. Returns why that could not be had.
 */
export function* connectTo(client: Client, destination: string | Replica): Task<string | undefined> {
  const { tenancy, warehouse } = client;
  const first = [...warehouse.config().warehouses.values()].find(({ backend }) => backend.kind === 'mysql');
  // MariaDB's positions do not say whose they are, so nothing could tell another warehouse's replica from ours.
  if (destination === SERVERLESS && first?.name !== client.facts.warehouse)
    return `serverless.url serves only ${first?.name}`;
  const isReplica = typeof destination !== 'string';
  const mustCatchUp = !isReplica || destination.mustCatchUp;
  const origin = yield* (mustCatchUp ? askOrigin : recentOrigin)(client);
  const { account } = tenancy;
  const pool = isReplica ? warehouse.poolOn(destination.server, account) : warehouse.poolAt(destination, account);
  if (!pool) return 'it has left the configuration';
  const away = yield* tenancy.acquire('admitted', pool);
  const lag = mustCatchUp ? yield* whyBehind(client, away, origin) : undefined;
  if (lag === undefined) yield* setUp(client, away, origin.state);
  return lag;
}

function* askOrigin(client: Client): Task<Origin> {
  const { tenancy, rules } = client;
  const home = yield* getConnection(client, 'reserve');
  const positionVariable = rules.isMariaDb ? '@@global.gtid_current_pos' : '@@global.gtid_executed';
  const isTracked = rules.isMariaDb ? '1' : "@@global.gtid_mode = 'ON'";
  const facts = [WHO, '@@global.log_bin + 0', `(${isTracked})`, positionVariable];
  const answer = home.ask(Command.Query, selectValues([...facts, ...RESULT_VARIABLES.map(sessionVariable)]));
  yield* client.collect(home);
  tenancy.release();
  if (answer.error) throw answer.error;
  const [who = '', logsWrites, hasGtids, position = '', ...literals] = literalsOf(answer);
  const defaults = RESULT_VARIABLES.map((name, index): [string, string] => [name, literals[index] as string]);
  const { serverState } = client;
  const state = serverState.with({ variables: new Map([...serverState.variables, ...defaults]) });
  return { who, logsWrites: logsWrites === '1', hasGtids: hasGtids === '1', position, state };
}

function* recentOrigin(client: Client): Task<Origin> {
  const recent = recentOrigins.of(client.tenancy.account);
  const { key } = client.serverState;
  const known = recent.get(key);
  if (known) return known;
  const origin = yield* askOrigin(client);
  recent.set(key, origin);
  return origin;
}

function* whyBehind(client: Client, away: ServerConnection, origin: Origin): Task<string | undefined> {
  const there = away.ask(Command.Query, selectValues([WHO, IS_READ_ONLY]));
  yield* client.collect(away);
  if (there.error) return there.error.message;
  const [who, isReadOnly] = literalsOf(there);
  // Without a binary log the warehouse can have no replica, so a server that takes writes shares its storage.
  if (who === origin.who || (!origin.logsWrites && isReadOnly === '0')) return undefined;
  if (!origin.logsWrites || !origin.hasGtids) return 'without GTIDs nothing shows that the replica has caught up';
  return yield* catchUp(client, away, origin.position, client.warehouse.config().serverless.catchUpTimeoutMs);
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
