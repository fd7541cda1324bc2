import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import { pino } from 'pino';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { readLoginFiles } from '../../src/accounts/login-files.js';
import { Authenticator } from '../../src/postgres/login/authenticator.js';
import { ClientChannel } from '../../src/postgres/login/client-channel.js';
import { decodeStartup } from '../../src/postgres/login/startup-packet.js';
import { Endpoint } from '../support/endpoint.js';
import { WireClient } from '../support/wire-client.js';
import { configOf, openDoor, URL_PROPERTY } from './door.js';
import { attempt, certificate, createUser, offering, psqlUser, useServer } from './support.js';

const PASSTHROUGH = { 'auth.method': 'passthrough' };
const server = useServer({
  hba: `host all trusted 127.0.0.1/32 trust
    host all cleartext 127.0.0.1/32 password
    host all all 127.0.0.1/32 md5`,
});

/** The server, by an account that may not read verifiers. */
let managed: Endpoint;
beforeAll(async () => {
  managed = new Endpoint(server().port, { ...(await createUser(server())), database: 'postgres' });
});

test.each([{ encryption: 'scram-sha-256' }, { encryption: 'md5' }, { user: 'cleartext' }])(
  'the server decides on the password of %o',
  async (options) => {
    const door = await openDoor(managed, PASSTHROUGH);
    const account = await createUser(server(), { ...options, password: 'pässword' });
    expect(await attempt(door, account)).toBe(account.user);
    expect(await attempt(door, { ...account, password: 'wrong' })).toMatch(/^28P01/);
    expect((await new WireClient(door).logIn({ ...account, password: '' })).code).toBe('28P01');
    await server().query(`ALTER USER ${account.user} PASSWORD 'new'`);
    expect(await attempt(door, account)).toMatch(/^28P01/);
    expect(door.seen.logins).toHaveLength(1);
    expect(JSON.stringify(door.seen.log)).not.toContain('pässword');
  },
);

test.each([
  ['one that SASLprep changes', 'I\u00adX \u2168\u00a0e\u0301'],
  ['one that SASLprep forbids', 'bell\u0007é'],
  ['one that SASLprep empties', '\u00ad'],
])('a password is hashed as by libpq: %s', async (_, password) => {
  const account = await createUser(server(), { password });
  expect(await psqlUser(server(), (await openDoor(managed, PASSTHROUGH)).url(account))).toBe(account.user);
});

test("the server's refusals reach the client unchanged", async () => {
  const door = await openDoor(managed, PASSTHROUGH);
  await server().query('CREATE DATABASE private');
  await server().query('REVOKE CONNECT ON DATABASE private FROM PUBLIC');
  for (const login of [
    { user: 'nobody' },
    await createUser(server(), { attributes: 'NOLOGIN' }),
    await createUser(server(), { attributes: "VALID UNTIL '2001-01-01'" }),
    await createUser(server(), { attributes: 'CONNECTION LIMIT 0' }),
    { ...managed.login, database: 'private' },
    { ...managed.login, database: 'missing' },
  ]) {
    expect(await attempt(door, login)).toBe(await attempt(server(), login));
  }
  expect(door.seen.logins).toEqual([]);
});

test('a server that asks for no password proves nothing', async () => {
  const account = await createUser(server(), { user: 'trusted' });
  expect(await attempt(await openDoor(managed, PASSTHROUGH), account)).toMatch(/^28000 .*the server asks for none/);
});

test('a role whose connections are all taken, as by its pool, is still admitted', async () => {
  const door = await openDoor(managed, PASSTHROUGH);
  const account = await createUser(server(), { attributes: 'CONNECTION LIMIT 1' });
  const pooled = await server().connect(account);
  await attempt(door, account);
  expect(door.seen.logins).toHaveLength(1);
  await pooled.end();
});

test('right and wrong passwords at the same moment do not share an outcome', async () => {
  const door = await openDoor(managed, PASSTHROUGH);
  const passwords = Array.from({ length: 30 }, (_, index) => (index % 3 ? managed.login.password : `wrong ${index}`));
  const replies = await Promise.all(passwords.map((password) => new WireClient(door).logIn({ password })));
  expect(replies.map(({ code }) => code)).toEqual(passwords.map((_, index) => (index % 3 ? undefined : '28P01')));
});

test('a client from another machine is asked for its password over TLS only', async () => {
  const config = configOf({ ...PASSTHROUGH, ...offering(certificate()), [URL_PROPERTY]: managed.url() });
  const files = await readLoginFiles(config);
  const authenticator = new Authenticator(() => config, pino({ level: 'silent' }));
  const admitted: boolean[] = [];
  // Tests have only loopback, so the address is given to the check as a value.
  const listener = createServer(async (socket) => {
    const channel = new ClientChannel(socket, files.certificate);
    const startup = decodeStartup(await channel.firstPacket(), config, () => 'init_warehouse');
    await authenticator.admit({ channel, address: '192.0.2.1', startup, files }).then(
      () => admitted.push(channel.encrypted) && channel.socket.destroy(),
      (error) => channel.refuse(error),
    );
  });
  await once(listener.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    listener.close();
    authenticator.close();
  });
  const endpoint = new Endpoint((listener.address() as AddressInfo).port, managed.login);
  let asked = 0;
  const password = () => (asked++ ? 'asked twice' : managed.login.password);
  expect(await attempt(endpoint, { password })).toMatch(/^28000 .*only over TLS or from loopback/);
  await attempt(endpoint, { password, ssl: { rejectUnauthorized: false } });
  expect({ asked, admitted }).toEqual({ asked: 1, admitted: [true] });
});
