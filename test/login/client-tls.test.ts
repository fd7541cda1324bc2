import { createHash, X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { connect as connectTcp } from 'node:net';
import { connect as connectTls } from 'node:tls';
import { expect, test } from 'vitest';
import { cstring, int32, message, startup } from '../support/messages.js';
import { eventually } from '../support/wait.js';
import { WireClient } from '../support/wire-client.js';
import { type Door, openDoor } from './door.js';
import { attempt, certificate, EC_KEY, file, offering, psqlUser, useServer } from './support.js';

const server = useServer();
const standard = certificate();
const TLS = offering(standard);
const SSL_REQUEST = message('', int32(80877103));
const ANY_CERTIFICATE = { rejectUnauthorized: false };
const BOUND = '?sslmode=require&channel_binding=require';

const dial = (door: Door) => connectTcp(door.port, door.host).on('error', () => {});

async function askForTls(door: Door) {
  const plain = dial(door);
  plain.write(SSL_REQUEST);
  expect(String(await once(plain, 'data'))).toBe('S');
  return plain;
}

test.each([
  '-newkey rsa:2048 -sha512',
  '-newkey rsa:2048 -sha384 -sigopt rsa_padding_mode:pss',
  `${EC_KEY} -sha224`,
  `${EC_KEY} -sha384`,
])('libpq accepts the channel binding of a certificate made with %s', async (key) => {
  const door = await openDoor(server(), offering(certificate(key)));
  expect(await psqlUser(server(), door.url() + BOUND)).toBe('postgres');
});

test('a certificate that names no hash serves TLS without channel binding', async () => {
  const door = await openDoor(server(), offering(certificate('-newkey ed25519')));
  expect(await psqlUser(server(), `${door.url()}?sslmode=require`)).toBe('postgres');
  await expect(psqlUser(server(), door.url() + BOUND)).rejects.toThrow('channel binding');
});

test('node-postgres logs in with and without channel binding', async () => {
  const door = await openDoor(server(), TLS);
  for (const enableChannelBinding of [true, false]) {
    const ssl = { ca: readFileSync(standard.certFile), host: door.host };
    expect(await attempt(door, { ssl, enableChannelBinding })).toBe('postgres');
  }
});

const BINDING = 'p=tls-server-end-point,,';
const hashOf = (certFile: string) =>
  createHash('sha256')
    .update(new X509Certificate(readFileSync(certFile)).raw)
    .digest();

test.each([
  [
    'the right binding and a wrong proof',
    '-PLUS',
    BINDING,
    hashOf(standard.certFile),
    'password authentication failed',
  ],
  ["another certificate's binding", '-PLUS', BINDING, hashOf(certificate().certFile), 'binding check failed'],
  ['a claim that binding was not offered', '', 'y,,', Buffer.of(), 'binding negotiation error'],
  ['the binding mechanism without a binding', '-PLUS', 'n,,', Buffer.of(), 'binding negotiation error'],
  ['a mechanism that was not offered', '-MINUS', 'n,,', Buffer.of(), 'invalid SASL authentication mechanism'],
])('SCRAM with %s is refused', async (_, suffix, header, data, refusal) => {
  const door = await openDoor(server(), TLS);
  const socket = connectTls({ socket: await askForTls(door), ...ANY_CERTIFICATE });
  const ask = async (bytes: Buffer) => socket.write(bytes) && String(await once(socket, 'data'));
  expect(await ask(startup({ user: 'postgres' }))).toContain('SCRAM-SHA-256-PLUS\0SCRAM-SHA-256\0');
  const first = Buffer.from(`${header}n=,r=abc`);
  let answer = await ask(message('p', cstring(`SCRAM-SHA-256${suffix}`), int32(first.length), first));
  const [nonce] = /r=abc[^,]+/.exec(answer) ?? [];
  const binding = Buffer.concat([Buffer.from(header), data]).toString('base64');
  if (nonce) answer = await ask(message('p', Buffer.from(`c=${binding},${nonce},p=${'A'.repeat(43)}=`)));
  expect(answer).toContain(refusal);
});

test('tls.required refuses a plain login, and still takes a plain cancel request', async () => {
  const door = await openDoor(server(), { ...TLS, 'tls.required': true });
  expect(await attempt(door)).toMatch(/^28000 .*tls\.required/);
  expect(await attempt(door, { ssl: ANY_CERTIFICATE })).toBe('postgres');
  await new WireClient(door).cancel(Buffer.concat([int32(7), int32(-9)]));
  expect(door.seen.cancels).toEqual([[7, -9]]);
});

test("TLS with no request before it needs PostgreSQL's ALPN name", async () => {
  const door = await openDoor(server(), TLS);
  const answer = async (ALPNProtocols?: string[]) => {
    const socket = connectTls({ host: door.host, port: door.port, ALPNProtocols, ...ANY_CERTIFICATE });
    socket.write(startup({ user: 'postgres' }));
    return String(await once(socket, 'data').finally(() => socket.destroy()));
  };
  expect(await answer(['postgresql'])).toContain('SCRAM-SHA-256-PLUS');
  expect(await answer()).toContain('needs the ALPN protocol');
  await expect(answer(['h2'])).rejects.toThrow();
});

test('a TLS client gives its place back when it leaves, stalls or fails its handshake', async () => {
  const door = await openDoor(server(), { ...TLS, 'max-clients': 1, 'login-timeout': '500ms' });
  await once((await askForTls(door)).resume(), 'close');
  await door.reload({ 'login-timeout': '1h' });
  const broken = await askForTls(door);
  broken.write('this is no handshake');
  await once(broken.resume(), 'close');
  for (const _ of [1, 2]) await eventually(() => attempt(door, { ssl: ANY_CERTIFICATE }), 'postgres');
});

test('a damaged TLS record after the login closes that connection', async () => {
  const door = await openDoor(server(), TLS);
  const plain = dial(door);
  // node-postgres connects the stream itself.
  const client = await door.connect({
    ssl: ANY_CERTIFICATE,
    stream: () => Object.assign(plain, { connect: () => plain }),
  });
  expect((await client.query('SELECT 1 AS one')).rows).toEqual([{ one: 1 }]);
  plain.write(Buffer.concat([Buffer.of(0x17, 3, 3, 0, 32), Buffer.alloc(32)]));
  await eventually(() => door.seen.logins[0]?.socket.destroyed, true);
});

test('a reload changes the certificate for new clients, and a bad pair changes nothing', async () => {
  const door = await openDoor(server(), TLS);
  const earlier = await door.connect({ ssl: ANY_CERTIFICATE });
  const renewed = certificate();
  await door.reload(offering(renewed));
  for (const [keyFile, reason] of [
    [standard.keyFile, 'are not a PEM certificate and its key'],
    [certificate('-newkey ed25519').keyFile, 'the key belongs to another certificate'],
    [file(''), 'are not a PEM certificate and its key'],
    [`${standard.keyFile}.missing`, 'tls.key-file: cannot read'],
  ] as const) {
    await expect(door.reload(offering({ ...renewed, keyFile }))).rejects.toThrow(reason);
  }
  const verified = `?sslmode=verify-full&sslrootcert=${renewed.certFile}&channel_binding=require`;
  expect(await psqlUser(server(), door.url() + verified)).toBe('postgres');
  expect((await earlier.query('SELECT 1 AS one')).rows).toEqual([{ one: 1 }]);
});
