import { afterAll, beforeAll, expect, test } from 'vitest';
import { costOf } from '../../../src/mysql/adapter/cost.js';
import { IS_MARIADB, type Mysql, startMysql } from '../../support/mysql-server.js';

let server: Mysql;
let scan: number;

async function cost(sql: string, before = 'DO 1'): Promise<number | undefined> {
  const [plan] = await server.query(`${before}; EXPLAIN FORMAT=JSON ${sql}`);
  return costOf(plan?.EXPLAIN);
}

beforeAll(async () => {
  server = await startMysql();
  const rows = Array.from({ length: 1000 }, (_, n) => [n, n, 'text']);
  await server.query(
    `CREATE TABLE t (id int PRIMARY KEY, v int, s text); INSERT INTO t VALUES ?;
     CREATE TABLE u LIKE t; INSERT INTO u SELECT * FROM t; ANALYZE TABLE t, u`,
    [rows],
  );
  scan = (await cost('SELECT * FROM t')) ?? Number.NaN;
});
afterAll(() => server?.stop());

test.each([
  ['SELECT 1', 0, 0],
  ['INSERT INTO t (id) VALUES (-1)', 0, 0],
  ['SELECT * FROM t WHERE id = 1', 0, 0.2],
  ['UPDATE t SET v = 0 WHERE v = 1', 0.5, 1.5],
  ['DELETE FROM t WHERE v = 1', 0.5, 1.5],
  ['INSERT INTO t SELECT * FROM u', 0.9, 1.5],
  [String.raw`SELECT * FROM t WHERE s = 'a\'"\n\0'`, 0.9, 1.1],
  ['SELECT * FROM t UNION SELECT * FROM u', 1.9, 4],
  ['SELECT * FROM t JOIN u USING (id)', 1.5, 15],
  ['SELECT * FROM (SELECT v, count(*) FROM u GROUP BY v) d', 1.5, 15],
  ['SELECT * FROM t, u', 100, 2000],
  ['SELECT (SELECT max(v) FROM u WHERE u.v < t.v) FROM t', 100, 2000],
])('%s costs from %d to %d scans', async (sql, least, most) => {
  const scans = ((await cost(sql)) ?? Number.NaN) / scan;
  expect(scans).toBeGreaterThanOrEqual(least);
  expect(scans).toBeLessThanOrEqual(most);
});

test("MySQL's second format gives the cost of its first", async () => {
  const version2 = IS_MARIADB ? undefined : 'SET explain_json_format_version = 2';
  expect(await cost('SELECT * FROM t', version2)).toBeCloseTo(scan, 0);
});

test('MariaDB 11 gives a cost, and before 10.9 a join repeats a key', () => {
  const table = { table_name: 't', rows: 30, filtered: 50 };
  expect(costOf(JSON.stringify({ query_block: { cost: 0.25, nested_loop: [{ table }] } }, null, 2))).toBe(0.25);
  const join = JSON.stringify({ query_block: { table, second: table } }, null, 2).replace('second', 'table');
  expect(costOf(join)).toBe(30 + 15 * 30);
});

test.each(['', 'null', '{}', '-> Table scan on t'])('%j has no cost', (text) => {
  expect(costOf(text)).toBeUndefined();
});
