import { readdirSync } from 'node:fs';
import { connect } from 'node:net';
import { afterAll, afterEach, beforeAll, expect, onTestFinished, test } from 'vitest';
import { cancelRequest } from '../../src/postgres/login/messages.js';
import { mostAtOnce, NAP_SCHEMA, napsOn, napThrough, seesMembers, startMember } from '../support/cluster.js';
import { type Gateway, startGateway } from '../support/gateway.js';
import { type Mysql, startMysql } from '../support/mysql-server.js';
import { type Postgres, startPostgres } from '../support/postgres.js';
import { type Redis, startRedis } from '../support/redis.js';
import { ALICE } from '../support/stage.js';
import { eventually } from '../support/wait.js';

let server: Postgres;
let mysql: Mysql;
let redis: Redis;
let a: Gateway;
let b: Gateway;

beforeAll(async () => {
  [server, mysql, redis] = await Promise.all([startPostgres(), startMysql(), startRedis()]);
  await server.query(`${NAP_SCHEMA}; CREATE TABLE counters (id int PRIMARY KEY, n int); INSERT INTO counters VALUES (1, 0);
    CREATE USER alice PASSWORD '${ALICE.password}'`);
  const options = { backend: server, set: { 'warehouse.my.url': mysql.url(), 'serverless.slots': 1 } };
  [a, b] = await Promise.all([startMember(redis, 'a', options), startMember(redis, 'b', options)]);
  await Promise.all([seesMembers(a, ['a', 'b']), seesMembers(b, ['a', 'b'])]);
});
afterEach(async () => {
  await server.query('TRUNCATE naps');
  a.assertSound();
  b.assertSound();
});
afterAll(() => Promise.all([a, b, server, mysql, redis].map((each) => each?.stop())));

async function limit(properties: Record<string, number | string>) {
  for (const [key, value] of Object.entries(properties)) {
    await a.query("CALL hg_set_query_queue_property('default_queue', $1, $2)", [key, value]);
    onTestFinished(async () => void (await b.query("CALL hg_remove_query_queue_property('default_queue', $1)", [key])));
  }
}

async function mostUnderLoad() {
  const loads = [napThrough(a, 'a'), napThrough(b, 'b')];
  await Promise.all(loads.map((load) => load.completes(10))).finally(() =>
    Promise.all(loads.map(({ stop }) => stop())),
  );
  expect(loads.flatMap(({ errors }) => errors)).toEqual([]);
  return mostAtOnce(server);
}

/** A statement that runs until it is cancelled. */
async function sleeper(gateway: Gateway, login = {}) {
  const client = await gateway.connect(login);
  onTestFinished(() => client.end());
  const outcome = client.query('SELECT pg_sleep(60)').catch((error) => error.code);
  return { client, outcome };
}
const waitingEverywhere = () => a.query('SELECT sum(waiting)::int AS n FROM sluice.cluster_queues');

test('a change on one gateway is in force on the other when the call returns', async () => {
  const names = Array.from({ length: 8 }, (_, index) => `q${index}`);
  await Promise.all(names.map((name, index) => (index % 2 ? a : b).query('CALL hg_create_query_queue($1)', [name])));
  const list = "SELECT query_queue_name AS name FROM sluice.queues WHERE query_queue_name LIKE 'q%' ORDER BY 1";
  for (const gateway of [a, b]) expect((await gateway.query(list)).map(({ name }) => name)).toEqual(names);
  await expect(b.query("CALL hg_create_query_queue('q1')")).rejects.toMatchObject({ code: '42710' });
  for (const name of names) await a.query('CALL hg_drop_query_queue($1)', [name]);
  expect(await b.query(list)).toEqual([]);
});

test.for([
  [{ max_concurrency: 3 }, 3],
  [{ max_concurrency: 1 }, 1],
  [{ max_concurrency_per_user: 2 }, 2],
  [{ computing_resource: 'serverless' }, 1],
])('%o holds over both, and both are served', async ([properties, most]) => {
  await limit(properties);
  expect(await mostUnderLoad()).toBe(most);
});

test("a warehouse's slots hold over both", async () => {
  await a.query("CALL hg_alter_warehouse('init_warehouse', 2)");
  onTestFinished(async () => void (await a.query("CALL hg_alter_warehouse('init_warehouse', -1)")));
  expect(await mostUnderLoad()).toBe(2);
});

test('with no room to wait, a slot that is free on another gateway is still found', async () => {
  await limit({ max_concurrency: 1, max_queue_size: 0 });
  for (const gateway of [a, b, a, b]) await gateway.query('SELECT pg_sleep(0)');
  const { client, outcome } = await sleeper(a);
  await eventually(() => napsOn(server), 1);
  await expect(b.query('SELECT pg_sleep(0)')).rejects.toThrow(/is full \(max_concurrency = 1, max_queue_size = 0\)/);
  await b.query('SELECT pg_cancel_backend($1)', [client.processID]);
  expect(await outcome).toBe('57014');
});

test('a rate holds over both', async () => {
  await limit({ max_rate_per_sec: 5 });
  const clients = await Promise.all([a.connect(), b.connect()]);
  const began = Date.now();
  const codes = [];
  for (let turn = 0; turn < 30; turn++) {
    codes.push(
      await clients[turn % 2].query('SELECT count(*) FROM naps').then(
        () => 'ok',
        (error) => error.code,
      ),
    );
  }
  const allowed = 5 + (5 * (Date.now() - began)) / 1000;
  await Promise.all(clients.map((client) => client.end()));
  expect(codes.slice(0, 5)).toEqual(Array(5).fill('ok'));
  expect(codes.filter((code) => code !== '53000').length).toBeLessThanOrEqual(allowed);
});

test('fixed plans and unlimited queues send nothing to Redis', async () => {
  await a.query("CALL hg_create_query_queue('narrow', 1)");
  onTestFinished(async () => void (await a.query("CALL hg_drop_query_queue('narrow')")));
  const scripts = async () => Number(/cmdstat_eval:calls=(\d+)/.exec(await redis.command('INFO', 'commandstats'))[1]);
  const client = await b.connect();
  const [before, began] = [await scripts(), Date.now()];
  for (let turn = 0; turn < 100; turn++) {
    await client.query('UPDATE counters SET n = n + 1 WHERE id = 1');
    await client.query('SELECT count(*) FROM counters');
  }
  await client.end();
  const sent = (await scripts()) - before;
  const heartbeats = 2 * (2 + (Date.now() - began) / 1000);
  expect(sent).toBeLessThanOrEqual(heartbeats);
});

test('a cancel request that reaches the other gateway works, with the right key only', async () => {
  const { client, outcome } = await sleeper(a);
  await eventually(() => napsOn(server), 1);
  const send = (key) =>
    new Promise((resolve) => connect(b.port, b.host).on('close', resolve).write(cancelRequest(client.processID, key)));
  await send(client.secretKey ^ 1);
  expect(await napsOn(server)).toBe(1);
  await send(client.secretKey);
  expect(await outcome).toBe('57014');
});

test('tables and signals reach the whole cluster, and each user only their own', async () => {
  const own = await sleeper(a);
  const hers = await sleeper(a, ALICE);
  await eventually(() => napsOn(server), 2);
  const list = "SELECT gateway, usename FROM sluice.cluster_activity WHERE query = 'SELECT pg_sleep(60)' ORDER BY 2";
  expect(await b.query(list)).toHaveLength(2);
  expect(await b.query(list, [], ALICE)).toEqual([{ gateway: 'a', usename: 'alice' }]);
  const refusal = b.query('SELECT pg_cancel_backend($1)', [own.client.processID], ALICE);
  await expect(refusal).rejects.toMatchObject({ code: '42501' });

  const authorization = `Basic ${btoa(`${b.login.user}:${b.login.password}`)}`;
  const seen = await (await fetch(`http://${b.host}:${b.httpPort}/api/cluster`, { headers: { authorization } })).json();
  expect(seen.gateways.filter(({ runs_maintenance }) => runs_maintenance)).toHaveLength(1);
  expect(seen.queues[0]).toMatchObject({ running: 2, gateways: [{ name: 'a', running: 2, waiting: 0 }] });
  expect(seen.statements.map(({ pid }) => pid).sort()).toEqual(
    [own, hers].map(({ client }) => client.processID).sort(),
  );

  await b.query("SELECT pg_cancel_backend(pid) FROM sluice.cluster_activity WHERE query = 'SELECT pg_sleep(60)'");
  expect(await Promise.all([own.outcome, hers.outcome])).toEqual(['57014', '57014']);
});

test('KILL reaches a MySQL client of the other gateway', async () => {
  const login = { ...mysql.login, database: `${mysql.login.database}@my` };
  const client = await a.mysql.connect(login);
  const outcome = client.query('SELECT SLEEP(60) FROM (SELECT 1 UNION SELECT 2) two').catch((error) => error.errno);
  const sleeping = "SELECT count(*) AS n FROM information_schema.processlist WHERE state = 'User sleep'";
  await eventually(() => mysql.query(sleeping), [{ n: 1 }]);
  await b.mysql.query(`KILL QUERY ${client.threadId}`, [], login);
  expect(await outcome).toBe(1317);
  await client.end();
});

test('a queue is cleared, and a pause waits, on every gateway', async () => {
  await limit({ max_concurrency: 1 });
  const running = await sleeper(b);
  await eventually(() => napsOn(server), 1);
  const waiters = [await sleeper(a), await sleeper(b)];
  await eventually(waitingEverywhere, [{ n: 2 }]);
  await a.query("CALL hg_clear_query_queue('default_queue')");
  expect(await Promise.all(waiters.map(({ outcome }) => outcome))).toEqual(['57014', '57014']);

  const admin = await a.connect();
  const notices = [];
  admin.on('notice', ({ message }) => notices.push(message));
  await admin.query("CALL sluice.pause('init_warehouse', 0)");
  expect(notices).toEqual([expect.stringContaining('1 client(s) are still at work')]);
  await admin.query('SELECT pg_cancel_backend($1)', [running.client.processID]);
  await admin.query("CALL sluice.pause('init_warehouse')");
  expect(notices).toHaveLength(1);
  const connections = "SELECT sum(connections)::int AS n FROM sluice.cluster_pools WHERE warehouse_name <> 'my'";
  await eventually(async () => (await admin.query(connections)).rows, [{ n: 0 }]);
  await admin.query("CALL sluice.resume('init_warehouse')");
  await admin.end();
});

test.for(['window', 'shard', 'redis'])('the strategy %s is refused', async (strategy) => {
  const call = a.query("CALL sluice.set_counter_strategy('counters', 'n', $1)", [strategy]);
  await expect(call).rejects.toThrow(`the strategy ${strategy} is not safe in a cluster`);
});

test("a gateway that joins takes the cluster's definitions and keeps its own aside, unless it has pending counters", async () => {
  await limit({ weight: 2 });
  const alone = await startGateway({ backend: server });
  onTestFinished(() => alone.stop());
  await alone.query("CALL hg_create_query_queue('mine')");
  await alone.query("CALL sluice.set_counter_strategy('counters', 'n', 'window')");
  await alone.kill('SIGTERM');
  const options = { backend: server, dataDir: alone.dataDir };
  await expect(startMember(redis, 'c', options)).rejects.toThrow('strategy window, which is not safe in a cluster');

  await alone.start();
  await alone.query("CALL sluice.set_counter_strategy('counters', 'n', 'merge')");
  await alone.kill('SIGTERM');
  const c = await startMember(redis, 'c', options);
  expect(await c.query('SELECT query_queue_name, weight FROM sluice.queues')).toEqual([
    { query_queue_name: 'default_queue', weight: 2 },
  ]);
  expect(readdirSync(c.dataDir).filter((name) => name.startsWith('definitions.json.replaced-'))).toHaveLength(1);
  await seesMembers(a, ['a', 'b', 'c']);
  await c.kill('SIGTERM');
  await seesMembers(a, ['a', 'b']);
  await c.stop();
});
