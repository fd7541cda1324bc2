import type { Lane } from '../../pool/loan.js';
import type { Task } from '../../routing/task.js';
import { HangUp } from '../../wire/hang-up.js';
import { Command } from '../protocol/codes.js';
import type { Answer } from '../server/answer.js';
import type { ServerConnection } from '../server/server-connection.js';
import { isSoiledFor, resetSession, setUpSession } from '../server/session-setup.js';
import type { SessionState } from '../server/session-state.js';
import type { Client } from './client.js';
import { ConnectionLost } from './endings.js';

/** MariaDB forgets its warnings only at a statement that reads a table. */
const CLEAR_WARNINGS = 'SELECT 1 FROM (SELECT 1) t LIMIT 0';
const MOST_TRIES = 3;

/** Whether a client's statement can be sent as things are. */
export function isReady(client: Client, connection: ServerConnection): boolean {
  return (
    connection.state.key === client.serverState.key &&
    !isSoiledFor(connection, client.tenancy) &&
    !client.holdsBegin &&
    !showsOthersWarnings(connection, client)
  );
}

function showsOthersWarnings({ warnings }: ServerConnection, { diagnostics }: Client): boolean {
  return warnings !== undefined && warnings !== diagnostics.conditions;
}

/**
 * Gets the client a connection in its state. Nothing of the client's has been sent yet, so a dead one is replaced.
 * `leavesDatabase`: the command picks another, which must work even if the present one has been dropped.
 */
export function* getConnection(client: Client, lane: Lane, leavesDatabase = false): Task<ServerConnection> {
  const { tenancy } = client;
  for (let tries = tenancy.connection ? MOST_TRIES : 1; ; tries++) {
    const connection = tenancy.connection ?? (yield* tenancy.acquire(tenancy.isForLife ? 'ordinary' : lane));
    try {
      const { serverState: state } = client;
      yield* setUp(client, connection, leavesDatabase ? state.with({ database: connection.state.database }) : state);
      return connection;
    } catch (error) {
      if (!(error instanceof ConnectionLost) || tries >= MOST_TRIES) throw error;
      void tenancy.drop();
    }
  }
}

export function* setUp(client: Client, connection: ServerConnection, state: SessionState): Task {
  if (isSoiledFor(connection, client.tenancy)) yield* check(client, connection, resetSession(connection));
  const answers = connection.state.key === state.key ? [] : setUpSession(connection, state);
  if (showsOthersWarnings(connection, client)) clearWarnings(connection);
  if (answers.length === 0) return;
  yield* check(client, connection, answers);
  // A deprecated variable or value warns each time that it is set.
  if (answers.some(({ outcome }) => outcome?.warnings)) clearWarnings(connection);
}

function clearWarnings(connection: ServerConnection): void {
  connection.warnings = undefined;
  connection.ask(Command.Query, CLEAR_WARNINGS);
}

/** Starts the transaction that the client has been told of. */
export function* beginHeld(client: Client, connection: ServerConnection): Task {
  yield* check(client, connection, [connection.ask(Command.Query, 'START TRANSACTION')]);
  client.holdsBegin = false;
}

/** After a failure the connection's state is not known, so it cannot be kept. */
function* check(client: Client, connection: ServerConnection, answers: readonly Answer[]): Task {
  yield* client.collect(connection);
  const error = answers.find((answer) => answer.error)?.error;
  if (!error) return;
  if (client.isOnServer || !client.holdings.isEmpty) throw new HangUp(error);
  void client.tenancy.drop();
  throw error;
}
