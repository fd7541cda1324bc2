import { once } from 'node:events';
import { type AddressInfo, connect, createServer } from 'node:net';
import type { ConnectionOptions } from 'mysql2/promise';
import { afterAll, beforeAll, onTestFinished } from 'vitest';
import { parseServerUrl } from '../../../src/config/server-url.js';
import { decodeGreeting } from '../../../src/mysql/login/greeting.js';
import { PacketChannel } from '../../../src/mysql/login/packet-channel.js';
import { Marker } from '../../../src/mysql/protocol/codes.js';
import { connectMysql } from '../../../src/own-connections/mysql-connection.js';
import { Exchange } from '../../../src/wire/exchange.js';
import type { Account } from '../../login/support.js';
import { MysqlEndpoint } from '../../support/mysql-endpoint.js';
import { IS_MARIADB, type Mysql, type MysqlOptions, startMysql } from '../../support/mysql-server.js';
import { runProgram } from '../../support/run-program.js';

export const NATIVE = 'mysql_native_password';
export const SHA2 = 'caching_sha2_password';
export const PLUGINS = IS_MARIADB ? [NATIVE] : [NATIVE, SHA2];
export const TLS = { ssl: { rejectUnauthorized: false } };

let names = 0;

/** One server for the tests of a file. */
export function useServer({ settings, ...options }: MysqlOptions = {}): () => Mysql {
  let server: Mysql;
  beforeAll(async () => {
    server = await startMysql({ ...options, settings: { loose_mysql_native_password: 'ON', ...settings } });
  });
  afterAll(() => server?.stop());
  return () => server;
}

export function identifiedBy(password: string, plugin = PLUGINS.at(-1)): string {
  return IS_MARIADB ? `IDENTIFIED BY '${password}'` : `IDENTIFIED WITH ${plugin} BY '${password}'`;
}

/** An account that may read the database `app`. */
export async function createUser(
  server: MysqlEndpoint,
  { user = `user_${++names}`, host = '%', password = `${user}-secret`, plugin = PLUGINS.at(-1), options = '' } = {},
): Promise<Account> {
  const name = `'${user}'@'${host}'`;
  const secret = password && identifiedBy(password, plugin);
  await server.query(`CREATE USER ${name} ${secret} ${options}; GRANT SELECT ON app.* TO ${name}`);
  return { user, password };
}

const refusal = ({ errno, sqlState, message }: { errno: number; sqlState: string; message: string }): string =>
  `${errno} ${sqlState} ${message}`;

/** The account that mysql2 ends up as, or the refusal's number, SQLSTATE and message. */
export function attempt(endpoint: MysqlEndpoint, config: ConnectionOptions = {}): Promise<string> {
  return endpoint.query('SELECT CURRENT_USER() AS name', [], config).then(([row]) => row?.name, refusal);
}

/** Logs in and runs nothing. Gives `ok`, or the refusal. */
export function knock(endpoint: MysqlEndpoint, config: ConnectionOptions = {}): Promise<string> {
  return endpoint.connect(config).then((client) => client.end().then(() => 'ok'), refusal);
}

/** Whether a connection of the gateway's own, through the stock driver, gets TLS with this URL. */
export async function ownConnectionHasTls(url: string): Promise<boolean> {
  const errand = { database: '', purpose: 'test', connectTimeoutMs: 15_000 };
  const connection = await connectMysql(parseServerUrl('mysql', url, '/'), errand);
  const [rows] = await connection.run(["SHOW STATUS LIKE 'Ssl_cipher'"]).finally(() => connection.end());
  return rows?.[0]?.[1] !== '';
}

/** Connects from another loopback address. */
export const from = (localAddress: string, { host, port }: MysqlEndpoint): ConnectionOptions => ({
  stream: () => connect({ host, port, localAddress }),
});

/** The account that a command-line client ends up as. Rejects with what it printed. */
export async function programUser(program: string, { host, port }: MysqlEndpoint, account: Account, flags = '') {
  const login = `--no-defaults -h${host} -P${port} -u${account.user} -p${account.password} ${flags}`;
  return (await runProgram(program, [...login.trim().split(' '), '-NBe', 'SELECT CURRENT_USER()'])).trim();
}

export async function statusOf(server: Mysql, name: string): Promise<number> {
  return Number((await server.query('SHOW GLOBAL STATUS LIKE ?', [name]))[0]?.Value);
}

/** A connection on which nothing has been read yet. */
export async function rawClient({ host, port }: MysqlEndpoint): Promise<PacketChannel> {
  const socket = connect({ host, port }).on('error', () => {});
  onTestFinished(() => void socket.destroy());
  await once(socket, 'connect');
  return new PacketChannel(new Exchange(socket), 1 << 20);
}

export async function greetingOf(endpoint: MysqlEndpoint) {
  const client = await rawClient(endpoint);
  return { client, ...decodeGreeting(await client.next()) };
}

class Tap extends MysqlEndpoint {
  /** For each connection, the first byte of the server's latest packet of the login. */
  readonly lastReplies: (number | undefined)[] = [];
  mostInLogin = 0;
}

/** Passes connections on to the server, and watches their logins. They must not use TLS. */
export async function tapInto({ host, port, login }: MysqlEndpoint): Promise<Tap> {
  const isOver = (reply: number | undefined) => reply === Marker.Ok || reply === Marker.Error;
  const listener = createServer((client) => {
    const { lastReplies } = tap;
    const index = lastReplies.push(undefined) - 1;
    tap.mostInLogin = Math.max(tap.mostInLogin, lastReplies.filter((reply) => !isOver(reply)).length);
    const upstream = connect({ host, port }).on('data', (chunk) => {
      for (let at = 0; at < chunk.length && !isOver(lastReplies[index]); at += 4 + chunk.readUIntLE(at, 3)) {
        lastReplies[index] = chunk[at + 4];
      }
    });
    for (const socket of [client, upstream]) socket.on('error', () => {});
    client.pipe(upstream).pipe(client);
  });
  await once(listener.listen(0, host), 'listening');
  onTestFinished(() => void listener.close());
  const tap = new Tap((listener.address() as AddressInfo).port, login);
  return tap;
}
