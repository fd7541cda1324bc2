import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import type { PostgresBackend } from '../../src/config/config.js';
import { parseServerUrl } from '../../src/config/server-url.js';
import { connectPostgres } from '../../src/own-connections/postgres-connection.js';
import { connectServer, ownLogin } from '../../src/postgres/login/connect-server.js';
import type { Certificate } from '../support/certificate.js';
import type { Login } from '../support/endpoint.js';
import { message, query } from '../support/messages.js';
import { eventually } from '../support/wait.js';
import { certificate, createUser, reloadServer, useServer } from './support.js';

const server = useServer({
  tls: true,
  hba: `local all all scram-sha-256
    hostssl all plain_only 127.0.0.1/32 reject
    hostnossl all tls_only 127.0.0.1/32 reject
    host all all 127.0.0.1/32 scram-sha-256`,
});
const stranger = certificate();
const PASSWORD = 'secret';
const ROUTE_SQL = "SELECT CASE WHEN ssl THEN 'TLS' ELSE 'plain' END AS route FROM pg_stat_ssl";

beforeAll(async () => {
  for (const user of ['either', 'plain_only', 'tls_only']) await createUser(server(), { user, password: PASSWORD });
});

const backendOf = (parameters: string, login: Partial<Login> = {}): PostgresBackend =>
  parseServerUrl('postgres', `${server().url({ user: 'either', password: PASSWORD, ...login })}?${parameters}`, '/');

async function open(backend: PostgresBackend, timeoutMs = 15_000) {
  const link = await connectServer(backend, ownLogin(backend), timeoutMs);
  onTestFinished(() => void link.stream.destroy());
  return link;
}

/** How the server sees the connection, or the error. */
function route(parameters: string, user = 'either'): Promise<string> {
  const sql = `${ROUTE_SQL} WHERE pid = $1`;
  return open(backendOf(parameters, { user })).then(
    async ({ pid }) => (await server().query(sql, [pid]))[0]?.route,
    ({ sqlState, message }) => `${sqlState} ${message}`,
  );
}

/** What a statement gives on a connection of the stock driver, or the error. */
async function askOwn(backend: PostgresBackend, sql: string, connectTimeoutMs = 15_000): Promise<unknown> {
  try {
    const connection = await connectPostgres(backend, {
      database: backend.database,
      purpose: 'test',
      connectTimeoutMs,
    });
    return (await connection.run([sql]).finally(() => connection.end()))[0]?.[0]?.[0];
  } catch (error) {
    return (error as Error).message;
  }
}

const ownRoute = (parameters: string, user = 'either'): Promise<unknown> =>
  askOwn(backendOf(parameters, { user }), `${ROUTE_SQL} WHERE pid = pg_backend_pid()`);

/** It answers the first message, and then stays silent. */
async function portThatAnswers(answer: string | Buffer, parameters: string): Promise<PostgresBackend> {
  const port = createServer((socket) => socket.on('error', () => {}).once('data', () => socket.write(answer)));
  await once(port.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void port.close());
  return { ...backendOf(parameters), port: (port.address() as AddressInfo).port };
}

async function reconfigure(sql: string): Promise<void> {
  const admin = await server().connect();
  await admin.query(sql);
  await reloadServer(admin);
  await admin.end();
}

async function serve(pair: Certificate): Promise<void> {
  for (const part of ['certFile', 'keyFile'] as const) {
    // Copying would change the owner and mode that the server insists on.
    writeFileSync(server().certificate?.[part] as string, readFileSync(pair[part]));
  }
  await reconfigure('ALTER SYSTEM RESET ssl');
}

test.each([
  ['disable', 'plain', 'plain', '28000'],
  ['allow', 'plain', 'plain', 'TLS'],
  ['prefer', 'TLS', 'plain', 'TLS'],
  ['require', 'TLS', '28000', 'TLS'],
])("sslmode=%s meets the server's host rules as libpq does", async (mode, ...expected) => {
  for (const [index, user] of ['either', 'plain_only', 'tls_only'].entries()) {
    expect((await route(`sslmode=${mode}`, user)).split(' ')[0]).toBe(expected[index]);
    expect(await ownRoute(`sslmode=${mode}`, user)).toContain(expected[index]?.replace('28000', 'pg_hba.conf rejects'));
  }
});

test('a refusal that follows the password is not tried again without TLS', async () => {
  await createUser(server(), { user: 'locked', password: PASSWORD, attributes: 'NOLOGIN' });
  expect(await route('sslmode=prefer', 'locked')).toBe('28000 role "locked" is not permitted to log in');
  expect(await ownRoute('sslmode=prefer', 'locked')).toBe('role "locked" is not permitted to log in');
  expect(
    server()
      .log()
      .match(/role "locked" is not permitted/g),
  ).toHaveLength(2);
});

test("the gateway's own connections take nothing from PG* variables", async () => {
  onTestFinished(() => void vi.unstubAllEnvs());
  vi.stubEnv('PGOPTIONS', '-c default_transaction_read_only=on');
  vi.stubEnv('PGREPLICATION', 'true');
  vi.stubEnv('PGSSLNEGOTIATION', 'direct');
  expect(await askOwn(backendOf('sslmode=prefer'), 'SHOW transaction_read_only')).toBe('off');
});

test("the time limit of the gateway's own connections covers their set-up", async () => {
  const ready = Buffer.concat([message('R', Buffer.alloc(4)), message('Z', Buffer.from('I'))]);
  expect(await askOwn(await portThatAnswers(ready, 'sslmode=disable'), 'SELECT 1', 200)).toBe(
    'no answer within 200 ms',
  );
});

test('a Unix socket needs no TLS', async () => {
  expect(await route(`sslmode=require&host=${server().dir}`)).toBe('plain');
});

test.each(['disable', 'require'])('a cancel request reaches the server with sslmode=%s', async (mode) => {
  const link = await open(backendOf(`sslmode=${mode}`));
  link.stream.write(query('SELECT pg_sleep(60)'));
  const waits = () => server().query('SELECT wait_event FROM pg_stat_activity WHERE pid = $1', [link.pid]);
  await eventually(waits, [{ wait_event: 'PgSleep' }]);
  expect(await link.cancel()).toBe(true);
  let answer = '';
  link.stream.on('data', (chunk) => (answer += chunk)).resume();
  await eventually(() => answer.includes('C57014'), true);
});

test('verify-ca checks the signer, and verify-full the name too', async () => {
  const misnamed = certificate(undefined, 'DNS:other.invalid');
  await serve(misnamed);
  expect(await route(`sslmode=verify-ca&sslrootcert=${misnamed.certFile}`)).toBe('TLS');
  expect(await route(`sslmode=verify-full&sslrootcert=${misnamed.certFile}`)).toMatch(/^08001 .*TLS failed.*altnames/);
  for (const mode of ['require', 'verify-ca', 'verify-full']) {
    expect(await route(`sslmode=${mode}&sslrootcert=${stranger.certFile}`)).toMatch(/^08001 .*TLS failed.*self.signed/);
  }
  expect(await route('sslmode=verify-ca')).toMatch(/^08001 .*TLS failed/);
  expect(await route(`sslmode=prefer&sslrootcert=${stranger.certFile}`)).toBe('plain');
  expect(await ownRoute(`sslmode=prefer&sslrootcert=${stranger.certFile}`)).toBe('plain');
});

test.each(['-newkey ed25519', '-newkey rsa:2048 -sha512 -sigopt rsa_padding_mode:pss'])(
  'SCRAM works with a server whose certificate was made with %s',
  async (key) => {
    const pair = certificate(key);
    await serve(pair);
    expect(await route(`sslmode=verify-full&sslrootcert=${pair.certFile}`)).toBe('TLS');
  },
);

test('a server without TLS serves prefer, and fails require', async () => {
  await reconfigure('ALTER SYSTEM SET ssl = off');
  onTestFinished(() => reconfigure('ALTER SYSTEM RESET ssl'));
  expect([await route('sslmode=prefer'), await ownRoute('sslmode=prefer')]).toEqual(['plain', 'plain']);
  expect(await route('sslmode=require')).toMatch(/^08001 .*does not offer TLS/);
});

test.each([
  ['says nothing', '', 'no answer within 200 ms'],
  ['stalls in the handshake', 'S', 'no answer within 200 ms'],
  ['is no PostgreSQL', 'HTTP/1.1 400 Bad Request\r\n', 'unexpected answer'],
])('a port that %s is given up', async (_, answer, reason) => {
  const backend = await portThatAnswers(answer, 'sslmode=prefer');
  await expect(open(backend, answer.length > 1 ? undefined : 200)).rejects.toThrow(reason);
});
