import { afterAll, beforeAll, expect, test } from 'vitest';
import { type Gateway, startGateway } from '../support/gateway.js';
import type { Reply } from '../support/reply.js';
import { trinoCluster } from '../support/trino.js';
import { eventually } from '../support/wait.js';
import { WireClient } from '../support/wire-client.js';

const SCHEMA = 'memory.reuse';
const STAMPED = 'SELECT count(*), extract(year FROM max(orderdate)), now() FROM orders WHERE custkey > 0';

let gateway: Gateway;
let admin: WireClient;
let clients: WireClient[];

beforeAll(async () => {
  gateway = await startGateway({
    set: { 'warehouse.init_warehouse.url': trinoCluster().url(), 'optimizer.reuse-table-scan': true },
  });
  const connect = (): Promise<WireClient> => WireClient.connect(gateway, { ...gateway.login, database: 'tpch' });
  [admin, ...clients] = (await Promise.all(Array.from({ length: 5 }, connect))) as [WireClient];
  await admin.ok(`DROP SCHEMA IF EXISTS ${SCHEMA} CASCADE`, `CREATE SCHEMA ${SCHEMA}`);
});

afterAll(async () => {
  await gateway?.stop();
  await trinoCluster().run(`DROP SCHEMA IF EXISTS ${SCHEMA} CASCADE`);
});

async function verdictOn(sql: string, client = admin): Promise<string | undefined> {
  return (await client.ok(`EXPLAIN ${sql}`)).column.find((row) => row?.startsWith('Shared Result'))?.slice(15);
}

async function together(ask: (client: WireClient, index: number) => Promise<Reply>): Promise<string[]> {
  const limit = (slots: number): Promise<unknown> =>
    admin.ok(`CALL hg_set_query_queue_property('default_queue', 'max_concurrency', '${slots}')`);
  await limit(0);
  const replies = clients.map(ask);
  await eventually(() => admin.value('SELECT sum(waiting) FROM sluice.queues'), `${clients.length}`);
  await limit(1);
  return (await Promise.all(replies)).map(({ rows, errorText }) => errorText ?? rows.join());
}

test('equal reads that wait together run once, for each set of values and settings', async () => {
  expect(await verdictOn(STAMPED)).toMatch(/^runs once/);
  const simple = await together((client) => client.query(STAMPED));
  expect([simple[0], new Set(simple).size]).toEqual([expect.stringMatching(/^15000,1998,/), 1]);

  for (const client of clients) await client.prepare('s', STAMPED.replace('0', '$1'));
  const bound = await together((client, index) => client.run('s', [index < 2 ? '0' : '9999']));
  expect([bound.map((row) => row.split(',')[0]), new Set(bound).size]).toEqual([['15000', '15000', '0', '0'], 2]);

  await clients[0]?.ok("SET SESSION join_distribution_type = 'BROADCAST'");
  await clients[1]?.ok("SET TimeZone = 'UTC'", "SET statement_timeout = '1h'");
  await verdictOn(STAMPED, clients[0]);
  expect(new Set(await together((client) => client.query(STAMPED))).size).toBe(3);
  for (const client of clients) await client.ok('RESET ALL');
});

test('what varies is run for each client, also through views', async () => {
  await admin.ok(
    `CREATE VIEW ${SCHEMA}.dice AS SELECT rand() AS r FROM region`,
    `CREATE VIEW ${SCHEMA}.outer_dice AS SELECT r FROM ${SCHEMA}.dice`,
    `CREATE VIEW ${SCHEMA}.some AS SELECT name FROM nation TABLESAMPLE SYSTEM (50)`,
    `CREATE VIEW ${SCHEMA}.tame AS SELECT transform(ARRAY[regionkey], x -> x + 1) AS keys FROM region`,
  );
  for (const [sql, verdict] of [
    ['SELECT uuid() FROM region', 'it calls uuid'],
    [`SELECT * FROM (SELECT 1) AS one, ${SCHEMA}.outer_dice`, 'it calls random'],
    [`SELECT * FROM ${SCHEMA}.some`, 'it takes a sample'],
    ['SELECT node_id FROM system.runtime.nodes', 'the state of its server'],
    ['SELECT * FROM TABLE(sequence(1, 3))', 'it calls table()'],
    [`WITH t AS (SELECT * FROM ${SCHEMA}.tame) SELECT filter(keys, k -> k > 1) FROM t`, 'runs once'],
  ] as const) {
    expect(await verdictOn(sql), sql).toContain(verdict);
  }
  expect(new Set(await together((client) => client.query(`SELECT * FROM ${SCHEMA}.outer_dice`))).size).toBe(4);
  await admin.ok(`CREATE OR REPLACE VIEW ${SCHEMA}.tame AS SELECT shuffle(ARRAY[regionkey, 1]) AS keys FROM region`);
  expect(await verdictOn(`SELECT * FROM ${SCHEMA}.tame`)).toContain('it calls shuffle');
});
