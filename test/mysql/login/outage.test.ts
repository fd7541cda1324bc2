import { expect, test } from 'vitest';
import { usersFile } from '../../login/support.js';
import { openDoor, URL_PROPERTY } from './door.js';
import { attempt, createUser, from, greetingOf, knock, useServer } from './support.js';

const server = useServer({ settings: { skip_name_resolve: 'OFF' } });
const UNREACHABLE = /^1429 .*cannot reach the server/;

test('on a server that resolves names, 127.0.0.1 is localhost', async () => {
  const account = await createUser(server(), { host: 'localhost' });
  const door = await openDoor(server());
  expect(await attempt(door, account)).toBe(`${account.user}@localhost`);
  expect(await knock(door, { ...account, ...from('127.0.0.2', door) })).toMatch(/^1045 /);
});

test('recent logins and the URL account outlast the server, and everybody is back after its restart', async () => {
  const [recent, absent, locked] = [await createUser(server()), await createUser(server()), await createUser(server())];
  const users = usersFile(recent, absent, locked, server().login);
  const doors = await Promise.all(
    ['catalog', 'passthrough', 'file'].map((method) =>
      openDoor(server(), { 'auth.method': method, 'auth.users-file': users }),
    ),
  );
  const forgetful = await openDoor(server());
  for (const door of [...doors, forgetful]) {
    for (const account of [recent, locked]) expect(await knock(door, account)).toBe('ok');
  }
  const fingerprints = doors.map(({ seen }) => seen.identities[0]?.fingerprint);
  await server().query(`ALTER USER ${locked.user} ACCOUNT LOCK`);
  for (const door of doors) await knock(door, { ...locked, password: 'wrong' });
  const { version } = await greetingOf(forgetful);
  forgetful.listener.accessChanged('init_warehouse');
  await server().shutDown();

  for (const [index, door] of doors.entries()) {
    expect((await greetingOf(door)).version).toBe(version);
    expect(await knock(door, recent)).toBe('ok');
    expect(door.identity.fingerprint).toBe(fingerprints[index]);
    expect(await knock(door)).toBe('ok');
    expect(await attempt(door, recent)).toMatch(UNREACHABLE);
    for (const login of [recent, {}]) expect(await knock(door, { ...login, password: 'no' })).toMatch(/^1045 /);
    for (const login of [absent, locked, { ...recent, database: 'mysql' }]) {
      expect(await knock(door, login)).toMatch(UNREACHABLE);
    }
  }
  expect(await knock(forgetful, recent)).toMatch(UNREACHABLE);
  // Without TLS, a server that has forgotten its passwords makes the gateway use RSA.
  const late = await openDoor(server(), { [URL_PROPERTY]: `${server().url()}?sslmode=disable` });
  expect((await greetingOf(late)).version).toBe('5.7.0-Sluice');
  const waiting = await late.connect();

  await server().start();
  expect((await waiting.query('SELECT 1 AS one'))[0]).toEqual([{ one: 1 }]);
  for (const door of [...doors, late]) {
    for (const account of [recent, absent]) expect(await attempt(door, account)).toBe(`${account.user}@%`);
  }
  expect((await greetingOf(late)).version).toBe(version);
});
