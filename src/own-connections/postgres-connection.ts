import { Socket } from 'node:net';
import { checkServerIdentity } from 'node:tls';
import type { Client, QueryArrayResult } from 'pg';
import type { ServerBackend } from '../config/config.js';
import type { TextRow } from '../statement/plan.js';
import { type Connection, type Errand, LOCK_WAIT_SEC, messageOf, ServerFailure } from './connection.js';
import { WrongEncryption, withEncryption } from './encryption.js';
import { pgDefaults } from './pg-defaults.js';

/** The last one frees the locks of a gateway whose machine has vanished. */
const SETTINGS = [
  `SET lock_timeout = '${LOCK_WAIT_SEC}s'`,
  'SET statement_timeout = 0',
  "SET default_transaction_isolation = 'read committed'",
  "SET DateStyle = 'ISO'",
  "SET idle_in_transaction_session_timeout = '30s'",
];

const HOST_RULES_REFUSE = '28000';

function failureOf(error: unknown): ServerFailure {
  const { code = '', severity } = error as { code?: string; severity?: string };
  const is = (states: RegExp): boolean => severity !== undefined && states.test(code);
  if (is(/^(?:55P03|40001|40P01)/)) return new ServerFailure('locked', messageOf(error));
  if (is(/^(?:42P01|3[DF]000)/)) return new ServerFailure('missing', messageOf(error));
  return new ServerFailure(is(/^(?:0A|2[237BF]|3[89]|4[24]|54|P0)/) ? 'rejected' : 'unavailable', messageOf(error));
}

class PostgresConnection implements Connection {
  isOpen = true;

  constructor(private readonly client: Client) {
    const onClosed = (): void => {
      this.isOpen = false;
    };
    client.on('error', onClosed).on('end', onClosed);
  }

  async run(statements: readonly string[]): Promise<TextRow[][]> {
    try {
      const results: QueryArrayResult[] = [await this.client.query({ text: statements.join(';'), rowMode: 'array' })];
      return results.flat().map(({ rows }) => rows);
    } catch (error) {
      throw failureOf(error);
    }
  }

  end(): Promise<void> {
    return this.client.end();
  }

  destroy(): void {
    this.isOpen = false;
    this.client.connection.stream.destroy();
  }
}

export async function connectPostgres(
  backend: ServerBackend,
  { database, purpose, connectTimeoutMs, onWarning }: Errand,
): Promise<Connection> {
  const { default: pg } = await import('pg');
  const { host, port, user, password = '' } = backend;
  return withEncryption(backend, connectTimeoutMs, async (tls, signal) => {
    let hasSentPassword = false;
    const client = new pg.Client({
      ...pgDefaults(),
      host,
      port,
      user,
      database,
      // A function keeps the library from looking for a password in the environment.
      password: (): string => {
        hasSentPassword = true;
        return password;
      },
      application_name: `sluice ${purpose}`,
      stream: (): Socket => new Socket({ signal }),
      keepAlive: true,
      types: { getTypeParser: (): typeof String => String },
      ssl: tls
        ? {
            ca: tls.ca,
            rejectUnauthorized: tls.rejectUnauthorized,
            checkServerIdentity: (_, certificate): Error | undefined =>
              tls.checksName ? checkServerIdentity(host, certificate) : undefined,
          }
        : false,
    });
    client.on('notice', ({ code = '', message = '' }) => onWarning?.(code, message));
    const connection = new PostgresConnection(client);
    try {
      await client.connect().catch((error: unknown) => {
        const isMendable =
          !hasSentPassword && (!(error instanceof pg.DatabaseError) || error.code === HOST_RULES_REFUSE);
        throw isMendable ? new WrongEncryption(messageOf(error)) : failureOf(error);
      });
      await connection.run(SETTINGS);
      return connection;
    } catch (error) {
      connection.destroy();
      throw error;
    }
  });
}
