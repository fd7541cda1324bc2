import { expect } from 'vitest';
import { query } from '../support/messages.js';
import { POOL_SIZE, useStack } from '../support/stack.js';
import { GATE } from '../support/stage.js';
import { eventually } from '../support/wait.js';
import type { WireClient } from '../support/wire-client.js';

const stack = useStack({ set: { [POOL_SIZE]: 2, 'pool.connect-timeout': '1s' } });
const { sameAsDirect, throughGateway } = stack;
const READ = 'SELECT name FROM items WHERE id = 1';
const WRITE = 'UPDATE items SET stock = stock + 1 WHERE id = 1 RETURNING stock';
const WAITING_WRITE = query(`INSERT INTO notes SELECT 1 FROM ${GATE}`);

const firstError = async (client: WireClient) => (await client.until('ErrorResponse')).code;

throughGateway('an idle client keeps its settings and statements over a restart', async ({ a }) => {
  await a.ok("SET work_mem = '5MB'", READ, WRITE);
  await a.prepare('s', 'SELECT count(*) FROM items');
  await stack.server.restart();
  expect(await a.value(READ)).toBe('item 1');
  expect(await a.value(WRITE)).toBe('12');
  expect(await a.value('SHOW work_mem')).toBe('5MB');
  expect((await a.run('s')).column).toEqual(['5']);
});

throughGateway('a write lost unannounced gets 08007 and is not sent again', async ({ a, b, hold, blocked }) => {
  await hold();
  a.send(WAITING_WRITE);
  await blocked(1);
  await stack.server.kill();
  await stack.server.start();
  expect(await firstError(a)).toBe('08007');
  expect(await b.value('SELECT count(*) FROM notes')).toBe('0');
});

sameAsDirect('a FATAL from the server is relayed', async ({ a, b, direct, hold, blocked }) => {
  await hold();
  a.send(WAITING_WRITE);
  await blocked(1);
  await direct.ok('SELECT pg_terminate_backend(pid) FROM pg_locks WHERE NOT granted');
  expect((await a.closed()).code).toBe('57P01');
  expect(await b.value('SELECT count(*) FROM notes')).toBe('0');
});

throughGateway('a transaction or a session lock does not seem to survive its server', async ({ a, b }) => {
  await a.ok('BEGIN', WRITE);
  await b.ok('SELECT pg_advisory_lock(7)');
  await stack.server.kill();
  await stack.server.start();
  for (const client of [a, b]) {
    client.send(query('COMMIT'));
    expect((await client.closed()).tags).toEqual([]);
  }
});

throughGateway('pooled connections that the server closed are replaced unseen', async ({ a, direct }) => {
  await a.ok(READ, READ, WRITE, 'SELECT count(*) FROM items');
  await direct.ok("SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE usename = 'alice'");
  expect((await a.ok(READ, WRITE, 'SELECT sum(stock) FROM items')).column).toEqual(['52']);
});

throughGateway('with the server down, statements fail and the gateway answers for itself', async ({ a, tryLogin }) => {
  const { server, gateway } = stack;
  expect(await gateway.httpStatus('/readyz')).toBe(200);
  await a.query('SELECT before_the_outage');
  await server.shutDown();
  try {
    expect(await a.error(READ)).toMatch(/^08/);
    expect((await tryLogin({ user: 'bob', password: 'wrong' })).code).toBeDefined();
    await eventually(
      () => a.value("SELECT count(*) FROM hologres.hg_query_log WHERE query = 'SELECT before_the_outage'"),
      '1',
    );
    expect(await a.value('SELECT warehouse_name FROM hologres.hg_warehouses')).toBe('init_warehouse');
    expect(await gateway.httpStatus('/healthz')).toBe(200);
    await eventually(() => gateway.httpStatus('/readyz'), 503);
  } finally {
    await server.start();
  }
  await eventually(() => gateway.httpStatus('/readyz'), 200);
  expect(await a.value(READ)).toBe('item 1');
});
