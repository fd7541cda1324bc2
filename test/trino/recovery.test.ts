import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { type Gateway, startGateway } from '../support/gateway.js';
import { type NodeName, trinoCluster, WORKERS } from '../support/trino.js';
import { connectWith, queryIdOf, type Values } from './session-values.js';

const cluster = trinoCluster();
const SCHEMA = `hive.recovery_${process.pid}`;
const [NAMES, WIDTH, DEPTH] = [25, 300, 2000];
let gateway: Gateway;

/** Work for each worker, in the stage after the GROUP BY. A lost or doubled task would change both sums. */
const slow = (width: number) => `SELECT count(*), sum(a * b)
  FROM (SELECT name, min(regionkey) * 0 AS zero FROM ${SCHEMA}.nation GROUP BY name)
  CROSS JOIN UNNEST(sequence(1, ${width} + zero)) x (a) CROSS JOIN UNNEST(sequence(1, ${DEPTH} + zero)) y (b)
  WHERE xxhash64(to_utf8(name || cast(a * b AS varchar))) <> X'00'`;
const sumTo = (last: number) => (last * (last + 1)) / 2;
const ANSWER = [[`${NAMES * WIDTH * DEPTH}`, `${NAMES * sumTo(WIDTH) * sumTo(DEPTH)}`]];

interface Stage {
  readonly stageId: string;
  readonly subStages: readonly Stage[];
  readonly tasks: readonly { readonly taskStatus: { readonly state: string; readonly nodeId: string } }[];
}

/** The nodes that have a task of the slow stage in this state. */
async function nodesWith(state: string, sql: string): Promise<string[]> {
  const { outputStage } = await cluster.ask<{ outputStage?: Stage }>(`/v1/query/${await queryIdOf(cluster, sql)}`);
  const tasks = outputStage?.subStages[0]?.tasks ?? [];
  return tasks.filter(({ taskStatus }) => taskStatus.state === state).map(({ taskStatus }) => taskStatus.nodeId);
}

/** Waits for a worker on which each of these runs a slow task. */
function workerOfAll(queries: readonly { sql: string }[]): Promise<NodeName> {
  const find = async () => {
    const busy = await Promise.all(queries.map(({ sql }) => nodesWith('RUNNING', sql)));
    return WORKERS.find((worker) => busy.every((nodes) => nodes.includes(worker))) ?? expect.fail(busy.join('; '));
  };
  return vi.waitFor(find, { timeout: 90_000, interval: 50 });
}

async function begin(sql: string, values: Values) {
  const client = await connectWith(gateway, values);
  const outcome = client.query({ text: sql, rowMode: 'array' }).then(
    ({ rows }) => rows,
    (error: unknown) => error,
  );
  return { client, sql, outcome };
}

beforeAll(async () => {
  gateway = await startGateway({ set: { 'warehouse.init_warehouse.url': cluster.url() } });
  await cluster.run(`CREATE SCHEMA ${SCHEMA}`);
  await cluster.run(`CREATE TABLE ${SCHEMA}.nation AS SELECT name, regionkey FROM nation`);
});
afterAll(async () => {
  await Promise.all(WORKERS.map((worker) => cluster.launcher('start', worker)));
  await gateway.stop();
  await cluster.run(`DROP SCHEMA ${SCHEMA} CASCADE`);
});

test('a query survives kill -9 of a worker with snapshot_enabled, and fails without it or without retries', async () => {
  // These two have thirty times the work, so that they cannot finish before the third has begun.
  const lost = await Promise.all([
    begin(slow(9000), {}),
    begin(slow(9001), { snapshot_enabled: 'true', snapshot_max_retries: '0' }),
  ]);
  await workerOfAll(lost);
  const survivor = await begin(slow(WIDTH), { snapshot_enabled: 'true', snapshot_retry_timeout: '1s' });
  const victim = await workerOfAll([survivor, ...lost]);
  process.kill(cluster.pid(victim), 'SIGKILL');
  expect(readdirSync(join(cluster.dir, 'shared/exchange'))).not.toEqual([]);

  for (const { outcome } of lost) expect(await outcome).toMatchObject({ code: '58000' });
  expect(await survivor.outcome).toEqual(ANSWER);
  expect(await nodesWith('FAILED', survivor.sql)).toContain(victim);
  for (const { client } of lost) expect((await client.query('SHOW TimeZone')).rows).toHaveLength(1);
});
