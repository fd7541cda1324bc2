import { expect } from 'vitest';
import { reaches } from '../support/activity.js';
import { type Desk, onEachEngine } from '../support/engines.js';
import { query, SYNC, unnamed } from '../support/messages.js';
import type { Reply } from '../support/reply.js';
import { eventually } from '../support/wait.js';

const SCAN = 'SELECT count(*) FROM notes';
const WRITE = 'INSERT INTO notes VALUES (1), (2)';

/** Fills a queue of one, and leaves A's write waiting in it. */
async function leaveWaiting({ gateway, a, queue, occupy }: Desk, size = -1) {
  await queue(1, size);
  const occupant = await occupy();
  a.send(query(WRITE));
  await reaches(gateway, a, 'queued');
  return { outcome: (): Promise<Reply> => a.ready(), free: () => occupant.ok('COMMIT') };
}

onEachEngine((test) => {
  test('a waiter runs when a slot is free', async (desk) => {
    const { outcome, free } = await leaveWaiting(desk);
    expect(await desk.admin.value(SCAN)).toBe('0');
    const counts = await desk.admin.ok("SELECT running, waiting FROM sluice.queues WHERE query_queue_name = 'q'");
    expect(counts.rows).toEqual([['1', '1']]);
    await free();
    expect((await outcome()).tags).toEqual(['INSERT 0 2']);
  });

  test('a full queue refuses at once and names its limit', async (desk) => {
    await leaveWaiting(desk, 1);
    const reply = await desk.b.query(SCAN);
    expect(reply).toMatchObject({ code: '53000', status: 'I' });
    for (const part of ['init_warehouse', 'max_queue_size = 1']) expect(reply.errorText).toContain(part);
    expect((await desk.b.ok('BEGIN', 'ROLLBACK')).status).toBe('I');
  });

  test('point statements pass a full queue', async (desk) => {
    await leaveWaiting(desk, 1);
    await desk.b.ok("UPDATE items SET name = 'new' WHERE id = 1", "INSERT INTO items VALUES (3, 'three')");
    expect((await desk.b.extended('SELECT name FROM items WHERE id = $1', ['1'])).column).toEqual(['new']);
  });

  for (const [cause, end] of Object.entries({
    'a cancel request': ({ a }: Desk) => a.cancel(),
    pg_cancel_backend: ({ a, admin }: Desk) => admin.ok(`SELECT pg_cancel_backend(${a.pid})`),
    hg_clear_query_queue: ({ admin }: Desk) => admin.ok("CALL hg_clear_query_queue('q')"),
    queue_timeout_ms: ({ admin }: Desk) => admin.ok("CALL hg_set_query_queue_property('q', 'queue_timeout_ms', '50')"),
  })) {
    test(`${cause} fails a waiter, whose statement never runs`, async (desk) => {
      const { outcome, free } = await leaveWaiting(desk);
      await end(desk);
      expect(await outcome()).toMatchObject({ code: '57014', status: 'I' });
      await free();
      expect(await desk.a.value(SCAN)).toBe('0');
    });
  }

  test('a waiter that disconnects leaves the queue', async (desk) => {
    const { free } = await leaveWaiting(desk);
    desk.a.vanish();
    await eventually(() => desk.admin.value("SELECT waiting FROM sluice.queues WHERE query_queue_name = 'q'"), '0');
    await free();
    expect(await desk.b.value(SCAN)).toBe('0');
  });

  test('a raised limit applies to those who already wait', async (desk) => {
    const { outcome } = await leaveWaiting(desk);
    await desk.admin.ok("CALL hg_set_query_queue_property('q', 'max_concurrency', '2')");
    expect((await outcome()).tags).toEqual(['INSERT 0 2']);
  });

  test('a long wait brings a notice', async (desk) => {
    await leaveWaiting(desk);
    expect((await desk.a.until('NoticeResponse')).field('NoticeResponse', 'M')).toContain('init_warehouse');
  });

  test('a failed statement gives its slot back', async ({ a, queue }) => {
    await queue(1, 0);
    for (const sql of ['INSERT INTO notes VALUES (-1), (1)', 'SELECT * FROM missing']) {
      expect(await a.error(sql)).toMatch(/^(23|42)/);
      expect((await a.extended(sql)).code).toMatch(/^(23|42)/);
    }
    expect(await a.value(SCAN)).toBe('0');
  });

  test('a refusal in a batch gives one error, skips to Sync and undoes the batch', async ({ a, queue }) => {
    await queue(0, 0, { command_tag: 'DELETE' });
    const reply = await a.ask(unnamed(WRITE), unnamed('DELETE FROM items'), unnamed(WRITE), SYNC);
    expect(reply).toMatchObject({ code: '53000', status: 'I' });
    expect(reply.kinds.slice(reply.kinds.indexOf('ErrorResponse'))).toEqual(['ErrorResponse', 'ReadyForQuery']);
    expect(await a.value(SCAN)).toBe('0');
  });

  test('a refusal in a transaction aborts it', async ({ a, queue }) => {
    await queue(0, 0, { command_tag: 'DELETE' });
    for (const before of [[], [WRITE]]) {
      for (const refused of [query('DELETE FROM items'), Buffer.concat([unnamed('DELETE FROM items'), SYNC])]) {
        await a.ok('BEGIN', ...before);
        expect(await a.ask(refused)).toMatchObject({ code: '53000', status: 'E' });
        expect(await a.error(SCAN)).toBe('25P02');
        expect((await a.ok('COMMIT')).tags).toEqual(['ROLLBACK']);
      }
    }
    expect(await a.value(SCAN)).toBe('0');
  });

  test('a transaction keeps its one slot until it ends', async ({ a, b, queue }) => {
    await queue(1, 0);
    await a.ok('BEGIN', SCAN, WRITE, SCAN);
    expect(await b.error(SCAN)).toBe('53000');
    await a.ok('COMMIT');
    expect(await b.value(SCAN)).toBe('2');
  });

  test('a later statement of a transaction runs over the limit of another queue', async (desk) => {
    await desk.queue(1, -1, { read_table: 'items' });
    await desk.occupy();
    await desk.a.ok('BEGIN', WRITE);
    expect(await desk.a.value('SELECT count(*) FROM items')).toBe('2');
    expect(await desk.admin.value("SELECT over_limit FROM sluice.queues WHERE query_queue_name = 'q'")).toBe('1');
  });
});
