import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'vitest';
import { onEachEngine } from '../support/engines.js';
import { describeStatement, FLUSH, parse, run, SYNC, unnamed } from '../support/messages.js';

const SCAN = 'SELECT count(*) FROM notes';

onEachEngine(
  (test) => {
    test('a statement described before it is bound still meets a full queue', async ({ a, queue, occupy }) => {
      await a.ok('SELECT 1');
      await queue(1, 0);
      await occupy();
      a.send(parse('scan', SCAN), describeStatement('scan'), FLUSH);
      await a.until('RowDescription');
      expect((await a.ask(run('scan'), SYNC)).code).toBe('53000');
    });
  },
  { 'warehouse.init_warehouse.pool-mode': 'session' },
);

onEachEngine((test, engine) => {
  test("a transaction's first statement meets a full queue, also when prepared there", async ({ a, queue, occupy }) => {
    await queue(1, 0);
    await occupy();
    await a.ok('BEGIN');
    if (engine === 'postgres') await a.ok("SET LOCAL statement_timeout = '5s'");
    await a.prepare('scan', SCAN);
    expect((await a.run('scan')).code).toBe('53000');
  });

  test('a refused text that begins a transaction leaves it aborted', async ({ a, queue }) => {
    await queue(0, 0);
    const { code, status } = await a.query(`BEGIN; ${SCAN}`);
    expect([code, status]).toEqual(['53000', 'E']);
  });
});

onEachEngine((test) => {
  test('a point read is a fixed plan with a Flush before its Sync, or a Sync that comes late', async ({ a, queue }) => {
    await queue(0, 0);
    const read = unnamed('SELECT name FROM items WHERE id = 1');
    expect((await a.ask(read, FLUSH, SYNC)).column).toEqual(['one']);
    a.send(read);
    await sleep(20);
    expect((await a.ask(SYNC)).column).toEqual(['one']);
  });
});
