import { isAscii } from 'node:buffer';
import type { Task } from '../../routing/task.js';
import type { TextRow } from '../../statement/plan.js';
import { Command } from '../protocol/codes.js';
import { PayloadReader } from '../protocol/reader.js';
import { type Client, SESSION_FLAGS } from '../session/client.js';
import { ConnectionLost } from '../session/endings.js';
import { beginHeld, getConnection, setUp } from '../session/readiness.js';
import { Relay } from '../session/relay.js';

export interface OwnResult {
  readonly rows: readonly TextRow[];
  readonly affected: number;
}

/** Runs a statement of the gateway's where the client's own would have run. Throws the server's error. */
export function* runOwnStatement(client: Client, sql: string): Task<OwnResult> {
  const { state, holdings } = client;
  const bytes = Buffer.from(sql);
  const connection = yield* getConnection(client, client.isAutocommit ? 'point' : 'ordinary');
  const needsUtf8 = !isAscii(bytes) && !client.rules.encoding.startsWith('utf8');
  if (needsUtf8) {
    const variables = new Map(state.variables).set('character_set_client', "'utf8mb4'");
    yield* setUp(client, connection, state.with({ variables }));
  }
  if (client.holdsBegin) yield* beginHeld(client, connection);
  yield* client.collect(connection);
  client.throwIfCancelled();
  const answer = connection.ask(Command.Query, bytes);
  // A KILL or a lost connection then counts as it would for the client's own command.
  client.relay = new Relay(client);
  yield* client.collect(connection);
  const { error, outcome } = answer;
  // An error has no status flags, and it may have ended the transaction.
  const flags = error && connection.ask(Command.Query, 'DO 0');
  client.relay = undefined;
  if (flags) yield* client.collect(connection);
  if (flags?.error) {
    connection.usable = false;
    throw new ConnectionLost();
  }
  connection.warnings = error || outcome?.warnings ? answer : undefined;
  if (outcome?.insertId) connection.insertId = undefined;
  client.status = connection.replies.status & SESSION_FLAGS;
  holdings.onTableUsed(client.status);
  if (error) throw error;
  const rows = answer.takeRows().map((row) => {
    const reader = new PayloadReader(row);
    return answer.definitions.map(() => reader.nullable()?.toString() ?? null);
  });
  return { rows, affected: Number(outcome?.affectedRows) };
}
