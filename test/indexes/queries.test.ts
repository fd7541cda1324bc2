import { copyFileSync, linkSync, readFileSync, renameSync, rmSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { Visitor } from '../http/support.js';
import * as m from '../support/messages.js';
import { locate, POSTGRES } from '../support/programs.js';
import { runProgram } from '../support/run-program.js';
import { eventually } from '../support/wait.js';
import { WireClient } from '../support/wire-client.js';
import { indexRows, rowsOf, useLake } from './lake.js';

const lake = useLake({ 'query-log.min-duration': '0ms' });

beforeAll(async () => {
  await lake.view('events');
  await lake.on.ok(
    'CREATE INDEX ids USING bloom ON events (id)',
    'CREATE INDEX days USING minmax ON events (day)',
    'CREATE INDEX colours ON public.events USING bitmap (colour)',
  );
});

/** Also checks that the answer is the one without indexes. */
async function filesRead(sql: string): Promise<string> {
  const [on, off] = [await lake.on.ok(sql), await lake.off.ok(sql)];
  expect(on.all('RowDescription')).toEqual(off.all('RowDescription'));
  expect(on.rows.toSorted()).toEqual(off.rows.toSorted());
  return (await lake.explain(sql)).map((row) => row.replace(/^Index | files$/g, '')).join(', ');
}

describe('which files a query reads', () => {
  test.each([
    ['id = 12', 'ids: 1 of 4'],
    ["'12' = id", 'ids: 1 of 4'],
    ['id IN (1, 2, 31, NULL)', 'ids: 2 of 4'],
    ['id = ANY([1, 31])', 'ids: 2 of 4'],
    ['id = 99', 'ids: 0 of 4'],
    ['id = 12.5', 'ids: 0 of 4'],
    ['id > 12', ''],
    ["day >= '2024-01-03'", 'days: 2 of 4'],
    ["day BETWEEN DATE '2024-01-02' AND TIMESTAMP '2024-01-02 12:00'", 'days: 1 of 4'],
    ["NOT (day < '2024-01-04' OR id = 3)", 'days: 1 of 4'],
    ["colour = 'red'", 'colours: 4 of 4'],
    ["colour > 'shade 1' AND colour < 'shade 3'", 'colours: 1 of 4'],
    ["colour = 'shade 0' OR id = 35", 'colours: 2 of 4, ids: 2 of 4'],
    ["colour = 'shade 0' AND id = 35", 'colours: 0 of 4, ids: 0 of 4'],
    ["colour = 'SHADE 0' COLLATE nocase", ''],
    ['id = 1 OR id % 2 = 0', ''],
    ['id <> 12', ''],
    ['id IS NULL', ''],
  ])('%s', async (condition, expected) => {
    expect(await filesRead(`SELECT * FROM events WHERE ${condition}`)).toBe(expected);
  });

  test.each([
    ['SELECT count(*), max(e.id + 1) FROM public.events e WHERE e.id = 12', 'ids: 1 of 4'],
    ['WITH one AS (SELECT * FROM events WHERE id = 12) SELECT colour FROM one', 'ids: 1 of 4'],
    [
      'SELECT * FROM events a JOIN events b ON a.colour = b.colour AND b.id = 30 WHERE a.id = 99',
      'ids: 0 of 4, ids: 1 of 4',
    ],
    ['SELECT * FROM events a LEFT JOIN range(2) ON a.id = 12', ''],
    ['WITH events AS (SELECT 12 AS id) SELECT * FROM events WHERE id = 12', ''],
    ['SELECT * FROM (SELECT * FROM events ORDER BY id LIMIT 3) WHERE id = 12', ''],
  ])('%s', async (sql, expected) => {
    expect(await filesRead(sql)).toBe(expected);
  });

  test('DuckDB itself reads no other file', async () => {
    const sql = 'EXPLAIN ANALYZE SELECT * FROM events WHERE id = 12';
    expect((await lake.on.ok(sql)).column.join()).toMatch(/Total Files Read: 1\b/);
    expect((await lake.off.ok(sql)).column.join()).toMatch(/Total Files Read: 4\b/);
  });

  test('each execution of a prepared statement chooses by its own values', async () => {
    await lake.on.prepare('find', 'SELECT id FROM events WHERE id = $1 OR id = ANY($2)');
    await lake.on.prepare('plan', 'EXPLAIN SELECT id FROM events WHERE id = $1 OR id = ANY($2)');
    for (const [values, rows, files] of [
      [['5', '{}'], ['5'], 1],
      [['25', '{5,35}'], ['5', '25', '35'], 3],
      [[null, null], [], 0],
    ] as const) {
      expect((await lake.on.run('find', [...values])).column).toEqual(rows);
      expect(indexRows(await lake.on.run('plan', [...values]))).toEqual([`Index ids: ${files} of 4 files`]);
    }
  });

  test('a name that stands for something else in a session is left alone', async () => {
    const client = await WireClient.connect(lake.gateway);
    await client.prepare('count', 'SELECT count(*) FROM events WHERE id = 77');
    expect((await client.run('count')).column).toEqual(['0']);
    await client.ok('CREATE TEMP VIEW events AS SELECT 77 AS id');
    expect((await client.run('count')).column).toEqual(['1']);
    await client.ok(
      'DROP VIEW events',
      'CREATE SCHEMA other',
      'CREATE TABLE other.events AS FROM (VALUES (77), (77)) t(id)',
    );
    await client.ok('SET search_path = other, public');
    expect((await client.run('count')).column).toEqual(['2']);
    await client.end();
  });

  test('an error is the one that the query gets without indexes, in a transaction too', async () => {
    for (const sql of ["SELECT * FROM events WHERE id = 'x'", 'SELECT missing FROM events WHERE id = 1']) {
      expect((await lake.on.query(sql)).all('ErrorResponse')).toEqual((await lake.off.query(sql)).all('ErrorResponse'));
      const [on, off] = await Promise.all([lake.on, lake.off].map((client) => client.query(`BEGIN; ${sql}`)));
      await Promise.all([lake.on.ok('ROLLBACK'), lake.off.ok('ROLLBACK')]);
      expect([on?.code, on?.errorText, on?.status]).toEqual([off?.code, off?.errorText, 'E']);
    }
  });

  test('a portal that is read in parts outlives other queries', async () => {
    await lake.on.ok('BEGIN');
    const open = [
      m.parse('', 'SELECT id FROM events WHERE id IN (1, 2, 31) ORDER BY id'),
      m.bind('', [], { portal: 'part' }),
    ];
    expect((await lake.on.ask(...open, m.execute('part', 1), m.SYNC)).column).toEqual(['1']);
    expect(await lake.on.value('SELECT id FROM events WHERE id = 12')).toBe('12');
    expect((await lake.on.ask(m.execute('part', 0), m.SYNC)).column).toEqual(['2', '31']);
    await lake.on.ok('COMMIT');
  });

  test('a queue switches them off for its statements', async () => {
    const client = await WireClient.connect(lake.gateway, { application_name: 'audit' });
    await client.ok(
      "CALL hg_create_query_queue('audits')",
      "CALL hg_create_classifier('audits', 'audit')",
      "CALL hg_set_classifier_rule_condition_value('audits', 'audit', 'application_name', 'audit')",
      "CALL hg_set_query_queue_property('audits', 'heuristicindex_filter_enabled', 'false')",
    );
    expect(await lake.explain('SELECT * FROM events WHERE id = 12', client)).toEqual([]);
    expect(await lake.explain('SELECT * FROM events WHERE id = 12', lake.off)).toEqual([]);
    await client.end();
  });

  test('the query log, the API and the metrics show that an index acted', async () => {
    const skipped = await lake.metric('file_index_files_skipped_total');
    const client = await lake.gateway.connect();
    onTestFinished(() => client.end());
    expect((await client.query('SELECT id AS logged FROM events WHERE id = $1', [21])).rows).toEqual([
      { logged: '21' },
    ]);
    expect(await lake.metric('file_index_files_skipped_total')).toBe(skipped + 3);
    const logged = "SELECT query_detail FROM hologres.hg_query_log WHERE query LIKE 'SELECT id AS logged%'";
    await eventually(
      async () => JSON.parse((await lake.on.value(logged)) ?? '{}').shortcuts,
      [{ kind: 'file_index', index: 'ids', files_read: 1, files_total: 4 }],
    );
    const { queries } = await new Visitor(lake.gateway).basic(lake.gateway.login).ok('GET /api/queries');
    const shown = queries.find(({ query }) => query.startsWith('SELECT id AS logged'));
    expect(shown?.shortcuts).toMatchObject([{ description: 'Index ids: 1 of 4 files' }]);
  });
});

describe('files that change', () => {
  test('new, rewritten and replaced files are read, until UPDATE INDEX takes them in', async () => {
    // Enough files for the threads that check them.
    await lake.view('growing', 20);
    await lake.on.ok('CREATE INDEX grown USING bloom ON growing (id)');
    const sql = 'SELECT id FROM growing WHERE id IN (305, 315, 325)';
    const path = (file: number): string => `${lake.files}/growing/${file}.parquet`;
    await lake.on.prepare('grown', sql);
    expect(await filesRead(sql)).toBe('grown: 0 of 20');

    await lake.write('growing/30.parquet', rowsOf(30));
    expect(await filesRead(sql)).toBe('grown: 1 of 21');
    const { atime, mtime } = statSync(path(11));
    copyFileSync(await lake.write('spare.parquet', rowsOf(31)), path(11));
    utimesSync(path(11), atime, mtime);
    expect(await filesRead(sql)).toBe('grown: 2 of 21');
    renameSync(await lake.write('spare.parquet', rowsOf(32)), path(12));
    rmSync(path(0));
    expect(await filesRead(sql)).toBe('grown: 3 of 20');
    expect((await lake.on.run('grown')).column.toSorted()).toEqual(['305', '315', '325']);
    expect(await lake.status('grown')).toMatchObject({ status: 'stale', files: '20', indexed_files: '17' });

    expect((await lake.on.ok('UPDATE INDEX grown')).field('NoticeResponse', 'M')).toContain('read 3 of 20 files');
    expect(await lake.status('grown')).toMatchObject({ status: 'ready', indexed_files: '20' });
    expect(await filesRead('SELECT id FROM growing WHERE id IN (55, 315)')).toBe('grown: 2 of 20');
  });

  test('a check that began for one execution serves no later one', async () => {
    await lake.view('early');
    await lake.on.ok('CREATE INDEX early_id USING minmax ON early (id)', 'SELECT id FROM early WHERE id = 1');
    const find = (id: number): string => `SELECT id FROM early WHERE id = ${id}`;
    const put = (id: number): string =>
      `COPY (SELECT * REPLACE (${id}::BIGINT AS id) FROM (${rowsOf(0)}) LIMIT 1) TO '${lake.files}/early/${id % 4}.parquet'`;
    const between = [[m.run('late')], [m.run('late', ['too many'])], [m.run('blank')], []];
    await lake.on.prepare('blank', '');
    for (const [at, messages] of between.entries()) {
      await lake.on.ask(m.closeStatement('late'), m.parse('late', find(100 + at)), ...messages, m.SYNC);
      await lake.off.ok(put(100 + at));
      expect((await lake.on.run('late')).column).toEqual([`${100 + at}`]);
      await lake.on.ok('UPDATE INDEX early_id');
    }
    expect((await lake.on.ok(`${find(200)}; ${put(200)}; ${find(200)}`)).column).toEqual(['200']);
    await lake.on.prepare('put', put(201));
    const piped = await lake.on.ask(m.parse('piped', find(201)), m.run('put'), m.run('piped'), m.SYNC);
    expect(piped.column).toEqual(['201']);
  });

  test('a new partition is read, and the partition column has its type', async () => {
    for (const part of [0, 1, 2]) await lake.write(`hive/part=${part}/data.parquet`, rowsOf(part));
    await lake.on.ok(
      `CREATE VIEW hive AS FROM '${lake.files}/hive/**/*.parquet'`,
      'CREATE INDEX hive_ids USING minmax ON hive (id)',
      'CREATE INDEX parts USING bitmap ON hive (part)',
    );
    expect(await filesRead('SELECT * FROM hive WHERE id > 19')).toBe('hive_ids: 1 of 3');
    expect(await filesRead('SELECT * FROM hive WHERE part = 1')).toBe('parts: 1 of 3');
    await lake.write('hive/part=last/data.parquet', rowsOf(3));
    expect(await filesRead('SELECT * FROM hive WHERE id > 19')).toBe('hive_ids: 2 of 4');
    expect(await filesRead("SELECT * FROM hive WHERE part = 'last'")).toBe('');
    expect(await lake.status('parts')).toMatchObject({ status: 'unused', detail: expect.stringContaining('type') });
  });

  test('a skipped file still gives the view its columns', async () => {
    await lake.write('mixed/a.parquet', 'SELECT 1::integer AS id, 1.5::double AS early');
    await lake.write('mixed/b.parquet', "SELECT 2::bigint AS id, 'b' AS late");
    await lake.write("mixed/it's [c]*.parquet", "SELECT 3::bigint AS id, 'c' AS late");
    await lake.write('mixed/d.parquet', "SELECT 4::bigint AS id, 'd' AS late");
    await lake.on.ok(
      `CREATE VIEW mixed AS FROM read_parquet('${lake.files}/mixed/*', union_by_name = true, filename = true)`,
      'CREATE INDEX mixed_ids USING bloom ON mixed (id)',
      'CREATE INDEX lates USING minmax ON mixed (late)',
    );
    expect(await filesRead('SELECT * FROM mixed WHERE id = 3')).toBe('mixed_ids: 1 of 4');
    expect(await filesRead("SELECT * FROM mixed WHERE late >= 'd'")).toBe('lates: 1 of 4');
  });

  test('a file that is half written is left out with a warning, and fails queries as it would have', async () => {
    await lake.view('torn');
    const path = `${lake.files}/torn/3.parquet`;
    const whole = readFileSync(path);
    writeFileSync(path, whole.subarray(0, 50));
    const created = await lake.on.ok('CREATE INDEX torn_ids USING bloom ON torn (id)');
    expect(created.field('NoticeResponse', 'M')).toMatch(/leaves out 1 of 4 files.*3\.parquet/);
    const sql = 'SELECT id FROM torn WHERE id = 35';
    expect((await lake.on.query(sql)).errorText).toContain('3.parquet');
    writeFileSync(path, whole);
    expect(await filesRead(sql)).toBe('torn_ids: 1 of 4');
  });

  test('an index follows its view only while the column means the same', async () => {
    await lake.view('shifting');
    await lake.on.ok('CREATE INDEX shifted USING minmax ON shifting (id)');
    const replace = (select: string, where = '') =>
      lake.off.ok(
        `CREATE OR REPLACE VIEW shifting AS SELECT ${select} FROM '${lake.files}/shifting/*.parquet' ${where}`,
      );
    const sql = 'SELECT * FROM shifting WHERE id IN (12, 13)';
    expect(await filesRead(sql)).toBe('shifted: 1 of 4');
    await replace('id, upper(colour) AS loud', 'WHERE id % 2 = 0');
    expect(await filesRead(sql)).toBe('shifted: 1 of 4');
    await replace('id - 20 AS id');
    expect(await filesRead(sql)).toBe('');
    expect(await lake.status('shifted')).toMatchObject({
      status: 'unused',
      detail: expect.stringContaining('computes'),
    });
    await lake.on.ok('DROP VIEW shifting');
    expect(await lake.status('shifted')).toMatchObject({ status: 'unused', detail: 'its view is gone' });
    expect(await lake.on.error('UPDATE INDEX shifted')).toBe('42P01');
  });
});

describe('the statements', () => {
  test('psql creates, shows, updates and drops an index', async () => {
    const script = `CREATE INDEX "../Odd name" USING minmax ON events (id);
      SHOW INDEX "../Odd name";
      UPDATE INDEX "../Odd name";
      DROP INDEX "../Odd name";`;
    const args = ['-XAt', '-v', 'ON_ERROR_STOP=1', lake.gateway.url()];
    expect(await runProgram(join(locate(POSTGRES), 'psql'), args, script)).toMatch(
      /^CREATE INDEX\n\.\.\/odd name\|minmax\|public\.events\|id\|ready\|4\|4\|\d+\|true\|\nALTER INDEX\nDROP INDEX\n$/,
    );
  });

  test('those on tables remain DuckDB’s', async () => {
    await lake.on.ok('CREATE TABLE index (id integer)', 'CREATE INDEX plain ON index (id)', 'UPDATE index SET id = 1');
    expect(await lake.on.error('CREATE INDEX plain USING bloom ON events (id)')).toBe('42P07');
    expect(await lake.on.error('CREATE INDEX ids ON index (id)')).toBe('42P07');
    expect(await lake.on.error('CREATE INDEX fresh USING bloom ON index (id)')).toBe('42P01');
    expect(await lake.on.error('DROP INDEX plain, ids')).toBe('0A000');
    await lake.on.ok('DROP INDEX plain', 'DROP INDEX IF EXISTS plain');
  });

  test.each([
    ['CREATE INDEX ids USING minmax ON events (id)', '42P07', 'already exists'],
    ['CREATE INDEX x USING btree ON events (id)', '42704', 'btree'],
    ['CREATE INDEX x USING bloom ON nothing (id)', '42P01', 'nothing'],
    ['CREATE INDEX x USING bloom ON events (nothing)', '42703', 'nothing'],
    ['CREATE INDEX x USING bloom ON events (id, day)', '0A000', 'one plain column'],
    ['CREATE UNIQUE INDEX x USING bloom ON events (id)', '0A000', 'unique'],
    [`CREATE INDEX ${'x'.repeat(64)} USING bloom ON events (id)`, '42602', '63'],
    ['UPDATE INDEX nothing', '42704', 'nothing'],
    ['SHOW INDEX nothing', '42704', 'nothing'],
    ['BEGIN; DROP INDEX ids', '25001', 'transaction block'],
    ['BEGIN READ ONLY; UPDATE INDEX ids', '25006', 'read-only'],
  ])('%s is refused', async (sql, code, words) => {
    const reply = await lake.on.query(sql);
    await lake.on.ok('ROLLBACK');
    expect([reply.code, reply.errorText]).toEqual([code, expect.stringContaining(words)]);
  });

  test.each([
    ['SELECT 1 AS id', 'Parquet'],
    ['SELECT id FROM FILES LIMIT 5', 'clause'],
    ['SELECT id, count(*) OVER () FROM FILES', 'window'],
    ['SELECT id FROM FILES WHERE random() < 0.5', 'random'],
    ['SELECT id + 1 AS id FROM FILES', 'computes'],
  ])('the view %s takes no index', async (view, words) => {
    await lake.on.ok(`CREATE OR REPLACE VIEW unfit AS ${view.replace('FILES', `'${lake.files}/events/*.parquet'`)}`);
    const reply = await lake.on.query('CREATE INDEX x USING bloom ON unfit (id)');
    expect([reply.code, reply.errorText]).toEqual(['0A000', expect.stringContaining(words)]);
  });

  test('a field of a struct is not taken for the column of the same name', async () => {
    for (const id of [0, 1, 2]) await lake.write(`nested/${id}.parquet`, `SELECT ${id} AS id, {'id': ${2 - id}} AS s`);
    const replace = (select: string) =>
      lake.on.ok(`CREATE OR REPLACE VIEW nested AS SELECT ${select} FROM '${lake.files}/nested/*.parquet' AS f`);
    const sql = 'SELECT id FROM nested WHERE id = 2';
    await replace('f.* EXCLUDE (s)');
    await lake.on.ok('CREATE INDEX nested_ids USING bloom ON nested (id)');
    expect(await filesRead(sql)).toBe('nested_ids: 1 of 3');
    for (const select of ['s.*', 's.*, *', '* EXCLUDE (ID), unnest(s)', 'f.* EXCLUDE (f.id), s.*', 's.id']) {
      await replace(select);
      expect(await filesRead(sql), select).toBe('');
      expect(await lake.on.error('CREATE INDEX x USING bloom ON nested (id)'), select).toBe('0A000');
    }
  });

  test('a build shows its progress, and a cancel leaves nothing', async () => {
    const first = await lake.write('slow/0.parquet', 'SELECT hash(range) AS id FROM range(200000)');
    for (let file = 1; file < 100; file++) linkSync(first, `${lake.files}/slow/${file}.parquet`);
    const client = await WireClient.connect(lake.gateway);
    await client.ok(`CREATE VIEW slow AS FROM '${lake.files}/slow/*.parquet'`);
    const reply = client.error('CREATE INDEX slowly USING bloom ON slow (id)');
    const row = async () => (await lake.on.ok('SHOW INDEX')).rows.find(([name]) => name === 'slowly');
    await eventually(async () => Number((await row())?.[6]) > 0, true);
    expect(await lake.status('slowly')).toMatchObject({
      status: 'building',
      files: '100',
      detail: expect.stringMatching(/^[1-9]\d?% done$/),
    });
    expect(await lake.on.error('DROP INDEX slowly')).toBe('55006');
    await client.cancel();
    expect(await reply).toBe('57014');
    expect(await row()).toBeUndefined();
    expect((await client.query('CREATE INDEX slowly USING bitmap ON slow (id)')).errorText).toContain(
      '100000 distinct',
    );
    await client.end();
  });
});
