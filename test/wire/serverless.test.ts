import { afterAll, afterEach, beforeAll, expect, onTestFinished, test } from 'vitest';
import { reaches } from '../support/activity.js';
import { type Gateway, startGateway } from '../support/gateway.js';
import { query } from '../support/messages.js';
import { logOf, RERUN, setProperties, THRESHOLD } from '../support/policies.js';
import { type Postgres, startPostgres, startSeparateCluster, startStandby } from '../support/postgres.js';
import { ALICE } from '../support/stage.js';
import { eventually } from '../support/wait.js';
import { WireClient } from '../support/wire-client.js';

const WHERE = 'SELECT pg_is_in_recovery(), count(*) FROM notes';
const SLOW_WHERE = `${WHERE}, pg_sleep(0.2)`;
const ON_REPLICA = "SELECT pid FROM pg_stat_activity WHERE usename = 'alice'";

let primary: Postgres;
let replica: Postgres;
let gateway: Gateway;

beforeAll(async () => {
  primary = await startPostgres();
  await primary.query(`CREATE USER alice PASSWORD '${ALICE.password}'; GRANT ALL ON SCHEMA public TO alice;
    SET ROLE alice; CREATE TABLE notes (n int); CREATE UNLOGGED TABLE scraps AS SELECT 1 AS n`);
  replica = await startStandby(primary, { settings: { timezone: 'Asia/Tokyo', bytea_output: 'escape' } });
  gateway = await startGateway({
    backend: primary,
    set: { 'serverless.url': replica.url(), 'warehouse.reads.url': replica.url(), 'serverless.catch-up-timeout': '3s' },
  });
});
afterEach(() => gateway.assertSound());
afterAll(() => Promise.all([gateway?.stop(), replica?.stop(), primary?.stop()]));

async function connect(to, startup = {}) {
  const client = await WireClient.connect(to, startup);
  onTestFinished(() => client.vanish());
  return client;
}

async function setUp(properties = {}) {
  const [admin, a] = [await connect(gateway), await connect(gateway, ALICE)];
  const usual = { [THRESHOLD]: 0.05, [RERUN]: true, rerun_big_query_on_computing_resource: 'serverless' };
  await setProperties(admin, { ...usual, ...properties }, 'default_queue');
  await a.ok('TRUNCATE notes', 'INSERT INTO notes VALUES (0)');
  return { admin, a, last: async () => (await logOf(gateway, a)).at(-1) };
}

async function pauseReplay() {
  await replica.query('SELECT pg_wal_replay_pause()');
  await eventually(() => replica.query('SELECT pg_get_wal_replay_pause_state() AS state'), [{ state: 'paused' }]);
  const resume = async () => void (await replica.query('SELECT pg_wal_replay_resume()'));
  onTestFinished(resume);
  return resume;
}

const sleepsOnReplica = () =>
  eventually(async () => (await replica.query(`${ON_REPLICA} AND wait_event = 'PgSleep'`)).length, 1);

test('a big read is rerun on the replica, as its client, and no connection stays there', async () => {
  const { a, last } = await setUp();
  const sql = 'SELECT pg_is_in_recovery(), current_user, $1::bytea, to_timestamp(0) FROM pg_sleep(0.2)';
  const reply = await a.extended(sql, ['a']);
  expect(reply).toMatchObject({ rows: [['t', 'alice', '\\x61', '1970-01-01 00:00:00+00']], reported: {} });
  expect(reply.kinds).not.toContain('ParameterStatus');
  expect(await last()).toMatchObject({ computing_resource: 'serverless', detail: { ran_on: 'other server' } });
  await eventually(() => replica.query(ON_REPLICA), []);
});

test('a client reads its own writes there, even those that are not flushed', async () => {
  const { a } = await setUp();
  await a.ok('SET synchronous_commit = off', "SET hg_computing_resource = 'serverless'");
  await a.prepare('where', WHERE);
  for (let count = 2; count < 12; count++) {
    await a.ok('INSERT INTO notes SELECT 1');
    expect((await (count % 2 ? a.query(WHERE) : a.run('where'))).rows).toEqual([['t', `${count}`]]);
  }
});

test('a lagging replica is waited for, and passed over at the deadline', async () => {
  const { a, last } = await setUp();
  const resume = await pauseReplay();
  await a.ok('INSERT INTO notes VALUES (1)');
  expect((await a.ok(SLOW_WHERE)).rows).toEqual([['f', '2']]);
  expect((await last()).detail).toMatchObject({
    ran_on: 'separate pool',
    fallback: expect.stringContaining('catch up'),
  });
  a.send(query(SLOW_WHERE));
  await reaches(gateway, a, 'waiting for replica');
  await a.cancel();
  expect(await a.ready()).toMatchObject({ errorText: 'canceling statement due to user request', reported: {} });
  a.send(query(SLOW_WHERE));
  await reaches(gateway, a, 'waiting for replica');
  await resume();
  expect((await a.ready()).rows).toEqual([['t', '2']]);
});

test('what a replica cannot take runs on the separate pool', async () => {
  const { a, last } = await setUp();
  for (const sql of [
    'INSERT INTO notes SELECT 1 FROM pg_sleep(0.2)',
    'SELECT n FROM scraps, pg_sleep(0.2)',
    "SELECT pg_stat_get_live_tuples('notes'::regclass) FROM pg_sleep(0.2)",
    'SELECT n FROM notes, pg_sleep(0.2) FOR UPDATE OF notes',
  ]) {
    await a.ok(sql);
    expect((await last()).detail.ran_on, sql).toBe('separate pool');
  }
  await a.ok("SET default_transaction_isolation = 'serializable'");
  expect((await a.ok(SLOW_WHERE)).rows).toEqual([['f', '2']]);
});

test('a cancel and a departure both reach the replica', async () => {
  const { a } = await setUp();
  a.send(query('SELECT pg_sleep(600)'));
  await sleepsOnReplica();
  await a.cancel();
  expect(await a.ready()).toMatchObject({ errorText: 'canceling statement due to user request', status: 'I' });
  a.send(query('SELECT pg_sleep(600)'));
  await sleepsOnReplica();
  a.vanish();
  await eventually(() => replica.query(ON_REPLICA), []);
});

for (const how of ['shutDown', 'kill']) {
  test(`the client gets its answer when the replica goes down (${how})`, async () => {
    const { a, last } = await setUp();
    onTestFinished(() => replica.start());
    a.send(query(`${WHERE}, pg_sleep(0.2 + 600 * pg_is_in_recovery()::int)`));
    await sleepsOnReplica();
    await replica[how]();
    expect((await a.ready()).kinds).toEqual(['RowDescription', 'DataRow', 'CommandComplete', 'ReadyForQuery']);
    expect((await a.ok(SLOW_WHERE)).rows).toEqual([['f', '1']]);
    expect((await last()).detail).toMatchObject({ ran_on: 'separate pool', fallback: expect.any(String) });
  });
}

async function ownGateway(set) {
  const own = await startGateway({ backend: primary, set });
  onTestFinished(() => own.stop());
  return own;
}

test('a client keeps its session when the replica goes down in the middle of a long result', async () => {
  const own = await ownGateway({ 'serverless.url': replica.url(), 'sink.max-buffer-size': '64kB' });
  const client = await connect(own, { ...ALICE, options: '-c hg_computing_resource=serverless' });
  onTestFinished(() => replica.start());
  client.send(query("SELECT repeat('x', 1000), pg_sleep(600 * (n = 200)::int) FROM generate_series(1, 200) n"));
  await sleepsOnReplica();
  await replica.shutDown();
  expect(await client.ready()).toMatchObject({ code: '08006', status: 'I' });
  expect(await client.value('SELECT pg_is_in_recovery()')).toBe('f');
});

test('a replica that has fallen silent is passed over', async () => {
  const own = await ownGateway({ 'warehouse.reads.url': replica.url(), 'serverless.catch-up-timeout': '500ms' });
  const policy = { big_query_cost_threshold: 0, [RERUN]: true, rerun_big_query_on_computing_resource: 'reads' };
  await setProperties(await connect(own), policy, 'default_queue');
  const client = await connect(own, ALICE);
  const there = 'SELECT pg_backend_pid() WHERE pg_is_in_recovery()';
  await eventually(async () => (await client.ok(there)).rows.length, 1);
  const pid = Number(await client.value(there));
  process.kill(pid, 'SIGSTOP');
  onTestFinished(() => void process.kill(pid, 'SIGCONT'));
  expect(await client.value('SELECT pg_is_in_recovery()')).toBe('f');
  expect((await logOf(own, client)).at(-1).detail.fallback).toContain('did not answer');
});

test('a replica that has been promoted is never read', async () => {
  const promoted = await startStandby(primary);
  onTestFinished(() => promoted.stop());
  await promoted.promote();
  const own = await ownGateway({ 'serverless.url': promoted.url() });
  const client = await connect(own, { ...ALICE, options: '-c hg_computing_resource=serverless' });
  await client.ok('INSERT INTO notes SELECT 77');
  expect(await client.value('SELECT count(*) FROM notes WHERE n = 77')).toBe('1');
  expect((await logOf(own, client)).at(-1).detail.fallback).toContain('promoted');
});

test("a rerun on another warehouse takes a slot in that warehouse's queue", async () => {
  const { admin, a, last } = await setUp({ rerun_big_query_on_computing_resource: 'reads' });
  expect((await a.ok(SLOW_WHERE)).rows).toEqual([['t', '1']]);
  expect(await last()).toMatchObject({ computing_resource: 'reads' });
  expect(await admin.value("SELECT admitted FROM sluice.queues WHERE warehouse_name = 'reads'")).toBe('1');
  await a.ok('INSERT INTO notes SELECT 1 FROM pg_sleep(0.2)');
  expect(await last()).toMatchObject({ computing_resource: 'serverless', detail: { ran_on: 'separate pool' } });
  await admin.ok("CALL hg_suspend_warehouse('reads')");
  await a.ok(SLOW_WHERE);
  expect((await last()).detail.fallback).toBe('not on warehouse reads: it is suspended');
});

test('a replica of another cluster is never read', async () => {
  const other = await startSeparateCluster();
  onTestFinished(() => other.stop());
  const [{ rolpassword }] = await primary.query("SELECT rolpassword FROM pg_authid WHERE rolname = 'alice'");
  await other.query(`CREATE USER alice PASSWORD '${rolpassword}'`);
  const own = await startGateway({ backend: other, set: { 'serverless.url': replica.url() } });
  onTestFinished(() => own.stop());
  const client = await connect(own, { ...ALICE, options: '-c hg_computing_resource=serverless' });
  expect(await client.value('SELECT pg_is_in_recovery() FROM pg_sleep(0.2)')).toBe('f');
  expect((await logOf(own, client))[0].detail.fallback).toBe('that server holds another cluster');
});
