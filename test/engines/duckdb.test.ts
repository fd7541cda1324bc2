import { existsSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { openLockedInstance } from '../../src/engines/duckdb/instance.js';
import * as m from '../support/messages.js';
import { scratch } from '../support/scratch.js';
import { eventually } from '../support/wait.js';
import type { WireClient } from '../support/wire-client.js';
import { openEngine, run, useEmbedded } from './embedded.js';

const embedded = useEmbedded();
const ENDLESS = 'select sum(hash(range)) from range(1000000000000)';

/** The sequence moves outside any transaction, so it shows that the statement runs. */
async function startEndless(client: WireClient, sequence: string) {
  const watcher = await embedded.connect();
  client.send(m.query(`select sum(nextval('${sequence}')) from range(1000000000000)`));
  const moved = `select last_value is not null from duckdb_sequences() where sequence_name = '${sequence}'`;
  await eventually(() => watcher.value(moved), 't');
}

test("DuckDB's own types keep their values", async () => {
  const client = await embedded.connect();
  await client.ok("create type mood as enum ('ok', 'so so')");
  const reply = await client.ok(`select 170141183460469231731687303715884105727::hugeint, 18446744073709551615::ubigint,
    ['so so'::mood], {'n': 9007199254740993, 'd': [0.10]}, map {'k': null}, [[1], [2, 3]],
    '1969-12-31 23:59:59.999999999'::timestamp_ns, '\\x00ff'::bytea`);
  expect(reply.rows[0]).toEqual([
    '170141183460469231731687303715884105727',
    '18446744073709551615',
    '{"so so"}',
    '{"n":9007199254740993,"d":[0.10]}',
    '{"k":null}',
    '[[1],[2,3]]',
    '1969-12-31 23:59:59.999999',
    '\\x00ff',
  ]);
  expect((await client.ok('select * from test_all_types()')).rows).toHaveLength(3);
});

test('a prepared statement whose columns changed says so', async () => {
  const client = await embedded.connect();
  await client.ok('create table grows (a int)');
  await client.prepare('all', 'select * from grows');
  await client.ok('alter table grows add column b int');
  expect((await client.run('all')).errorText).toBe('cached plan must not change result type');
});

test('start-up settings are honoured or refused', async () => {
  await (await embedded.connect()).ok('create schema app', 'create table app.here as select 1 as a');
  const client = await embedded.connect({ TimeZone: 'asia/tokyo', search_path: 'app', extra_float_digits: '3' });
  expect(client.greeting.reported).toMatchObject({ TimeZone: 'Asia/Tokyo', session_authorization: 'ada' });
  const { rows } = await client.ok("select a, current_user, '2020-01-01'::timestamptz, pg_catalog.version() from here");
  expect(rows).toEqual([['1', 'ada', '2020-01-01 00:00:00+09', expect.stringMatching(/^PostgreSQL 15.*DuckDB/)]]);
  await expect(embedded.connect({ database: 'other' })).rejects.toThrow('3D000');
  await expect(embedded.connect({ client_encoding: 'LATIN1' })).rejects.toThrow('22023');
  await expect(embedded.connect({ DateStyle: 'German' })).rejects.toThrow('22023');
  expect(await client.error('begin isolation level serializable')).toBe('0A000');
  expect(await client.error('savepoint a')).toBe('0A000');
});

test.each([
  ['id bigserial', 'nextval'],
  ['id int generated always as identity', 'nextval'],
  ['doc jsonb', 'Use json'],
])('the column %s fails with what to write instead', async (column, words) => {
  const hint = expect.stringContaining(words);
  await expect(embedded.endpoint.query(`create table habit (${column})`)).rejects.toMatchObject({ hint });
});

test("a client's setting is not written into what outlasts the statement", async () => {
  const client = await embedded.connect();
  const tenant = "current_setting('app.tenant')";
  await client.ok("set app.tenant = 'a'", `create table copied as select ${tenant} as tenant`);
  expect(await client.value('select tenant from copied')).toBe('a');
  for (const sql of [
    `create view mine as select ${tenant}`,
    `explain analyze create macro mine() as ${tenant}`,
    `alter table copied alter tenant set default ${tenant}`,
    `prepare mine as select ${tenant}`,
  ]) {
    expect((await client.query(sql)).errorText, sql).toContain('current_setting cannot stand');
  }
});

test('a name in backticks may hold a semicolon and quotes', async () => {
  expect(await embedded.endpoint.query("select 1 as `a;'``b`")).toEqual([{ "a;'`b": 1 }]);
});

test('a PREPARE does not replace one whose name differs in case', async () => {
  const client = await embedded.connect();
  await client.ok('prepare "A" as select 1');
  expect(await client.error('prepare a as select 2')).toBe('42P05');
  expect(await client.value('execute "A"')).toBe('1');
});

test('a column that will round its values says so', async () => {
  const client = await embedded.connect();
  const notices = async (sql: string) => (await client.ok(sql)).all('NoticeResponse').join();
  expect(await notices('create table prices (a numeric(9, 4))')).toBe('');
  expect(await notices('alter table prices add b numeric')).toContain('numeric(18, 3)');
});

test('EXPLAIN has one row for each line', async () => {
  const reply = await (await embedded.connect()).extended('explain select * from range(5) where range > $1', ['1']);
  expect(reply.all('RowDescription')).toEqual([[expect.stringMatching(/^QUERY PLAN .* type=25 /)]]);
  expect(reply.rows.length).toBeGreaterThan(1);
  expect(reply.column.join()).not.toContain('\n');
});

test('EXPLAIN in JSON is one document', async () => {
  expect(await embedded.endpoint.query('explain (format json) from range(5)')).toEqual([
    { 'QUERY PLAN': [expect.objectContaining({ name: expect.any(String) })] },
  ]);
});

test('INSERT OVERWRITE replaces all rows or none', async () => {
  const client = await embedded.connect();
  const ids = async () => (await client.ok('select id from o order by 1')).column.join();
  await client.ok('create table o (id int primary key, v int default 7)', 'insert into o (id) values (1), (2), (3)');
  expect((await client.extended('insert overwrite o select id + 1, v from o where id < $1', ['3'])).tags).toEqual([
    'INSERT 0 2',
  ]);
  expect(await ids()).toBe('2,3');
  expect(await client.error('insert overwrite table o (id) values (5), (5)')).toBe('23505');
  await client.ok('begin', 'insert overwrite o (id) (select 8)', 'insert overwrite o (id) select id + 1 from o');
  expect(await ids()).toBe('9');
  await client.ok('rollback');
  expect(await ids()).toBe('2,3');
});

test('a conflict fails the update or the commit that lost, and acknowledges nothing', async () => {
  const [a, b] = [await embedded.connect(), await embedded.connect()];
  await a.ok(
    'create table k (id int primary key, n int)',
    'insert into k values (1, 0)',
    'begin',
    'update k set n = 1',
  );
  expect(await b.error('update k set n = 2')).toBe('40001');
  await a.ok('insert into k values (2, 1)');
  b.send(m.unnamed('insert into k values (2, 2)'), m.FLUSH);
  await b.until('CommandComplete');
  await a.ok('commit');
  const late = await b.ask(m.SYNC);
  expect([late.code, late.status]).toEqual(['23505', 'I']);
  expect((await b.ok('select n from k')).column).toEqual(['1', '1']);
});

describe('stopping a statement', () => {
  test('a cancel gives 57014 and touches no later statement', async () => {
    const client = await embedded.connect();
    await client.ok('create sequence cancelled');
    await startEndless(client, 'cancelled');
    client.send(m.query('select count(*) from range(50000000)'));
    await client.cancel();
    expect((await client.ready()).code).toBe('57014');
    expect((await client.ready()).column).toEqual(['50000000']);
    await client.cancel();
    expect(await client.value('select 1')).toBe('1');
  });

  test('a cancel in the turn that began the statement is not lost', async () => {
    const client = await embedded.connect();
    const link = embedded.links.get(client.pid);
    for (let turns = 0; turns < 20; turns++) {
      link?.stream.write(m.query(ENDLESS));
      for (let turn = 0; turn < turns; turn++) await new Promise(setImmediate);
      await link?.cancel();
      expect((await client.ready()).code).toBe('57014');
    }
  });

  test.each(['closed', 'cancelled'])('a result that is %s unread stops the work ahead of its reader', async (how) => {
    const watcher = await embedded.connect();
    await watcher.ok(`create table kept_${how} (a int)`);
    const session = await embedded.engine.connect({ user: 'ada', database: 'sluice', settings: new Map() });
    const start = async (sql: string, { signal } = new AbortController()) =>
      (await session.prepare(sql, [], signal)).execute([], { signal, notice() {} });
    await session.begin({ implicit: false });
    await start(`insert into kept_${how} values (1)`);
    const controller = new AbortController();
    const result = await start(ENDLESS, controller);
    for (let turn = 0; turn < 20; turn++) await watcher.ok('select 1');
    if (how === 'cancelled') controller.abort();
    result.close();
    await (how === 'closed' ? session.commit() : session.rollback());
    expect(await (await start(`from kept_${how}`)).next()).toEqual(how === 'closed' ? [[1]] : undefined);
    await session.close();
  });

  test('statement_timeout', async () => {
    const client = await embedded.connect({ statement_timeout: '50' });
    expect((await client.query(ENDLESS)).errorText).toBe('canceling statement due to statement timeout');
  });

  test.each(['terminate', 'destroy'])('%s rolls back and frees the connection', async (how) => {
    const [client, other] = [await embedded.connect(), await embedded.connect()];
    await client.ok(
      `create sequence ${how}_s`,
      `create table ${how}_t as select 0 as n`,
      'begin',
      `update ${how}_t set n = 10`,
    );
    await startEndless(client, `${how}_s`);
    if (how === 'terminate') client.send(m.TERMINATE);
    else embedded.links.get(client.pid)?.stream.destroy();
    await eventually(async () => (await other.query(`update ${how}_t set n = n + 1 returning n`)).column, ['1']);
  });
});

test('a reader that stops holds back the query, and nobody else', async () => {
  const [client, other] = [await embedded.connect(), await embedded.connect()];
  const stream = embedded.links.get(client.pid)?.stream;
  stream?.unpipe().write(m.query('select * from range(1000000000000)'));
  await eventually(() => (stream?.readableLength ?? 0) > 0, true);
  for (let turn = 0; turn < 100; turn++) await other.ok('select 1');
  expect(stream?.readableLength).toBeLessThan(200_000);
  stream?.destroy();
});

test('a suspended portal too large to put aside fails, and the other statement runs', async () => {
  const client = await embedded.connect();
  await client.ok('begin');
  await client.ask(
    m.parse('', 'from range(1000000000000)'),
    m.bind('', [], { portal: 'p' }),
    m.execute('p', 1),
    m.SYNC,
  );
  expect(await client.value('select 1')).toBe('1');
  expect((await client.ask(m.execute('p'), m.SYNC)).code).toBe('54000');
});

describe('files', () => {
  test('the allowed folder can be written and read', async () => {
    const client = await embedded.connect();
    const file = join(embedded.files, 'a.parquet');
    expect((await client.ok(`copy (select 5 as a) to '${file}' (format parquet)`)).tags).toEqual(['COPY 1']);
    for (const source of [`'${file}'`, `read_parquet(['${embedded.files}/*.parquet'])`]) {
      expect(await client.value(`select a from ${source}`)).toBe('5');
    }
  });

  test('nothing else can, and the instance cannot be changed', async () => {
    const client = await embedded.connect();
    const { dataDir, files } = embedded;
    const [secret, database] = [join(dataDir, 'secret.csv'), join(dataDir, 'sluice.duckdb')];
    writeFileSync(secret, 'a\n1\n');
    const spilled = `${database}.tmp/spilled.csv`;
    mkdirSync(`${database}.tmp`);
    writeFileSync(spilled, 'a\n1\n');
    symlinkSync(dataDir, join(files, 'link'));
    const paths = [
      secret,
      database,
      `${database}.wal`,
      `${files}/../data/sluice.duckdb`,
      `${files}/link/sluice.duckdb`,
    ];
    const refused = [
      ...paths.flatMap((path) => [`from read_blob('${path}')`, `copy (select 1) to '${path}'`, `from glob('${path}')`]),
      `from '${secret}'`,
      `from '${database}'`,
      `from '${spilled}'`,
      `describe "${spilled}"`,
      `from histogram('${spilled}', a)`,
      `from '${files}/link/secret.csv'`,
      `from main."READ_BLOB" /**/ (['${files}/a', '${database}'])`,
      `from \`read_blob\`('${database}')`,
      `from read_blob('${files}/' || '../data/sluice.duckdb')`,
      `from read_blob('${files}/'\n'../data/sluice.duckdb')`,
      `from query('from read_blob(''${database}'')')`,
      `create macro peek(p) as table from read_blob(p)`,
      `export database '${database}.tmp'`,
      `attach '${files}/other.duckdb'`,
      'detach sluice',
      'explain analyze detach sluice',
      'install httpfs',
      'load json',
      'create secret (type http)',
      "set global timezone = 'Asia/Tokyo'",
      "pragma timezone = 'Asia/Tokyo'",
      'call enable_logging()',
    ];
    for (const sql of refused) expect(await client.error(sql), sql).toBe('42501');
    expect(await client.error('set threads = 1')).toBe('42704');
    expect(await client.error(`explain analyze copy (select 1) to '${database}.tmp/x'`)).toBe('0A000');
    expect(await client.error("explain analyze set global timezone = 'Asia/Tokyo'")).toBe('42601');
    expect(existsSync(`${database}.tmp/x`)).toBe(false);
  });

  test('an allowed folder may not hold the data directory', async () => {
    const { dir } = scratch();
    await expect(openEngine(join(dir, 'data'), [dir])).rejects.toThrow('would expose');
  });

  test('a file is open once', async () => {
    await expect(openEngine(embedded.dataDir)).rejects.toThrow('another warehouse has it open');
    const open = `require('@duckdb/node-api').DuckDBInstance.create(process.argv[1])`;
    await expect(run(process.execPath, ['-e', open, join(embedded.dataDir, 'sluice.duckdb')])).rejects.toThrow('lock');
  });

  test('closing stops what runs and keeps what was committed', async () => {
    const { dir } = scratch();
    const engine = await openEngine(dir, [], 'sales.duckdb');
    await engine.query('create table kept as select 1 as a', []);
    const session = await engine.connect({ user: 'ada', database: 'sales', settings: new Map() });
    const { signal } = new AbortController();
    const running = (await session.prepare(ENDLESS, [], signal)).execute([], { signal, notice() {} });
    const stopped = expect(running.then((result) => result.next())).rejects.toMatchObject({ sqlState: '57P01' });
    await engine.close();
    await stopped;
    const again = await openEngine(dir, [], 'sales.duckdb');
    expect(await again.query('select a, a = $1 from public.kept', ['1'])).toEqual([['1', 't']]);
    await again.close();
  });
});

test.each([
  'create temp table own (a int)',
  'create temp table own as select 1',
  'explain analyze create temp sequence own',
])('a session shares no result after %s', async (sql) => {
  const session = await embedded.engine.connect({ user: 'ada', database: 'sluice', settings: new Map() });
  expect(session.stateKey).toBeDefined();
  (await session.prepare(sql, [], new AbortController().signal)).close();
  expect(session.stateKey).toBeUndefined();
  await session.close();
});

test("the settings do not show the gateway's HTTP_PROXY", async () => {
  vi.stubEnv('HTTP_PROXY', 'http://name:secret@127.0.0.1:1');
  onTestFinished(() => void vi.unstubAllEnvs());
  const instance = await openLockedInstance();
  const connection = await instance.connect();
  const rows = (await connection.runAndReadAll("SELECT current_setting('http_proxy')")).getRows();
  connection.closeSync();
  instance.closeSync();
  expect(rows).toEqual([['none']]);
});
