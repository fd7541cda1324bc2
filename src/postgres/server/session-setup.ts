import type { ServerError } from '../protocol/backend.js';
import { supply, TEMP_FILE_LIMIT } from './engine-settings.js';
import { type Lease, type Outcome, Show, type Watcher } from './lease.js';
import { runOwn } from './own-statements.js';
import type { ServerConnection } from './server-connection.js';
import { Settings } from './settings.js';

const BEGIN = 'BEGIN ISOLATION LEVEL READ COMMITTED';

/** DISCARD ALL without DEALLOCATE ALL, and fit to run in a transaction. */
const RESET_SESSION = [
  'RESET ALL',
  'SET SESSION AUTHORIZATION DEFAULT',
  'RESET ROLE',
  'CLOSE ALL',
  'UNLISTEN *',
  'SELECT pg_catalog.pg_advisory_unlock_all()',
  'DISCARD TEMP',
];

/** Other values are read in the encoding, and the right to set them goes with the role. */
const RANKS: Readonly<Record<string, number>> = { client_encoding: -1, session_authorization: 1, role: 2 };

/** Nobody: the gateway's own work and shared pipelines. */
export const NO_CLIENT = 0;

export function isSetUpFor(connection: ServerConnection, settings: Settings, client: number): boolean {
  const isClean = (connection.soiledBy ?? client) === client;
  return connection.settings.key === settings.key && isClean && !hasOtherPlans(connection, settings, client);
}

/** A server does not plan a prepared statement again when a setting changes. The gateway's own work has no joins to mind. */
function hasOtherPlans(connection: ServerConnection, settings: Settings, client: number): boolean {
  return connection.planKey !== settings.planKey && client !== NO_CLIENT;
}

/** A session that has touched a temporary table can never change `temp_buffers` again. */
export function canTake(connection: ServerConnection, { values }: Settings): boolean {
  const wanted = connection.mayHaveUsedTemp ? values.get('temp_buffers') : undefined;
  return wanted === undefined || wanted === connection.settings.values.get('temp_buffers');
}

/** Marks the lease as unfit if the watched statement fails. */
export function setupWatcher(lease: Lease): Watcher {
  return {
    onEnd: (_outcome: Outcome, error?: ServerError): void => {
      lease.setupError ??= error;
    },
  };
}

/**
 * Gives an idle connection a client's settings, in a transaction of their own so that the client's rollback cannot
 * undo them. No Sync follows: if this fails, the server skips the client's statement behind it.
 */
export function setUpSession(lease: Lease, settings: Settings, client: number, forgetSequences: boolean): void {
  const { connection } = lease;
  if (!forgetSequences && isSetUpFor(connection, settings, client)) return;
  const watcher = setupWatcher(lease);
  const run = (sql: string): void => runOwn(lease, { sql }, Show.Nothing, watcher);
  let present = connection.settings.values;
  run(BEGIN);
  if ((connection.soiledBy ?? client) !== client || needsReset(connection.settings, settings)) {
    for (const sql of RESET_SESSION) run(sql);
    present = new Map();
    connection.soiledBy = undefined;
  }
  for (const name of present.keys()) {
    // A DateStyle that names only a format or only an order keeps the other half of the present one.
    const wanted = settings.values.get(name);
    if (wanted !== undefined && (name !== 'datestyle' || wanted === present.get(name))) continue;
    const sql = 'SELECT pg_catalog.set_config($1, NULL, false)';
    runOwn(lease, { sql, values: [Buffer.from(name, 'latin1')] }, Show.Nothing, watcher);
  }
  const changes = [...settings.values].filter(([name, value]) => present.get(name) !== value);
  // These come first, since a role that the client takes on may not have the right to set them.
  for (const [name, value] of changes)
    if (settings.supplied.has(name)) supply(lease, { name, value }, Show.Nothing, watcher);
  applySettings(
    lease,
    changes.filter(([name]) => !settings.supplied.has(name)),
    Show.Nothing,
    watcher,
  );
  if (hasOtherPlans(connection, settings, client)) run('DISCARD PLANS');
  if (client !== NO_CLIENT) connection.planKey = settings.planKey;
  if (forgetSequences) {
    run('DISCARD SEQUENCES');
    connection.sequenceOwner = undefined;
  }
  run('COMMIT');
  connection.settings = settings;
}

/** Changes only the supplied settings of an idle session, which keeps all that its client holds there. */
export function resupply(lease: Lease, wanted: Settings): void {
  const { connection } = lease;
  const present = connection.settings;
  const values = new Map(present.values);
  const watcher = setupWatcher(lease);
  runOwn(lease, { sql: BEGIN }, Show.Nothing, watcher);
  for (const name of new Set([...present.supplied.keys(), ...wanted.supplied.keys()])) {
    const value = wanted.values.get(name);
    if (value !== values.get(name)) supply(lease, { name, value }, Show.Nothing, watcher);
    if (value === undefined) values.delete(name);
    else values.set(name, value);
  }
  if (connection.planKey !== wanted.planKey) runOwn(lease, { sql: 'DISCARD PLANS' }, Show.Nothing, watcher);
  runOwn(lease, { sql: 'COMMIT' }, Show.Nothing, watcher);
  connection.settings = new Settings(values, wanted.supplied);
  connection.planKey = wanted.planKey;
}

export function commitSettings(lease: Lease, values: [string, string][]): void {
  const watcher = setupWatcher(lease);
  runOwn(lease, { sql: BEGIN }, Show.Nothing, watcher);
  applySettings(lease, values, Show.Nothing, watcher);
  runOwn(lease, { sql: 'COMMIT' }, Show.Nothing, watcher);
}

export function applySettings(lease: Lease, values: [string, string][], show: Show, watcher?: Watcher): void {
  for (const pair of values.sort(([one], [other]) => rankOf(one) - rankOf(other))) {
    const sql = 'SELECT pg_catalog.set_config($1, $2, false)';
    runOwn(lease, { sql, values: pair.map((text) => Buffer.from(text, 'latin1')), amidClient: true }, show, watcher);
  }
}

function rankOf(name: string): number {
  return Object.hasOwn(RANKS, name) ? (RANKS[name] as number) : 0;
}

/** Whether changing only what differs could be refused, or could read a value in the wrong encoding. */
function needsReset(present: Settings, wanted: Settings): boolean {
  if (present.key === wanted.key || present.values.size === 0) return false;
  return (
    (present.supplied.has(TEMP_FILE_LIMIT) && !wanted.supplied.has(TEMP_FILE_LIMIT)) ||
    present.values.has('role') ||
    present.values.has('session_authorization') ||
    present.values.get('client_encoding') !== wanted.values.get('client_encoding')
  );
}
