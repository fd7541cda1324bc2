import { expect } from 'vitest';
import type { MysqlClient } from '../../support/mysql/client.js';
import * as wire from '../../support/mysql/commands.js';
import { useStack } from '../../support/mysql/stack.js';
import type { Stage } from '../../support/mysql/stage.js';
import { eventually } from '../../support/wait.js';

const stack = useStack({ mysql: { settings: { innodb_flush_log_at_trx_commit: 2 } } });
const { throughGateway } = stack;

const READS = ['SELECT max(name) FROM items', 'SELECT name FROM items WHERE id = 5'];

/** Ends alice's connections on the server, as its `wait_timeout` or an operator would. */
async function dropConnections({ direct, database }: Stage): Promise<void> {
  const list = `SELECT id FROM information_schema.processlist WHERE user = 'alice' AND db = '${database}'`;
  for (const id of (await direct.ok(list)).column) await direct.ask(`KILL ${id}`);
  await eventually(() => direct.rows(list), []);
}

/** A client whose state is gone must not carry on as if it were there. */
async function expectDropped(client: MysqlClient): Promise<void> {
  client.send('SELECT 1');
  await client.closed();
}

throughGateway('a connection lost between statements goes unnoticed', async (stage) => {
  const { a, widenPool } = stage;
  await widenPool();
  const statement = await a.prepare('SELECT count(*) FROM notes WHERE n = ?');
  await a.ok("SET time_zone = '+02:00'", 'INSERT INTO notes (n) VALUES (1)', wire.execute(statement, [1]), ...READS);
  await dropConnections(stage);
  for (const read of READS) expect(await a.value(read)).toBe('item 5');
  expect(await a.rows('SELECT @@time_zone, last_insert_id()')).toEqual([['+02:00', '1']]);
  expect(await a.value(wire.execute(statement, [1], { omitTypes: true }))).toBe('1');
});

throughGateway('a client that loses a transaction or a pinned connection is dropped', async (stage) => {
  const { a, b, connect, widenPool } = stage;
  await widenPool();
  await a.ok('BEGIN', 'DELETE FROM items');
  await b.ok('SET @kept = 1');
  await dropConnections(stage);
  await expectDropped(a);
  await expectDropped(b);
  expect(await (await connect()).value('SELECT count(*) FROM items')).toBe('5');
});

throughGateway('a write that the server had received is never sent again', async (stage) => {
  const { direct, connect, hold, running, widenPool } = stage;
  await widenPool();
  for (const where of ['id = 1', 'id < 3']) {
    const client = await connect();
    const release = await hold('SELECT * FROM items FOR UPDATE');
    client.send(`UPDATE items SET stock = stock + 1 WHERE ${where}`);
    await running(1);
    await dropConnections(stage);
    await release();
    // The server may have had time for an error of its own.
    expect([1180, 1317, 1927]).toContain((await client.read()).code);
    expect(await direct.value('SELECT max(stock) FROM items')).toBe('10');
  }
});

throughGateway('clients outlive a crash of the server', async ({ a, b, hold, running, widenPool }) => {
  await widenPool();
  const statement = await b.prepare('SELECT max(stock) FROM items');
  await b.ok("SET time_zone = '+02:00'", ...READS);
  await hold('SELECT * FROM items FOR UPDATE');
  a.send('UPDATE items SET stock = stock + 1');
  await running(1);
  await stack.server.kill();
  expect((await a.read()).code).toBe(1180);
  for (const read of READS) expect((await b.ask(read)).error?.sqlState).toBe('08S01');

  await stack.server.start();
  await eventually(() => b.code('SELECT 1'), undefined);
  expect(await b.value(wire.execute(statement))).toBe('10');
  expect(await b.value('SELECT @@time_zone')).toBe('+02:00');
  for (const read of READS) expect(await b.value(read)).toBe('item 5');
});
