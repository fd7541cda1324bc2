import { afterAll, beforeAll, beforeEach, expect, onTestFinished, test } from 'vitest';
import { rewriteInsertOverwrite } from '../../src/postgres/dialect/overwrite.js';
import { SYNC, unnamed } from '../support/messages.js';
import { type Postgres, startPostgres } from '../support/postgres.js';
import { eventually } from '../support/wait.js';
import { WireClient } from '../support/wire-client.js';
import { read } from './support.js';

const BEFORE = ['1 one', '2 two'];

let server: Postgres;
let client: WireClient;
beforeAll(async () => {
  server = await startPostgres();
  client = await WireClient.connect(server);
});
afterAll(async () => {
  await client.end();
  await server.stop();
});
beforeEach(async () => {
  await client.ok(`DROP SCHEMA public CASCADE; CREATE SCHEMA public;
    CREATE TABLE t (id int PRIMARY KEY CHECK (id > 0), name text DEFAULT 'none', day date);
    INSERT INTO t VALUES (1, 'one'), (2, 'two');
    CREATE VIEW v AS TABLE t;
    CREATE FUNCTION rows_in_t() RETURNS int LANGUAGE sql AS 'SELECT count(*)::int FROM t'`);
});

async function overwrite(sql: string, parameters: string[] = [], through = client) {
  const { prelude, insert } = rewriteInsertOverwrite(await read(sql));
  return through.ask(unnamed(prelude, [], []), unnamed(insert, parameters, []), SYNC);
}

const contents = async () => (await client.ok("SELECT concat_ws(' ', id, name, day) FROM t ORDER BY id")).column;

async function connect() {
  const other = await WireClient.connect(server);
  onTestFinished(() => other.end());
  return other;
}

test.each([
  ["t VALUES (1, DEFAULT, '2020-01-02'), (3, 'c', NULL)", ['1 none 2020-01-02', '3 c']],
  ['TABLE public /* ; */ . "t" (name, id) SELECT upper(name), id FROM t; -- done', ['1 ONE', '2 TWO']],
  ['INTO t SELECT 3 - id, name FROM v', ['1 two', '2 one']],
  ["t SELECT id, NULL, '2020-01-02' FROM t", ['1 2020-01-02', '2 2020-01-02']],
  ["t SELECT id, name, '2020-01-02' FROM t ORDER BY id DESC LIMIT 1", ['2 two 2020-01-02']],
  ["t (SELECT id, 'a' FROM t ORDER BY id OFFSET 1)", ['2 a']],
  ["t WITH old AS (TABLE t) SELECT id, 'a' FROM old", ['1 a', '2 a']],
  ['t TABLE t', BEFORE],
  ['t SELECT * FROM t FOR UPDATE', BEFORE],
  ['t SELECT 1 UNION SELECT 5', ['1 none', '5 none']],
  ['t VALUES ((SELECT max(id) FROM t))', ['2 none']],
  ['t SELECT n, rows_in_t() FROM generate_series(1, 3) n', ['1 2', '2 2', '3 2']],
  ['t OVERRIDING SYSTEM VALUE SELECT 1', ['1 none']],
  ['t (id) OVERRIDING USER VALUE VALUES (2)', ['2 none']],
  ['v SELECT * FROM t WHERE id = 2', ['2 two']],
  ['t SELECT * FROM t WHERE false', []],
  ["t SELECT 1, 'a' LIMIT 0", []],
])('INSERT OVERWRITE %s', async (rest, expected) => {
  const reply = await overwrite(`INSERT OVERWRITE ${rest}`);
  expect(reply.errorText).toBeUndefined();
  expect([reply.tags.at(-1), await contents()]).toEqual([`INSERT 0 ${expected.length}`, expected]);
});

test.each(['VALUES ($1, $2, $3)', 'SELECT $1, $2, $3 FROM t WHERE id = 1'])(
  'parameters take the types of their columns in %s',
  async (query) => {
    await overwrite(`INSERT OVERWRITE t ${query}`, ['2', "'; --", '2020-01-02']);
    expect(await contents()).toEqual(["2 '; -- 2020-01-02"]);
  },
);

test.each([
  ['VALUES (3), (0)', '23514'],
  ["SELECT 1, 'a' FROM t", '23505'],
  ['SELECT 1 / (2 - id) FROM t', '22012'],
  ['TABLE missing', '42P01'],
])('a failure of %s leaves the old rows', async (query, code) => {
  expect((await overwrite(`INSERT OVERWRITE t ${query}`)).code).toBe(code);
  expect(await contents()).toEqual(BEFORE);
});

test("a table's name stays a name", async () => {
  const name = `"$$ $q$ '; END ""x"`;
  await client.ok(`ALTER TABLE t RENAME TO ${name}`);
  for (const query of ['VALUES (7)', `SELECT id + 1 FROM ${name}`])
    await overwrite(`INSERT OVERWRITE ${name} ${query}`);
  expect((await client.ok(`TABLE ${name}`)).column).toEqual(['8']);
});

test('all partitions are replaced', async () => {
  await client.ok(`CREATE TABLE p (id int PRIMARY KEY) PARTITION BY LIST (id); CREATE TABLE p0 PARTITION OF p DEFAULT;
    CREATE TABLE p1 PARTITION OF p FOR VALUES IN (1); INSERT INTO p VALUES (1), (2)`);
  await overwrite('INSERT OVERWRITE p SELECT id + 1 FROM p');
  expect((await client.ok('TABLE p ORDER BY 1')).column).toEqual(['2', '3']);
});

test('readers see the old rows until the commit, and a second overwrite waits its turn', async () => {
  const [first, second] = [await connect(), await connect()];
  await first.ok('BEGIN');
  await overwrite('INSERT OVERWRITE t SELECT 5', [], first);
  const waiting = overwrite('INSERT OVERWRITE t SELECT id + 1 FROM t', [], second);
  await eventually(() => client.value('SELECT count(*) FROM pg_locks WHERE NOT granted'), '1');
  expect(await contents()).toEqual(BEFORE);
  await first.ok('COMMIT');
  await waiting;
  expect(await contents()).toEqual(['6 none']);
});

test.each(['CASCADE', 'SET NULL'])('ON DELETE %s never strikes the new rows', async (action) => {
  await client.ok(`CREATE TABLE tree (id int PRIMARY KEY, parent int REFERENCES tree ON DELETE ${action});
    INSERT INTO tree VALUES (1, NULL), (2, 1)`);
  expect((await overwrite('INSERT OVERWRITE public.TREE TABLE tree')).code).toBe('0A000');
  expect((await overwrite('INSERT OVERWRITE tree VALUES (1, NULL), (3, 1)')).code).toBeUndefined();
  expect((await client.ok('SELECT parent FROM tree ORDER BY id')).column).toEqual([null, '1']);
});

test('foreign keys of other tables act as on a DELETE', async () => {
  await client.ok(`CREATE TABLE kept (id int REFERENCES t); CREATE TABLE owned (id int REFERENCES t ON DELETE CASCADE);
    INSERT INTO kept VALUES (1); INSERT INTO owned VALUES (1)`);
  expect((await overwrite('INSERT OVERWRITE t SELECT 2')).code).toBe('23503');
  expect((await overwrite('INSERT OVERWRITE t SELECT 1')).code).toBeUndefined();
  expect((await client.ok('TABLE owned')).rows).toEqual([]);
});

test.each([
  ['INSERT OVERWRITE', '42601'],
  ['INSERT OVERWRITE t', '42601'],
  ['INSERT OVERWRITE t SELECT (1', '42601'],
  ['INSERT OVERWRITE t AS x SELECT 1', '42601'],
  ['INSERT OVERWRITE t DEFAULT VALUES', '42601'],
  ['INSERT OVERWRITE t SELECT 1 RETURNING *', '42601'],
  ['INSERT OVERWRITE t SELECT 1 ON CONFLICT DO NOTHING', '42601'],
  ['INSERT OVERWRITE t SELECT 1; SELECT 2', '0A000'],
])('%s is refused', async (sql, sqlState) => {
  await expect(overwrite(sql)).rejects.toMatchObject({
    sqlState,
    message: expect.stringContaining('INSERT OVERWRITE'),
  });
});
