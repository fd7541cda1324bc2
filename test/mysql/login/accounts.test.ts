import { createHash } from 'node:crypto';
import { userInfo } from 'node:os';
import { describe, expect, test } from 'vitest';
import { Marker } from '../../../src/mysql/protocol/codes.js';
import { type Account, certificate, file, offering, usersFile } from '../../login/support.js';
import { IS_MARIADB } from '../../support/mysql-server.js';
import { eventually } from '../../support/wait.js';
import { openDoor, URL_PROPERTY } from './door.js';
import {
  attempt,
  createUser,
  from,
  identifiedBy,
  knock,
  NATIVE,
  ownConnectionHasTls,
  PLUGINS,
  programUser,
  SHA2,
  statusOf,
  TLS,
  tapInto,
  useServer,
} from './support.js';

const server = useServer({ tls: true });
const CERTIFICATE = offering(certificate());
const DENIED = /^1045 28000 Access denied for user/;

describe.each(['catalog', 'passthrough', 'file'])('auth.method=%s', (method) => {
  /** The two methods that need no verifiers are tried with a URL account that cannot read them. */
  async function doorFor(...accounts: Account[]) {
    const url = server().url(method === 'catalog' ? {} : await createUser(server()));
    const listed = method === 'file' ? { 'auth.users-file': usersFile(...accounts) } : {};
    return openDoor(server(), { ...CERTIFICATE, ...listed, 'auth.method': method, [URL_PROPERTY]: url });
  }

  test.each(PLUGINS)('every client logs in to an account with %s, with and without TLS', async (plugin) => {
    const account = await createUser(server(), { plugin, password: 'pässword-of-more-than-thirty-two-bytes' });
    const name = `${account.user}@%`;
    const programs = [
      ['mariadb', '--skip-ssl'],
      ['mariadb', '--ssl'],
      ...(IS_MARIADB ? [] : ['--ssl-mode=DISABLED --get-server-public-key', '--ssl-mode=REQUIRED']).map((flags) => [
        server().bin('mysql'),
        flags,
      ]),
    ];
    // Each begins with a gateway that has never seen the password, and then comes again.
    for (const [program = '', flags] of programs) {
      const door = await doorFor(account);
      await expect(programUser(program, door, { ...account, password: 'no' }, flags)).rejects.toThrow('ERROR 1045');
      for (const _ of [1, 2]) expect(await programUser(program, door, account, flags)).toBe(name);
    }
    for (const transport of [{}, TLS]) {
      const door = await doorFor(account);
      for (const _ of [1, 2]) expect(await attempt(door, { ...account, ...transport })).toBe(name);
      expect(await knock(door, { ...account, ...transport, password: 'no' })).toMatch(DENIED);
    }
  });

  test('refusals are those of the server', async () => {
    const account = await createUser(server());
    const locked = await createUser(server(), { options: 'ACCOUNT LOCK' });
    const door = await doorFor(account, locked);
    await server().query(`GRANT SELECT ON gone.* TO ${account.user}`);
    for (const login of [
      { ...account, password: 'wrong' },
      { ...account, password: '' },
      { user: 'nobody', password: 'any' },
      { ...account, database: 'mysql' },
      { ...account, database: 'gone' },
      locked,
    ]) {
      const direct = await knock(server(), login);
      expect(direct).not.toBe('ok');
      expect(await knock(door, login)).toBe(direct);
    }
  });

  test('an account without a password is refused', async () => {
    const { user } = await createUser(server(), { password: '' });
    const door = await doorFor({ user, password: 'listed' });
    expect(await knock(server(), { user, password: '' })).toBe('ok');
    for (const password of ['', 'listed']) expect(await knock(door, { user, password })).toMatch(DENIED);
  });

  test.each([
    ['ALTER USER ? ACCOUNT LOCK', /^(3118|4151) /],
    ['ALTER USER ? PASSWORD EXPIRE', /^1862 /],
    [`ALTER USER ? ${identifiedBy('another')}`, DENIED],
    ['REVOKE ALL PRIVILEGES, GRANT OPTION FROM ?', /^1044 /],
    ['ALTER USER ? REQUIRE SSL', DENIED],
    ['DROP USER ?', DENIED],
  ])('%s counts at the next login', async (change, refusal) => {
    const account = await createUser(server());
    const door = await doorFor(account);
    expect(await knock(door, account)).toBe('ok');
    await server().query(change, [account.user]);
    expect(await knock(door, account)).toMatch(refusal);
    if (change.includes('SSL')) expect(await attempt(door, { ...account, ...TLS })).toBe(`${account.user}@%`);
  });

  test('the fingerprint changes with privileges, those of a role too, and with nothing else', async () => {
    const account = await createUser(server());
    const { user } = account;
    const door = await doorFor(account);
    const seen = new Set<string>();
    const after = async (sql: string) => {
      await server().query(sql);
      expect(await knock(door, account)).toBe('ok');
      return seen.add(door.identity.fingerprint).size;
    };
    const role = `${user}_role`;
    expect(await after('DO 1')).toBe(1);
    expect(await after(`CREATE ROLE ${role}; GRANT UPDATE ON app.* TO ${role}`)).toBe(1);
    expect(await after(`GRANT INSERT ON app.* TO ${user}`)).toBe(2);
    const byDefault = `SET DEFAULT ROLE ${role} ${IS_MARIADB ? 'FOR' : 'TO'} ${user}`;
    expect(await after(`GRANT ${role} TO ${user}; ${byDefault}; REVOKE ALL ON app.* FROM ${user}`)).toBe(3);
    expect(await after(`GRANT DELETE ON app.* TO ${role}`)).toBe(4);
    await server().query(`REVOKE ALL ON app.* FROM ${role}`);
    expect(await knock(door, account)).toMatch(/^1044 /);
  });

  test("a client does not get the account of the gateway's address", async () => {
    const account = await createUser(server(), { host: '127.0.0.1' });
    await createUser(server(), account);
    const door = await doorFor(account);
    expect(await attempt(server(), { ...account, ...from('127.0.0.2', server()) })).toBe(`${account.user}@%`);
    expect(await attempt(door, account)).toBe(`${account.user}@127.0.0.1`);
    for (const database of ['app', 'mysql']) {
      expect(await knock(door, { ...account, database, ...from('127.0.0.2', door) })).toMatch(DENIED);
    }
    expect(door.reason).toContain("not the one for the client's address");
  });
});

test('for any two hosts of a user, the door admits a client just when both land on one account', async () => {
  const hosts = ['%', '127.%', '127.0.0.%', '127.0.0._', '%.2', '127.0.0.0/255.255.255.0', '127.0.0.1', '127.0.0.2'];
  const pairs = hosts.flatMap((first, index) => hosts.slice(index + 1).map((second) => [first, second]));
  const accounts = pairs.flatMap((pair, n) => pair.map((host) => `pair${n}@'${host}' ${identifiedBy('p', NATIVE)}`));
  await server().query(`CREATE USER ${accounts}`);
  const door = await openDoor(server());
  for (const [n, pair] of pairs.entries()) {
    const login = { user: `pair${n}`, password: 'p', database: '' };
    const own = await attempt(server(), { ...login, ...from('127.0.0.2', server()) });
    const same = own === (await attempt(server(), login));
    const through = await attempt(door, { ...login, ...from('127.0.0.2', door) });
    expect.soft(through, `${pair}`).toEqual(same ? own : expect.stringMatching(DENIED));
  }
});

test('an anonymous account of a more specific host hides a user, as on the server', async () => {
  const account = await createUser(server());
  await server().query(`CREATE USER ''@'127.0.0.3' ${identifiedBy('other')}`);
  const door = await openDoor(server());
  for (const endpoint of [server(), door]) {
    expect(await knock(endpoint, { ...account, ...from('127.0.0.3', endpoint) })).toMatch(DENIED);
  }
});

test('a server connection that would land on a newer account is refused', async () => {
  const account = await createUser(server());
  const client = await (await openDoor(server())).connect(account);
  await createUser(server(), { ...account, host: '127.0.0.1' });
  await expect(client.query('SELECT 1')).rejects.toThrow(`connection for '${account.user}'@'127.0.0.1'`);
});

test('while nothing changes, a login opens no server connection; a dropped database is seen', async () => {
  await server().query('CREATE DATABASE brief');
  const door = await openDoor(server());
  await knock(door, { database: 'brief' });
  const before = await statusOf(server(), 'Connections');
  for (let login = 0; login < 20; login++) expect(await knock(door, { database: 'brief' })).toBe('ok');
  expect(await statusOf(server(), 'Connections')).toBeLessThan(before + 5);
  await server().query('DROP DATABASE brief');
  expect(await knock(door, { database: 'brief' })).toMatch(/^1049 /);
});

test('an account whose connections are all in use still logs in, and its statement is cancelled', async () => {
  const account = await createUser(server(), { options: 'WITH MAX_USER_CONNECTIONS 1' });
  const door = await openDoor(server(), { 'auth.method': 'passthrough' });
  const client = await door.connect(account);
  const running = client.query('SELECT 1 FROM (SELECT SLEEP(60)) AS slow').catch((error) => error);
  const asleep = "SELECT 1 FROM information_schema.PROCESSLIST WHERE STATE = 'User sleep'";
  await eventually(async () => (await server().query(asleep)).length, 1);
  expect(await knock(door, account)).toBe('ok');
  expect(await door.seen.links[0]?.cancel()).toBe(true);
  await running;
});

test('catalog says what the URL account lacks, and works once it is granted', async () => {
  const own = await createUser(server());
  const door = await openDoor(server(), { [URL_PROPERTY]: server().url(own) });
  expect(await knock(door)).toContain('lacks SELECT ON mysql.*');
  expect(door.takeErrors()).toHaveLength(1);
  await server().query(`GRANT SELECT ON mysql.* TO ${own.user}`);
  expect(await attempt(door)).toBe('admin@%');
});

test('a wrong password in the URL is logged once', async () => {
  const door = await openDoor(server(), { [URL_PROPERTY]: server().url({ password: 'wrong' }) });
  for (const _ of [1, 2]) expect(await knock(door)).toContain("refused the backend URL's account (1045)");
  expect(door.takeErrors()).toHaveLength(1);
});

test('the users file may hold the hash that the server stores', async () => {
  const account = await createUser(server(), { plugin: NATIVE });
  const key = createHash('sha1').update(account.password).digest();
  const password = `*${createHash('sha1').update(key).digest('hex')}`;
  const door = await openDoor(server(), {
    'auth.method': 'file',
    'auth.users-file': usersFile({ ...account, password }),
  });
  expect(await attempt(door, account)).toBe(`${account.user}@%`);
  expect(await knock(door, { ...account, password })).toMatch(DENIED);
});

test('host rules see the address, TLS, the database and roles', async () => {
  const [member, other] = [await createUser(server()), await createUser(server())];
  await server().query(`CREATE ROLE staff; CREATE ROLE night; GRANT staff TO night; GRANT night TO ${member.user}`);
  const rules = file('host all all 127.0.0.2/32 reject\nhost app +staff all md5\nhostssl all all all scram-sha-256');
  const door = await openDoor(server(), { ...CERTIFICATE, 'auth.hba-file': rules });
  expect(await knock(door, member)).toBe('ok');
  expect(await knock(door, { ...other, ...TLS })).toBe('ok');
  for (const login of [other, { ...member, database: '' }, { ...member, ...from('127.0.0.2', door) }]) {
    expect(await knock(door, login)).toMatch(/^1130 HY000 Host '127.0.0.\d' is not allowed/);
  }
  await door.reload({ 'auth.hba-file': file('host all all all md5') });
  expect(await knock(door, other)).toBe('ok');
});

test('over a Unix socket, a local client is localhost', async () => {
  const account = await createUser(server(), { host: 'localhost' });
  const door = await openDoor(server(), { [URL_PROPERTY]: `${server().url()}?socket=${server().socket}` });
  expect(await attempt(door, account)).toBe(`${account.user}@localhost`);
  expect(await knock(door, { ...account, ...from('127.0.0.2', door) })).toMatch(DENIED);
});

test.runIf(IS_MARIADB)("the gateway's system user does not stand in for a password", async () => {
  const { username: user } = userInfo();
  await server().query('CREATE OR REPLACE USER ?@localhost IDENTIFIED VIA unix_socket', [user]);
  const url = `${server().url()}?socket=${server().socket}`;
  for (const method of ['catalog', 'passthrough']) {
    const door = await openDoor(server(), { [URL_PROPERTY]: url, 'auth.method': method });
    expect(await knock(door, { user, password: 'any', database: '' })).toMatch(DENIED);
    expect(door.reason).toMatch(/cannot check unix_socket|checks no password/);
  }
});

test.runIf(!IS_MARIADB)('both passwords of a rotation work, and share a fingerprint', async () => {
  const account = await createUser(server(), { plugin: SHA2 });
  await server().query(`ALTER USER ${account.user} IDENTIFIED BY 'next' RETAIN CURRENT PASSWORD`);
  const door = await openDoor(server());
  for (const password of [account.password, 'next']) {
    expect(await attempt(door, { ...account, password })).toBe(`${account.user}@%`);
  }
  expect(new Set(door.seen.identities.map(({ fingerprint }) => fingerprint)).size).toBe(1);
});

test.runIf(!IS_MARIADB)('a known password takes the fast path, which needs neither TLS nor a key', async () => {
  const account = await createUser(server(), { plugin: SHA2 });
  const door = await openDoor(server());
  const plainly = () => programUser(server().bin('mysql'), door, account, '--ssl-mode=DISABLED');
  await expect(plainly()).rejects.toThrow('requires secure connection');
  await knock(door, account);
  expect(await plainly()).toBe(`${account.user}@%`);
});

test.runIf(!IS_MARIADB).each(['disable', 'require'])('passthrough reaches sha256_password (%s)', async (mode) => {
  const account = await createUser(server(), { plugin: 'sha256_password' });
  const url = `${server().url()}?sslmode=${mode}`;
  const door = await openDoor(server(), { 'auth.method': 'passthrough', [URL_PROPERTY]: url });
  expect(await attempt(door, account)).toBe(`${account.user}@%`);
});

test.each([
  ['sslmode=disable', false],
  ['sslmode=allow', false],
  ['', true],
  ['ssl-mode=REQUIRED', true],
  ['ssl-mode=VERIFY_IDENTITY&ssl-ca=OWN', true],
  ['sslmode=prefer&sslrootcert=OTHER', false],
  ['sslmode=verify-ca&sslrootcert=OTHER', 'TLS failed'],
  ['sslmode=verify-full', 'TLS failed'],
])('towards the server, %j gives %j', async (parameters, outcome) => {
  const query = parameters
    .replace('OWN', `${server().certificate?.certFile}`)
    .replace('OTHER', CERTIFICATE['tls.cert-file']);
  const door = await openDoor(server(), { [URL_PROPERTY]: `${server().url()}?${query}` });
  const encrypted = door.query("SHOW STATUS LIKE 'Ssl_cipher'").then(([row]) => row?.Value !== '');
  if (typeof outcome === 'string') await expect(encrypted).rejects.toThrow(outcome);
  else expect(await encrypted).toBe(outcome);
  const own = ownConnectionHasTls(`${server().url()}?${query}`);
  if (typeof outcome === 'string') await expect(own).rejects.toThrow('certificate');
  else expect(await own).toBe(outcome);
});

test("the gateway's own connections try again only where the other choice of TLS may help", async () => {
  const account = await createUser(server(), { options: 'REQUIRE SSL' });
  expect(await ownConnectionHasTls(`${server().url(account)}?sslmode=allow`)).toBe(true);
  const tap = await tapInto(server());
  await expect(ownConnectionHasTls(tap.url({ ...account, password: 'wrong' }))).rejects.toThrow('Access denied');
  expect(tap.lastReplies).toHaveLength(1);
});

test.each(['catalog', 'passthrough'])('a flood of wrong passwords spares the server (%s)', async (method) => {
  // A plugin that the gateway cannot answer, which the server also asks for as a decoy.
  if (IS_MARIADB) await server().query("INSTALL SONAME 'auth_ed25519'");
  const exotic = `exotic_${method}`;
  const plugin = IS_MARIADB ? "VIA ed25519 USING PASSWORD('p')" : "WITH sha256_password BY 'p'";
  await server().query(`CREATE USER ${exotic} IDENTIFIED ${plugin}`);
  const account = await createUser(server());
  const tap = await tapInto(server());
  const door = await openDoor(server(), { 'auth.method': method, [URL_PROPERTY]: `${tap.url()}?sslmode=disable` });
  const users = Array.from({ length: 30 }, (_, n) => [account.user, exotic, `nobody${n}`][n % 3]);
  const outcomes = await Promise.all(users.map((user, n) => knock(door, { user, password: `guess ${n}` })));
  for (const outcome of outcomes) expect(outcome).toMatch(DENIED);
  // A server blocks a host for the handshakes that it breaks off, not for those that end in a refusal.
  // The unknown users never get that far.
  const [, ...trials] = tap.lastReplies;
  expect(trials).toEqual(Array(method === 'catalog' ? 0 : 20).fill(Marker.Error));
  expect(tap.mostInLogin).toBeLessThanOrEqual(2);
  expect(await knock(door, account)).toBe('ok');
});
