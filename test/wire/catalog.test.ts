import { expect } from 'vitest';
import { onEachEngine } from '../support/engines.js';
import { SYNC, unnamed } from '../support/messages.js';
import { eventually } from '../support/wait.js';

const SCAN = 'SELECT count(*) FROM notes';
const DEFINITIONS = 'SELECT * FROM hologres.hg_query_queues ORDER BY 1, 2, 3';
const CONCURRENCY = `SELECT property_value FROM hologres.hg_query_queues
  WHERE query_queue_name = $1 AND property_key = 'max_concurrency'`;

onEachEngine((test) => {
  test('procedures and system tables take bound parameters', async ({ admin }) => {
    const name = 'bound';
    expect((await admin.extended('CALL hg_create_query_queue($1, $2, $3)', [name, '3', '4'])).tags).toEqual(['CALL']);
    expect((await admin.extended(CONCURRENCY, [name])).column).toEqual(['3']);
    await admin.prepare('set', "CALL hg_set_query_queue_property('init_warehouse', $1, 'max_concurrency', $2)");
    const reply = await admin.run('set', [name, '5']);
    expect(reply.code).toBeUndefined();
    expect((await admin.ask(unnamed('SELECT 1'), unnamed(CONCURRENCY, [name]), SYNC)).column).toEqual(['1', '5']);
  });

  test('several calls in one text all run', async ({ admin }) => {
    const reply = await admin.ok("CALL hg_create_query_queue('q', 1); CALL hg_create_classifier('q', 'c');");
    expect(reply.tags).toEqual(['CALL', 'CALL']);
    expect(await admin.value('SELECT DISTINCT classifier_name FROM hologres.hg_classifiers')).toBe('c');
  });

  test('a bad call, or one by a user who is no admin, changes nothing', async ({ a, admin, queue }) => {
    await queue(1, 1);
    const before = (await admin.ok(DEFINITIONS)).rows;
    expect(await a.error("CALL hg_drop_query_queue('q')")).toBe('42501');
    expect(await admin.error("CALL hg_create_query_queue('q', 9)")).toBe('42710');
    expect(await admin.error("CALL hg_drop_query_queue('missing')")).toBe('42704');
    expect(await admin.error("CALL hg_set_query_queue_property('q', 'max_concurrency', 'many')")).toBe('22023');
    expect((await admin.ok(DEFINITIONS)).rows).toEqual(before);
  });

  test('definitions, the log and committed rows survive kill -9', async ({ a, gateway, queue, connect }) => {
    const logged = "SELECT status FROM hologres.hg_query_log WHERE query = 'SELECT before_the_kill'";
    await a.query('SELECT before_the_kill');
    await eventually(() => gateway.query(logged), [{ status: 'FAILED' }]);
    await a.ok('INSERT INTO notes VALUES (1)');
    await queue(0, 0);
    await gateway.restart();
    expect(await (await connect()).error(SCAN)).toBe('53000');
    expect(await gateway.query('SELECT n FROM notes')).toEqual([{ n: 1 }]);
    expect(await gateway.query(logged)).toEqual([{ status: 'FAILED' }]);
  });

  test('the log names the queue that refused, and is readable from inside a block list', async ({ a, queue }) => {
    await queue(0, 0);
    await a.query('SELECT 4711 FROM notes');
    const entry = `SELECT usename, command_tag, status, query_queue_name, classifier_name, c.property_value
      FROM hologres.hg_query_log JOIN hologres.hg_classifiers c USING (query_queue_name, classifier_name)
      WHERE query = 'SELECT 4711 FROM notes' AND c.property_key = 'priority'`;
    await eventually(async () => (await a.ok(entry)).rows, [['alice', 'SELECT', 'FAILED', 'q', 'c', '50']]);
  });

  test('hg_stat_activity shows a client under the pid that it was given', async ({ admin, occupy }) => {
    const { pid } = await occupy();
    const { rows } = await admin.ok(`SELECT usename, state, query FROM hg_stat_activity WHERE pid = ${pid}`);
    expect(rows).toEqual([['alice', 'idle in transaction', 'SELECT count(*) FROM items']]);
  });

  test("SQL on the system tables cannot read the gateway's files", async ({ admin, gateway }) => {
    const reply = await admin.query(`SELECT file FROM sluice.queues, glob('${gateway.dataDir}/*')`);
    expect(reply).toMatchObject({ code: expect.any(String), rows: [] });
  });

  test('the gateway answers hg_ settings itself', async ({ a }) => {
    expect((await a.ok("SET hg_computing_resource = 'local'", 'SHOW hg_computing_resource')).column).toEqual(['local']);
    expect(await a.value('SELECT hg_version()')).toMatch(/\d+\.\d+/);
  });

  test('INSERT OVERWRITE replaces all rows or none', async ({ a }) => {
    const contents = async () => (await a.ok('SELECT n FROM notes ORDER BY n')).column;
    await a.ok('INSERT INTO notes VALUES (7), (8), (9)');
    expect((await a.ok('INSERT OVERWRITE notes SELECT id FROM items')).tags).toEqual(['INSERT 0 2']);
    expect(await contents()).toEqual(['1', '2']);
    expect((await a.extended('INSERT OVERWRITE notes SELECT n + $1 FROM notes', ['10'], [23])).tags).toEqual([
      'INSERT 0 2',
    ]);
    expect(await contents()).toEqual(['11', '12']);
    expect(await a.error('INSERT OVERWRITE notes SELECT -1')).toBe('23514');
    await a.ok('BEGIN', 'INSERT OVERWRITE notes SELECT 5', 'ROLLBACK');
    expect(await contents()).toEqual(['11', '12']);
  });

  test('INSERT OVERWRITE may select rows whose keys it replaces', async ({ a }) => {
    await a.ok('INSERT OVERWRITE items SELECT id, upper(name) FROM items WHERE id > 1');
    expect((await a.ok('SELECT * FROM items')).rows).toEqual([['2', 'TWO']]);
  });
});
