import { expect } from 'vitest';
import { reaches } from '../support/activity.js';
import { POOL_SIZE, useStack } from '../support/stack.js';
import { ALICE, BOB, GATE } from '../support/stage.js';
import { eventually } from '../support/wait.js';

const stack = useStack();
const { sameAsDirect, throughGateway, withOwnGateway } = stack;
const SERVER_PID = 'SELECT pg_backend_pid()';

throughGateway('clients take turns on one server connection', async ({ a, b, switchServer }) => {
  const pid = await a.value(SERVER_PID);
  expect(await b.value(SERVER_PID)).toBe(pid);
  await switchServer();
  expect(await a.value(SERVER_PID)).not.toBe(pid);
});

throughGateway('waiters get the connection in their order of arrival', async ({ a, crowd, endpoint }) => {
  await a.ok('BEGIN', 'SELECT 1');
  const replies = [];
  for (const [index, client] of (await crowd(3)).entries()) {
    replies.push(client.ok(`INSERT INTO notes SELECT ${index}`));
    await reaches(endpoint, client, 'waiting for connection');
  }
  await Promise.all([a.ok('COMMIT'), ...replies]);
  expect((await a.ok('TABLE notes')).column).toEqual(['0', '1', '2']);
});

throughGateway('fixed plans pass while the pool is full', async ({ a, b }) => {
  await a.ok('BEGIN', 'SELECT 1');
  expect(await b.value('UPDATE items SET stock = 3 WHERE id = 1 RETURNING stock')).toBe('3');
  expect(await b.value('SELECT stock FROM items WHERE id = 1')).toBe('3');
});

sameAsDirect(
  'a database can be copied and dropped once its clients have left',
  async ({ connect, endpoint, database }) => {
    const { user, password } = endpoint.login;
    const admin = await connect({ user, password });
    await admin.ok(`CREATE DATABASE ${database}_a TEMPLATE fixture`);
    const visitor = await connect({ database: `${database}_a` });
    await visitor.ok('SELECT count(*) FROM items', 'SELECT name FROM items WHERE id = 1');
    await visitor.end();
    await admin.ok(`CREATE DATABASE ${database}_b TEMPLATE ${database}_a`);
    await admin.ok(`DROP DATABASE ${database}_a`, `DROP DATABASE ${database}_b`);
  },
);

withOwnGateway(
  'pool.wait-timeout fails the waiter and keeps its connection',
  { set: { [POOL_SIZE]: 1, 'pool.wait-timeout': '500ms' } },
  async ({ a, b }) => {
    await a.ok('BEGIN', 'SELECT 1');
    const reply = await b.extended('INSERT INTO notes SELECT 1');
    expect(reply).toMatchObject({ code: '57014', status: 'I', errorText: expect.stringContaining('wait-timeout') });
    expect((await b.ok('BEGIN').then(() => b.query('SELECT 1'))).status).toBe('E');
    await a.ok('COMMIT');
    expect((await b.ok('ROLLBACK', 'SELECT count(*) FROM notes')).column).toEqual(['0']);
  },
);

withOwnGateway(
  'idle-transaction-timeout ends a client idle in a transaction, and no other',
  { set: { 'idle-transaction-timeout': '500ms' } },
  async ({ a, b, connect, hold }) => {
    const release = await hold();
    const busy = await connect();
    const working = busy.ok('BEGIN', `SELECT ${GATE}`, 'COMMIT');
    await a.ok('BEGIN', 'INSERT INTO notes VALUES (1)');
    expect((await a.closed()).code).toBe('25P03');
    await release();
    await working;
    expect(await b.value('SELECT count(*) FROM notes')).toBe('0');
  },
);

withOwnGateway(
  'in session mode a client keeps its connection, and the next finds it clean',
  { set: { [POOL_SIZE]: 2, 'warehouse.init_warehouse.pool-mode': 'session' } },
  async ({ a, b, connect }) => {
    const pid = await a.value(SERVER_PID);
    expect(await b.value(SERVER_PID)).not.toBe(pid);
    await a.ok("SET work_mem = '5MB'", 'CREATE TEMP TABLE mine ()');
    expect(await a.value(`${SERVER_PID} FROM items WHERE id = 1`)).toBe(pid);
    await a.end();
    const next = await connect();
    expect((await next.ok("SELECT current_setting('work_mem'), to_regclass('mine')")).rows).toEqual([['4MB', null]]);
  },
);

withOwnGateway(
  'max-connections bounds all pools together, and none starves',
  { set: { 'warehouse.init_warehouse.max-connections': 6 } },
  async ({ crowd, direct }) => {
    const clients = [...(await crowd(8, ALICE)), ...(await crowd(8, BOB))];
    const running = "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'";
    const work = Promise.all(clients.map((client) => client.ok(...Array(5).fill('SELECT pg_sleep(0.02)'))));
    const samples = [];
    for (let sample = 0; sample < 100; sample++) samples.push(Number(await direct.value(running)));
    await work;
    expect(Math.max(...samples)).toBeLessThanOrEqual(6);
  },
);

for (const property of ['pool.idle-timeout', 'pool.max-lifetime']) {
  withOwnGateway(`${property} retires a server connection`, { set: { [property]: '300ms' } }, async ({ a, direct }) => {
    const pid = await a.value(`SET work_mem = '5MB'; ${SERVER_PID}`);
    await eventually(() => direct.value(`SELECT count(*) FROM pg_stat_activity WHERE pid = ${pid}`), '0');
    expect(await a.value('SHOW work_mem')).toBe('5MB');
  });
}

withOwnGateway(
  'db@warehouse picks a warehouse, which has queues of its own',
  () => ({ set: { 'warehouse.second.url': stack.server.url() } }),
  async ({ a, connect, tryLogin, database }, gateway) => {
    const client = await connect({ database: `${database}@second` });
    expect(await client.value('SELECT current_database()')).toBe(database);
    for (const limit of ['max_concurrency', 'max_queue_size']) {
      await gateway.query(`CALL hg_set_query_queue_property('second', 'default_queue', '${limit}', '0')`);
    }
    expect(await client.error('SELECT count(*) FROM items')).toBe('53000');
    expect(await a.value('SELECT count(*) FROM items')).toBe('5');
    expect((await tryLogin({ database: `${database}@missing` })).code).toBe('3D000');
  },
);
