import { expect } from 'vitest';
import { reaches } from '../support/activity.js';
import { type Desk, onEachEngine } from '../support/engines.js';
import { query } from '../support/messages.js';
import type { Reply } from '../support/reply.js';
import { eventually } from '../support/wait.js';

const SCAN = 'SELECT count(*) FROM notes';
const WRITE = 'INSERT INTO notes VALUES (1), (2)';
const POINT_READ = 'SELECT name FROM items WHERE id = 1';
const SUSPEND = "CALL hg_suspend_warehouse('init_warehouse')";
const START = "CALL hg_resume_warehouse('init_warehouse')";
const PAUSE = "CALL sluice.pause('init_warehouse')";
const PAUSE_AT_ONCE = "CALL sluice.pause('init_warehouse', 0)";
const RESUME = "CALL sluice.resume('init_warehouse')";

const warning = (reply: Reply): string | undefined => reply.field('NoticeResponse', 'M');

function holds({ connect }: Desk, count: number): Promise<void> {
  const sql = 'SELECT held FROM hologres.hg_warehouses';
  return connect().then((viewer) => eventually(() => viewer.value(sql), `${count}`));
}

onEachEngine((onDesk) => {
  const test: typeof onDesk = (title, story) =>
    onDesk(title, async (desk) => {
      try {
        await story(desk);
      } finally {
        await desk.gateway.query(`${START}; CALL hg_alter_warehouse('init_warehouse', 'default')`);
      }
    });

  test('a suspended warehouse refuses statements and waiters, but the gateway still answers', async (desk) => {
    const { gateway, admin, a, b } = desk;
    await b.prepare('read', POINT_READ);
    await b.ok(POINT_READ);
    await desk.queue(0, -1, { command_tag: 'INSERT' });
    a.send(query(WRITE));
    await reaches(gateway, a, 'queued');
    await admin.ok(SUSPEND);
    const refusal = { code: '55000', status: 'I', errorText: 'warehouse init_warehouse is suspended' };
    expect(await a.ready()).toMatchObject(refusal);
    for (const sql of [SCAN, POINT_READ, 'DROP TABLE notes']) {
      expect(await b.query(sql)).toMatchObject(refusal);
      expect(await b.extended(sql)).toMatchObject(refusal);
    }
    expect(await b.run('read')).toMatchObject(refusal);
    const shown = await (await desk.connect()).ok('SELECT status, status_detail FROM hologres.hg_warehouses');
    expect(shown.rows).toEqual([['2', 'suspended']]);
    await admin.ok("CALL hg_drop_query_queue('q')", START);
    expect([await a.value(SCAN), (await b.run('read')).column]).toEqual(['0', ['one']]);
  });

  test('on a suspended warehouse a transaction can commit or roll back, but not go on', async (desk) => {
    const { admin, a, b } = desk;
    const c = await desk.connect();
    for (const client of [a, b, c]) await client.ok('BEGIN', WRITE);
    await admin.ok(SUSPEND);
    expect((await a.extended('COMMIT')).tags).toEqual(['COMMIT']);
    expect((await b.ok('ROLLBACK')).status).toBe('I');
    expect(await c.query(WRITE)).toMatchObject({ code: '55000', status: 'E' });
    expect((await c.ok('COMMIT')).tags).toEqual(['ROLLBACK']);
    await admin.ok(START);
    expect(await a.value(SCAN)).toBe('2');
  });

  test('a pause returns when open transactions have ended, and holds the rest until the resume', async (desk) => {
    const { admin, a, b } = desk;
    const reader = await desk.connect();
    await reader.ok(POINT_READ);
    await a.ok('BEGIN', WRITE);
    expect(warning(await admin.ok(PAUSE_AT_ONCE))).toContain('1 client(s) are still at work');
    admin.send(query(PAUSE));
    b.send(query(SCAN));
    reader.send(query(POINT_READ));
    await holds(desk, 2);
    await a.ok(WRITE, 'COMMIT');
    expect((await admin.ready()).kinds).toEqual(['CommandComplete', 'ReadyForQuery']);
    await admin.ok(RESUME);
    expect([(await b.ready()).column, (await reader.ready()).column]).toEqual([['4'], ['one']]);
  });

  test('a waiter that gets its slot during a pause is held too', async (desk) => {
    const { gateway, admin, a } = desk;
    await desk.queue(1, -1);
    const occupant = await desk.occupy();
    a.send(query(WRITE));
    await reaches(gateway, a, 'queued');
    await admin.ok(PAUSE_AT_ONCE);
    await occupant.ok('COMMIT');
    await holds(desk, 1);
    expect(warning(await admin.ok(PAUSE))).toBeUndefined();
    await admin.ok(RESUME);
    expect((await a.ready()).tags).toEqual(['INSERT 0 2']);
  });

  test('a held waiter does not keep the slot that an open transaction needs to end', async (desk) => {
    const { gateway, admin, a, b } = desk;
    await desk.queue(1, -1);
    const occupant = await desk.occupy();
    await b.ok('BEGIN', "SET LOCAL TimeZone = 'UTC'");
    for (const client of [a, b]) {
      client.send(query(WRITE));
      await reaches(gateway, client, 'queued');
    }
    await admin.ok(PAUSE_AT_ONCE);
    await occupant.ok('COMMIT');
    expect((await b.ready()).tags).toEqual(['INSERT 0 2']);
    await b.ok('COMMIT');
    expect(warning(await admin.ok(PAUSE))).toBeUndefined();
    await admin.ok(RESUME);
    expect((await a.ready()).tags).toEqual(['INSERT 0 2']);
  });

  test('a held statement never runs if it is cancelled, its client leaves, or a suspension follows', async (desk) => {
    const { admin, a, b } = desk;
    const c = await desk.connect();
    await admin.ok(PAUSE);
    for (const client of [a, b, c]) client.send(query(WRITE));
    await holds(desk, 3);
    await a.cancel();
    expect(await a.ready()).toMatchObject({ code: '57014', status: 'I' });
    b.vanish();
    await holds(desk, 1);
    await admin.ok(SUSPEND);
    expect((await c.ready()).code).toBe('55000');
    for (const call of [PAUSE, RESUME]) expect(warning(await admin.ok(call))).toContain('stays suspended');
    expect(await a.error(SCAN)).toBe('55000');
    await admin.ok(START);
    expect(await a.value(SCAN)).toBe('0');
  });

  test("a pause does not wait for its caller's own transaction, and can be cancelled", async (desk) => {
    const { admin, a, b } = desk;
    await admin.ok('BEGIN', SCAN);
    expect(warning(await admin.ok("CALL sluice.pause('init_warehouse', -1)"))).toContain('this session');
    await admin.ok('COMMIT', RESUME);
    await a.ok('BEGIN', SCAN);
    admin.send(query("CALL sluice.pause('init_warehouse', -1)"));
    await eventually(() => b.value('SELECT status_detail FROM hologres.hg_warehouses'), 'paused');
    await admin.cancel();
    expect((await admin.ready()).code).toBe('57014');
  });

  test("a warehouse's slots limit all its queues but no fixed plan, and an elastic plan adds to them", async (desk) => {
    const { gateway, admin, a, b } = desk;
    await desk.queue(-1, -1, { read_table: 'items' });
    await admin.ok("CALL hg_alter_warehouse('init_warehouse', 1)");
    await desk.occupy();
    a.send(query(SCAN));
    await reaches(gateway, a, 'queued');
    expect(await b.value(POINT_READ)).toBe('one');
    await admin.ok("CALL sluice.set_elastic_plan('init_warehouse', '00:00', '24:00', 1)");
    expect((await a.ready()).column).toEqual(['0']);
    await admin.ok("CALL sluice.set_elastic_plan('init_warehouse', '00:00', '24:00', 0)");
  });

  test('hg_computing_resource starts as the login says, and returns there', async ({ connect }) => {
    const client = await connect({ options: '-c HG_computing_resource=Serverless -c hg_other=7' });
    const after = (...texts: string[]): Promise<unknown> =>
      client.ok(...texts, 'SHOW hg_computing_resource').then(({ column }) => column[0]);
    expect([await after(), await client.value('SHOW hg_other')]).toEqual(['serverless', '7']);
    for (const reset of [
      'RESET hg_computing_resource',
      'SET hg_computing_resource TO DEFAULT',
      'RESET ALL',
      'DISCARD ALL',
    ]) {
      expect(await after("SET hg_computing_resource = 'local'")).toBe('local');
      expect(await after(reset), reset).toBe('serverless');
    }
    await client.ok("SET hg_computing_resource = 'local'");
    expect(await client.value('RESET ALL; SHOW hg_computing_resource')).toBe('serverless');
    await expect(connect({ hg_computing_resource: 'moon' })).rejects.toThrow(/22023.*one of local, serverless/);
  });

  test('SET LOCAL hg_computing_resource lasts for one transaction, and the log shows it', async ({ a }) => {
    const fail = (mark: string): Promise<unknown> => a.query(`SELECT * FROM missing_${mark}`);
    for (const end of ['COMMIT', 'ROLLBACK']) {
      await a.ok('BEGIN', "SET LOCAL hg_computing_resource = 'serverless'", SCAN);
      expect(await a.value('SHOW hg_computing_resource')).toBe('serverless');
      await a.ok(end);
      expect(await a.value('SHOW hg_computing_resource')).toBe('local');
    }
    await a.ok('BEGIN', "SET LOCAL hg_computing_resource = 'serverless'");
    await fail('inside');
    await a.ok('ROLLBACK');
    await fail('after');
    const log = "SELECT computing_resource FROM hologres.hg_query_log WHERE query LIKE '%missing%' ORDER BY query_id";
    expect((await a.ok(log)).column).toEqual(['serverless', 'local']);
  });
});
