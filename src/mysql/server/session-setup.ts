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

/** No client can speak these, so NAMES refuses them. */
const WIDE_CHARSETS = /^(ucs2|utf16|utf32)/;
/** A reset gives these the server's values in place of the login's. */
const SET_AT_LOGIN = ['character_set_client', 'character_set_results', 'collation_connection', 'sql_mode'];

/** No command takes a session back to having no database. `taker` is undefined for a shared pipeline. */
export function canTake(connection: ServerConnection, wanted: SessionState, taker: object | undefined): boolean {
  if (isSoiledFor(connection, taker) && !connection.link.isResettable) return false;
  return wanted.database !== '' || connection.state.database === '';
}

export function isSoiledFor({ soiledBy }: ServerConnection, taker: object | undefined): boolean {
  return soiledBy !== undefined && soiledBy !== taker;
}

/** Call before stored code may soil a session, since it may change what a reset has to restore. */
export function prepareForReset(connection: ServerConnection): void {
  learnOriginals(connection, SET_AT_LOGIN);
}

/** Removes whatever stored code has left in a session. Its answers must have come before `setUpSession` is called. */
export function resetSession(connection: ServerConnection): Answer[] {
  const { originals } = connection;
  // These may have been read after stored code had changed them.
  for (const name of originals.keys()) if (!SET_AT_LOGIN.includes(name)) originals.delete(name);
  connection.statements.clear();
  connection.soiledBy = connection.warnings = undefined;
  connection.insertId = 0;
  const variables = new Map(SET_AT_LOGIN.map((name) => [name, 'DEFAULT'])).set('autocommit', '1');
  connection.state = connection.state.with({ variables });
  // After a reset MySQL's status flags say that autocommit is on, whatever its default is.
  return [connection.ask(Command.ResetConnection, ''), connection.ask(Command.Query, 'SET autocommit = 1')];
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
  const changed = new Set(
    [...present.variables.keys(), ...wanted.variables.keys()].filter(
      (name) => literalIn(present, name) !== literalIn(wanted, name),
    ),
  );
  const assign = (name: string): string =>
    `${sessionVariable(name)} = ${literalIn(wanted, name) ?? sessionVariable(name)}`;
  const label =
    changed.has('character_set_results') &&
    connection.link.collations.get(Number(literalIn(wanted, 'character_set_results')));
  const assignments: string[] = [];
  if (label && !WIDE_CHARSETS.test(label.charset)) {
    // On MariaDB only NAMES can give results a collation that is not their character set's default.
    assignments.push(`NAMES '${label.charset}' COLLATE '${label.name}'`);
    changed.add('character_set_client').add('collation_connection').delete('character_set_results');
  }
  // In this order a collation follows its character set, and sql_big_selects follows max_join_size.
  assignments.push(...[...changed].sort().map(assign));
  if (assignments.length > 0) answers.push(connection.ask(Command.Query, `SET ${assignments.join(', ')}`));
  connection.state = wanted;
  return answers;
}
