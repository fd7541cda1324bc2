import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { scratchFile } from '../support/scratch.js';
import { useStack } from '../support/stack.js';
import { BOB } from '../support/stage.js';
import { eventually } from '../support/wait.js';

const stack = useStack({
  set: { 'query-log.min-duration': '0ms' },
  schema: `CREATE FUNCTION leave_behind() RETURNS int LANGUAGE plpgsql AS $$ BEGIN
      PERFORM set_config('work_mem', '5MB', false), set_config('app.' || 'tenant', 'secret', false); RETURN 1;
    END $$;
    CREATE PROCEDURE by_procedure() LANGUAGE sql AS 'SELECT leave_behind()';
    CREATE VIEW by_view AS SELECT leave_behind();
    CREATE TABLE by_default (id int PRIMARY KEY, n int DEFAULT leave_behind());
    CREATE FUNCTION on_write() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM leave_behind(); RETURN NEW; END';
    CREATE TRIGGER on_write BEFORE UPDATE ON items FOR EACH ROW EXECUTE FUNCTION on_write();
    CREATE SCHEMA tenant;
    CREATE TABLE tenant.notes (n int DEFAULT leave_behind());`,
});
const { sameAsDirect, throughGateway, withOwnGateway } = stack;

sameAsDirect('statements run as their own account, never as the gateway', async ({ a, connect }) => {
  expect(await a.value('SELECT session_user')).toBe('alice');
  expect(await (await connect(BOB)).value('SELECT session_user')).toBe('bob');
  expect((await a.ok('RESET ROLE', 'RESET SESSION AUTHORIZATION', 'SELECT current_user')).column).toEqual(['alice']);
  expect(await a.error('SELECT rolpassword FROM pg_authid')).toBe('42501');
});

sameAsDirect('a wrong password and an unknown user are refused alike', async ({ tryLogin }) => {
  expect((await tryLogin({ password: 'wrong' })).code).toBe('28P01');
  expect((await tryLogin({ user: 'nobody' })).code).toBe('28P01');
});

sameAsDirect('REVOKE CONNECT refuses new logins while pooled connections are open', async (stage) => {
  const { direct, database, tryLogin } = stage;
  await (await stage.connect(BOB)).ok('SELECT 1');
  await direct.ok(`REVOKE CONNECT ON DATABASE ${database} FROM PUBLIC`);
  expect((await tryLogin(BOB)).code).toBe('42501');
  await direct.ok(`GRANT CONNECT ON DATABASE ${database} TO bob`);
  expect((await tryLogin(BOB)).status).toBe('I');
});

for (const [change, code] of [
  ['NOLOGIN', '28000'],
  ["VALID UNTIL '2001-01-01'", '28P01'],
  ["PASSWORD 'another'", '28P01'],
  ['PASSWORD NULL', '28P01'],
]) {
  sameAsDirect(`${change} refuses new logins while pooled connections are open`, async (stage) => {
    const carol = { user: `carol_${stage.database}`, password: 'carol-secret' };
    await stage.direct.ok(`CREATE USER ${carol.user} PASSWORD '${carol.password}'`);
    await (await stage.connect(carol)).ok('SELECT 1');
    await stage.direct.ok(`ALTER USER ${carol.user} ${change}`);
    expect((await stage.tryLogin(carol)).code).toBe(code);
  });
}

throughGateway('a grant change through the gateway retires pooled connections', async ({ a, connect, ...stage }) => {
  await (await connect(BOB)).ok('SELECT count(*) FROM items');
  await a.ok(`REVOKE CONNECT ON DATABASE ${stage.database} FROM PUBLIC`);
  await eventually(() => stage.direct.value("SELECT count(*) FROM pg_stat_activity WHERE usename = 'bob'"), '0');
});

sameAsDirect('a revoked privilege stops point reads at once', async ({ direct, connect }) => {
  const bob = await connect(BOB);
  const read = 'SELECT name FROM items WHERE id = 1';
  await bob.ok(read, read);
  await direct.ok('REVOKE ALL ON items FROM bob');
  expect(await bob.error(read)).toBe('42501');
});

for (const sql of [
  'SELECT leave_behind()',
  'SELECT leave_behind() FROM items WHERE id = 1',
  'CALL by_procedure()',
  'TABLE by_view',
  'INSERT INTO by_default (id) VALUES (1)',
  'UPDATE items SET stock = 1 WHERE id = 1',
]) {
  sameAsDirect(`what a function sets under ${sql} reaches no other client`, async ({ a, b }) => {
    const seen = "SELECT current_setting('work_mem'), coalesce(current_setting('app.tenant', true), '')";
    await a.ok(sql);
    expect((await b.ok(seen)).rows).toEqual([['4MB', '']]);
    expect((await b.ok(`${seen} FROM items WHERE id = 1`)).rows).toEqual([['4MB', '']]);
  });
}

sameAsDirect('nor does it under a table that only the search path of a transaction leads to', async ({ a, b }) => {
  for (const change of [
    'SET LOCAL search_path = tenant, public',
    "SELECT set_config('search_path', 'tenant, public', true)",
  ]) {
    await a.ok('BEGIN', change, 'INSERT INTO notes DEFAULT VALUES', 'COMMIT');
    expect(await b.value('SHOW work_mem')).toBe('4MB');
  }
});

throughGateway('passwords reach no log, by the statement or by its error', async ({ a, endpoint }) => {
  for (const sql of [
    "ALTER ROLE bob PASSWORD 'hunter2'",
    "ALTER ROLE alice PASSWORD 'x' 'hunter2'",
    'CREATE USER dave ENCRYPTED PASSWORD $$hunter2$$',
    "SELECT 1; ALTER ROLE alice PASSWORD 'hunter2",
  ]) {
    expect(await a.error(sql)).toBeDefined();
  }
  const logged = () =>
    endpoint.query("SELECT * FROM hologres.hg_query_log WHERE query ILIKE '%ALTER ROLE%' AND usename = 'alice'");
  await eventually(async () => (await logged()).length, 3);
  const shown = [];
  for (const table of ['hologres.hg_query_log', 'hg_stat_activity', 'sluice.digests', 'sluice.properties']) {
    shown.push(JSON.stringify(await endpoint.query(`SELECT * FROM ${table}`)));
  }
  const { dataDir, output } = stack.gateway;
  const files = readdirSync(dataDir, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const stored = files.map((file) => readFileSync(join(file.parentPath, file.name), 'latin1'));
  for (const text of [...shown, ...stored, output]) {
    for (const secret of ['hunter2', endpoint.login.password]) expect(text).not.toContain(secret);
  }
});

throughGateway("a user's SQL on the system tables never sees the rows of others", async ({ a, connect }) => {
  const bob = await connect(BOB);
  await a.query('SELECT private_marker');
  const tables = ['hologres.hg_query_log', 'hg_stat_activity'];
  await eventually(() => a.value(`SELECT count(*) FROM ${tables[0]} WHERE query = 'SELECT private_marker'`), '1');
  for (const table of tables) {
    expect(await bob.value(`SELECT count(*) FROM ${table} WHERE usename <> 'bob'`)).toBe('0');
    const leak = await bob.query(`SELECT 1 FROM ${table} WHERE CASE usename WHEN 'alice' THEN query::int END = 1`);
    expect(leak).toMatchObject({ code: undefined, rows: [] });
  }
  expect(JSON.stringify((await bob.ok('SELECT * FROM sluice.digests')).rows)).not.toContain('private_marker');
});

const HBA = `host all bob 127.0.0.1/32 reject
host all clerk 192.0.2.0/24 scram-sha-256
host all alice,postgres 127.0.0.0/8 scram-sha-256
`;

withOwnGateway(
  'auth.hba-file decides who may log in',
  { set: { 'auth.hba-file': scratchFile('hba', HBA) } },
  async (stage) => {
    expect((await stage.tryLogin(BOB)).code).toBe('28000');
    expect((await stage.tryLogin({ user: 'clerk' })).code).toBe('28000');
    expect(await stage.a.value('SELECT 1')).toBe('1');
  },
);
