import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { beforeAll, expect, test } from 'vitest';
import { eventually } from '../support/wait.js';
import { ENABLED, useLake } from './lake.js';

const CACHE = 'hetu.heuristicindex.filter.cache';
const STORE = 'hetu.heuristicindex.indexstore';
const BY_ID = 'SELECT colour FROM events WHERE id = 12';
const BY_DAY = "SELECT count(*) FROM events WHERE day = '2024-01-02'";
const BY_COLOUR = "SELECT count(*) FROM events WHERE colour = 'shade 1'";

const lake = useLake();
const stored = (...path: string[]): string => join(lake.dir, 'data', 'indexes', ...path);
const isCached = async (index: string): Promise<boolean> => (await lake.status(index)).cached === 'true';

beforeAll(async () => {
  await lake.view('events');
  await lake.on.ok(
    'CREATE INDEX ids USING bloom ON events (id)',
    'CREATE INDEX days USING minmax ON events (day)',
    'CREATE INDEX colours USING bitmap ON events (colour)',
  );
});

test('after a crash a preloaded index acts at once, and no query waits for another', async () => {
  await lake.start({ [`${CACHE}.preload-indices`]: 'Days,absent', [`${CACHE}.loading-delay`]: '1h' });
  expect(await lake.explain(BY_DAY)).toEqual(['Index days: 1 of 4 files']);
  expect(await lake.on.value(BY_ID)).toBe('red');
  expect(await lake.explain(BY_ID)).toEqual([]);
  expect(await lake.status('ids')).toMatchObject({ status: 'ready', cached: 'false' });
  expect(lake.gateway.output).toMatch(/"index":"absent".*does not exist/);
});

test('an index is loaded behind the query that missed it, and leaves memory when its time is up', async () => {
  await lake.start({ [`${CACHE}.loading-delay`]: '1ms', [`${CACHE}.ttl`]: '500ms' });
  expect(await lake.explain(BY_COLOUR)).toEqual([]);
  await eventually(() => lake.explain(BY_COLOUR), ['Index colours: 1 of 4 files']);
  await eventually(() => isCached('colours'), false);
});

test('the memory limit evicts the index that was used longest ago', async () => {
  const limit = { [`${CACHE}.loading-delay`]: '0ms', [`${CACHE}.max-memory`]: '3kB' };
  await lake.start(limit);
  expect(await lake.explain(BY_DAY)).toEqual(['Index days: 1 of 4 files']);
  expect(await lake.explain(BY_COLOUR)).toEqual(['Index colours: 1 of 4 files']);
  expect([await isCached('days'), await isCached('colours')]).toEqual([false, true]);
  expect(await lake.metric('file_index_cache_bytes')).toBeLessThanOrEqual(3072);
  await lake.write(
    'events/large.parquet',
    "SELECT range + 100 AS id, 'red' AS colour, DATE '2024-02-01' AS day FROM range(2000)",
  );
  await lake.on.ok('UPDATE INDEX ids');
  expect(await lake.explain(BY_ID)).toEqual([]);
  expect(await lake.status('ids')).toMatchObject({ status: 'unused', detail: expect.stringContaining('max-memory') });
  rmSync(join(lake.files, 'events/large.parquet'));
});

test('a damaged index is reported and ignored until it is built again', async () => {
  const flipped = readFileSync(stored('ids', 'index.bin'));
  flipped.writeUInt8(flipped.readUInt8(flipped.length - 40) ^ 1, flipped.length - 40);
  writeFileSync(stored('ids', 'index.bin'), flipped);
  const newer = readFileSync(stored('days', 'index.bin'));
  newer.writeUInt32LE(2, 8);
  writeFileSync(stored('days', 'index.bin'), newer);
  writeFileSync(stored('colours', 'definition.json'), '{"format":');
  await lake.start({ [`${CACHE}.preload-indices`]: 'ALL' });
  expect(await lake.metric('file_indexes_damaged')).toBe(3);

  for (const [index, sql, answer, reason] of [
    ['ids', BY_ID, 'red', 'index.bin does not match its checksum'],
    ['days', BY_DAY, '10', 'index.bin has format 2, and this release reads 1'],
    ['colours', BY_COLOUR, '5', 'definition.json is not JSON'],
  ] as const) {
    expect([await lake.on.value(sql), await lake.explain(sql)]).toEqual([answer, []]);
    expect(await lake.status(index)).toMatchObject({ status: 'damaged', detail: expect.stringContaining(reason) });
    expect(lake.gateway.output).toMatch(new RegExp(`"level":40.*${reason}.*damaged`));
  }
  expect(await lake.on.error('UPDATE INDEX colours')).toBe('XX002');
  await lake.on.ok('UPDATE INDEX ids', 'DROP INDEX days, colours');
  expect(await lake.explain(BY_ID)).toEqual(['Index ids: 1 of 4 files']);
  expect(await lake.metric('file_indexes_damaged')).toBe(0);
  expect(readdirSync(stored())).toEqual(['ids']);
});

test('a profile moves the store, and only the file can switch indexes on', async () => {
  const configFile = join(lake.dir, 'sluice.properties');
  mkdirSync(join(lake.dir, 'filesystem'));
  writeFileSync(join(lake.dir, 'filesystem/nas.properties'), 'fs.client.type=local\nfs.local.directory=mounted\n');
  writeFileSync(configFile, `${STORE}.filesystem.profile=nas\n`);
  await lake.start({}, configFile);
  const created = await lake.on.ok('CREATE INDEX moved USING minmax ON events (id)');
  expect(created.field('NoticeResponse', 'M')).toContain(`${ENABLED}=true`);
  expect(readdirSync(join(lake.dir, 'mounted/indexes/moved')).sort()).toEqual(['definition.json', 'index.bin']);
  await lake.off.query('SET SESSION heuristicindex_filter_enabled = true');
  expect([await lake.explain(BY_ID), await lake.explain(BY_ID, lake.off)]).toEqual([[], []]);

  writeFileSync(configFile, `${STORE}.filesystem.profile=nas\n${ENABLED}=true\n`);
  lake.gateway.reload();
  await eventually(() => lake.explain(BY_ID), ['Index moved: 1 of 4 files']);
});

test('a URI names the store, and one that cannot be written fails the statement alone', async () => {
  const store = join(lake.dir, 'my store');
  await lake.start({ [`${STORE}.uri`]: pathToFileURL(store).href });
  await lake.on.ok('CREATE INDEX "../up" USING bloom ON events (id)');
  expect(existsSync(join(store, '%2e%2e%2fup', 'index.bin'))).toBe(true);
  writeFileSync(join(store, 'blocked'), 'not a folder');
  expect((await lake.on.query('CREATE INDEX blocked USING bloom ON events (id)')).errorText).toContain(store);
  expect((await lake.on.ok('SHOW INDEX')).column).toEqual(['../up']);
});
