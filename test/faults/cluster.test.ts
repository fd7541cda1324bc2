import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { pipeline } from 'node:stream';
import { afterAll, afterEach, beforeAll, expect, onTestFinished, test } from 'vitest';
import { mostAtOnce, NAP_SCHEMA, napsOn, napThrough, seesMembers, startMember } from '../support/cluster.js';
import { type Gateway, startGateway } from '../support/gateway.js';
import { freePort } from '../support/ports.js';
import { type Postgres, startPostgres } from '../support/postgres.js';
import { type Redis, startRedis } from '../support/redis.js';
import { eventually } from '../support/wait.js';

let server: Postgres;
let redis: Redis;
const gateways: Record<string, Gateway> = {};
const LIMIT = "SELECT max_concurrency AS n FROM sluice.queues WHERE query_queue_name = 'default_queue'";
const setLimit = (gateway, n) =>
  gateway.query("CALL hg_set_query_queue_property('default_queue', 'max_concurrency', $1)", [n]);
const areTogether = () => Promise.all(Object.values(gateways).map((gateway) => seesMembers(gateway, ['a', 'b'])));
const ownState = (gateway) => gateway.query('SELECT state FROM sluice.gateways WHERE is_this');

beforeAll(async () => {
  [server, redis] = await Promise.all([startPostgres(), startRedis()]);
  await server.query(NAP_SCHEMA);
  for (const name of ['a', 'b']) gateways[name] = await startMember(redis, name, { backend: server });
  await areTogether();
  await setLimit(gateways.a, 3);
});
afterEach(async () => {
  await areTogether();
  await server.query('TRUNCATE naps');
  for (const gateway of Object.values(gateways)) gateway.assertSound();
});
afterAll(() => Promise.all([...Object.values(gateways), server, redis].map((each) => each?.stop())));

function loadOn(name: string, options = {}) {
  const load = napThrough(gateways[name], name, options);
  onTestFinished(load.stop);
  return load;
}

test.for([
  ['a', 'b'],
  ['b', 'a'],
])('one limit of 3 holds through the death of %s, whose slots and maintenance go to %s', async ([victim, survivor]) => {
  const stuck = napThrough(gateways[victim], victim, { clients: 3, seconds: 600 });
  await eventually(() => napsOn(server), 3);
  const load = loadOn(survivor);
  await eventually(
    () => gateways[survivor].query('SELECT running, waiting FROM sluice.queues'),
    [{ running: 0, waiting: 4 }],
  );
  await Promise.all([stuck.stop(), gateways[victim].kill()]);
  await load.completes(1);
  const orphans =
    "SELECT count(*)::int AS n FROM pg_stat_activity WHERE state = 'active' AND now() - query_start > '4s'";
  expect(await server.query(orphans)).toEqual([{ n: 0 }]);
  await load.completes(30);
  expect(await mostAtOnce(server)).toBe(3);
  expect(await gateways[survivor].query('SELECT gateway, runs_maintenance FROM sluice.gateways')).toEqual([
    { gateway: survivor, runs_maintenance: true },
  ]);

  await gateways[victim].start();
  await loadOn(victim).completes(20);
  expect([await mostAtOnce(server), load.errors]).toEqual([3, []]);
});

test('without Redis each serves with its share and says so, and an empty Redis gets the definitions back', async () => {
  const { a, b } = gateways;
  await redis.kill();
  for (const gateway of [a, b]) await eventually(() => ownState(gateway), [{ state: 'without Redis' }]);
  expect(a.output).toContain('This gateway serves with its share of each limit (1 of 2)');
  await expect(setLimit(a, 9)).rejects.toThrow("nothing changed: the cluster's Redis cannot be used");
  await b.restart();
  const loads = [loadOn('a'), loadOn('b')];
  const bothWork = () => Promise.all(loads.map((load) => load.completes(20)));
  await bothWork();

  await redis.start();
  await areTogether();
  await bothWork();
  expect([await mostAtOnce(server), loads.flatMap(({ errors }) => errors)]).toEqual([3, []]);
  const newcomer = await startMember(redis, 'c', { backend: server });
  expect(await newcomer.query(LIMIT)).toEqual([{ n: 3 }]);
  await newcomer.kill('SIGTERM');
  await newcomer.stop();
});

test('the limit holds while Redis is emptied again and again', async () => {
  const loads = [loadOn('a'), loadOn('b')];
  for (let round = 0; round < 4; round++) {
    await Promise.all(loads.map((load) => load.completes(10)));
    await redis.command('FLUSHALL');
    await eventually(() => redis.command('HLEN', 'sluice:cluster:v1:members'), 2);
  }
  expect([await mostAtOnce(server), loads.flatMap(({ errors }) => errors)]).toEqual([3, []]);
});

test('a gateway that missed a change does not undo it, even if it is the first back in an empty Redis', async () => {
  const { a, b } = gateways;
  await b.kill('SIGTERM');
  await setLimit(a, 5);
  await a.kill('SIGTERM');
  await redis.command('FLUSHALL');
  await b.start();
  expect(await b.query(LIMIT)).toEqual([{ n: 3 }]);
  await a.start();
  for (const gateway of [a, b]) await eventually(() => gateway.query(LIMIT), [{ n: 5 }]);
  await setLimit(b, 3);
});

test('a frozen Redis stops no gateway', async () => {
  await redis.command('CLIENT', 'PAUSE', '6000');
  const loads = [loadOn('a'), loadOn('b')];
  await Promise.all(loads.map((load) => load.completes(10)));
  expect(loads.flatMap(({ errors }) => errors)).toEqual([]);
  await areTogether();
});

test('a Redis that refuses the channels for a while stops no gateway, and they hear each other afterwards', async () => {
  const { a, b } = gateways;
  await redis.command('ACL', 'SETUSER', 'default', 'resetchannels');
  try {
    for (const gateway of [a, b]) await eventually(() => gateway.output.includes('cannot be used: NOPERM'), true);
  } finally {
    await redis.command('ACL', 'SETUSER', 'default', 'allchannels');
  }
  await eventually(() => a.query('SELECT count(*)::int AS n FROM sluice.cluster_queues'), [{ n: 2 }]);
});

async function startAlone(url: string) {
  const gateway = await startGateway({ backend: server, set: { 'cluster.redis-url': url } });
  onTestFinished(() => gateway.stop());
  return gateway;
}

test('a database that Redis does not have is not taken for database 0', async () => {
  const stray = await startAlone(`${redis.url()}/99`);
  expect([await ownState(stray), await stray.query(LIMIT)]).toEqual([[{ state: 'without Redis' }], [{ n: -1 }]]);
  expect(stray.output).toContain('DB index is out of range');
});

test('a gateway leaves a Redis that a failover has made a replica', async () => {
  const [old, heir] = await Promise.all([startRedis(), startRedis()]);
  onTestFinished(async () => void (await Promise.all([old.stop(), heir.stop()])));
  // As a host name does, it leads new connections to the primary, and leaves the open ones where they are.
  let primary = old;
  const name = createServer((socket) => pipeline(socket, connect(primary.port, primary.host), socket, () => {}));
  const port = await freePort();
  await once(name.listen(port, '127.0.0.1'), 'listening');
  onTestFinished(() => void name.close());
  const gateway = await startAlone(`redis://127.0.0.1:${port}`);
  primary = heir;
  await old.command('REPLICAOF', heir.host, String(heir.port));
  await eventually(() => heir.command('HLEN', 'sluice:cluster:v1:members'), 1);
  expect(await heir.command('PUBSUB', 'CHANNELS')).toHaveLength(3);
  await eventually(() => ownState(gateway), [{ state: 'joined' }]);
});
