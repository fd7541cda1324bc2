import { afterAll, beforeAll, expect, test } from 'vitest';
import { type Gateway, startGateway } from '../support/gateway.js';
import { WireClient } from '../support/wire-client.js';

let gateway: Gateway;
let client: WireClient;
beforeAll(async () => {
  gateway = await startGateway();
  client = await WireClient.connect(gateway);
  await client.ok(
    'CREATE TABLE Items (Id int PRIMARY KEY, code varchar UNIQUE, stock int DEFAULT 1)',
    'CREATE TABLE pairs (a bigint, b varchar, PRIMARY KEY (a, b))',
    'CREATE VIEW stocked AS SELECT * FROM items WHERE stock > 0',
    'CREATE SCHEMA other',
    'CREATE TABLE other.items (id int)',
    "CALL hg_create_query_queue('stock')",
    "CALL hg_create_classifier('stock', 'readers')",
    "CALL hg_set_classifier_rule_condition_value('stock', 'readers', 'read_table', 'items')",
  );
});
afterAll(async () => {
  await client.end();
  await gateway.stop();
});

const explained = async (sql: string) => (await client.ok(`EXPLAIN ${sql}`)).column;

test.each([
  ['SELECT stock FROM ITEMS WHERE "ID" = 1', true],
  ["UPDATE items SET stock = stock - 1 WHERE code = 'a' AND stock > 0", true],
  ["DELETE FROM pairs WHERE a = 1 AND b = 'x'", true],
  ['INSERT INTO items (id) VALUES (1)', true],
  ['SELECT b FROM pairs WHERE a = 1', false],
  ['SELECT id FROM items WHERE code = 1', false],
  ['SELECT id FROM stocked WHERE id = 1', false],
  ['SELECT id FROM other.items WHERE id = 1', false],
  ['SELECT repeat(code, 9) FROM items WHERE id = 1', false],
])('on DuckDB, %s is a fixed plan: %s', async (sql, isFixed) => {
  expect((await explained(sql)).includes('Fixed Plan')).toBe(isFixed);
});

test.each(['SELECT id FROM stocked', 'FROM items SELECT * EXCLUDE (code)'])('%s reads its table', async (sql) => {
  expect(await explained(sql)).toContain('Query Queue: init_warehouse.stock(readers)');
});
