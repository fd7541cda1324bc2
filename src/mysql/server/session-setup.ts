import { Command } from '../protocol/codes.js';
import { int } from '../protocol/fields.js';
import type { Answer } from './answer.js';
import type { ServerConnection } from './server-connection.js';
import type { SessionState } from './session-state.js';
import { literalsOf, selectValues, sessionVariable } from './variables.js';

const UNKNOWN_VARIABLE = 1193;
const GLOBAL_ONLY = 1238;
/** Far more than a server has, so only made-up names reach it. */
const MOST_ORIGINALS = 2000;

/** No command takes a session back to having no database. */
export function canTake(connection: ServerConnection, wanted: SessionState): boolean {
  return wanted.database !== '' || connection.state.database === '';
}

/** Asks what variables are before they are first set here. `DEFAULT` would miss the login's and `init_connect`'s. */
export function learnOriginals(connection: ServerConnection, names: Iterable<string>): void {
  const { originals } = connection;
  for (const name of names) {
    if (originals.has(name)) continue;
    if (originals.size >= MOST_ORIGINALS) connection.usable = false;
    connection.ask(Command.Query, selectValues([sessionVariable(name)]), (answer) => {
      const code = answer.error?.code;
      if (code === undefined || code === UNKNOWN_VARIABLE || code === GLOBAL_ONLY)
        originals.set(name, literalsOf(answer)[0]);
      else connection.usable = false;
    });
  }
}

/**
 * Gives a connection a state. A server goes on after an error, so the caller must check the answers before it sends
 * a client's statement.
 */
export function setUpSession(connection: ServerConnection, wanted: SessionState): Answer[] {
  const { state: present, originals } = connection;
  const answers: Answer[] = [];
  if (wanted.database !== present.database) {
    const isAscii = Buffer.byteLength(wanted.database) === wanted.database.length;
    if (!isAscii && present.variables.get('character_set_client') !== "'utf8mb4'") {
      const variables = new Map(present.variables).set('character_set_client', "'utf8mb4'");
      return [...setUpSession(connection, present.with({ variables })), ...setUpSession(connection, wanted)];
    }
    answers.push(connection.ask(Command.InitDb, wanted.database));
  }
  if (wanted.multiStatements !== present.multiStatements) {
    answers.push(connection.ask(Command.SetOption, int(2, wanted.multiStatements ? 0 : 1)));
  }
  learnOriginals(connection, wanted.variables.keys());
  const literalIn = ({ variables }: SessionState, name: string): string | undefined =>
    variables.get(name) ?? originals.get(name);
  // In this order a collation follows its character set, and sql_big_selects follows max_join_size.
  const changed = [...new Set([...present.variables.keys(), ...wanted.variables.keys()])]
    .filter((name) => literalIn(present, name) !== literalIn(wanted, name))
    .sort()
    .map((name) => `${sessionVariable(name)} = ${literalIn(wanted, name) ?? 'DEFAULT'}`);
  if (changed.length > 0) answers.push(connection.ask(Command.Query, `SET ${changed.join(', ')}`));
  connection.state = wanted;
  return answers;
}
