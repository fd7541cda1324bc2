import type { MysqlBackend } from '../../../config/config.js';
import { ownLogin } from '../../../mysql/login/connect-server.js';
import { isMariaDb, prepareOwnSession } from '../../../mysql/login/own-queries.js';
import { dial } from '../../../mysql/login/server-transport.js';
import { hangUp, query } from '../../../mysql/login/text-query.js';
import { MysqlError } from '../../../mysql/protocol/errors.js';
import type { TextRow } from '../../../statement/plan.js';

/** No privilege on the database, on the table, on a column, or for the operation. */
const NOT_ALLOWED: readonly number[] = [1044, 1142, 1143, 1227];

export interface Connection {
  readonly isMariaDb: boolean;
  /** As the server names it in a GRANT. */
  readonly account: string;
  /** The rows of each statement. */
  ask(...statements: string[]): Promise<TextRow[][]>;
}

/** A connection of the backend URL's account that lasts for `talk`, and for `timeoutMs` at most. */
export function visit<Result>(
  backend: MysqlBackend,
  timeoutMs: number,
  talk: (connection: Connection) => Promise<Result>,
): Promise<Result> {
  return dial(backend, ownLogin(backend), { timeoutMs }, async (line) => {
    try {
      await prepareOwnSession(line, timeoutMs);
      // InnoDB gives its times in the system's zone, whatever the session's is.
      const [, rows] = await query(line, "SET time_zone = 'SYSTEM', lock_wait_timeout = 1; SELECT CURRENT_USER()");
      return await talk({
        isMariaDb: isMariaDb(line),
        account: `${rows?.[0]?.[0]}`.replace(/^(.*)@(.*)$/s, "'$1'@'$2'"),
        ask: (...statements): Promise<TextRow[][]> => query(line, statements.join(';')),
      });
    } finally {
      await hangUp(line);
    }
  });
}

export function isDenial(error: unknown): error is MysqlError {
  return error instanceof MysqlError && NOT_ALLOWED.includes(error.code);
}

/** The rows of a statement that the diagnosis can do without. Undefined if the server refuses it. */
export async function tryToAsk(connection: Connection, sql: string): Promise<TextRow[] | undefined> {
  try {
    return (await connection.ask(sql))[0];
  } catch (error) {
    if (error instanceof MysqlError) return undefined;
    throw error;
  }
}
