import { mkdirSync, readFileSync, rmdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { describePlacement } from '../../src/admission/placement.js';
import { configOf, FACTS, newDataDir, openCatalog } from './support.js';

const QUEUES = `SELECT warehouse_name, query_queue_name, property_key, property_value FROM hologres.hg_query_queues
  WHERE property_value <> '-1' ORDER BY ALL`;
const CLASSIFIERS = 'SELECT property_key, property_value FROM hologres.hg_classifiers ORDER BY ALL';
const APPLICANT = { onDecided() {}, onStillWaiting() {} };

async function withInsertQueue() {
  const opened = await openCatalog();
  await opened.admin.query("CALL hg_create_query_queue('q', 0)");
  await opened.admin.query("CALL hg_create_classifier('q', 'c')");
  await opened.admin.query("CALL hg_set_classifier_rule_condition_value('q', 'c', 'command_tag', 'insert')");
  return { ...opened, place: () => opened.catalog.admission.place(FACTS, opened.admin.facts, []) };
}

test('takes literals, casts, parameters and a warehouse in front', async () => {
  const { admin, connect } = await openCatalog();
  await admin.query("/* hi */ call HG_CREATE_QUERY_QUEUE(E'it\\'s'::text, '3', CAST(0 AS int));");
  await admin.query('CALL hg_create_query_queue($1, $2, $3::int)', ['replica', 'r', '7']);
  await connect('admin', 'replica').query("CALL hg_set_query_queue_property('default_queue', 'Queue_Timeout_ms', 9)");
  await admin.query("CALL hg_remove_query_queue_property($$it's$$, 'max_concurrency')");
  expect(await admin.query(QUEUES)).toEqual([
    ['init_warehouse', "it's", 'max_queue_size', '0'],
    ['replica', 'default_queue', 'queue_timeout_ms', '9'],
    ['replica', 'r', 'max_concurrency', '7'],
  ]);
  const { parameters } = await admin.prepare('CALL hg_create_query_queue($1, $2::int)');
  expect(parameters).toEqual([{ kind: 'text' }, { kind: 'int32' }]);
});

test('edits classifiers, and each edit applies at once', async () => {
  const { admin, place } = await withInsertQueue();
  expect(describePlacement(place())).toBe('init_warehouse.q(c)');
  await admin.query(`CALL hg_set_classifier_rule_condition_value('q', 'c', 'user_name', '"alice"')`);
  await admin.query("CALL hg_set_classifier_rule_condition_value('q', 'c', 'user_name', 'alice')");
  await admin.query("CALL hg_set_classifier_property('q', 'c', 'priority', 70)");
  expect((await admin.query(CLASSIFIERS)).join(' ')).toBe('command_tag,INSERT priority,70 user_name,alice');
  expect(place().queue).toBe('default_queue');
  await admin.query("CALL hg_remove_classifier_rule_condition_value('q', 'c', 'user_name', 'alice')");
  expect(place().queue).toBe('q');
  await admin.query("CALL hg_remove_classifier_property('q', 'c', 'priority')");
  await admin.query("CALL hg_remove_classifier_rule_condition('q', 'c', 'command_tag')");
  expect(await admin.query(CLASSIFIERS)).toEqual([['priority', '50']]);
  await admin.query("CALL hg_drop_classifier('init_warehouse', 'q', 'c')");
  expect(await admin.query(CLASSIFIERS)).toEqual([]);
});

test('clearing, raising and dropping reach the waiters', async () => {
  const { admin, catalog, place } = await withInsertQueue();
  const outcome = async (sql) => {
    const ticket = catalog.admission.request(place(), APPLICANT, false);
    await admin.query(sql);
    return ticket.error?.sqlState ?? ticket.state;
  };
  expect(await outcome("CALL hg_clear_query_queue('q')")).toBe('57014');
  expect(await outcome("CALL hg_set_query_queue_property('q', 'max_concurrency', 1)")).toBe('running');
  expect(await outcome("CALL hg_drop_query_queue('q')")).toBe('57014');
  expect(await admin.query(CLASSIFIERS)).toEqual([]);
});

test('a bad CALL names its cause and changes nothing', async () => {
  const { admin, config, connect } = await withInsertQueue();
  const stored = () => readFileSync(join(config.dataDir, 'definitions.json'), 'utf8');
  const before = stored();
  for (const [call, sqlState, words] of [
    ["hg_create_query_queue('q')", '42710', 'init_warehouse.q already'],
    ["hg_create_query_queue('default_queue')", '42710', 'already'],
    ["hg_create_query_queue('replica')", '22023', 'warehouse'],
    ["hg_create_query_queue('')", '22023', 'queue name'],
    [`hg_create_query_queue('${'x'.repeat(129)}')`, '22023', '128'],
    ["hg_create_query_queue('n', -2)", '22023', 'max_concurrency "-2"'],
    ["hg_create_query_queue('n', 1, 1.5)", '22023', 'max_queue_size "1.5"'],
    ["hg_create_query_queue('n', 99999999999)", '22023', '2147483647'],
    ["hg_create_query_queue('n', NULL)", '22023', 'argument 2'],
    ["hg_create_query_queue('n', 1 + 1)", '22023', 'literals'],
    ["hg_create_query_queue('nowhere', 'n', 1, 1)", '42704', 'warehouse "nowhere"'],
    ['hg_create_query_queue()', '22023', '[warehouse,] queue [, max_concurrency [, max_queue_size]]'],
    ["hg_create_query_queue('n'", '42601', 'syntax error'],
    [`hg_create_query_queue(${'('.repeat(5000)}1${')'.repeat(5000)})`, '54000', '200 tokens'],
    ["hg_drop_query_queue('default_queue')", '22023', 'cannot be dropped'],
    ["hg_clear_query_queue('n')", '42704', '"n" does not exist'],
    ["hg_set_query_queue_property('q', '__proto__', 1)", '22023', 'one of max_concurrency'],
    ["hg_set_query_queue_property('q', 'weight', 0)", '22023', 'weight'],
    ["hg_set_query_queue_property('q', 'max_concurrency', 'often')", '22023', 'auto'],
    ["hg_create_classifier('default_queue', 'c')", '22023', 'no classifiers'],
    ["hg_create_classifier('q', 'c')", '42710', '"c" already'],
    ["hg_create_classifier('q', 'd', 101)", '22023', '1 to 100'],
    ["hg_drop_classifier('q', 'd')", '42704', '"d" does not exist'],
    ["hg_set_classifier_rule_condition_value('q', 'c', 'colour', 'red')", '22023', 'command_tag'],
    ["hg_set_classifier_rule_condition_value('q', 'c', 'digest', 'abc')", '22023', '32 hex'],
    ["hg_remove_classifier_rule_condition_value('q', 'c', 'command_tag', 'select')", '42704', 'SELECT'],
    ["hg_suspend_warehouse('nowhere')", '42704', 'nowhere'],
    ["hg_create_queue('n')", '42704', 'no procedure'],
  ]) {
    const expected = { sqlState, message: expect.stringContaining(words) };
    await expect(admin.query(`CALL ${call}`), call).rejects.toMatchObject(expected);
  }
  await expect(connect('alice').query("CALL hg_clear_query_queue('q')")).rejects.toMatchObject({ sqlState: '42501' });
  expect(stored()).toBe(before);
});

test('concurrent CALLs are all on disk when acknowledged, and outlive their warehouse', async () => {
  const { admin, config } = await openCatalog();
  const calls = [1, 2, 3, 3].map((n) => admin.query(`CALL hg_create_query_queue('replica', 'q${n}', ${n})`));
  expect((await Promise.allSettled(calls)).filter(({ status }) => status === 'rejected')).toHaveLength(1);
  const without = await openCatalog(configOf(config.dataDir, ['init_warehouse']));
  await without.admin.query("CALL hg_create_query_queue('a', 1)");
  expect(await without.admin.query(QUEUES)).toHaveLength(1);
  expect(await (await openCatalog(config)).admin.query(QUEUES)).toHaveLength(4);
});

test('a failed write changes nothing', async () => {
  const { admin, config } = await openCatalog();
  const obstacle = join(config.dataDir, 'definitions.json.new');
  mkdirSync(obstacle);
  await expect(admin.query("CALL hg_create_query_queue('q', 1)")).rejects.toMatchObject({ sqlState: '58030' });
  rmdirSync(obstacle);
  await admin.query("CALL hg_create_query_queue('q', 2)");
  expect(await admin.query(QUEUES)).toEqual([['init_warehouse', 'q', 'max_concurrency', '2']]);
});

test.each([
  ['', /definitions.json is damaged/],
  ['null', /is damaged/],
  ['{"format":1,"sha256":"00","queues":[]}', /checksum/],
  ['{"format":5}', /newer Sluice/],
])('the definitions file %j stops start-up', async (text, message) => {
  const config = configOf(newDataDir());
  writeFileSync(join(config.dataDir, 'definitions.json'), text);
  await expect(openCatalog(config)).rejects.toThrow(message);
});

test('sluice.explain says, to any user, why each classifier did or did not take a statement', async () => {
  const { admin, connect } = await withInsertQueue();
  await admin.query("CALL hg_create_classifier('q', 'bob', 90)");
  await admin.query("CALL hg_set_classifier_rule_condition_value('q', 'bob', 'user_name', 'bob')");
  const explain = async (user, sql) =>
    (await connect(user).query('CALL sluice.explain($1)', [sql])).map((row) => row.slice(2, 7));
  expect(await explain('alice', 'INSERT INTO orders SELECT 1')).toEqual([
    ['bob', 90, false, false, 'user_name is alice, not bob'],
    ['c', 50, true, true, 'matched'],
  ]);
  expect((await explain('bob', 'INSERT INTO orders SELECT 1'))[1][4]).toContain('q(bob) comes first');
  expect((await explain('bob', 'INSERT INTO orders VALUES (1)')).map((row) => row[3])).toEqual([false, false, true]);
});

test('hg_* settings belong to one client, and say when they do nothing', async () => {
  const { admin, connect } = await openCatalog();
  await admin.query('SET hg_experimental_x TO on');
  expect(admin.notices).toEqual(['hg_experimental_x has no effect in Sluice']);
  expect(await admin.query('SHOW HG_experimental_x')).toEqual([['on']]);
  expect(await connect('alice').query('SHOW hg_experimental_x')).toEqual([['']]);
  await admin.query('RESET hg_experimental_x');
  expect(await admin.query('SHOW hg_experimental_x')).toEqual([['']]);
  await expect(admin.query("SET hg_computing_resource = 'moon'")).rejects.toMatchObject({ sqlState: '22023' });
  expect(await admin.query('SHOW hg_computing_resource')).toEqual([['local']]);
});
