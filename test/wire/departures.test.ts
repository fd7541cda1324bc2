import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'vitest';
import { query, TERMINATE } from '../support/messages.js';
import { POOL_SIZE, useStack } from '../support/stack.js';
import { eventually } from '../support/wait.js';

const { sameAsDirect, withOwnGateway } = useStack();

sameAsDirect('a client that says goodbye in the middle of a result stops it', async ({ a, direct }) => {
  a.send(query('SELECT generate_series(1, 1000000000000), pg_sleep(0.001), repeat(chr(120), 10000)'));
  await a.until('DataRow');
  a.socket.end(TERMINATE, () => a.vanish());
  const active = "SELECT count(*) FROM pg_stat_activity WHERE usename = 'alice' AND state = 'active'";
  await eventually(() => direct.value(active), '0');
});

sameAsDirect('a database can be dropped as soon as its last client has left', async ({ connect, direct }) => {
  await direct.ok('DROP DATABASE IF EXISTS doomed', 'CREATE DATABASE doomed OWNER alice');
  const [owner, tenant] = [await connect(), await connect({ database: 'doomed' })];
  await owner.ok('SELECT 1');
  await tenant.ok(
    Array.from({ length: 50 }, (_, n) => `CREATE TEMP TABLE scratch_${n} (n text)`).join(';'),
    'SELECT 1',
  );
  await tenant.end();
  await owner.ok('DROP DATABASE doomed');
});

withOwnGateway(
  'a BEGIN that finds no connection does not let its statements commit one by one',
  { set: { [POOL_SIZE]: 1, 'pool.wait-timeout': '200ms' } },
  async ({ a, b, direct }) => {
    await b.ok('BEGIN', 'SELECT 1');
    await a.query('BEGIN ISOLATION LEVEL SERIALIZABLE');
    await b.ok('COMMIT');
    await a.query('INSERT INTO notes VALUES (1)');
    await a.query('ROLLBACK');
    expect(await direct.value('SELECT count(*) FROM notes')).toBe('0');
  },
);

withOwnGateway(
  'a drain lets a slow reader have the end of its result',
  { set: { [POOL_SIZE]: 40 } },
  async ({ crowd }, gateway) => {
    // One of these sizes ends just past what the kernel buffers.
    const clients = await crowd(40);
    for (const [index, client] of clients.entries()) {
      client.socket.pause();
      client.send(query(`INSERT INTO notes SELECT generate_series(0, ${16 * index}) RETURNING repeat('x', 10000)`));
    }
    await sleep(3000);
    const idle = await gateway.query("SELECT pid FROM hg_stat_activity WHERE state = 'idle'");
    const answered = clients.filter((client) => idle.some(({ pid }) => Number(pid) === client.pid));
    for (const client of clients) if (!answered.includes(client)) client.vanish();
    const exit = gateway.kill('SIGTERM');
    await sleep(1000);
    for (const client of answered) client.socket.resume();
    const replies = await Promise.all(answered.map((client) => client.closed()));
    expect(replies.map(({ tags }) => tags.length)).toEqual(answered.map(() => 1));
    expect(await exit).toBe(0);
  },
);
