import type { AccountKey } from '../../accounts/account-lookup.js';
import type { PostgresBackend } from '../../config/config.js';
import { deadline } from '../../wire/deadline.js';
import { unreachable } from '../../wire/server-socket.js';
import { decodeDataRow, ServerError } from '../protocol/backend.js';
import { Backend } from '../protocol/codes.js';
import { SYNC, TERMINATE, writeBind, writeExecute, writeParse, writeQuery } from '../protocol/frontend.js';
import { MessageWriter } from '../protocol/writer.js';
import { type AccountFacts, accountFactsSql, VERIFIERS_VISIBLE_SQL } from './account-facts.js';
import { ownLogin, readGreeting } from './connect-server.js';
import type { Exchange } from './exchange.js';
import { authenticateToServer, serverMessage } from './server-authentication.js';
import { dial } from './server-transport.js';

const STATEMENT = 'sluice_account';
/** No object that a user made may stand in for a built-in one, and names stay bytes, as in a start-up packet. */
const SETUP_SQL = `SET search_path = pg_catalog, pg_temp; SET client_encoding = SQL_ASCII; ${VERIFIERS_VISIBLE_SQL}`;
const INVALID_BYTES = '22021';

/** A connection of the backend URL's account that looks up accounts, one batch at a time. */
export class CatalogConnection {
  private readonly writer = new MessageWriter();

  private constructor(
    private readonly backend: PostgresBackend,
    private readonly exchange: Exchange,
  ) {}

  static open(backend: PostgresBackend, timeoutMs: number): Promise<CatalogConnection> {
    return dial(backend, { timeoutMs }, async (exchange) => {
      await authenticateToServer(exchange, ownLogin(backend));
      await readGreeting(exchange);
      const connection = new CatalogConnection(backend, exchange);
      await connection.prepare();
      return connection;
    });
  }

  /** Sends all keys in one write. After a rejection the connection is closed. */
  async lookUp(keys: readonly AccountKey[], timeoutMs: number): Promise<AccountFacts[]> {
    const { writer, exchange } = this;
    for (const { user, database } of keys) {
      writeBind(writer, '', STATEMENT, [Buffer.from(user), Buffer.from(database)]);
      writeExecute(writer, '');
      writer.bytes(SYNC);
    }
    const timer = deadline(timeoutMs, () => exchange.socket.destroy(new Error(`no answer within ${timeoutMs} ms`)));
    try {
      exchange.send(writer.take());
      const found: AccountFacts[] = [];
      while (found.length < keys.length) found.push(await this.readFacts());
      return found;
    } catch (error) {
      exchange.socket.destroy();
      throw error instanceof ServerError ? error : unreachable(this.backend, (error as Error).message);
    } finally {
      clearTimeout(timer);
    }
  }

  /** DROP DATABASE waits a few seconds for a process that is on its way out, so this need not. */
  close(): void {
    this.exchange.send(TERMINATE);
    this.exchange.socket.destroySoon();
  }

  private async prepare(): Promise<void> {
    const { writer, exchange } = this;
    writeQuery(writer, Buffer.from(SETUP_SQL));
    exchange.send(writer.take());
    const verifiersVisible = (await this.readValue()) === 't';
    writeParse(writer, STATEMENT, Buffer.from(accountFactsSql(verifiersVisible)), []);
    exchange.send(writer.bytes(SYNC).take());
    await this.readValue();
  }

  private async readFacts(): Promise<AccountFacts> {
    try {
      return JSON.parse(await this.readValue());
    } catch (error) {
      // A name that the server's encoding cannot hold names nobody, and must not fail its neighbours.
      if (!(error instanceof ServerError && error.sqlState === INVALID_BYTES)) throw error;
      await this.readValue();
      return { verifiersVisible: true, role: null, database: null };
    }
  }

  /** Reads up to ReadyForQuery, and returns the first value of the last row. */
  private async readValue(): Promise<string> {
    let value = '';
    for (;;) {
      const message = await serverMessage(this.exchange);
      if (message[0] === Backend.ReadyForQuery) return value;
      if (message[0] === Backend.DataRow) value = String(decodeDataRow(message)[0]);
    }
  }
}
