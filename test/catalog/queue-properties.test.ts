import { expect, test } from 'vitest';
import { QUEUE_PROPERTIES } from '../../src/admission/queue-properties.js';
import { configOf, FACTS, newDataDir, openCatalog } from './support.js';

const RERUN = 'enable_rerun_as_big_query_when_exceeded_execution_time_threshold';
const RERUN_ON = 'rerun_big_query_on_computing_resource';
const THRESHOLD = 'big_query_execution_time_threshold_sec';

/** Good values, the last of which is then shown as `shown`, and bad ones. */
const VALUES = {
  max_concurrency: { good: ['-1', '0', ' AUTO '], shown: 'auto', bad: ['-2', '1.5', 'often'] },
  max_queue_size: { good: ['-1', '0'], shown: '0', bad: ['-2', 'auto'] },
  queue_timeout_ms: { good: ['-1', '+250'], shown: '250', bad: ['1s', '2147483648'] },
  [THRESHOLD]: { good: ['-1', '1e1', '.25'], shown: '0.25', bad: ['0', '-0.5', '2147484', '1s', 'NaN', 'Infinity'] },
  [RERUN]: { good: ['off', '0', 'ON'], shown: 'true', bad: ['maybe', '2'] },
  [RERUN_ON]: { good: ['Serverless', 'replica'], shown: 'replica', bad: ['init_warehouse', 'local', 'embedded'] },
  computing_resource: { good: ['local', 'Serverless'], shown: 'serverless', bad: ['replica'] },
  query_priority_when_using_serverless_computing: { good: ['1', '5'], shown: '5', bad: ['0', '6', '2.5'] },
  weight: { good: ['1', '10000'], shown: '10000', bad: ['0', '-1', '0.5', '10001'] },
  max_concurrency_per_user: { good: ['-1', '3'], shown: '3', bad: ['-2', 'auto'] },
  max_rate_per_sec: { good: ['-1', '0.5'], shown: '0.5', bad: ['-2', '0x10'] },
  big_query_cost_threshold: { good: ['-1', '0', '1e6'], shown: '1000000', bad: ['-2', '1e400'] },
  big_query_watch_sec: { good: ['-1', '0', '1.5'], shown: '1.5', bad: ['-2', '2147484'] },
  dry_run: { good: ['true', 'f'], shown: 'false', bad: ['-1'] },
};

const setter = (admin) => (key, value) =>
  admin.query("CALL hg_set_query_queue_property('default_queue', $1, $2)", [key, value]);

test('every property takes its good values, refuses its bad ones, is stored, and can be removed', async () => {
  const config = configOf(newDataDir(), ['init_warehouse', 'replica', 'embedded']);
  config.warehouses.get('embedded').backend.kind = 'duckdb';
  const set = setter((await openCatalog(config)).admin);
  expect(Object.keys(VALUES)).toEqual(QUEUE_PROPERTIES);
  for (const [key, { good, bad }] of Object.entries(VALUES)) {
    for (const value of good) await set(key, value);
    for (const value of [...bad, '']) {
      const expected = { sqlState: '22023', message: expect.stringContaining(`${key} "${value}"`) };
      await expect(set(key, value), `${key} = ${value}`).rejects.toMatchObject(expected);
    }
  }
  await expect(set(RERUN_ON, 'nowhere')).rejects.toMatchObject({ sqlState: '42704' });

  const { admin } = await openCatalog(config);
  const sql = "SELECT property_key, property_value FROM hologres.hg_query_queues WHERE warehouse_name LIKE 'init%'";
  expect(await admin.query(sql)).toEqual(Object.entries(VALUES).map(([key, { shown }]) => [key, shown]));
  for (const key of QUEUE_PROPERTIES)
    await admin.query("CALL hg_remove_query_queue_property('default_queue', $1)", [key]);
  expect((await admin.query(sql)).join(' ')).toBe('max_concurrency,-1 max_queue_size,-1 queue_timeout_ms,-1');
});

test('sluice.explain says where a statement would start, and what could happen to it', async () => {
  const { admin, catalog } = await openCatalog();
  const set = setter(admin);
  const fate = async (sql = 'SELECT 1') => (await admin.query('CALL sluice.explain($1)', [sql])).at(-1).slice(-2);
  const after = (key, value) => set(key, value).then(() => fate());

  expect(await fate()).toEqual(['local', null]);
  expect(await after(THRESHOLD, '1.5')).toEqual(['local', 'cancelled after 1.5 s']);
  expect((await after('big_query_cost_threshold', '9'))[1]).toMatch(/^refused if its estimated cost is over 9; canc/);
  expect((await after(RERUN, 'on'))[1]).toMatch(/^sent to serverless if .*, and rerun on serverless$/);
  await set('big_query_watch_sec', '60');
  const { policy } = catalog.admission.queue('init_warehouse', 'default_queue');
  for (const _ of [1, 2, 3]) policy.onTripped({ database: 'shop', digest: FACTS.digest });
  expect(await after(RERUN_ON, 'replica')).toEqual(['replica', expect.stringMatching(/^sent to replica: its digest/)]);
  expect(await after(RERUN, 'off')).toEqual([null, expect.stringMatching(/^refused: its digest/)]);

  await admin.query("SET hg_computing_resource = 'serverless'");
  await set('max_concurrency', '0');
  expect(await after('max_queue_size', '0')).toEqual([null, 'refused: the queue is a block list']);
  expect(await after('dry_run', 'on')).toEqual(['serverless', 'hg_computing_resource is serverless']);
  await admin.query('RESET hg_computing_resource');
  expect(await fate()).toEqual(['local', 'only recorded (dry_run): refused: the queue is a block list']);
  expect((await after('computing_resource', 'serverless'))[0]).toBe('local');
  expect((await after('dry_run', 'off'))[0]).toBe('serverless');

  const fixedPlan = 'INSERT INTO orders VALUES (1)';
  expect(await fate(fixedPlan)).toEqual(['local', null]);
  await admin.query("CALL sluice.pause('init_warehouse')");
  expect(await fate(fixedPlan)).toEqual(['local', 'held while the warehouse is paused']);
  await admin.query("CALL hg_suspend_warehouse('init_warehouse')");
  expect(await fate(fixedPlan)).toEqual([null, 'refused: the warehouse is suspended']);
});
