import { afterEach, expect, test } from 'vitest';
import type { PostgresBackend } from '../../src/config/config.js';
import { parseServerUrl } from '../../src/config/server-url.js';
import { pingServer } from '../../src/postgres/login/ping-server.js';
import { eventually } from '../support/wait.js';
import { type Startup, WireClient } from '../support/wire-client.js';
import { type Door, openDoor, URL_PROPERTY } from './door.js';
import { createUser, file, usersFile, useServer } from './support.js';

const server = useServer();
let down = false;

async function shutDown(): Promise<void> {
  await server().shutDown();
  down = true;
}

afterEach(async () => {
  if (down) await server().start();
  down = false;
});

/** An admitted client could read the system tables, whether or not the server answers. */
async function verdict(door: Door, startup: Startup): Promise<string | undefined> {
  const before = door.seen.logins.length;
  const { code } = await new WireClient(door).logIn(startup);
  return door.seen.logins.length > before ? 'admitted' : code;
}

test.each(['catalog', 'passthrough', 'file'])(
  'with %s, a server that is down admits whom it last did',
  async (method) => {
    const [regular, newcomer, locked, changed] = [
      await createUser(server()),
      await createUser(server()),
      await createUser(server()),
      await createUser(server()),
    ];
    const own = await createUser(server(), { attributes: method === 'passthrough' ? '' : 'SUPERUSER' });
    const door = await openDoor(server(), {
      [URL_PROPERTY]: server().url(own),
      'auth.method': method,
      ...(method === 'file' && { 'auth.users-file': usersFile(regular, newcomer, locked, changed) }),
    });
    for (const account of [regular, locked, changed]) expect(await verdict(door, account)).toBe('admitted');
    await server().query(`ALTER USER ${locked.user} NOLOGIN; ALTER USER ${changed.user} PASSWORD NULL`);
    expect(await verdict(door, { ...locked, database: 'template1' })).toBe('28000');
    expect(await verdict(door, changed)).toBe('28P01');
    expect(await verdict(door, { ...regular, password: 'wrong' })).toBe('28P01');

    await shutDown();
    for (const account of [regular, own]) {
      expect(await verdict(door, { ...account, password: 'wrong' })).toBe('28P01');
      expect(await verdict(door, account)).toBe('admitted');
    }
    for (const login of [newcomer, locked, changed, { ...regular, database: 'template1' }]) {
      expect(await verdict(door, login), login.user).toBe('08001');
    }
    door.listener.accessChanged('init_warehouse');
    expect(await verdict(door, regular)).toBe('08001');
  },
);

test('host rules hold while the server is down, and an unknown membership counts against the client', async () => {
  const hba = file('host template1 +pg_monitor all reject\nhost all all all scram-sha-256');
  const door = await openDoor(server(), { 'auth.hba-file': hba });
  const backend: PostgresBackend = parseServerUrl('postgres', server().url({ password: 'wrong' }), '/');
  expect(await pingServer(backend, 15_000)).toBe(true);
  await shutDown();
  expect(await pingServer(backend, 15_000)).toBe(false);
  expect(await verdict(door, {})).toBe('admitted');
  expect(await verdict(door, { database: 'template1' })).toBe('28000');
});

test('a server that hangs counts as down before the login times out', async () => {
  const door = await openDoor(server(), { 'login-timeout': '3s', 'pool.connect-timeout': '1h' });
  const regular = await createUser(server());
  expect(await verdict(door, regular)).toBe('admitted');
  const locker = await server().connect();
  await locker.query('BEGIN; LOCK pg_db_role_setting');
  const waiting = [regular, {}].map((login) => new WireClient(door).logIn(login));
  try {
    await eventually(() => door.seen.logins.length, 3);
  } finally {
    await locker.end();
  }
  for (const { status } of await Promise.all(waiting)) expect(status).toBe('I');
});
