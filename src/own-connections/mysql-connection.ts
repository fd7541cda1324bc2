import { once } from 'node:events';
import { connect, type Socket } from 'node:net';
import type { Connection as Driver } from 'mysql2';
import type { ServerBackend } from '../config/config.js';
import { decodeGreeting } from '../mysql/login/greeting.js';
import { ACCESS_DENIED, INSECURE_TRANSPORT } from '../mysql/login/refusals.js';
import { Capability, HEADER_BYTES, Marker } from '../mysql/protocol/codes.js';
import type { TextRow } from '../statement/plan.js';
import { Exchange, ignoreError } from '../wire/exchange.js';
import { type Connection, type Errand, LOCK_WAIT_SEC, messageOf, ServerFailure } from './connection.js';
import { WrongEncryption, withEncryption } from './encryption.js';

/**
 * A lax mode would cut an overflowing sum short, and on MariaDB let a GRANT make an account without a password.
 * READ COMMITTED is refused where the binary log holds statements.
 * `wait_timeout` frees the locks of a gateway whose machine has vanished.
 */
const SETTINGS = [
  `SET sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION' /*M! ',NO_AUTO_CREATE_USER' */,
    autocommit = 1, completion_type = 0, wait_timeout = 30,
    innodb_lock_wait_timeout = ${LOCK_WAIT_SEC}, lock_wait_timeout = ${LOCK_WAIT_SEC}`,
  'SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ',
];

const LOCKED: ReadonlySet<number> = new Set([1020, 1180, 1205, 1213, 3572]);
const MISSING: ReadonlySet<number> = new Set([1049, 1146]);
/** Bad values and failed checks whose SQLSTATE does not say so. */
const REJECTED: ReadonlySet<number> = new Set([1265, 1267, 1288, 1298, 1366, 1442, 1644, 3105, 3819]);
/** Limits on connections, which share a SQLSTATE with bad SQL. */
const BUSY: ReadonlySet<number> = new Set([1203, 1226]);
/** An account with REQUIRE SSL is refused like a wrong password. */
const WANTS_TLS: ReadonlySet<number> = new Set([ACCESS_DENIED, INSECURE_TRANSPORT]);

function failureOf(error: unknown): ServerFailure {
  const { errno = 0, sqlState = '' } = error as { errno?: number; sqlState?: string };
  if (LOCKED.has(errno)) return new ServerFailure('locked', messageOf(error));
  if (MISSING.has(errno)) return new ServerFailure('missing', messageOf(error));
  const isRejected = REJECTED.has(errno) || (/^(?:2[23]|42)/.test(sqlState) && !BUSY.has(errno));
  return new ServerFailure(isRejected ? 'rejected' : 'unavailable', messageOf(error));
}

class MysqlConnection implements Connection {
  isOpen = true;

  constructor(
    private readonly driver: Driver,
    private readonly socket: Socket,
  ) {
    const onClosed = (): void => {
      this.isOpen = false;
    };
    driver.on('error', onClosed).on('end', onClosed);
  }

  async run(statements: readonly string[]): Promise<TextRow[][]> {
    try {
      const [result] = await this.driver.promise().query(statements.join(';'));
      const results = statements.length === 1 ? [result] : (result as unknown[]);
      return results.map((rows) => (Array.isArray(rows) ? rows : []));
    } catch (error) {
      throw failureOf(error);
    }
  }

  end(): Promise<void> {
    return new Promise((resolve) => this.driver.end(() => resolve()));
  }

  /** The driver's own `destroy` would leave a running query without an answer. */
  destroy(): void {
    this.isOpen = false;
    this.socket.destroy(new Error('the connection was closed'));
  }
}

export async function connectMysql(backend: ServerBackend, { purpose, connectTimeoutMs }: Errand): Promise<Connection> {
  const { default: mysql } = await import('mysql2');
  const { host, port, user, password = '', sslMode } = backend;
  const options = {
    ...(host.startsWith('/') ? { socketPath: host } : { host, port }),
    user,
    password,
    charset: 'utf8mb4_general_ci',
    connectAttributes: { program_name: `sluice ${purpose}` },
    connectTimeout: 0,
    allowPublicKeyRetrieval: true,
    flags: ['-LOCAL_FILES'],
    multipleStatements: true,
    rowsAsArray: true,
    typeCast: (field: { string(encoding: string): string | null }): string | null => field.string('utf8'),
  };
  return withEncryption(backend, connectTimeoutMs, async (tls, signal) => {
    const target = host.startsWith('/') ? { path: host } : { host, port, noDelay: true, keepAlive: true };
    const stream = connect({ ...target, signal }).on('error', ignoreError);
    const isOffered = await offersTls(stream).catch((error: unknown) => {
      stream.destroy();
      throw failureOf(error);
    });
    const ssl =
      tls && (isOffered || sslMode !== 'prefer')
        ? { ca: tls.ca, rejectUnauthorized: tls.rejectUnauthorized, verifyIdentity: tls.checksName }
        : undefined;
    // The driver does not tell TLS of a host that is an address, so the certificate would be checked for `localhost`.
    Object.assign(stream, { _host: host });
    const driver = mysql.createConnection({ ...options, stream, ssl });
    const connection = new MysqlConnection(driver, stream);
    stream.resume();
    try {
      await once(driver, 'connect').catch((error: NodeJS.ErrnoException) => {
        const isMendable = tls ? error.code === 'HANDSHAKE_SSL_ERROR' : isOffered && WANTS_TLS.has(error.errno ?? 0);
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

/**
 * Looks at the greeting, and leaves it for the driver on the paused socket. Told to use TLS where there is none, the
 * driver would break the handshake off, which the server logs and counts towards `max_connect_errors`.
 */
async function offersTls(socket: Socket): Promise<boolean> {
  await once(socket, 'connect');
  const exchange = new Exchange(socket);
  const length = (await exchange.peek(HEADER_BYTES)).readUIntLE(0, 3);
  const payload = (await exchange.peek(HEADER_BYTES + length)).subarray(HEADER_BYTES);
  socket.unshift(exchange.release());
  return payload[0] !== Marker.Error && (decodeGreeting(payload).capabilities & Capability.Ssl) !== 0;
}
