import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { startup } from '../support/messages.js';
import { WireClient } from '../support/wire-client.js';
import { openDoor, URL_PROPERTY } from './door.js';
import { attempt, certificate, createUser, file, offering, reloadServer, useServer } from './support.js';

const OPEN = 'host all all 127.0.0.1/32 md5\n';
const server = useServer({ hba: OPEN, tls: true });
const TLS = offering(certificate());
const password = 'secret';

beforeAll(async () => {
  await createUser(server(), { user: 'alice', password });
  await createUser(server(), { user: 'all', password, attributes: 'SUPERUSER' });
  await createUser(server(), { user: 'legacy', password, encryption: 'md5' });
  await server().query('CREATE ROLE clerks NOINHERIT ROLE alice; CREATE ROLE staff ROLE clerks, legacy');
  for (const name of ['alice', 'staff']) await server().query(`CREATE DATABASE ${name}`);
});

test('random files give the answers that the server gives with the same file', async () => {
  const list = (...names: string[]) => fc.subarray(names, { minLength: 1, maxLength: 2 }).map(String);
  const rule = fc.tuple(
    fc.constantFrom('host', 'host', 'hostssl', 'hostnossl', 'hostnogssenc'),
    list('all', '"all"', 'sameuser', 'samerole', 'replication', 'alice', 'staff'),
    list('all', '"all"', 'alice', 'Alice', '+staff', '"+staff"', '+clerks', '+legacy', '+missing'),
    fc.constantFrom('all', 'samehost', 'samenet', '127.0.0.0/8', '127.0.0.1 255.255.255.255', '127.0.0.2/32', '::/0'),
    fc.constantFrom('md5', 'scram-sha-256', 'password', 'reject'),
  );
  const visitor = fc.record({
    user: fc.constantFrom('alice', 'all', 'legacy'),
    database: fc.constantFrom('alice', 'staff'),
    ssl: fc.constantFrom(false, { rejectUnauthorized: false }),
  });
  const cases = fc.tuple(
    fc.array(rule, { minLength: 3, maxLength: 6 }),
    fc.array(visitor, { minLength: 4, maxLength: 4 }),
  );
  // The gateway comes by the Unix socket, which the rules under test leave alone.
  const local = 'local all all md5\n';
  const admin = await server().connect();
  const serverRules = (text: string) => {
    writeFileSync(join(server().dataDir, 'pg_hba.conf'), text);
    return reloadServer(admin);
  };
  onTestFinished(() => serverRules(OPEN).finally(() => admin.end()));
  const door = await openDoor(server(), { ...TLS, [URL_PROPERTY]: `${server().url()}?host=${server().dir}` });
  const kinds = new Set<string>();
  for (const [rules, visitors] of fc.sample(cases, { seed: 2, numRuns: 25 })) {
    const text = local + rules.map((fields) => fields.join(' ')).join('\n');
    await Promise.all([serverRules(text), door.reload({ 'auth.hba-file': file(text) })]);
    for (const login of visitors) {
      const [direct, through] = await Promise.all([server(), door].map((to) => attempt(to, { ...login, password })));
      expect(through, `${JSON.stringify(login)}\n${text}`).toBe(direct);
      kinds.add(direct === login.user ? 'admitted' : `${direct?.split(' ', 2).join(' ')}`);
    }
  }
  expect([...kinds].sort()).toEqual(['28000 no', '28000 pg_hba.conf', '28P01 password', 'admitted']);
});

test('a membership counts from the next login on', async () => {
  const door = await openDoor(server(), { 'auth.hba-file': file('host all +staff all md5') });
  const account = await createUser(server());
  expect(await attempt(door, account)).toMatch(/^28000 no pg_hba.conf entry/);
  await server().query(`GRANT clerks TO ${account.user}`);
  expect(await attempt(door, account)).toBe(account.user);
  await server().query(`REVOKE clerks FROM ${account.user}`);
  expect(await attempt(door, account)).toMatch(/^28000/);
});

test('trust still takes a password, and says so at start-up', async () => {
  const path = file('# open\nhost all all all trust');
  const door = await openDoor(server(), { 'auth.hba-file': path });
  expect(door.takeLog('warn')).toEqual([`${path}:2: Sluice asks for a password even with "trust"`]);
  expect(await attempt(door, { password: 'wrong' })).toMatch(/^28P01/);
  expect(await attempt(door)).toBe('postgres');
});

test.each(['catalog', 'passthrough', 'file', 'embedded'])('%s asks a refused host for no password', async (method) => {
  const door = await openDoor(method === 'embedded' ? undefined : server(), {
    'auth.method': method === 'embedded' ? 'catalog' : method,
    'auth.users-file': file(`"alice" "${password}"`),
    'auth.hba-file': file('host all all 192.0.2.0/24 password'),
  });
  const client = new WireClient(door);
  client.send(startup({ user: 'alice' }));
  expect(await client.closed()).toMatchObject({ kinds: ['ErrorResponse'], code: '28000' });
});
