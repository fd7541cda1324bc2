import type { PostgresBackend } from '../../../config/config.js';
import { ownLogin, readGreeting } from '../../../postgres/login/connect-server.js';
import type { Exchange } from '../../../postgres/login/exchange.js';
import { authenticateToServer, serverMessage } from '../../../postgres/login/server-authentication.js';
import { dial } from '../../../postgres/login/server-transport.js';
import { decodeDataRow, ServerError } from '../../../postgres/protocol/backend.js';
import { Backend } from '../../../postgres/protocol/codes.js';
import { TERMINATE, writeQuery } from '../../../postgres/protocol/frontend.js';
import { MessageWriter } from '../../../postgres/protocol/writer.js';
import type { TextRow } from '../../../statement/plan.js';

/** Gives the rows of all the text's statements. After a server's error, the connection can be asked again. */
export type Ask = (sql: string) => Promise<TextRow[]>;

/**
 * The account is often a superuser, so nothing that a user wrote may run: no object stands in for a built-in one, and
 * a row policy is an error. Nor may the diagnosis join the queue that it looks at. Texts come unconverted, since one
 * from a database in another encoding would fail the whole query.
 */
const SETUP_SQL = `SET search_path = pg_catalog, pg_temp; SET row_security = off; SET lock_timeout = 100;
  SET default_transaction_read_only = on; SET default_transaction_isolation = 'read committed';
  SET client_encoding = SQL_ASCII; SET standard_conforming_strings = on; SET application_name = 'sluice diagnose'`;

/** A connection of the backend URL's account that lasts for `talk`, and for `timeoutMs` at most. */
export function visit<Result>(
  backend: PostgresBackend,
  timeoutMs: number,
  talk: (ask: Ask) => Promise<Result>,
): Promise<Result> {
  return dial(backend, { timeoutMs }, async (exchange) => {
    await authenticateToServer(exchange, ownLogin(backend));
    await readGreeting(exchange);
    await query(exchange, `${SETUP_SQL}; SET statement_timeout = ${Math.ceil(timeoutMs)}`);
    const result = await talk((sql) => query(exchange, sql));
    exchange.send(TERMINATE);
    exchange.socket.destroySoon();
    return result;
  });
}

async function query(exchange: Exchange, sql: string): Promise<TextRow[]> {
  const writer = new MessageWriter();
  writeQuery(writer, Buffer.from(sql));
  exchange.send(writer.take());
  try {
    return await readRows(exchange);
  } catch (error) {
    if (error instanceof ServerError) await readRows(exchange).catch(() => undefined);
    throw error;
  }
}

async function readRows(exchange: Exchange): Promise<TextRow[]> {
  const rows: TextRow[] = [];
  for (;;) {
    const message = await serverMessage(exchange);
    if (message[0] === Backend.ReadyForQuery) return rows;
    if (message[0] === Backend.DataRow) rows.push(decodeDataRow(message).map((value) => value?.toString() ?? null));
  }
}
