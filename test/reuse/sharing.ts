import { expect } from 'vitest';
import { codesOf } from '../support/engines.js';
import * as messages from '../support/messages.js';
import { eventually } from '../support/wait.js';
import type { WireClient } from '../support/wire-client.js';
import {
  atStage,
  crowd,
  each,
  lineUp,
  lockItems,
  STARTED,
  type Stories,
  setQueue,
  sharedCounter,
  together,
} from './party.js';

const COUNT = 'SELECT count(*) FROM items';

export const sharing: Stories = (test, engine) => {
  const codes = codesOf(engine);
  const stamped = `SELECT count(*), ${STARTED[engine]} FROM items WHERE id > 0`;
  const executions = (replies: readonly { rows: unknown }[]): number =>
    new Set(replies.map(({ rows }) => JSON.stringify(rows))).size;

  test('equal reads that wait together run once, for each set of values', async (desk) => {
    const [clients, shared] = [await crowd(desk, 4), await sharedCounter(desk)];
    await desk.queue(1, -1);
    const simple = await together(desk, each(clients, stamped));
    expect([simple[3]?.column, executions(simple), await shared()]).toEqual([['2'], 1, 3]);
    const sql = stamped.replace('0', '$1');
    const bound = await together(
      desk,
      clients.map((client, index) => () => client.extended(sql, [`${index % 2}`])),
    );
    expect([bound.map(({ column }) => column[0]), executions(bound), await shared()]).toEqual([[...'2121'], 2, 2]);
    const logged =
      "SELECT count(*) FROM hologres.hg_query_log WHERE query_detail LIKE '%shared_result%' AND result_rows = 1";
    await eventually(async () => Number(await desk.admin.value(logged)) >= 5, true);
    expect((await desk.a.ok(`EXPLAIN ${stamped}`)).rows.join()).toContain('Shared Result: runs once');
  });

  test('no result crosses accounts, settings, transactions or temporary tables', async (desk) => {
    const [zoned, off, inBlock, temporary, temporary2] = (await crowd(desk, 5)) as WireClient[];
    const [other, shared] = [await desk.connect({ ...desk.gateway.login }), await sharedCounter(desk)];
    await zoned.ok(engine === 'mysql' ? "SET time_zone = '+03:00'" : "SET TimeZone = 'Asia/Tokyo'");
    await off.ok('SET SESSION reuse_table_scan = false');
    await inBlock.ok('BEGIN');
    await temporary.ok('CREATE TEMPORARY TABLE items (id int)');
    await temporary2.ok('CREATE TEMPORARY TABLE items (id int)', 'INSERT INTO items VALUES (7)');
    await desk.queue(1, -1, { read_table: 'items' });
    await setQueue(desk, 'max_concurrency', 0);
    const replies = [desk.a, other, zoned, off, temporary, temporary2].map((client) => client.value(COUNT));
    await eventually(() => desk.admin.value('SELECT sum(waiting) FROM sluice.queues'), '6');
    replies.push(inBlock.value(COUNT));
    await atStage(desk, 'queued', 6);
    await setQueue(desk, 'max_concurrency', 2);
    expect([await Promise.all(replies), await shared()]).toEqual([[...'2222012'], 0]);
  });

  test('volatile, locking and session-dependent reads run for each client, also through views', async (desk) => {
    const { a, b } = desk;
    const [random, pid] = engine === 'mysql' ? ['rand()', 'connection_id()'] : ['random()', 'pg_backend_pid()'];
    await a.ok(`CREATE VIEW dice AS SELECT ${random} AS r FROM items`, 'CREATE VIEW outer_dice AS SELECT r FROM dice');
    await a.ok('CREATE VIEW tame AS SELECT name FROM items');
    const own = {
      postgres: ['SELECT * FROM items FOR SHARE', 'SELECT * FROM sampled', 'SELECT count(*) FROM pg_stat_activity'],
      duckdb: ['SELECT roll() FROM items', 'SELECT * FROM items USING SAMPLE 1', 'SELECT * FROM duckdb_memory()'],
      mysql: ['SELECT * FROM items LOCK IN SHARE MODE', 'SELECT @v FROM items', 'SELECT last_insert_id() FROM items'],
    }[engine];
    if (engine === 'postgres') await a.ok('CREATE VIEW sampled AS SELECT * FROM items TABLESAMPLE bernoulli (50)');
    if (engine === 'duckdb') await desk.admin.ok('CREATE MACRO roll() AS random()');
    try {
      for (const sql of [
        `SELECT ${random} FROM items`,
        `SELECT ${pid} FROM items`,
        'SELECT * FROM outer_dice',
        ...own,
      ]) {
        expect((await a.ok(`EXPLAIN ${sql}`)).rows.join(), sql).toContain('Shared Result: no, because');
      }
      await a.ok('EXPLAIN SELECT * FROM tame');
      const shared = await sharedCounter(desk);
      await desk.queue(1, -1);
      expect(executions(await together(desk, each([a, b], 'SELECT * FROM outer_dice')))).toBe(2);
      await together(desk, each([a, b], 'SELECT * FROM tame'));
      expect(await shared()).toBe(1);
      await a.ok(`CREATE OR REPLACE VIEW tame AS SELECT name FROM items WHERE ${random} < 2`);
      await together(desk, each([a, b], 'SELECT * FROM tame'));
      expect(await shared()).toBe(0);
    } finally {
      await desk.admin.ok(...['tame', 'outer_dice', 'dice', 'sampled'].map((view) => `DROP VIEW IF EXISTS ${view}`));
    }
  });

  test("the server's error reaches all, and their sessions go on", async (desk) => {
    const [clients, shared] = [await crowd(desk, 3), await sharedCounter(desk)];
    await desk.queue(1, -1);
    const sql = 'SELECT (SELECT id FROM items WHERE id > $1) FROM items';
    const replies = await together(
      desk,
      clients.map((client) => () => client.extended(sql, ['0'])),
    );
    const alone = await desk.a.extended(sql, ['0']);
    expect(alone.code).toBeDefined();
    expect(replies.map(({ errorText }) => errorText)).toEqual(clients.map(() => alone.errorText));
    expect(await shared()).toBe(2);
    if (engine === 'mysql') expect((await clients[2]?.ok('SHOW WARNINGS'))?.column).toEqual(['Error']);
    for (const client of clients) expect((await client.extended(sql, ['1'])).column).toEqual(['2', '2']);
  });

  test('each waiter has its own cancel and queue timeout', async (desk) => {
    const { a, b } = desk;
    await desk.queue(0, -1);
    const replies = [a.query(COUNT), b.query(COUNT)];
    await atStage(desk, 'queued', 2);
    await a.cancel();
    expect((await replies[0])?.code).toBe(codes.cancelled);
    await atStage(desk, 'queued', 1);
    await setQueue(desk, 'queue_timeout_ms', 1);
    expect((await replies[1])?.code).toBe(codes.timedOut);
  });

  test("the breaker's cancel ends the read for all", async (desk) => {
    const [clients, shared] = [await crowd(desk, 3), await sharedCounter(desk)];
    await desk.queue(1, -1);
    await setQueue(desk, 'big_query_execution_time_threshold_sec', 0.05);
    const endless = {
      postgres: 'SELECT count(*) FROM items, generate_series(1, 100000) a, generate_series(1, 100000) b',
      duckdb: 'SELECT sum(hash(a.range + b.range)) FROM items, range(1000000) a, range(1000000) b',
      mysql: `SELECT sum(a0.id + a33.id) FROM ${Array.from({ length: 34 }, (_, n) => `items a${n}`)}`,
    }[engine];
    const replies = await together(desk, each(clients, endless));
    expect([replies.map(({ code }) => code), await shared()]).toEqual([clients.map(() => codes.big), 2]);
  });

  if (engine !== 'mysql') {
    test('a statement that was named in a shared step, or before it, answers as when it runs alone', async (desk) => {
      const [clients, shared] = [await crowd(desk, 3), await sharedCounter(desk)];
      const sql = 'SELECT name FROM items WHERE id > $1 ORDER BY 1';
      const first = [
        messages.parse('s', sql),
        messages.describeStatement('s'),
        messages.run('s', ['0']),
        messages.SYNC,
      ];
      const binary = [messages.bind('s', ['0'], { resultFormats: [1] }), messages.describePortal(), messages.execute()];
      await desk.queue(1, -1);
      for (const [sent, count] of [
        [first, 2],
        [[messages.bind('s', ['1']), messages.execute(), messages.SYNC], 2],
        [[...binary, messages.SYNC], 2],
      ] as const) {
        const { messages: alone } = await desk.a.ask(...sent);
        const replies = await together(
          desk,
          clients.map((client) => () => client.ask(...sent)),
        );
        expect([replies.map((reply) => reply.messages), await shared()]).toEqual([[alone, alone, alone], count]);
      }
      for (const client of clients) expect((await client.run('s', ['1'])).column).toEqual(['two']);
      for (const client of clients) await client.ok('DEALLOCATE s');
    });
  }

  if (engine === 'duckdb') {
    test('the others run the read themselves when the first cancels', async (desk) => {
      const clients = await crowd(desk, 3);
      await desk.queue(1, -1);
      const endless = 'SELECT sum(hash(a.range + b.range)) FROM range(1000000) a, range(1000000) b';
      const replies = await lineUp(desk, each(clients, endless));
      await atStage(desk, 'sharing', 2);
      await clients[0]?.cancel();
      await atStage(desk, 'sharing', 1);
      await atStage(desk, 'running', 1);
      for (const client of clients.slice(1)) client.vanish();
      expect((await replies[0])?.code).toBe(codes.cancelled);
      await Promise.allSettled(replies);
    });
    return;
  }

  test('nobody joins a read that has begun, and whoever leaves it fails no other', async (desk) => {
    const [first, leaver, ...rest] = (await crowd(desk, 5)) as WireClient[];
    await desk.a.ok(stamped);
    const [release, shared] = [await lockItems(desk, engine), await sharedCounter(desk)];
    await desk.queue(1, -1);
    const replies = await lineUp(desk, each([first, leaver, ...rest], stamped));
    await atStage(desk, 'sharing', 4);
    await leaver.cancel();
    expect((await replies[1])?.code).toBe(codes.cancelled);
    // Those who return to the queue have had their turn in it.
    await setQueue(desk, 'max_queue_size', 0);
    await first.cancel();
    expect((await replies[0])?.code).toBe(codes.cancelled);
    await atStage(desk, 'sharing', 2);
    const running = await desk.admin.value(
      `SELECT pid FROM hg_stat_activity WHERE usename = 'alice' AND running_info LIKE '%"running"%'`,
    );
    const gone = rest.findIndex(({ pid }) => `${pid}` === running);
    rest[gone]?.vanish();
    replies.splice(2 + gone, 1)[0]?.catch(() => {});
    await atStage(desk, 'sharing', 1);
    await setQueue(desk, 'max_queue_size', -1);
    const late = desk.a.query(stamped);
    await atStage(desk, 'queued', 1);
    await release();
    const answers = await Promise.all([...replies.slice(2), late]);
    expect([answers.map(({ column }) => column[0]), executions(answers), await shared()]).toEqual([[...'222'], 2, 1]);
  });

  test("what stored code has left on the first client's connection reaches no other", async (desk) => {
    const { a, b, admin } = desk;
    const read = `SELECT ${engine === 'mysql' ? 'max(id) / 3' : "nullif(current_setting('app.tenant', true), '')"} FROM items`;
    const [clean, shared] = [await b.value(read), await sharedCounter(desk)];
    const trigger = 'CREATE TRIGGER enters BEFORE INSERT ON notes FOR EACH ROW';
    const body = "BEGIN PERFORM set_config('app.tenant', 'first', false); RETURN NEW; END";
    await admin.ok(
      engine === 'mysql'
        ? `${trigger} SET SESSION div_precision_increment = 9`
        : `CREATE FUNCTION enter() RETURNS trigger LANGUAGE plpgsql AS $$${body}$$; ${trigger} EXECUTE FUNCTION enter()`,
    );
    await desk.queue(1, -1);
    await b.ok(read);
    await a.ok('INSERT INTO notes VALUES (1)');
    expect(await a.value(read)).not.toBe(clean);
    const replies = await together(desk, each([a, b], read));
    expect([replies[1]?.column[0], await shared()]).toEqual([clean, 1]);
  });

  test('no result crosses roles', async (desk) => {
    const { a, b, admin } = desk;
    const read = `SELECT ${engine === 'mysql' ? 'current_role()' : 'current_user'} FROM items`;
    await admin.ok('CREATE ROLE auditor', 'GRANT SELECT ON items TO auditor', 'GRANT auditor TO alice');
    await a.ok('SET ROLE auditor');
    await desk.queue(1, -1);
    const replies = await together(desk, each([a, b], read));
    expect(replies.map(({ column }) => `${column[0]}`.includes('auditor'))).toEqual([true, false]);
  });

  test('a rerun answers all', async (desk) => {
    const clients = await crowd(desk, 3);
    await desk.a.ok(stamped);
    const [release, shared] = [await lockItems(desk, engine), await sharedCounter(desk)];
    await desk.queue(1, -1);
    await setQueue(desk, 'big_query_execution_time_threshold_sec', 0.05);
    await setQueue(desk, 'enable_rerun_as_big_query_when_exceeded_execution_time_threshold', 'true');
    const replies = await lineUp(desk, each(clients, stamped));
    const moved = `SELECT count(*) FROM hg_stat_activity WHERE usename = 'alice' AND running_info LIKE '%"serverless"%'`;
    await eventually(() => desk.admin.value(moved), '1');
    await release();
    const answers = await Promise.all(replies);
    expect([answers[2]?.column, executions(answers), await shared()]).toEqual([['2'], 1, 2]);
  });

  test('a statement timeout ends only the reads of the sessions that set it', async (desk) => {
    const hasty = await crowd(desk, 2);
    const limits = ['SET statement_timeout = 50', 'SET max_statement_time = 0.05', 'SET max_execution_time = 50'];
    for (const client of hasty) for (const sql of limits) await client.query(sql);
    await desk.a.ok(COUNT);
    const release = await lockItems(desk, engine);
    await desk.queue(1, -1);
    const replies = await lineUp(desk, each([...hasty, desk.a, desk.b], COUNT));
    for (const reply of replies.slice(0, 2)) expect((await reply).errorText).toMatch(/timeout|time exceeded|_time/);
    await release();
    for (const reply of replies.slice(2)) expect((await reply).column).toEqual(['2']);
  });
};
