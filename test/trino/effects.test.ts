import { linkSync, readdirSync, readFileSync, watch } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { SESSION_PROPERTIES } from '../../src/config/session-properties.js';
import { type Gateway, startGateway } from '../support/gateway.js';
import { scratch } from '../support/scratch.js';
import { trinoCluster, WORKERS } from '../support/trino.js';
import { connectWith, sessionOf, type Values } from './session-values.js';

const cluster = trinoCluster();
const SCHEMA = `hive.effects_${process.pid}`;
let gateway: Gateway;

beforeAll(async () => {
  gateway = await startGateway({
    set: { 'warehouse.init_warehouse.url': cluster.url(), 'query.max-memory-per-node': '600MB', 'task.concurrency': 2 },
  });
  await cluster.run(`CREATE SCHEMA ${SCHEMA}`);
  await cluster.run(`CREATE TABLE ${SCHEMA}.plain (name varchar(25), regionkey bigint)`);
  await cluster.run(
    `CREATE TABLE ${SCHEMA}.parts WITH (partitioned_by = ARRAY['regionkey']) AS SELECT name, regionkey FROM nation`,
  );
});
afterAll(async () => {
  await gateway.stop();
  await cluster.run(`DROP SCHEMA ${SCHEMA} CASCADE`);
});

async function run(sql: string, values: Values = {}): Promise<unknown[][]> {
  const client = await connectWith(gateway, values);
  return (await client.query({ text: sql, rowMode: 'array' })).rows;
}

/** The session properties that Trino says a statement came with. */
async function received(values: Values): Promise<Values> {
  const sql = `SELECT '${crypto.randomUUID()}'`;
  await run(sql, values);
  return sessionOf(cluster, sql);
}

describe('a statement carries', () => {
  test("the file's values, and none that is unset", async () => {
    expect(await received({})).toEqual({ query_max_memory_per_node: '600MB', task_concurrency: '2' });
  });

  test("a queue's values over the file's, and a session's over those", async () => {
    await run(`CALL hg_set_query_queue_property('default_queue', 'task_concurrency', '4')`);
    try {
      expect(await received({})).toMatchObject({ task_concurrency: '4' });
      expect(await received({ task_concurrency: '8' })).toMatchObject({ task_concurrency: '8' });
    } finally {
      await run(`CALL hg_remove_query_queue_property('default_queue', 'task_concurrency')`);
    }
  });

  test('every session name that is said to act on Trino', async () => {
    const alike = {
      aggregation_operator_unspill_memory_limit: '6MB',
      dictionary_aggregation: 'false',
      join_distribution_type: 'BROADCAST',
      join_reordering_strategy: 'NONE',
      max_reordered_joins: '3',
      optimize_hash_generation: 'true',
      optimize_metadata_queries: 'true',
      push_table_write_through_union: 'false',
      query_max_memory: '1GB',
      query_max_memory_per_node: '100MB',
      query_max_total_memory: '1500MB',
      redistribute_writes: 'true',
      spill_enabled: 'true',
      task_concurrency: '4',
    };
    const renamed = {
      push_aggregation_through_join: 'false',
      query_pushdown: 'false',
      snapshot_enabled: 'false',
      snapshot_max_retries: '2',
      snapshot_retry_timeout: '30s',
      task_writer_count: '4',
    };
    const claimed = [...SESSION_PROPERTIES].filter(([, { effects }]) => effects.trino).map(([name]) => name);
    expect(Object.keys({ ...alike, ...renamed })).toEqual(expect.arrayContaining(claimed));
    expect(await received({ ...alike, ...renamed })).toEqual({
      ...alike,
      push_aggregation_through_outer_join: 'false',
      allow_pushdown_into_connectors: 'false',
      retry_policy: 'NONE',
      task_retry_attempts_per_task: '2',
      query_retry_attempts: '2',
      retry_initial_delay: '10s',
      retry_max_delay: '30s',
      task_min_writer_count: '4',
      task_max_writer_count: '4',
    });
  });
});

describe('the plan changes with', () => {
  const INSERT = `INSERT INTO ${SCHEMA}.plain SELECT name, regionkey FROM nation`;
  const CHAIN = `SELECT count(*) FROM lineitem l JOIN orders o ON l.orderkey = o.orderkey JOIN customer c ON o.custkey = c.custkey
    JOIN nation n ON c.nationkey = n.nationkey JOIN region r ON r.regionkey = n.regionkey WHERE r.name = 'ASIA'`;

  test.each<[name: string, withMark: string, without: string, mark: RegExp, sql: string]>([
    [
      'join_distribution_type',
      'BROADCAST',
      'PARTITIONED',
      /distribution = REPLICATED/,
      'SELECT * FROM orders JOIN customer USING (custkey)',
    ],
    [
      'join_reordering_strategy',
      'NONE',
      'ELIMINATE_CROSS_JOINS',
      /CrossJoin/,
      'SELECT count(*) FROM part p, orders o, lineitem l WHERE p.partkey = l.partkey AND o.orderkey = l.orderkey',
    ],
    ['max_reordered_joins', '9', '2', /^(?:(?!InnerJoin).)*InnerJoin(?:(?!InnerJoin).)*tiny:lineitem/s, CHAIN],
    [
      'optimize_hash_generation',
      'true',
      'false',
      /\$hashvalue/,
      'SELECT orderstatus, clerk, count(*) FROM orders GROUP BY 1, 2',
    ],
    ['optimize_metadata_queries', 'false', 'true', /TableScan/, `SELECT max(regionkey) FROM ${SCHEMA}.parts`],
    [
      'push_aggregation_through_join',
      'false',
      'true',
      /Aggregate.*RightJoin/s,
      'SELECT c.custkey, sum(totalprice) FROM (SELECT DISTINCT custkey FROM customer) c LEFT JOIN orders o ON o.custkey = c.custkey GROUP BY 1',
    ],
    [
      'push_table_write_through_union',
      'true',
      'false',
      /TableWriter.*TableWriter/s,
      `${INSERT} UNION ALL SELECT name, regionkey FROM region`,
    ],
    ['query_pushdown', 'false', 'true', /ScanFilter/, `SELECT name FROM ${SCHEMA}.parts WHERE regionkey = 1`],
    ['redistribute_writes', 'true', 'false', /Fragment \d \[ROUND_ROBIN/, INSERT],
  ])('%s', async (name, withMark, without, mark, sql) => {
    const plan = async (value: string) => (await run(`EXPLAIN ${sql}`, { [name]: value })).join('\n');
    expect(await plan(withMark)).toMatch(mark);
    expect(await plan(without)).not.toMatch(mark);
  });
});

describe('memory and spill', () => {
  const MARK = 'readable-row';
  /** Holds 120MB of groups over the two workers. */
  const HUNGRY = `SELECT sum(n), sum(length(wide)) FROM (
    SELECT rpad(cast(orderkey * 10 + linenumber AS varchar), 2000, '${MARK}') wide, count(*) n FROM lineitem GROUP BY 1)`;
  const ANSWER = [['60175', `${60_175 * 2000}`]];
  const SMALL = { query_max_memory_per_node: '40MB' };
  /** The coordinator adds memory up only once a second, so this one holds its memory until it is stopped. */
  const ENDLESS = `SELECT count(*) FROM tpch.sf1000.lineitem l
    JOIN (SELECT orderkey, rpad(comment, 1000, comment) wide FROM orders) o ON l.orderkey = o.orderkey AND o.wide > l.comment`;

  test.each([
    ['query.max-memory-per-node', SMALL, HUNGRY],
    ['query.max-memory', { query_max_memory: '2MB' }, ENDLESS],
    ['query.max-total-memory', { query_max_total_memory: '2MB' }, ENDLESS],
  ])('a query over %s fails, naming it, and the connection lives', async (property, values, sql) => {
    const client = await connectWith(gateway, values);
    await expect(client.query(sql)).rejects.toMatchObject({
      code: '53200',
      message: expect.stringContaining(`(${property})`),
    });
    expect((await client.query('SELECT 1 AS one')).rows).toEqual([{ one: 1 }]);
  });

  test('the same query finishes within the limit of the file', async () => {
    expect(await run(HUNGRY)).toEqual(ANSWER);
  });

  test('and within the small limit by spilling, into files with no readable row', async () => {
    const { dir, remove } = scratch();
    onTestFinished(remove);
    const folders = ['spill-a', 'spill-b'].flatMap((path) =>
      WORKERS.map((node) => join(cluster.dir, path, `trino-${node}`)),
    );
    for (const folder of folders) {
      // A second link keeps the content after Trino has removed the file.
      const watcher = watch(folder, (_, name) => {
        try {
          linkSync(join(folder, `${name}`), join(dir, `${name}`));
        } catch {}
      });
      onTestFinished(() => watcher.close());
    }
    expect(await run(HUNGRY, { ...SMALL, spill_enabled: 'true' })).toEqual(ANSWER);
    const spilled = Buffer.concat(readdirSync(dir).map((name) => readFileSync(join(dir, name))));
    expect(spilled.length).toBeGreaterThan(10_000);
    expect(spilled.includes(MARK)).toBe(false);
    await expect.poll(() => folders.flatMap((folder) => readdirSync(folder)), { timeout: 30_000 }).toEqual([]);
  });
});
