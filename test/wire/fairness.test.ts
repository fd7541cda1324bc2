import { expect } from 'vitest';
import { reaches } from '../support/activity.js';
import { type Desk, onEachEngine } from '../support/engines.js';
import { query } from '../support/messages.js';
import { eventually } from '../support/wait.js';

const SCAN = 'SELECT count(*) FROM notes';

const set = (queue: string, key: string, value: string | number): string =>
  `CALL hg_set_query_queue_property('${queue}', '${key}', '${value}')`;

const column = ({ admin }: Desk, name: string, queue = 'q') =>
  admin.value(`SELECT ${name} FROM sluice.queues WHERE query_queue_name = '${queue}'`);

onEachEngine((test, engine) => {
  test("an idle queue's slots are lent, and come back by weight", async (desk) => {
    const { admin, queue, occupy, connect } = desk;
    await queue(-1, -1, { application_name: 'urgent' });
    await admin.ok(set('q', 'weight', 3), "CALL hg_alter_warehouse('init_warehouse', 4)");
    try {
      const borrowers = [await occupy(), await occupy(), await occupy(), await occupy()];
      for (const application_name of ['other', 'other', 'urgent', 'urgent', 'urgent', 'urgent']) {
        const client = await connect({ application_name });
        client.send(query(`BEGIN; ${SCAN}`));
        await reaches(desk.gateway, client, 'queued');
      }
      for (const borrower of borrowers) await borrower.ok('COMMIT');
      await eventually(
        async () => [await column(desk, 'running'), await column(desk, 'running', 'default_queue')],
        ['3', '1'],
      );
      expect(await column(desk, 'waiting')).toBe('1');
    } finally {
      await admin.ok("CALL hg_alter_warehouse('init_warehouse', -1)");
    }
  });

  test('a user at the cap waits while another passes', async (desk) => {
    const { gateway, admin, a, queue, occupy } = desk;
    await queue(5, -1, { command_tag: 'SELECT' });
    await admin.ok(set('q', 'max_concurrency_per_user', 1));
    const occupant = await occupy();
    a.send(query(SCAN));
    await reaches(gateway, a, 'queued');
    await admin.ok('SELECT count(*) FROM generate_series(1, 3)');
    expect([await column(desk, 'admitted'), await column(desk, 'waiting')]).toEqual(['2', '1']);
    await occupant.ok('COMMIT');
    expect((await a.ready()).column).toEqual(['0']);
  });

  test('a statement over the rate is refused and never runs, and point statements pass', async (desk) => {
    const { admin, a, queue } = desk;
    await queue(-1, -1);
    await admin.ok(set('q', 'max_rate_per_sec', 0.001));
    await a.ok('INSERT INTO notes VALUES (1), (2)');
    const reply = await a.query('INSERT INTO notes VALUES (3), (4)');
    expect(reply).toMatchObject({ code: '53000', status: 'I' });
    expect(reply.errorText).toContain('init_warehouse.q is getting statements too fast (max_rate_per_sec = 0.001)');
    expect(await a.value('SELECT name FROM items WHERE id = 1')).toBe('one');
    expect(await column(desk, 'rate_limited')).toBe('1');
    await admin.ok("CALL hg_remove_query_queue_property('q', 'max_rate_per_sec')");
    expect(await a.value(SCAN)).toBe('2');
  });

  test("'auto' starts low, and lets a waiter in when nothing ends", async (desk) => {
    const { admin, a, queue, occupy } = desk;
    await queue(-1, -1);
    await admin.ok(set('q', 'max_concurrency', 'auto'));
    await occupy();
    expect(await column(desk, 'max_concurrency')).toBe('1');
    await a.ok(SCAN);
    expect([await column(desk, 'queued'), await column(desk, 'max_concurrency')]).toEqual(['1', '2']);
  });

  if (engine !== 'postgres') return;

  test("'auto' opens up for statements that only sleep", async (desk) => {
    await desk.queue(-1, -1);
    await desk.admin.ok(set('q', 'max_concurrency', 'auto'));
    const clients = [];
    while (clients.length < 12) clients.push(await desk.connect());
    let isOver = false;
    const loops = clients.map(async (client) => {
      while (!isOver) await client.ok('SELECT pg_sleep(0.1)');
    });
    try {
      await eventually(async () => Number(await column(desk, 'max_concurrency')) >= clients.length, true);
    } finally {
      isOver = true;
      await Promise.all(loops);
    }
  });
});
