import { expect } from 'vitest';
import { reaches } from '../support/activity.js';
import { codesOf, type Desk, onEachProtocol } from '../support/engines.js';
import { eventually } from '../support/wait.js';

const SCAN = 'SELECT count(*) FROM notes';
const WRITE = 'INSERT INTO notes VALUES (1), (2)';

/** Fills a queue of one, and leaves A's write waiting in it. */
async function leaveWaiting({ front, a, queue, occupy }: Desk, size = -1) {
  await queue(1, size);
  const occupant = await occupy();
  const outcome = a.query(WRITE);
  outcome.catch(() => {});
  await reaches(front, a, 'queued');
  return { outcome, free: () => occupant.ok('COMMIT') };
}

onEachProtocol((test, engine) => {
  const codes = codesOf(engine);

  test('a waiter runs when a slot is free', async (desk) => {
    const { outcome, free } = await leaveWaiting(desk);
    expect(await desk.admin.value(SCAN)).toBe('0');
    const counts = await desk.admin.ok("SELECT running, waiting FROM sluice.queues WHERE query_queue_name = 'q'");
    expect(counts.rows).toEqual([['1', '1']]);
    await free();
    expect((await outcome).errorText).toBeUndefined();
    expect(await desk.admin.value(SCAN)).toBe('2');
  });

  test('a full queue refuses at once and names its limit', async (desk) => {
    await leaveWaiting(desk, 1);
    const reply = await desk.b.query(SCAN);
    expect(reply).toMatchObject({ code: codes.full });
    for (const part of ['init_warehouse', 'max_queue_size = 1']) expect(reply.errorText).toContain(part);
    await desk.b.ok('BEGIN', 'ROLLBACK');
  });

  test('point statements pass a full queue', async (desk) => {
    await leaveWaiting(desk, 1);
    await desk.b.ok("UPDATE items SET name = 'new' WHERE id = 1", "INSERT INTO items VALUES (3, 'three')");
    expect((await desk.b.extended('SELECT name FROM items WHERE id = $1', ['1'])).column).toEqual(['new']);
  });

  for (const [cause, end] of Object.entries({
    'a cancel request': ({ a }: Desk) => a.cancel(),
    'an admin': ({ a, admin }: Desk) =>
      admin.ok(engine === 'mysql' ? `KILL QUERY ${a.pid}` : `SELECT pg_cancel_backend(${a.pid})`),
    hg_clear_query_queue: ({ admin }: Desk) => admin.ok("CALL hg_clear_query_queue('q')"),
    queue_timeout_ms: ({ admin }: Desk) => admin.ok("CALL hg_set_query_queue_property('q', 'queue_timeout_ms', '50')"),
  })) {
    test(`${cause} fails a waiter, whose statement never runs`, async (desk) => {
      const { outcome, free } = await leaveWaiting(desk);
      await end(desk);
      expect(await outcome).toMatchObject({ code: cause === 'queue_timeout_ms' ? codes.timedOut : codes.cancelled });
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
    expect((await outcome).errorText).toBeUndefined();
    expect(await desk.admin.value(SCAN)).toBe('2');
  });

  test('a failed statement gives its slot back', async ({ a, queue }) => {
    await queue(1, 0);
    for (const sql of ['INSERT INTO notes VALUES (-1), (1)', 'SELECT * FROM missing']) {
      expect(await a.error(sql)).toMatch(/^(23|42|4025|3819|1146)/);
      expect((await a.extended(sql)).code).toMatch(/^(23|42|4025|3819|1146)/);
    }
    expect(await a.value(SCAN)).toBe('0');
  });

  test('a transaction keeps its one slot until it ends', async ({ a, b, queue }) => {
    await queue(1, 0);
    await a.ok('BEGIN', SCAN, WRITE, SCAN);
    expect(await b.error(SCAN)).toBe(codes.full);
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
