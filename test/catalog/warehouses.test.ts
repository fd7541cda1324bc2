import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { isInForce } from '../../src/admission/elastic-plan.js';
import { describePlacement } from '../../src/admission/placement.js';
import { configOf, FACTS, newDataDir, openCatalog } from './support.js';

const APPLICANT = { onDecided() {}, onStillWaiting() {} };
const DEMAND = { user: 'admin', digest: FACTS.digest, inTransaction: false, holdsSlot: false };

/** Byte for byte as a release with format 1 wrote it. */
const FORMAT_1 =
  '{"format":1,"sha256":"f1241799de13722a6bdac2c804bb5411f3ecec7b2f1a0b55c1dc3a47cf7f836c","queues":[{"warehous' +
  'e":"init_warehouse","name":"loads","properties":{"max_concurrency":2,"max_queue_size":5},"classifiers":[{"na' +
  'me":"c","priority":70,"conditions":{"command_tag":["INSERT"],"write_table":["orders"]}}]},{"warehouse":"repl' +
  'ica","name":"default_queue","properties":{"queue_timeout_ms":900},"classifiers":[]}]}\n';

test('a definitions file of format 1 opens whole, and survives the change that rewrites it', async () => {
  const config = configOf(newDataDir());
  writeFileSync(join(config.dataDir, 'definitions.json'), FORMAT_1);
  await (await openCatalog(config)).admin.query("CALL hg_set_default_warehouse('replica')");
  const { admin, catalog } = await openCatalog(config);
  const rows = await admin.query(`SELECT query_queue_name, property_key, property_value FROM hologres.hg_query_queues
    WHERE property_value <> '-1' UNION ALL SELECT classifier_name, property_key, property_value
    FROM hologres.hg_classifiers ORDER BY ALL`);
  expect(rows.map((row) => row.join(' '))).toEqual([
    'c command_tag INSERT',
    'c priority 70',
    'c write_table orders',
    'default_queue queue_timeout_ms 900',
    'loads max_concurrency 2',
    'loads max_queue_size 5',
  ]);
  expect(describePlacement(catalog.admission.place(FACTS, admin.facts, []))).toBe('init_warehouse.loads(c)');
  expect(catalog.defaultWarehouse()).toBe('replica');
});

test('a bad CALL on a warehouse names its cause, and only admins may make a good one', async () => {
  const { admin, connect } = await openCatalog();
  for (const [call, sqlState, words] of [
    ["hg_set_default_warehouse('nowhere')", '42704', 'nowhere'],
    ["hg_set_user_default_warehouse('alice', 'nowhere')", '42704', 'nowhere'],
    ["hg_set_user_default_warehouse('', 'replica')", '22023', 'user name'],
    ["hg_resume_warehouse('replica', 'replica')", '22023', 'hg_resume_warehouse(warehouse)'],
    ["sluice.pause('nowhere')", '42704', 'nowhere'],
    ["sluice.pause('replica', 'soon')", '22023', 'wait_sec'],
    ["sluice.resume('nowhere')", '42704', 'nowhere'],
    ["hg_alter_warehouse('replica', 0)", '22023', 'sluice.pause'],
    ["hg_alter_warehouse('replica', 1.5)", '22023', 'slots'],
    ["sluice.set_elastic_plan('replica', '24:00', '01:00', 1)", '22023', 'start time'],
    ["sluice.set_elastic_plan('replica', '08:00', '9:60', 1)", '22023', 'end time'],
    ["sluice.set_elastic_plan('replica', '8:00', '08:00', 1)", '22023', 'whole day'],
    ["sluice.set_elastic_plan('replica', '08:00', '09:00', -1)", '22023', 'extra_slots'],
    ["sluice.set_elastic_plan('replica', '08:00', '09:00', 1, 'Mars/Olympus')", '22023', 'time zone'],
    ["sluice.set_elastic_plan('replica', '08:00', '09:00', 0)", '42704', 'no elastic plan'],
  ]) {
    const expected = { sqlState, message: expect.stringContaining(words) };
    await expect(admin.query(`CALL ${call}`), call).rejects.toMatchObject(expected);
  }
  for (const call of [
    "hg_set_default_warehouse('replica')",
    "hg_set_user_default_warehouse('alice', 'replica')",
    "hg_suspend_warehouse('replica')",
    "hg_resume_warehouse('replica')",
    "hg_alter_warehouse('replica', 1)",
    "sluice.pause('replica')",
    "sluice.resume('replica')",
    "sluice.set_elastic_plan('replica', '08:00', '09:00', 1)",
  ]) {
    await expect(connect('alice').query(`CALL ${call}`), call).rejects.toMatchObject({ sqlState: '42501' });
  }
});

test('a default that has left the configuration is passed over, and kept for its return', async () => {
  const { admin, config } = await openCatalog();
  await admin.query("CALL hg_set_default_warehouse('replica')");
  await admin.query("CALL hg_set_user_default_warehouse('alice', 'replica')");
  const without = await openCatalog(configOf(config.dataDir, ['init_warehouse']));
  await without.admin.query("CALL hg_create_query_queue('q')");
  expect(without.catalog.defaultWarehouse('alice')).toBe('init_warehouse');
  expect((await openCatalog(config)).catalog.defaultWarehouse('alice')).toBe('replica');
});

test.each([
  ['22:00', '02:00', 'UTC', '2030-01-01T00:00Z', true],
  ['22:00', '02:00', 'UTC', '2030-01-01T02:00Z', false],
  ['00:00', '24:00', 'UTC', '2030-01-01T23:59:59Z', true],
  ['00:00', '01:00', 'UTC', '2030-01-01T00:30Z', true],
  ['09:00', '10:00', 'Europe/Paris', '2030-01-01T08:00Z', true],
  ['09:00', '10:00', 'Europe/Paris', '2030-07-01T08:00Z', false],
])('an elastic plan from %s to %s in %s is in force at %s: %s', (start, end, timeZone, now, expected) => {
  expect(isInForce({ start, end, timeZone, extraSlots: 1 }, Date.parse(now))).toBe(expected);
});

test('elastic plans start waiters and end by the clock, and the largest applies', async () => {
  const { admin, catalog } = await openCatalog();
  const { admission } = catalog;
  vi.useFakeTimers({ now: Date.parse('2030-01-01T07:59:30Z'), toFake: ['Date', 'setTimeout', 'clearTimeout'] });
  onTestFinished(() => void vi.useRealTimers());
  await admin.query("CALL sluice.set_elastic_plan('init_warehouse', '8:00', '8:10', 1)");
  expect(admin.notices).toEqual([expect.stringContaining('no limit on its slots')]);
  await admin.query("CALL hg_alter_warehouse('init_warehouse', 1)");
  await admin.query("CALL sluice.set_elastic_plan('init_warehouse', '17:05', '17:07', 3, 'Asia/Tokyo')");
  const tickets = [1, 2].map(() => admission.request(admission.place(FACTS, admin.facts, []), APPLICANT, DEMAND));
  const limitAfter = (seconds) => {
    vi.advanceTimersByTime(1000 * seconds);
    return admission.warehouse('init_warehouse').scheduler.limit;
  };
  expect([limitAfter(29), tickets[1].state]).toEqual([1, 'waiting']);
  expect([limitAfter(1), tickets[1].state]).toEqual([2, 'running']);
  expect([300, 120, 180].map(limitAfter)).toEqual([4, 2, 1]);
});

test("only admins see watched digests and other users' defaults", async () => {
  const { admin, catalog, connect } = await openCatalog();
  await admin.query("CALL hg_set_query_queue_property('default_queue', 'big_query_watch_sec', 60)");
  await admin.query("CALL sluice.set_elastic_plan('replica', '00:00', '24:00', 2)");
  for (const user of ['alice', 'bob']) await admin.query("CALL hg_set_user_default_warehouse($1, 'replica')", [user]);
  const { policy } = catalog.admission.queue('init_warehouse', 'default_queue');
  for (const _ of [1, 2, 3]) policy.onTripped({ database: 'shop', digest: 'd' });
  const sql = `SELECT (SELECT string_agg(digest, ' ') FROM sluice.watched_digests),
    (SELECT string_agg(usename, ' ' ORDER BY usename) FROM sluice.user_warehouses),
    (SELECT extra_slots FROM sluice.elastic_plans WHERE in_force), (SELECT max(slots) FROM sluice.serverless)`;
  expect(await admin.query(sql)).toEqual([['d', 'alice bob', 2, 2]]);
  expect(await connect('alice').query(sql)).toEqual([[null, 'alice', 2, 2]]);
});
