import { writeFileSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { Endpoint } from '../support/endpoint.js';
import { type GatewayOptions, startGateway } from '../support/gateway.js';
import { eventually } from '../support/wait.js';
import { attempt, certificate, createUser, file, offering, psqlUser, usersFile, useServer } from './support.js';

const server = useServer({ tls: true, hba: 'host all all 127.0.0.1/32 md5' });

async function serve(set: GatewayOptions['set'], backend: Endpoint = server()) {
  const gateway = await startGateway({ backend, set });
  onTestFinished(() => gateway.stop());
  return gateway;
}

test.each(['catalog', 'passthrough', 'file'])('with %s, a pool outlives no right to log in', async (method) => {
  const modern = await createUser(server(), { password: 'needs\u00a0SASLprep' });
  const legacy = await createUser(server(), { encryption: 'md5' });
  const own = await createUser(server(), { attributes: method === 'catalog' ? 'SUPERUSER' : '' });
  const database = `for_${method}`;
  await server().query(`CREATE DATABASE ${database}`);
  const gateway = await serve(
    {
      'auth.method': method,
      ...offering(certificate()),
      ...(method === 'file' && { 'auth.users-file': usersFile(modern, legacy) }),
    },
    new Endpoint(server().port, { ...own, database: 'postgres' }),
  );
  for (const account of [modern, legacy]) {
    expect(await psqlUser(server(), `${gateway.url({ ...account, database })}?sslmode=require`)).toBe(account.user);
    expect(await attempt(gateway, { ...account, database, password: 'wrong' })).toMatch(/^28P01/);
  }
  await server().query(`REVOKE CONNECT ON DATABASE ${database} FROM PUBLIC; ALTER USER ${legacy.user} NOLOGIN`);
  expect(await attempt(gateway, { ...modern, database })).toMatch(/^42501/);
  expect(await attempt(gateway, { ...legacy, database })).toMatch(/^28000/);
  for (const { password } of [modern, legacy, own]) expect(gateway.output).not.toContain(password);
});

test('a pooled connection is retired by age, so a revoked right reaches a client that stays', async () => {
  const account = await createUser(server());
  const client = await (await serve({ 'pool.max-lifetime': '200ms' })).connect(account);
  await client.query('SELECT 1');
  await server().query(`ALTER USER ${account.user} NOLOGIN`);
  await eventually(() => client.query('SELECT 1').catch(({ code }) => code), '28000');
});

test('after a password change, one new login gives earlier clients server connections again', async () => {
  const account = await createUser(server());
  const gateway = await serve({});
  const earlier = await gateway.connect(account);
  await earlier.query("ALTER USER CURRENT_USER PASSWORD 'new'");
  expect(await attempt(gateway, { ...account, password: 'new' })).toBe(account.user);
  expect((await earlier.query('SELECT session_user')).rows).toEqual([{ session_user: account.user }]);
});

test('SIGHUP applies new host rules to new logins, and keeps the old ones for a bad file', async () => {
  const path = file('host all all all md5');
  const gateway = await serve({ 'auth.hba-file': path });
  const earlier = await gateway.connect();
  writeFileSync(path, 'host all all all reject\nhost all all all ldap');
  gateway.reload();
  await eventually(() => gateway.output.includes(`${path}:2: `), true);
  gateway.takeFaults();
  expect(await attempt(gateway)).toBe('postgres');
  writeFileSync(path, 'host all all all reject');
  gateway.reload();
  await eventually(async () => (await attempt(gateway)).slice(0, 5), '28000');
  expect((await earlier.query('SELECT 1 AS one')).rows).toEqual([{ one: 1 }]);
});
