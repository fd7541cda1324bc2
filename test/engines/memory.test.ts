import { mkdirSync, readdirSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type pg from 'pg';
import { afterAll, afterEach, beforeAll, describe, expect, test } from 'vitest';
import { type Gateway, startGateway } from '../support/gateway.js';
import { scratch } from '../support/scratch.js';
import { eventually } from '../support/wait.js';

/** About 140 MB of rows in order, of which only the last is sent. */
const SORT = "SELECT i, repeat('x', 200) || i AS s FROM range(600000) t(i) ORDER BY i * 7919 % 600011 OFFSET 599999";
const ENDLESS_SORT = SORT.replace('600000', '25000000000');
const MB = 2 ** 20;

const { dir, remove } = scratch();
const [configFile, spillPath, files] = ['sluice.properties', 'spill', 'files'].map((name) => join(dir, name));
const BASE = {
  // Each thread needs memory of its own to spill.
  'task.max-worker-threads': 2,
  'experimental.spiller-spill-path': spillPath,
  'experimental.spiller-max-used-space-threshold': 1,
  'embedded.allowed-directories': files,
};
let gateway: Gateway;
let admin: pg.Client;
let clients: pg.Client[] = [];
let reloads = 0;

const one = async (sql: string, client = admin) => Object.values((await client.query(sql)).rows[0] ?? {})[0];
const failure = (sql: string, client = admin) =>
  client.query(sql).then(
    () => 'no error',
    (error) => `${error.code} ${error.message}`,
  );
const setting = (name: string, client = admin) =>
  one(`SELECT value FROM duckdb_settings() WHERE name = '${name}'`, client);
const plan = async (sql: string) => (await admin.query(`EXPLAIN ${sql}`)).rows.map(Object.values).join('\n');
const memory = async () =>
  (await admin.query('SELECT reserved_bytes::int AS reserved, waiting FROM sluice.memory')).rows[0];

function spilledBytes(): number {
  const names = readdirSync(spillPath, { recursive: true }) as string[];
  const stats = names.map((name) => statSync(join(spillPath, name), { throwIfNoEntry: false }));
  return stats.reduce((sum, each) => sum + (each?.isFile() ? each.size : 0), 0);
}

function write(properties: object): void {
  const lines = Object.entries({ ...BASE, ...properties }).map(([name, value]) => `${name}=${value}\n`);
  writeFileSync(configFile, lines.join(''));
}

async function reload(properties: object): Promise<void> {
  const mark = String(1000 + ++reloads);
  write({ ...properties, 'max-clients': mark });
  gateway.reload();
  await eventually(() => one("SELECT value FROM sluice.properties WHERE name = 'max-clients'"), mark);
}

async function connect(...statements: string[]): Promise<pg.Client> {
  const client = await gateway.connect();
  clients.push(client);
  for (const sql of statements) await client.query(sql);
  return client;
}

const pidOf = (client: pg.Client): number => (client as unknown as { processID: number }).processID;
const cancel = (client: pg.Client) => admin.query(`SELECT pg_cancel_backend(${pidOf(client)})`);

beforeAll(async () => {
  write({});
  gateway = await startGateway({ configFile });
  admin = await gateway.connect();
});
afterEach(async () => {
  for (const client of clients) client.connection.stream.destroy();
  clients = [];
  await eventually(memory, { reserved: 0, waiting: 0 });
});
afterAll(async () => {
  await gateway.stop();
  await remove();
});

describe('a limit', () => {
  test('fails a query that may not spill, and the same query finishes with spill', async () => {
    await reload({ 'query.max-memory-per-node': '64MB', 'experimental.spill-enabled': false });
    expect(await failure(SORT)).toBe(
      '53200 the query exceeded its memory limit (query.max-memory-per-node = 64MB, experimental.spill-enabled = false)',
    );
    expect(spilledBytes()).toBe(0);
    await reload({ 'query.max-memory-per-node': '64MB', 'experimental.spill-enabled': true });
    expect(await failure(SORT)).toBe('no error');
  });

  test.each(['query_max_memory', 'query_max_total_memory', 'query_max_total_memory_per_node'])(
    'in %s holds for its session only',
    async (name) => {
      await reload({ 'experimental.spill-enabled': false });
      const client = await connect(`SET ${name} = '24MB'`);
      expect(await setting('memory_limit', client)).toBe('24.0 MiB');
      expect(await failure(SORT, client)).toContain(`(${name.replace('_', '.').replaceAll('_', '-')} = 24MB`);
      expect(await failure(SORT)).toBe('no error');
    },
  );

  test('of the instance is the sum of those that run, and at most the memory less the headroom', async () => {
    await reload({ 'warehouse.init_warehouse.node-memory': '300MB', 'memory.heap-headroom-per-node': '100MB' });
    await eventually(() => setting('memory_limit'), '200.0 MiB');
    const [first, second] = [
      await connect("SET query_max_memory = '40MB'"),
      await connect("SET query_max_memory = '24MB'"),
    ];
    const running = failure('SELECT max(i) FROM range(100000000000) t(i)', first);
    await eventually(() => setting('memory_limit', second), '64.0 MiB');
    await cancel(first);
    await running;
    expect(await setting('memory_limit', second)).toBe('24.0 MiB');
  });

  test("counts the rows that wait for a slow reader in the total, but never fails a write's", async () => {
    await reload({ 'query.max-memory': '64MB', 'query.max-total-memory': '65537kB', 'sink.max-buffer-size': '8MB' });
    const read = async (sql: string, hasRun: string) => {
      const client = await connect();
      const socket = client.connection.stream.pause();
      const outcome = failure(sql, client);
      await eventually(() => one(hasRun), true);
      socket.resume();
      return outcome;
    };
    const rows = "SELECT repeat('x', 1000) || i FROM range(20000) t(i)";
    const hasFailed = "SELECT count(*) > 0 FROM hologres.hg_query_log WHERE message LIKE '%unread rows%'";
    expect(await read(rows, hasFailed)).toMatch(
      /^53200 .*\(query.max-total-memory = 65537kB, less query.max-memory = 64MB\)/,
    );
    await admin.query('CREATE TABLE written (s text)');
    expect(await read(`INSERT INTO written ${rows} RETURNING s`, 'SELECT count(*) > 0 FROM written')).toBe('no error');
    const inWith = `WITH gone AS (/* all */ DELETE FROM written RETURNING s) SELECT s FROM gone`;
    expect(await read(inWith, 'SELECT count(*) = 0 FROM written')).toBe('no error');
    await admin.query('DROP TABLE written');
  });

  test('leaves out what other sessions keep in memory, and never applies to a checkpoint', async () => {
    await reload({ 'query.max-memory': '1MB', 'experimental.spill-enabled': false });
    const log = join(gateway.dataDir, 'sluice.duckdb.wal');
    await admin.query('CREATE TABLE kept (s text)');
    for (let count = 0; count < 6; count++) {
      await admin.query('INSERT INTO kept SELECT repeat(md5(i::text), 30) FROM range(4000) t(i)');
    }
    await eventually(() => (statSync(log, { throwIfNoEntry: false })?.size ?? 0) < 16 * MB, true);
    expect(await failure('FROM checkpoint()')).toMatch(/^42501/);
    expect(await failure('EXPLAIN ANALYZE CHECKPOINT')).toMatch(/^0A000/);
    await admin.query('CHECKPOINT');
    expect(await one('SELECT count(*)::int FROM kept')).toBe(24_000);
    await admin.query('DROP TABLE kept');
  });
});

describe('admission', () => {
  const ROOM_FOR_ONE = {
    'warehouse.init_warehouse.node-memory': '150MB',
    'memory.heap-headroom-per-node': '50MB',
    'query.max-memory-per-node': '64MB',
  };

  test('makes a statement wait for memory, until its turn, a cancel or its timeout', async () => {
    await reload(ROOM_FOR_ONE);
    const holder = await connect('BEGIN', 'SELECT 1');
    const [cancelled, patient] = [await connect(), await connect()];
    const outcomes = [cancelled, patient].map((client) => failure('SELECT 2', client));
    await eventually(memory, { reserved: 64 * MB, waiting: 2 });
    const metrics = await (await fetch(`http://${gateway.host}:${gateway.httpPort}/metrics`)).text();
    for (const [name, value] of Object.entries({ budget_bytes: 100 * MB, reserved_bytes: 64 * MB, waiting: 2 })) {
      expect(metrics).toContain(`sluice_memory_${name}{warehouse="init_warehouse"} ${value}\n`);
    }
    await cancel(cancelled);
    expect(await outcomes[0]).toMatch(/^57014/);
    await holder.query('COMMIT');
    expect(await outcomes[1]).toBe('no error');

    await admin.query("CALL hg_set_query_queue_property('default_queue', 'queue_timeout_ms', '50')");
    await holder.query('BEGIN; SELECT 1');
    expect(await failure('SELECT 3', patient)).toMatch(/^57014 .*waiting for memory: query.max-memory-per-node = 64MB/);
    await patient.query("SET query_max_memory_per_node = '32MB'");
    expect(await failure('SELECT 4', patient)).toBe('no error');
    await admin.query("CALL hg_set_query_queue_property('default_queue', 'queue_timeout_ms', '-1')");
  });

  test('refuses at once what can never fit, also within a transaction', async () => {
    await reload({ 'warehouse.init_warehouse.node-memory': '100MB' });
    const client = await connect("SET query_max_memory = '1GB'");
    const refusal =
      '53000 the statement reserves more memory than warehouse init_warehouse has (query.max-memory = 1GB, ' +
      'warehouse.init_warehouse.node-memory = 100MB, less memory.heap-headroom-per-node = 30MB)';
    expect(await failure('SELECT 1', client)).toBe(refusal);
    for (const sql of [
      "SET query_max_memory = '20MB'",
      'BEGIN',
      'SELECT 1',
      "SET query_max_memory = '50MB'",
      'SELECT 1',
    ]) {
      await client.query(sql);
    }
    expect(await memory()).toEqual({ reserved: 50 * MB, waiting: 0 });
    await client.query("SET query_max_memory = '1GB'");
    expect(await failure('SELECT 1', client)).toBe(refusal);
  });
});

describe('spill', () => {
  test.each([
    ['53200', 'experimental.spill-encryption-enabled', 'true'],
    ['53100', 'experimental.max-spill-per-node', '1MB'],
    ['53100', 'experimental.query-max-spill-per-node', '1MB'],
    ['53100', 'experimental.spiller-max-used-space-threshold', '0.0001'],
  ])('ends in %s under %s = %s, for that query only', async (code, name, value) => {
    await reload({ 'query.max-memory': '64MB', [name]: value });
    expect(await failure(SORT)).toMatch(new RegExp(`^${code} .*${name} = ${value}\\)`));
    await eventually(spilledBytes, 0);
    expect(await one('SELECT 1')).toBe(1);
  });

  test('follows the session that runs, and the operators of its query', async () => {
    await reload({ 'query.max-memory': '64MB' });
    expect(await failure(SORT, await connect('SET spill_enabled = false'))).toMatch(/^53200 .*spill-enabled = false/);
    expect(await failure(SORT, await connect('SET spill_order_by = false'))).toMatch(/^53200 .*spill-order-by = false/);
    const noWindows = await connect('SET spill_window_operator = false');
    expect(await failure(SORT.replace('SELECT', 'SELECT row_number() OVER (),'), noWindows)).toMatch(/^53200 .*window/);
    expect(await failure(SORT, noWindows)).toBe('no error');
    await reload({ 'query.max-memory': '64MB', 'experimental.spill-enabled': false });
    expect(await failure(SORT, await connect('SET spill_enabled = true'))).toBe('no error');
  });

  test('cannot be read by SQL, and is removed after a cancel', async () => {
    await reload({ 'query.max-memory': '64MB' });
    const client = await connect();
    const outcome = failure(ENDLESS_SORT, client);
    await eventually(() => spilledBytes() > 0, true);
    const folder = await setting('temp_directory');
    for (const sql of [`FROM read_blob('${folder}/*')`, `FROM glob('${spillPath}/**')`, `FROM '${folder}/*.csv'`]) {
      expect(await failure(sql)).toMatch(/^42501/);
    }
    await cancel(client);
    expect(await outcome).toMatch(/^57014/);
    await eventually(spilledBytes, 0);
  });
});

describe("the instance's settings", () => {
  beforeAll(async () => {
    await reload({});
    await admin.query(`
      CREATE TABLE facts AS SELECT i AS id, i % 10 AS a, i % 1000 AS b FROM range(100000) t(i);
      CREATE TABLE few AS SELECT i AS a, i % 2 AS kind FROM range(10) t(i);
      CREATE TABLE many AS SELECT i AS b FROM range(1000) t(i)`);
  });

  test.each([
    [
      'optimizer.join-reordering-strategy',
      'NONE',
      'SELECT id FROM few, many, facts WHERE few.a = facts.a AND many.b = facts.b',
    ],
    ['hetu.query-pushdown', false, 'SELECT id FROM facts WHERE b = 7'],
    ['optimizer.optimize-metadata-queries', false, 'SELECT count(*) FROM facts'],
    [
      'optimizer.push-aggregation-through-join',
      false,
      'SELECT a, kind, sum(id) FROM facts JOIN few USING (a) GROUP BY a, kind',
    ],
    [
      'optimizer.reuse-table-scan',
      false,
      'SELECT * FROM (SELECT a, sum(id) FROM facts GROUP BY a) x JOIN (SELECT a, sum(id) FROM facts GROUP BY a) y USING (a)',
    ],
  ])('change a plan for %s = %s, and back', async (name, value, sql) => {
    await eventually(() => setting('disabled_optimizers'), '');
    const usual = await plan(sql);
    await reload({ [name]: value });
    await eventually(async () => (await plan(sql)) === usual, false);
    await reload({});
    await eventually(() => plan(sql), usual);
  });

  test('follow the file for threads, joins, buffers, caches and progress', async () => {
    await reload({
      'task.concurrency': 4,
      'task.max-worker-threads': 3,
      'optimizer.max-reordered-joins': 5,
      'exchange.max-buffer-size': '2MB',
      'hetu.split-cache-map.enabled': true,
      'task.info-update-interval': '10ms',
    });
    await eventually(() => setting('threads'), '3');
    expect(await setting('approximate_join_order_threshold')).toBe('7');
    expect(await setting('parquet_metadata_cache')).toBe('true');
    const client = await connect();
    expect(await setting('streaming_buffer_size', client)).toBe('2.0 MiB');

    mkdirSync(files);
    await client.query(`COPY facts TO '${files}/facts.parquet'; SELECT sum(id) FROM '${files}/facts.parquet'`);
    expect(await one('SELECT count(*) > 0 FROM duckdb_external_file_cache()')).toBe(true);

    void failure('SELECT max(md5((i + id)::text)) FROM range(1000000) t(i), facts', client);
    const progress = `SELECT running_info->>'progress' IS NOT NULL FROM hg_stat_activity WHERE pid = ${pidOf(client)}`;
    await eventually(() => one(progress), true);
    await cancel(client);
  });

  test('are not changed by any statement of a client', async () => {
    await reload({ 'task.concurrency': 1 });
    await eventually(() => setting('threads'), '1');
    const changes = [
      'SET threads = 5',
      'SET GLOBAL threads TO 5',
      'SET SESSION "threads" = 5',
      'SET LOCAL worker_threads = 5',
    ]
      .concat([
        'RESET threads',
        'RESET GLOBAL threads',
        'PRAGMA threads = 5',
        'PRAGMA threads(5)',
        'PRAGMA "threads" = 5',
      ])
      .concat([
        "SELECT set_config('threads', '5', false)",
        'SET VARIABLE threads = 5',
        'RESET ALL',
        'SET task_concurrency = 4',
      ]);
    const wrappings = [
      '%',
      'EXPLAIN ANALYZE %',
      'EXPLAIN (ANALYZE) %',
      'PREPARE p AS %; EXECUTE p',
      'SELECT 1; %',
    ].concat([
      '/* /* */ SELECT */ %',
      '-- x\r%',
      '\u00a0%',
      '(%)',
      'COPY (%) TO STDOUT',
      'FROM query($$%$$)',
      'PRAGMA version; %',
    ]);
    for (const change of changes) for (const wrapping of wrappings) await failure(wrapping.replace('%', change));
    expect(await setting('threads')).toBe('1');
    await expect(gateway.connect({ options: '-c threads=5' })).rejects.toThrow('unrecognized');
  });
});

test('another spill path needs a restart, which removes what a crash has left', async () => {
  await reload({ 'query.max-memory': '64MB', 'experimental.spiller-spill-path': `${join(dir, 'other')},${spillPath}` });
  await eventually(() => gateway.output.includes('For DuckDB the change needs a restart'), true);
  void failure(ENDLESS_SORT, await connect());
  await eventually(() => spilledBytes() > 0, true);
  await gateway.restart();
  admin = await gateway.connect();
  await eventually(spilledBytes, 0);
  expect(await setting('temp_directory')).toContain(join(dir, 'other'));
});
