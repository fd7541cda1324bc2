import { writeFileSync } from 'node:fs';
import { afterAll, afterEach, beforeAll, expect, onTestFinished, test } from 'vitest';
import { reaches } from '../support/activity.js';
import { type Gateway, startGateway } from '../support/gateway.js';
import { query } from '../support/messages.js';
import { type Postgres, startPostgres, startStandby } from '../support/postgres.js';
import { scratchFile } from '../support/scratch.js';
import { ALICE, BOB } from '../support/stage.js';
import { eventually } from '../support/wait.js';
import { type Startup, WireClient } from '../support/wire-client.js';

const SCAN = 'SELECT count(*) FROM items';
const ON_REPLICA = { database: 'postgres@replica' };

let primary: Postgres;
let replica: Postgres;
let gateway: Gateway;
let configFile: string;

const configure = (replicaUrl: string): void =>
  writeFileSync(configFile, `warehouse.replica.url = ${replicaUrl}\nwarehouse.replica.slots = 2\n`);

beforeAll(async () => {
  primary = await startPostgres();
  await primary.query(`
    CREATE USER alice PASSWORD '${ALICE.password}'; CREATE USER bob PASSWORD '${BOB.password}';
    CREATE TABLE items (id int PRIMARY KEY, name text); INSERT INTO items VALUES (1, 'one');
    CREATE TABLE ledger (id serial, mark text); GRANT ALL ON items, ledger, ledger_id_seq TO PUBLIC`);
  replica = await startStandby(primary);
  configFile = scratchFile('sluice.properties', '');
  configure(replica.url());
  gateway = await startGateway({ backend: primary, configFile });
});
afterEach(() => gateway.assertSound());
afterAll(() => Promise.all([gateway?.stop(), replica?.stop(), primary?.stop()]));

async function connect(startup: Startup = {}): Promise<WireClient> {
  const client = await WireClient.connect(gateway, { ...ALICE, ...startup });
  onTestFinished(() => client.vanish());
  return client;
}

const connectAdmin = (): Promise<WireClient> => connect({ ...gateway.login, database: 'postgres@init_warehouse' });

async function serverOf(startup: Startup): Promise<string> {
  return (await (await connect(startup)).value('SELECT pg_is_in_recovery()')) === 't' ? 'replica' : 'primary';
}

test('db@warehouse picks the server, and the client keeps its own account there', async () => {
  const [writer, reader] = [await connect(), await connect(ON_REPLICA)];
  const identity = await reader.ok('SELECT current_user, current_database(), pg_is_in_recovery()');
  expect(identity.rows).toEqual([['alice', 'postgres', 't']]);
  await writer.ok("INSERT INTO items VALUES (2, 'two')");
  await eventually(() => reader.value('SELECT name FROM items WHERE id = 2'), 'two');
  expect(await reader.error('DELETE FROM items')).toBe('25006');
  expect((await new WireClient(gateway).logIn({ ...ALICE, database: 'postgres@nowhere' })).code).toBe('3D000');
});

test('each warehouse has its own queues, even under one name', async () => {
  const [admin, writer, reader] = [await connectAdmin(), await connect(), await connect(ON_REPLICA)];
  await admin.ok("CALL hg_create_query_queue('q')", "CALL hg_create_query_queue('replica', 'q', 0, 0)");
  for (const warehouse of ['init_warehouse', 'replica']) {
    await admin.ok(
      `CALL hg_create_classifier('${warehouse}', 'q', 'c')`,
      `CALL hg_set_classifier_rule_condition_value('${warehouse}', 'q', 'c', 'read_table', 'items')`,
    );
  }
  expect(await reader.query(SCAN)).toMatchObject({ code: '53000', errorText: expect.stringContaining('replica.q') });
  expect((await reader.ok(`EXPLAIN ${SCAN}`)).column).toContain('Query Queue: replica.q(c)');
  await (await connect({ ...gateway.login, ...ON_REPLICA })).ok("CALL hg_drop_query_queue('q')");
  await reader.ok(SCAN);
  expect((await writer.ok(`EXPLAIN ${SCAN}`)).column).toContain('Query Queue: init_warehouse.q(c)');
  await admin.ok("CALL hg_drop_query_queue('q')");
});

test('the configured slots hold for one warehouse, unless hg_alter_warehouse overrides them', async () => {
  const [admin, writer, reader] = [await connectAdmin(), await connect(), await connect(ON_REPLICA)];
  for (const _ of [1, 2]) await (await connect(ON_REPLICA)).ok('BEGIN', SCAN);
  reader.send(query(SCAN));
  await reaches(gateway, reader, 'queued');
  await writer.ok(SCAN);
  await admin.ok("CALL hg_alter_warehouse('replica', 3)");
  expect((await reader.ready()).tags).toEqual(['SELECT 1']);
  await admin.ok("CALL hg_alter_warehouse('replica', 'default')");
  expect((await admin.ok('SELECT cpu, slots_in_use FROM hologres.hg_warehouses')).rows).toEqual([
    ['-1', '0'],
    ['2', '2'],
  ]);
});

test("a login goes to the warehouse that it names, else its user's default, else the gateway's", async () => {
  const [admin, earlier] = [await connectAdmin(), await connect()];
  await admin.ok(`CALL hg_set_user_default_warehouse('"alice"', 'replica')`);
  expect([await serverOf(ALICE), await serverOf(BOB)]).toEqual(['replica', 'primary']);
  expect(await earlier.value('SELECT pg_is_in_recovery()')).toBe('f');
  await admin.ok(
    "CALL hg_set_default_warehouse('replica')",
    "CALL hg_set_user_default_warehouse('alice', 'init_warehouse')",
  );
  await gateway.restart();
  const logins = [ALICE, BOB, { ...BOB, database: 'postgres@init_warehouse' }, ON_REPLICA];
  expect(await Promise.all(logins.map(serverOf))).toEqual(['primary', 'replica', 'primary', 'replica']);
  const again = await connectAdmin();
  await again.ok("CALL hg_set_user_default_warehouse('alice', '')");
  expect(await serverOf(ALICE)).toBe('replica');
  await again.ok("CALL hg_set_default_warehouse('init_warehouse')");
});

test('/readyz follows the default warehouse: not when it is down or suspended, but when it is paused', async () => {
  const admin = await connectAdmin();
  const readyAfter = async (call: string): Promise<number | undefined> => {
    await admin.ok(`CALL ${call}`);
    return gateway.httpStatus('/readyz');
  };
  await replica.shutDown();
  await eventually(async () => (await admin.ok('SELECT status FROM hologres.hg_warehouses')).column, ['1', '3']);
  expect(await gateway.httpStatus('/readyz')).toBe(200);
  expect(await readyAfter("hg_set_default_warehouse('replica')")).toBe(503);
  expect(await readyAfter("sluice.pause('replica')")).toBe(200);
  await replica.start();
  expect(await readyAfter("hg_suspend_warehouse('replica')")).toBe(503);
  expect(await readyAfter("hg_resume_warehouse('replica')")).toBe(200);
  await admin.ok("CALL hg_set_default_warehouse('init_warehouse')");
});

test('a suspension leaves the other warehouse alone, frees the server, and outlasts a restart', async () => {
  await (await connect(ON_REPLICA)).ok(SCAN, 'SELECT name FROM items WHERE id = 1');
  await (await connectAdmin()).ok("CALL hg_suspend_warehouse('replica')");
  await eventually(() => replica.query("SELECT query FROM pg_stat_activity WHERE usename = 'alice'"), []);
  await gateway.restart();
  const reader = await connect(ON_REPLICA);
  expect(await reader.error(SCAN)).toBe('55000');
  await (await connect()).ok(SCAN);
  await (await connectAdmin()).ok("CALL hg_resume_warehouse('replica')");
  await reader.ok(SCAN);
});

test('busy clients do not notice a restart between pause and resume, and each write lands once', async () => {
  const insert = (mark: string): string => `INSERT INTO ledger (mark) VALUES ('${mark}')`;
  const habits: ((client: WireClient, mark: string) => Promise<unknown>)[] = [
    (client, mark) => client.ok(insert(mark)),
    (client, mark) => client.ok('BEGIN', insert(mark), SCAN, 'COMMIT'),
    (client, mark) => client.ok(`${insert(mark)}; SELECT pg_sleep(0.01)`),
    (client, mark) => client.ok('-- ping', insert(mark)),
    (client, mark) => client.ok(insert(mark), 'ROLLBACK'),
    async (client, mark) => expect((await client.run('add', [mark])).errorText).toBeUndefined(),
    async (client, mark) => {
      for (const _ of [1, 2, 3]) expect(await client.value('SELECT name FROM items WHERE id = 1')).toBe('one');
      expect(await client.value('SHOW work_mem')).toBe('7MB');
      await client.ok(insert(mark));
    },
  ];
  const admin = await connectAdmin();
  const acknowledged: string[] = [];
  let isOver = false;
  const work = Promise.all(
    [...habits, ...habits].map(async (habit, index) => {
      const client = await connect();
      await client.ok("SET work_mem = '7MB'");
      await client.prepare('add', 'INSERT INTO ledger (mark) VALUES ($1)');
      for (let round = 0; !isOver; round++) {
        await habit(client, `${index}.${round}`);
        acknowledged.push(`${index}.${round}`);
      }
    }),
  );
  const progress = (): Promise<unknown> => {
    const goal = acknowledged.length + 200;
    return Promise.race([work, eventually(() => acknowledged.length >= goal, true)]);
  };
  for (const stop of [() => primary.shutDown(), () => primary.kill()]) {
    await progress();
    expect((await admin.ok("CALL sluice.pause('init_warehouse')")).kinds).not.toContain('NoticeResponse');
    await stop();
    const newcomer = await connect();
    newcomer.send(query('-- ping'), query(SCAN));
    await primary.start();
    await admin.ok("CALL sluice.resume('init_warehouse')");
    expect((await newcomer.ready()).errorText).toBeUndefined();
    expect((await newcomer.ready()).tags).toEqual(['SELECT 1']);
  }
  await progress();
  isOver = true;
  await work;
  const landed = await primary.query('SELECT mark FROM ledger');
  expect(landed.map(({ mark }) => mark).sort()).toEqual(acknowledged.sort());
});

test('a pause warns of the pinned clients that a restart would disconnect', async () => {
  const admin = await connectAdmin();
  await (await connect()).ok('CREATE TEMP TABLE mine (n int)', 'SELECT 1');
  const reply = await admin.ok("CALL sluice.pause('init_warehouse')");
  await admin.ok("CALL sluice.resume('init_warehouse')");
  expect(reply.field('NoticeResponse', 'M')).toContain('1 pinned client');
});

test('what a pause holds never runs on a server that a reload has replaced', async () => {
  const [admin, reader] = [await connectAdmin(), await connect(ON_REPLICA)];
  await admin.ok("CALL sluice.pause('replica')");
  reader.send(query(SCAN));
  await reaches(gateway, reader, 'paused');
  configure(primary.url());
  gateway.reload();
  expect((await reader.until('ErrorResponse')).code).toBe('57P01');
  await admin.ok("CALL sluice.resume('replica')");
  expect(await serverOf(ON_REPLICA)).toBe('primary');
});
