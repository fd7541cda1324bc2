import { afterAll, beforeAll, expect, test } from 'vitest';
import { type Gateway, startGateway } from '../support/gateway.js';
import { trinoCluster } from '../support/trino.js';
import { eventually } from '../support/wait.js';

const cluster = trinoCluster();
const SCHEMA = `upkeep_${process.pid}`;
const SCATTERED = `iceberg.${SCHEMA}."scattered"`;
let gateway: Gateway;
const run = (sql) => gateway.query(sql, undefined, { database: 'tpch' });
const round = async () =>
  (await run('CALL sluice.run_maintenance()')).map((row) => [row.table_name, row.operation, row.status, row.message]);
const files = async (table = SCATTERED) => (await run(`SELECT count(*) AS n FROM ${table.slice(0, -1)}$files"`))[0].n;

beforeAll(async () => {
  gateway = await startGateway({ set: { 'warehouse.init_warehouse.url': cluster.url() } });
  await run(`CREATE SCHEMA iceberg.${SCHEMA}`);
  await run(`CREATE TABLE iceberg.${SCHEMA}.tidy AS SELECT 1 AS n`);
  await run(`CREATE TABLE ${SCATTERED} AS SELECT 1 AS n`);
  for (const n of [2, 3, 4, 5]) await run(`INSERT INTO ${SCATTERED} VALUES (${n})`);
});
afterAll(async () => {
  await run(`DROP SCHEMA iceberg.${SCHEMA} CASCADE`);
  await gateway.stop();
});

test('it gives way to a statement that changes the rows', async () => {
  const client = await gateway.connect({ database: 'tpch' });
  const endless = "SELECT count(*) FROM tpch.sf1000.lineitem WHERE comment = 'none'";
  const deleting = client.query(`DELETE FROM ${SCATTERED} WHERE n = (${endless})`).catch((error) => error.code);
  const isRunning =
    "SELECT count(*) AS n FROM system.runtime.queries WHERE state = 'RUNNING' AND query LIKE 'DELETE%scattered%'";
  await eventually(() => run(isRunning), [{ n: '1' }]);
  const outcomes = await round().finally(() => run(`SELECT pg_cancel_backend(${client.processID})`));
  expect(outcomes).toContainEqual(['scattered', 'OPTIMIZE', 'gave way', 'a statement is changing its rows']);
  expect(await deleting).toBe('57014');
  await client.end();
  expect(await files()).toBe('5');
});

test('it rewrites the small files of an Iceberg table, and keeps its rows', async () => {
  await eventually(
    () => run("SELECT count(*) AS n FROM system.runtime.queries WHERE state = 'RUNNING' AND query LIKE 'DELETE%'"),
    [{ n: '0' }],
  );
  const outcomes = await round();
  expect(outcomes).toContainEqual(['scattered', 'OPTIMIZE', 'done', null]);
  expect(outcomes.map(([table]) => table)).not.toContain('tidy');
  // Each writer makes a file.
  expect(Number(await files())).toBeLessThan(5);
  expect(await run(`SELECT sum(n) AS n FROM ${SCATTERED}`)).toEqual([{ n: '15' }]);
});

test('a table that many writers have rewritten waits for new files', async () => {
  // Its name must not pass for a statement that changes it.
  const table = `iceberg.${SCHEMA}."merge"`;
  const addFiles = async (count: number) => {
    for (let n = 0; n < count; n++) await run(`INSERT INTO ${table} VALUES (${n})`);
  };
  const statuses = async () => (await round()).filter(([name]) => name === 'merge').map(([, , status]) => status);
  await run(`CREATE TABLE ${table} (n integer)`);
  await addFiles(12);
  // Two workers then leave as many files as a larger cluster does.
  const client = await gateway.connect({ database: 'tpch' });
  await client.query("SET SESSION iceberg.target_max_file_size = '1B'");
  await client.query(`ALTER TABLE ${table} EXECUTE optimize`);
  await client.end();
  expect(Number(await files(table))).toBeGreaterThanOrEqual(5);
  expect(await statuses()).toEqual([]);
  await addFiles(3);
  expect(await statuses()).toEqual([]);
  await addFiles(1);
  expect(await statuses()).toEqual(['done']);
});
