import { appendFileSync, readdirSync, readFileSync, rmSync, truncateSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { MAX_LOG_BYTES } from '../../src/catalog/query-log/segments.js';
import { openCatalog, runOf } from './support.js';

const logged = (client, columns) => client.query(`SELECT ${columns} FROM hologres.hg_query_log ORDER BY query_id`);
const directoryOf = (config) => join(config.dataDir, 'query-log');
const filesOf = (config) => readdirSync(directoryOf(config)).map((name) => join(directoryOf(config), name));
const onDisk = (config) =>
  filesOf(config)
    .map((file) => readFileSync(file, 'utf8'))
    .join('');

test('keeps what was slow, waited or failed, and shows it at once', async () => {
  const { admin } = await openCatalog();
  const placement = { warehouse: 'init_warehouse', queue: 'q', classifier: 'c' };
  await admin.finish('SELECT 1', 1);
  await admin.finish('SELECT 2', 149.5, { sequence: 2 });
  await admin.finish('SELECT 3', 4.5, { sequence: 3, queuedMs: 0.2, placement });
  await admin.finish('SELECT 4', 0.5, { sequence: 4, error: { sqlState: '22012', message: 'no' } });
  expect(await logged(admin, 'query, duration, status, message, classifier_name, queue_time_ms')).toEqual([
    ['SELECT 2', 150n, 'SUCCESS', null, null, 0n],
    ['SELECT 3', 5n, 'SUCCESS', null, 'c', 1n],
    ['SELECT 4', 1n, 'FAILED', 'no', null, 0n],
  ]);
});

test('survives a crash in mid-line, with new ids even if the clock went back', async () => {
  const { admin, config } = await openCatalog();
  await admin.finish('SELECT 1', 500);
  await vi.waitFor(() => expect(onDisk(config)).toContain('SELECT 1'), 5000);
  appendFileSync(filesOf(config)[0], '{"query_id":"12","query":"SEL');
  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() - 3_600_000 });
  onTestFinished(() => void vi.useRealTimers());
  const restarted = await openCatalog(config);
  await restarted.admin.finish('SELECT 2', 500);
  const rows = await logged(restarted.admin, 'query, query_id');
  expect(rows.map(([query]) => query)).toEqual(['SELECT 1', 'SELECT 2']);
  expect(rows[1][1]).toBeGreaterThan(rows[0][1]);
});

test('passwords, redacted values and the tail of a huge text never reach the disk', async () => {
  const { admin, config } = await openCatalog();
  const failure = (message) => ({ error: { sqlState: '42601', message } });
  await admin.finish("ALTER ROLE a PASSWORD 'hunter2' x", 1, failure(`syntax error at or near "'hunter2'"`));
  for (const pad of ['', ' ']) await admin.finish(`SELECT ${pad}'${'😀'.repeat(50_000)}', 'tail'`, 500);
  config.queryLog.redactLiterals = true;
  await admin.finish("SELECT 'private'::int", 1, failure('invalid input: private'));
  const fallback = 'not on replica db-2:5432: relation "private" does not exist';
  await admin.finish("SELECT 'private'::regclass FROM t", 500, { detour: { fallback } });
  expect(await logged(admin, 'status')).toHaveLength(5);
  expect(onDisk(config)).not.toMatch(/hunter2|private|'tail'/);
});

test('entries past the retention are hidden, and old or excess files are removed', async () => {
  const { admin, catalog, config } = await openCatalog();
  await admin.finish('SELECT 1', 500, { arrivedAt: performance.now() - 2 * config.queryLog.retentionMs });
  expect(await logged(admin, 'query')).toEqual([]);
  const [huge, recent, old] = [1, 2, 3].map((n) =>
    join(directoryOf(config), `v1-${'0'.repeat(19)}-00000000${n}.jsonl`),
  );
  for (const file of [huge, recent, old]) writeFileSync(file, '\n');
  truncateSync(huge, MAX_LOG_BYTES);
  utimesSync(old, 0, 0);
  catalog.reload();
  await catalog.close();
  expect(filesOf(config).slice(0, -1)).toEqual([recent]);
});

test('a failing disk or a flood costs only entries, which are counted', async () => {
  const { admin, catalog, config } = await openCatalog();
  const status = async () => (await admin.query('SELECT written, dropped, last_error FROM sluice.query_log_status'))[0];
  rmSync(directoryOf(config), { recursive: true });
  writeFileSync(directoryOf(config), '');
  await admin.finish('SELECT 1', 500);
  await vi.waitFor(async () => expect(await status()).toEqual([0n, 1n, 'EEXIST']), 10_000);
  rmSync(directoryOf(config));
  const run = await runOf(`SELECT '${'x'.repeat(16_000)}'`, { queuedMs: 1 });
  for (let i = 0; i < 2000; i++) catalog.record(admin, run, run.arrivedAt);
  const [[count]] = await admin.query('SELECT count(*) FROM hologres.hg_query_log');
  expect(count).toBeGreaterThan(900);
  expect(count).toBeLessThan(1100);
  expect(await status()).toEqual([count, 2001n - count, null]);
});
