import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { MAX_DIGESTS } from '../../src/catalog/statistics/digests.js';
import { TABLES } from '../../src/catalog/tables/index.js';
import { SqlError } from '../../src/errors.js';
import { MAX_SIGHTINGS } from '../../src/hot-rows/review/advisor.js';
import { isSystemTable } from '../../src/statement/gateway-names.js';
import { openCatalog, runOf } from './support.js';

const placement = { warehouse: 'init_warehouse', queue: 'default_queue', classifier: undefined };
/** These have rows only once a server has counted something. */
const NEED_A_SERVER = [
  'hot_rows',
  'counters',
  'counter_failures',
  'memory',
  'maintenance',
  'servers',
  'cluster_hot_rows',
  'cluster_maintenance',
];
const ENDLESS = 'SELECT count(*) FROM sluice.queues, range(1000000000000) r(n) WHERE hash(n) = 1';

test('statements on every table reach the gateway', () => {
  const unknown = TABLES.filter(
    ({ schema, name }) => !isSystemTable({ schema: schema === 'main' ? undefined : schema, name }),
  );
  expect(unknown).toEqual([]);
});

test('every table can be read in full', async () => {
  const { admin, catalog } = await openCatalog();
  await admin.query("CALL hg_create_query_queue('q')");
  await admin.query("CALL hg_create_classifier('q', 'c')");
  await admin.query("CALL hg_set_query_queue_property('q', 'big_query_watch_sec', 60)");
  await admin.query("CALL sluice.set_elastic_plan('replica', '08:00', '09:00', 2)");
  await admin.query("CALL hg_set_user_default_warehouse('alice', 'replica')");
  for (const _ of [1, 2])
    catalog.admission.queue('init_warehouse', 'q').policy.onTripped({ database: 'shop', digest: 'd' });
  await admin.finish('SELECT 1', 500);
  await admin.finish('UPDATE t SET n = n + 1 WHERE id = 1', 1);
  catalog.hotRows.alerts.raise('redis', 'replica', 'Redis is down.');
  for (const { schema, name, columns } of TABLES.filter(({ name }) => !NEED_A_SERVER.includes(name))) {
    const [row] = await admin.query(`SELECT * FROM ${schema}.${name};`);
    expect(row, name).toHaveLength(Object.keys(columns).length);
  }
  expect(await admin.query('SELECT warehouse_name, status, is_default FROM hologres.hg_warehouses')).toEqual([
    ['init_warehouse', 1, true],
    ['replica', 3, false],
  ]);
  expect(await admin.query('SELECT hg_version()')).toEqual([['Sluice 1.2.3']]);
});

test('joins, aggregates, parameters and JSON work, and passwords are masked', async () => {
  const { admin, connect } = await openCatalog();
  const run = await runOf("ALTER ROLE a PASSWORD 'hunter2'", { placement, stage: 'queued' });
  for (let i = 0; i < 600; i++) Object.assign(connect("o'neil"), { state: 'active', run });
  const rows = await admin.query(
    `SELECT a.usename, count(*), max(running_info::jsonb->>'current_stage'), bool_or(query LIKE '%hunter2%')
     FROM hg_stat_activity a JOIN sluice.queues q
       ON q.warehouse_name = a.warehouse_name AND q.query_queue_name = running_info::json->>'query_queue'
     WHERE pid > $1 AND pid <> pg_backend_pid() AND usename <> current_user AND now() - query_start < interval '1 hour'
     GROUP BY 1`,
    ['200'],
  );
  expect(rows).toEqual([["o'neil", 500n, 'queued', false]]);
});

test("a user's sandbox holds only that account's rows", async () => {
  const { admin, connect } = await openCatalog();
  const [alice, namesake] = [connect('alice'), connect('alice', 'replica')];
  for (const client of [admin, alice, namesake]) await client.finish('SELECT 1', 500);
  for (const table of ['hg_stat_activity', 'hologres.hg_query_log', 'sluice.digests', 'memory.sluice.pools']) {
    const sql = `SELECT usename, warehouse_name FROM ${table}`;
    const [own, all] = await Promise.all([alice.query(sql), admin.query(sql)]);
    expect([own, all.length]).toEqual([[['alice', 'init_warehouse']], 3]);
  }
});

test('a sandbox that is used again keeps nothing, and still reads no file', async () => {
  const { admin, connect, config } = await openCatalog();
  const [alice, again] = [connect('alice'), connect('alice')];
  const sql = 'SELECT current_user, pg_backend_pid(), count(*) FROM hg_stat_activity';
  for (const client of [admin, alice, again, admin]) {
    expect(await client.query(sql)).toEqual([[client.facts.user, client.pid, client === admin ? 3n : 2n]]);
  }
  expect(await admin.query('SELECT table_name FROM information_schema.tables')).toEqual([]);
  const files = `SELECT * FROM glob('${config.dataDir.replaceAll("'", "''")}/*'), sluice.queues`;
  await expect(admin.query(files)).rejects.toMatchObject({ sqlState: '42501' });
});

test('lock waits on a server that cannot be reached are not taken for none', async () => {
  const { admin } = await openCatalog();
  const [row] = await admin.query('SELECT total_waiting, waiters, note FROM sluice.lock_waits');
  expect(row).toEqual([null, 0, expect.stringContaining('cannot reach the server')]);
});

test('advice keeps the statements that were seen last, in bounded memory', async () => {
  const { admin, catalog } = await openCatalog();
  const run = await runOf('UPDATE t SET n = n + 1 WHERE id = 1');
  for (let at = 0; at < 3 * MAX_SIGHTINGS; at++) {
    const shape = { statements: [{ ...run.statement, digest: `d${at}` }] };
    catalog.hotRows.advisor.see(admin, { ...run, arrivedAt: at, text: { ...run.text, shape } });
    catalog.hotRows.advisor.see(admin, { ...run, arrivedAt: at });
  }
  const sql = `SELECT count(*) <= ${MAX_SIGHTINGS}, max(calls) FROM sluice.advice`;
  expect(await admin.query(sql)).toEqual([[true, BigInt(3 * MAX_SIGHTINGS)]]);
});

test('it reads no file and writes nothing', async () => {
  const { admin, config } = await openCatalog();
  await admin.query("CALL hg_create_query_queue('q')");
  const [stored, target] = ['definitions.json', 'out.csv'].map((name) => join(config.dataDir, name));
  const quote = (text) => `'${text.replaceAll("'", "''")}'`;
  for (const sql of [
    `SELECT * FROM read_text(${quote(stored)}), hologres.hg_query_log`,
    `SELECT * FROM glob(${quote(`${config.dataDir}/**`)}), hologres.hg_query_log`,
    `COPY sluice.queues TO ${quote(target)}`,
    `SELECT 1 FROM sluice.queues; COPY (SELECT 1) TO ${quote(target)}`,
    'DELETE FROM hologres.hg_query_log',
    'WITH gone AS (DELETE FROM sluice.queues RETURNING *) SELECT * FROM gone',
    'SELECT * FROM duckdb_settings()',
    'SELECT * FROM `duckdb_settings`()',
    "SELECT * FROM query_table('sluice.queues')",
    'SELECT * FROM "enable_logging"(storage = \'stdout\')',
    'SET enable_external_access = true',
  ]) {
    await expect(admin.query(sql), sql).rejects.toMatchObject({ sqlState: expect.stringMatching(/^(42|25|22|0A)/) });
  }
  expect(existsSync(target)).toBe(false);
});

test("its settings tell nothing of the gateway's machine", async () => {
  const { connect } = await openCatalog();
  vi.stubEnv('HTTP_PROXY', 'http://name:secret@127.0.0.1:1');
  onTestFinished(() => void vi.unstubAllEnvs());
  const alice = connect('alice');
  const sql = "SELECT DISTINCT s.name FROM pg_settings s, sluice.queues WHERE contains(s.setting, '/')";
  expect(await alice.query(sql)).toEqual([]);
  expect(await alice.query("SELECT current_setting('secret_directory')")).toEqual([['none']]);
});

test('a huge result is refused', async () => {
  const { admin } = await openCatalog();
  const sql = "SELECT repeat('x', 10000) FROM sluice.queues, range(100000)";
  await expect(admin.query(sql)).rejects.toMatchObject({ sqlState: '54000' });
});

test('running and waiting queries can be cancelled, and signals get through meanwhile', async () => {
  const { admin, connect } = await openCatalog();
  const alice = connect('alice');
  const prepared = await alice.prepare(ENDLESS);
  const controller = new AbortController();
  const runs = Promise.allSettled([1, 2, 3].map(() => prepared.execute([], { signal: controller.signal })));
  expect(await admin.query('SELECT pg_catalog.pg_cancel_backend($1)', [String(alice.pid)])).toEqual([[true]]);
  const reason = new SqlError('57014', 'cancelled');
  controller.abort(reason);
  expect(await runs).toEqual(Array(3).fill({ status: 'rejected', reason }));
  expect(await admin.query('SELECT count(*) FROM sluice.queues')).toEqual([[2n]]);
});

test("signals reach one's own sessions, or anybody's from an admin", async () => {
  const { admin, connect } = await openCatalog();
  const [alice, other, bob] = [connect('alice'), connect('alice'), connect('bob')];
  expect(await alice.query(`SELECT pg_cancel_backend(${other.pid})`)).toEqual([[true]]);
  expect(await alice.query('SELECT pg_cancel_backend(7)')).toEqual([[false]]);
  expect(alice.notices).toEqual(['PID 7 is not a client of Sluice']);
  for (const sql of [`SELECT pg_terminate_backend(${bob.pid})`, `SELECT pg_cancel_backend(${bob.pid} + 0)`]) {
    await expect(alice.query(sql)).rejects.toMatchObject({ sqlState: '42501' });
  }
  const sql = "SELECT pid, pg_terminate_backend(pid) FROM hg_stat_activity WHERE usename = 'bob'";
  expect(await alice.query(sql)).toEqual([]);
  expect(await admin.query(sql)).toEqual([[bob.pid, true]]);
  expect([admin, alice, other, bob].map(({ signals }) => signals)).toEqual([[], [], ['cancel'], ['terminate']]);
});

test('a query that DuckDB would run on other clients than PostgreSQL would signals nobody', async () => {
  const { admin, connect } = await openCatalog();
  const clients = [admin, connect('bob'), connect('bob')];
  const bobs = "FROM hg_stat_activity WHERE usename = 'bob'";
  for (const sql of [
    `SELECT pg_terminate_backend(pid) ${bobs} ORDER BY pid LIMIT 1`,
    `SELECT (SELECT "PG_CANCEL_BACKEND"(pid) ${bobs} ORDER BY pid FETCH FIRST 1 ROW ONLY)`,
    `SELECT count(*) FROM (SELECT pg_terminate_backend(pid) ${bobs}) AS ended`,
    "SELECT pid FROM hg_stat_activity WHERE usename IN (SELECT 'bob') AND pg_terminate_backend(pid)",
  ]) {
    await expect(admin.query(sql), sql).rejects.toMatchObject({ sqlState: '0A000' });
  }
  const first = `WITH oldest AS (SELECT pid ${bobs} ORDER BY pid LIMIT 1)
    SELECT 1 IS DISTINCT FROM 2, count(*) FILTER (WHERE pg_terminate_backend(pid)) FROM oldest`;
  expect(await admin.query(first)).toEqual([[true, 1n]]);
  expect(clients.map(({ signals }) => signals)).toEqual([[], ['terminate'], []]);
});

test('digests and queues count every statement, with percentiles, in bounded memory', async () => {
  const { admin, catalog, config } = await openCatalog();
  config.queryLog.minDurationMs = Number.POSITIVE_INFINITY;
  const run = await runOf('SELECT 1', { placement, arrivedAt: 0 });
  for (let ms = 1; ms <= 1000; ms++) catalog.record(admin, run, ms);
  for (let i = 0; i < 3 * MAX_DIGESTS; i++) {
    catalog.record(admin, { ...run, placement: undefined, statement: { ...run.statement, digest: `d${i}` } }, 1);
  }
  const [[kept, calls]] = await admin.query('SELECT count(digest), sum(calls) FROM sluice.digests');
  expect(kept).toBeLessThanOrEqual(MAX_DIGESTS);
  expect(Number(calls)).toBe(3 * MAX_DIGESTS + 1000);
  for (const table of ['sluice.digests', 'sluice.queues']) {
    const sql = `SELECT mean_ms, max_ms, p50_ms BETWEEN 465 AND 535, p99_ms > 920 FROM ${table} WHERE calls = 1000`;
    expect(await admin.query(sql)).toEqual([[500.5, 1000, true, true]]);
  }
});
