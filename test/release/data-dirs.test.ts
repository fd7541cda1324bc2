import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { keptPassword } from '../../src/accounts/embedded-password.js';
import { readPlace } from '../../src/cluster/place-file.js';
import { readReigns } from '../../src/servers/reigns-file.js';
import { startGateway } from '../support/gateway.js';
import { freePort } from '../support/ports.js';
import { runProgram } from '../support/run-program.js';
import { scratch } from '../support/scratch.js';
import { eventually } from '../support/wait.js';

const KEPT = join(import.meta.dirname, 'data-dirs');

// Each was left by kill -9 of that release. Its warehouse `shop` and the Parquet files under its view are gone.
test.for(readdirSync(KEPT))('the data directory %s opens whole', async (name) => {
  const { dir, remove } = scratch();
  await runProgram('tar', ['-xzf', join(KEPT, name), '-C', dir]);
  const gateway = await startGateway({
    dataDir: dir,
    set: {
      'warehouse.shop.url': `postgres://postgres@127.0.0.1:${await freePort()}/postgres`,
      'query-log.retention': '3650d',
      'hetu.heuristicindex.filter.enabled': true,
      'hetu.heuristicindex.filter.cache.preload-indices': 'ALL',
    },
  });
  onTestFinished(() => gateway.stop().then(remove));
  const rows = async (sql: string) => (await gateway.query(sql)).map((row) => Object.values(row).join(' '));

  expect(await rows('SELECT count(*), max(body) FROM notes')).toEqual(['101 only in the log']);
  expect(await rows('EXPLAIN SELECT count(*) FROM notes')).toContain('Query Queue: init_warehouse.reports(of_notes)');
  expect(
    await rows(
      "SELECT property_key, property_value FROM hologres.hg_query_queues WHERE query_queue_name = 'reports' ORDER BY 1",
    ),
  ).toEqual(['max_concurrency 2', 'max_queue_size 10', 'query_max_memory 1GB', 'queue_timeout_ms -1']);
  expect(await rows('SELECT start_time, extra_slots, time_zone FROM sluice.elastic_plans')).toEqual([
    '22:00 4 Europe/Paris',
  ]);
  expect(await rows('SELECT usename, warehouse_name FROM sluice.user_warehouses')).toEqual(['analyst shop']);
  await eventually(() => rows('SELECT table_name, strategy, pending_rows FROM sluice.counters'), ['posts window 1']);
  const indexes = await gateway.query('SHOW INDEX');
  expect(indexes.map(({ kind, cached }) => `${kind} ${cached}`)).toEqual(['bitmap true', 'bloom true', 'minmax true']);

  const failed = "SELECT digest, query FROM hologres.hg_query_log WHERE status = 'FAILED' ORDER BY query_id LIMIT 1";
  const [{ digest, query }] = await gateway.query(failed);
  expect(await rows(`EXPLAIN ${query}`)).toContain(`Query Digest: ${digest}`);
  expect(await keptPassword(dir)).toBe('8a143c585acc2acea197fbbe1897f636');
  expect(await readPlace(dir)).toEqual({ rank: 0, size: 2 });
  expect(Object.values(await readReigns(dir))).toMatchObject([{ term: 0, lineage: { timeline: 1 } }]);
  expect(gateway.output).not.toMatch(/damaged|history/);
});
