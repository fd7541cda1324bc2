import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { loadConfig } from '../../src/config/load.js';
import { propertyRows } from '../../src/config/property-rows.js';
import { ENGINE_PROPERTIES } from '../../src/config/registry/engine/index.js';
import { findEngineNotes } from '../../src/config/warnings.js';
import { dir, load, problems } from './files.js';

const TRINO = 'warehouse.init_warehouse.url=trino://u@h/c';
const POSTGRES = 'warehouse.init_warehouse.url=postgres://u@h/d';

function profile(name: string, content: string): void {
  mkdirSync(join(dir, 'filesystem'), { recursive: true });
  writeFileSync(join(dir, 'filesystem', `${name}.properties`), content);
}
profile('shared', 'fs.client.type=local');

const effectOf = (name: string, ...lines: string[]) =>
  propertyRows(load(lines.join('\n'))).find((row) => row.name === name)?.effect;

/** Each name with a value that is accepted, and then those that are not. */
const VALUES = `
  join-distribution-type broadcast replicated
  redistribute-writes true yes
  stack-trace-visible true 1
  openlookeng.admins ann,bob
  http-header.content-security-policy default-src
  http-header.referrer-policy no-referrer
  http-header.x-content-type-options nosniff
  http-header.x-frame-options sameorigin
  http-header.x-permitted-cross-domain-policies none
  http-header.x-xss-protection 0
  query.max-memory-per-node 1GB 1024 -1GB
  query.max-total-memory-per-node 2GB 2G
  query.max-memory 20GB 0B
  query.max-total-memory 40GB lots
  memory.heap-headroom-per-node 0B 30%
  experimental.spill-enabled true on
  experimental.spill-order-by true 0
  experimental.spill-window-operator false 0
  experimental.spill-reuse-tablescan true 0
  experimental.spiller-spill-path /a,/b
  experimental.spiller-max-used-space-threshold 0.9 90 -0.1 0,9
  experimental.spiller-threads 4 0
  experimental.max-spill-per-node 100GB 100
  experimental.query-max-spill-per-node 100GB 100
  experimental.aggregation-operator-unspill-memory-limit 4MB 4
  experimental.spill-threshold-reuse-tablescan 10 10MB -1
  experimental.spill-compression-enabled true lz4
  experimental.spill-encryption-enabled true aes
  exchange.client-threads 1 0
  exchange.concurrent-request-multiplier 1 0 1.5
  exchange.max-buffer-size 32MB 32
  exchange.max-response-size 1MB 1023kB
  sink.max-buffer-size 32MB 32
  task.concurrency 16 0 3 24
  task.http-response-threads 1 0
  task.http-timeout-threads 1 0
  task.info-update-interval 10s 0ms 11s 3
  task.max-partial-aggregation-memory 16MB 16
  task.max-worker-threads 8 0
  task.min-drivers 16 0
  task.writer-count 1 0 6
  node-scheduler.max-splits-per-node 100 0
  node-scheduler.max-pending-splits-per-task 10 0
  node-scheduler.min-candidates 1 0
  node-scheduler.network-topology flat ring
  optimizer.dictionary-aggregation true t
  optimizer.optimize-hash-generation true t
  optimizer.optimize-metadata-queries true t
  optimizer.push-aggregation-through-join true t
  optimizer.push-table-write-through-union true t
  optimizer.join-reordering-strategy eliminate_cross_joins cost_based
  optimizer.max-reordered-joins 2 1
  hetu.query-pushdown false no
  optimizer.reuse-table-scan true t
  optimizer.cte-reuse-enabled true t
  regex-library RE2J PCRE
  re2j.dfa-states-limit 2147483647 1 2147483648
  re2j.dfa-retries 0 -1
  hetu.heuristicindex.filter.enabled true t
  hetu.heuristicindex.filter.cache.max-memory 10GB 10
  hetu.heuristicindex.filter.cache.soft-reference false f
  hetu.heuristicindex.filter.cache.ttl 24h 24
  hetu.heuristicindex.filter.cache.loading-threads 10 0
  hetu.heuristicindex.filter.cache.loading-delay 10s 10
  hetu.heuristicindex.filter.cache.preload-indices ALL
  hetu.heuristicindex.indexstore.uri /opt/hetu/indices/
  hetu.heuristicindex.indexstore.filesystem.profile shared missing
  hetu.executionplan.cache.enabled true t
  hetu.executionplan.cache.limit 10000 0
  hetu.executionplan.cache.timeout 86400000 0
  hetu.split-cache-map.enabled true t
  hetu.split-cache-map.state-update-interval 2s 2
  auto-vacuum.enabled true t
  auto-vacuum.scan.interval 15s 14s 25h
  auto-vacuum.scan.threads 16 0 17
  cte.cte-max-queue-size 1024 0
  cte.cte-max-prefetch-queue-size 512 0
  snapshot_enabled true TASK
  hetu.experimental.snapshot.profile shared missing ../shared shared.properties
  hetu.snapshot.maxRetries 0 -1 127
  hetu.snapshot.retryTimeout 10m 10`
  .trim()
  .split('\n')
  .map((line) => line.trim().split(' ') as [name: string, good: string, ...bad: string[]]);

describe("openLooKeng's 81 properties", () => {
  test('load together, and sluice.properties shows each with its line', () => {
    expect(new Set(VALUES.map(([name]) => name)).size).toBe(81);
    expect(VALUES.map(([name]) => name)).toEqual(expect.arrayContaining(Object.keys(ENGINE_PROPERTIES)));
    const rows = propertyRows(load(VALUES.map(([name, good]) => `${name}=${good}`).join('\n')));
    const lines = VALUES.map(([name]) =>
      rows
        .find((row) => row.name === name)
        ?.source.split(':')
        .at(-1),
    );
    expect(lines).toEqual(VALUES.map((_, at) => `${at + 1}`));
  });

  test('refuse a value of the wrong type or out of bounds', () => {
    for (const [name, , ...bad] of VALUES) {
      for (const value of bad) {
        expect(problems(`${name}=${value}`)).toEqual([expect.stringContaining(`f:1: ${name}=${value}: `)]);
      }
    }
  });
});

describe('cross-checks', () => {
  test.each([
    [
      'query.max-memory-per-node=2GB\nquery.max-total-memory-per-node=1GB',
      '2GB may not be more than query.max-total-memory-per-node (1GB)',
    ],
    ['query.max-memory=2GB\nquery.max-total-memory=1GB', '2GB may not be more than query.max-total-memory (1GB)'],
    ['experimental.spill-enabled=true', 'needs experimental.spiller-spill-path'],
    ['experimental.spill-enabled=true\nexperimental.spiller-spill-path=', 'needs experimental.spiller-spill-path'],
    [
      'node-scheduler.max-pending-splits-per-task=20\nnode-scheduler.max-splits-per-node=15',
      '(20) may not be more than',
    ],
    ['node-scheduler.max-splits-per-node=5', '(10) may not be more than'],
    [`snapshot_enabled=true\n${TRINO}`, 'needs hetu.experimental.snapshot.profile'],
    ['trino.heap-size=1GB\nquery.max-memory-per-node=1GB', 'must be at least 1463MB'],
    ['spill-enabled=true\nexperimental.spill-enabled=false', "also sets Trino's spill-enabled"],
  ])('refuse %j', (content, reason) => {
    expect(problems(content)).toEqual([expect.stringMatching(/^f:1: /)]);
    expect(problems(content)[0]).toContain(reason);
  });

  test.each(['query.max-memory=50GB\nquery.max-total-memory=50GB', `snapshot_enabled=true\n${POSTGRES}`])(
    'accept %j',
    (content) => expect(problems(content)).toEqual([]),
  );

  test('a profile on HDFS is refused with what to do instead', () => {
    profile('hdfs', 'fs.client.type=hdfs\nhdfs.authentication.type=NONE');
    expect(problems('hetu.experimental.snapshot.profile=hdfs')[0]).toContain('no HDFS client; mount the file system');
  });
});

describe('the effect of a line', () => {
  test('says whether Trino must restart, and under which name it hears of the value', () => {
    expect(effectOf('task.min-drivers', TRINO)).toContain('trino-config writes it, and Trino must restart');
    expect(effectOf('optimizer.push-aggregation-through-join', TRINO)).toContain(
      'carries it as push_aggregation_through_outer_join, so Trino need not restart',
    );
    expect(effectOf('experimental.spill-order-by', TRINO)).toContain('Trino refuses it');
  });

  test('speaks only of the configured warehouses', () => {
    const name = 'optimizer.max-reordered-joins';
    expect(effectOf(name, POSTGRES)).toMatch(/^PostgreSQL: (?!.*Trino:)/);
    expect(effectOf(name, TRINO)).toMatch(/^Trino: (?!.*PostgreSQL:)/);
    expect(effectOf(name, TRINO, 'warehouse.b.url=postgres://u@h/d')).toMatch(/Trino: .*PostgreSQL: /);
  });

  test('is a note in the log where there is one, and else a warning', () => {
    const log = (...lines: string[]) => {
      const { config, settings, warnings } = load(lines.join('\n'));
      return { notes: findEngineNotes(config, settings), warnings };
    };
    const holds = (text: string) => [expect.stringContaining(`:1: re2j.dfa-retries: ${text}`)];
    const line = 're2j.dfa-retries=1';
    expect(log(line, POSTGRES)).toEqual({
      notes: [],
      warnings: holds('Has no effect, because no warehouse is Trino.'),
    });
    expect(log(line, TRINO)).toEqual({
      notes: [],
      warnings: holds('Has no effect, because regex-library is not RE2J.'),
    });
    expect(log(line, TRINO, 'regex-library=RE2J')).toEqual({
      notes: [...holds('Trino: '), expect.any(String)],
      warnings: [],
    });
  });
});

describe("a server's own lines", () => {
  test("the manual's example loads", () => {
    const { config, warnings } = load(
      readFileSync(new URL('../../docs/examples/openlookeng.properties', import.meta.url)),
    );
    expect(config).toMatchObject({ httpPort: 6480, engine: { 'query.max-memory': 2 ** 31 } });
    expect(warnings[0]).toContain("belongs to openLooKeng's web interface");
  });

  test.each([
    ['coordinator=true', 'Says which role a server has'],
    ['discovery.uri=http://example.net:8080', 'find their coordinator'],
    ['http-server.http.port=8080', "The gateway's own is http-port"],
    ['node.id=ffffffff-ffff', 'an id of its own'],
    ['hetu.multiple-coordinator.enabled=true', 'Has no effect, because it belongs to'],
    ['optimizer.push-limit-down=true', 'Trino has no property of that name'],
    ['plugin.dir=/opt/openlookeng/plugin', 'is a path on the old server'],
    ['exchange.http-client.idle-timeout=1m', 'hands it on, unchecked, to every node'],
    ['scheduler.http-client.idle-timeout=1m', 'hands it on, unchecked, to the coordinator'],
    ['experimental.memory-revoking-target=0.4', 'hands it on as memory-revoking-target'],
  ])('%s is explained', (line, effect) => {
    expect(effectOf(line.replace(/=.*/, ''), line)).toContain(effect);
  });

  test('keep their secrets', () => {
    const lines = 'http-server.https.keystore.key=hunter2\ninternal-communication.shared-secret=hunter2';
    expect(JSON.stringify(propertyRows(load(lines)))).not.toContain('hunter2');
  });

  test('a typing error is still one', () => {
    expect(problems('query.max-memroy=1GB')).toEqual([
      'f:1: query.max-memroy: unknown property; the nearest is query.max-memory',
    ]);
    expect(problems('coordinater=true')).toEqual(['f:1: coordinater: unknown property; the nearest is coordinator']);
    expect(problems('query.max-scan-physical-bytes=1TB')[0]).toContain(
      'write trino.config.query.max-scan-physical-bytes',
    );
  });
});

test('a memory limit that no statement could reserve gets a warning', () => {
  const overrides = Object.entries({ 'query.max-memory': '2GB', 'warehouse.init_warehouse.node-memory': '1GB' });
  expect(loadConfig({ overrides }).warnings).toEqual([
    expect.stringMatching(/^query.max-memory = 2GB is more than warehouse/),
  ]);
});
