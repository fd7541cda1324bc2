import { expect, onTestFinished, test } from 'vitest';
import { Endpoint } from '../support/endpoint.js';
import { startPostgres, startStandby } from '../support/postgres.js';
import { eventually } from '../support/wait.js';
import { WireClient } from '../support/wire-client.js';
import { configOf, openDoor, URL_PROPERTY } from './door.js';
import { attempt, createUser, psqlUser, useServer, verifierOf } from './support.js';

const server = useServer({
  hba: `host all trusted,no_password 127.0.0.1/32 trust
    host all cleartext 127.0.0.1/32 password
    host all,replication all 127.0.0.1/32 md5`,
});

test.each(['scram-sha-256', 'md5'])('a password stored as %s logs in, and a wrong one fails', async (encryption) => {
  const door = await openDoor(server());
  const account = await createUser(server(), { encryption });
  expect(await attempt(door, account)).toBe(account.user);
  expect(await psqlUser(server(), door.url(account))).toBe(account.user);
  for (const password of ['wrong', await verifierOf(server(), account)]) {
    expect(await attempt(door, { ...account, password })).toBe(
      `28P01 password authentication failed for user "${account.user}"`,
    );
  }
  expect(JSON.stringify(door.seen.log)).not.toContain(account.password);
});

test.each([
  ['o\'neil"; DROP ROLE postgres; --', 'scram-sha-256'],
  ['José, 山田=', 'scram-sha-256'],
  ['Zoë', 'md5'],
  ['x'.repeat(70), 'scram-sha-256'],
])('the user name %s works as on the server', async (user, encryption) => {
  const account = await createUser(server(), { user, password: 'pässword', encryption });
  expect(await attempt(await openDoor(server()), account)).toBe(user.slice(0, 63));
});

test.each([
  ['NOLOGIN', '', '28000'],
  ['CONNECTION LIMIT 0', '', '53300'],
  ["VALID UNTIL '-infinity'", '', '28P01'],
  ["VALID UNTIL 'infinity'", '', 'user_'],
  ['', 'ALLOW_CONNECTIONS false', '55000'],
  ['', 'CONNECTION LIMIT 0', '53300'],
  ['SUPERUSER CONNECTION LIMIT 0', 'CONNECTION LIMIT 0', 'user_'],
])('a role with [%s] in a database with [%s] gets the answer of the server', async (attributes, options, outcome) => {
  const door = await openDoor(server());
  const account = await createUser(server(), { attributes });
  await server().query(`CREATE DATABASE ${account.user} ${options}`);
  const login = { ...account, database: account.user };
  const direct = await attempt(server(), login);
  expect(direct.slice(0, 5)).toBe(outcome);
  expect(await attempt(door, login)).toBe(direct);
  expect(door.seen.logins).toHaveLength(outcome === 'user_' ? 1 : 0);
  expect(await attempt(door, { ...login, password: 'wrong' })).toMatch(/^28P01/);
});

test("a server that trusts the gateway's address lets nobody in without a password", async () => {
  const door = await openDoor(server());
  const trusted = await createUser(server(), { user: 'trusted' });
  await server().query('CREATE USER no_password');
  expect(await attempt(server(), { user: 'no_password' })).toBe('no_password');
  expect(await attempt(door, { user: 'no_password' })).toMatch(/^28P01/);
  expect(await attempt(door, { ...trusted, password: 'wrong' })).toMatch(/^28P01/);
  expect(await attempt(door, trusted)).toBe('trusted');
});

test('a server that wants the password itself gets an error that names the other methods', async () => {
  const account = await createUser(server(), { user: 'cleartext' });
  expect(await attempt(await openDoor(server()), account)).toMatch(/^28P01 .* the password itself .*passthrough.*file/);
});

test('an account that may not read verifiers is told so, and a grant mends it', async () => {
  const own = await createUser(server());
  const door = await openDoor(new Endpoint(server().port, { ...own, database: 'postgres' }));
  for (const _ of [1, 2]) expect(await attempt(door)).toMatch(/^28000 .*pg_authid.*passthrough or file/);
  expect(door.takeLog('error')).toHaveLength(1);
  await server().query(`GRANT SELECT (rolname, rolpassword) ON pg_authid TO ${own.user}`);
  expect(await attempt(door)).toBe(own.user);
});

test("a wrong password in the backend URL is named as the gateway's fault, and a reload mends it", async () => {
  const door = await openDoor(server(), { [URL_PROPERTY]: server().url({ password: 'stale' }) });
  expect(await attempt(door)).toMatch(/^28000 Sluice cannot check logins: .*backend URL.*28P01/);
  expect(door.takeLog('error')).toHaveLength(1);
  await door.reload({ [URL_PROPERTY]: server().url() });
  expect(await attempt(door)).toBe('postgres');
});

test('the fingerprint, by which pooled connections are retired, changes with the account and only then', async () => {
  const door = await openDoor(server());
  const account = await createUser(server());
  const fingerprint = async () => {
    expect(await attempt(door, account)).toBe(account.user);
    return door.seen.logins.at(-1)?.fingerprint;
  };
  const seen = [await fingerprint()];
  await createUser(server());
  expect(await fingerprint()).toBe(seen[0]);
  for (const change of [
    `ALTER USER ${account.user} PASSWORD '${account.password}'`,
    `ALTER USER ${account.user} CREATEDB`,
    `ALTER USER ${account.user} SET work_mem = '5MB'`,
    `ALTER USER ${account.user} IN DATABASE postgres SET work_mem = '6MB'`,
    "ALTER DATABASE postgres SET work_mem = '7MB'",
    `CREATE ROLE team ROLE ${account.user}`,
    'GRANT pg_monitor TO team',
  ]) {
    await server().query(change);
    const next = await fingerprint();
    expect(seen, change).not.toContain(next);
    seen.push(next);
  }
});

test('logins at the same moment each get their own answer, over one catalog connection', async () => {
  const own = await createUser(server(), { attributes: 'SUPERUSER' });
  const door = await openDoor(server(), { [URL_PROPERTY]: server().url(own) });
  const [open, closed] = [await createUser(server()), await createUser(server(), { attributes: 'NOLOGIN' })];
  const logins = [open, closed, { user: 'nobody' }, { ...open, database: 'missing' }];
  const crowd = Array.from({ length: 40 }, (_, index) => new WireClient(door).logIn(logins[index % 4]));
  const codes = (await Promise.all(crowd)).map(({ code }) => code);
  expect(codes).toEqual(codes.map((_, index) => [undefined, '28000', '28P01', '3D000'][index % 4]));

  const ofGateway = `FROM pg_stat_activity WHERE usename = '${own.user}'`;
  expect(await server().query(`SELECT pg_terminate_backend(pid) ${ofGateway}`)).toHaveLength(1);
  expect(await attempt(door, open)).toBe(open.user);
  await door.listener.releaseDatabase('init_warehouse', 'postgres');
  await eventually(() => server().query(`SELECT pid ${ofGateway}`), []);
});

test('db@warehouse picks a server: a replica or another with accounts of its own', async () => {
  const alice = await createUser(server(), { user: 'alice' });
  const [replica, other] = await Promise.all([startStandby(server()), startPostgres()]);
  onTestFinished(async () => void (await Promise.all([replica.stop(), other.stop()])));
  const namesake = await createUser(other, { user: 'alice', password: 'another' });
  await server().query('CREATE DATABASE "shop@home"');
  const door = await openDoor(server(), {
    'warehouse.replica.url': replica.url(),
    'warehouse.other.url': other.url(),
    'openlookeng.admins': 'alice',
  });
  const reached = async (account: object, database: string) => {
    const [row] = await door.query('SELECT inet_server_port() AS port', [], { ...account, database });
    return [row?.port, door.seen.logins.at(-1)?.isAdmin];
  };
  expect(await reached(alice, 'shop@home')).toEqual([server().port, true]);
  expect(await reached(alice, 'postgres@replica')).toEqual([replica.port, false]);
  expect(await reached(namesake, 'postgres@other')).toEqual([other.port, false]);
  await door.reload({ 'openlookeng.admins': 'alice@other' });
  expect(await reached(namesake, 'postgres@other')).toEqual([other.port, true]);
  expect(await reached(alice, 'postgres')).toEqual([server().port, false]);
  expect(await attempt(door, { ...alice, database: 'postgres@other' })).toMatch(/^28P01/);
  expect(await attempt(door, { ...alice, database: 'postgres@typo' })).toMatch(/^3D000 .*warehouse "typo"/);
});

test('a proof is not reused once the verifier differs, and the error names the other methods', async () => {
  const door = await openDoor(server());
  const account = await createUser(server());
  expect(await attempt(door, account)).toBe(account.user);
  await server().query(`ALTER USER ${account.user} PASSWORD '${account.password}'`);
  await expect(
    door.seen.logins[0]?.connect?.(
      configOf({ [URL_PROPERTY]: server().url() }).warehouses.get('init_warehouse').backend,
    ),
  ).rejects.toMatchObject({
    sqlState: '28P01',
    notes: { hint: expect.stringMatching(/passthrough.*file/) },
  });
});
