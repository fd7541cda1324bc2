import fc from 'fast-check';
import { expect } from 'vitest';
import type { MysqlClient } from '../../support/mysql/client.js';
import * as wire from '../../support/mysql/commands.js';
import { POOL_SIZE, useStack, WITH_EOF_PACKETS } from '../../support/mysql/stack.js';

const CLIENTS = 4;
const SEEDS = Number(process.env.SLUICE_TEST_SEEDS ?? 2);
const TURNS = 200;

const { sameAsDirect } = useStack({ set: { [POOL_SIZE]: 2 } });

const small = fc.integer({ min: 1, max: 4 });
const withNumber = (...texts: string[]) =>
  fc.tuple(fc.constantFrom(...texts), small).map(([text, n]) => text.replaceAll('#', `${n}`));

const work = withNumber(
  'SELECT n FROM own WHERE id = #',
  'SELECT * FROM own ORDER BY id',
  'INSERT INTO own VALUES (#, 0)',
  'INSERT INTO log (n) VALUES (#)',
  'INSERT INTO log (n) VALUES (#), (last_insert_id())',
  'UPDATE own SET n = n + 50 WHERE id = #',
  'DELETE FROM own WHERE id = #',
  'SELECT 12 / (# - 1) FROM own LIMIT 1',
  'SELECT last_insert_id()',
  "SELECT @@time_zone, @@sql_mode, @@autocommit, @@character_set_results, @@group_concat_max_len, database(), 'é'",
);
const control = withNumber(
  ...['BEGIN', 'START TRANSACTION READ ONLY', 'COMMIT', 'COMMIT', 'ROLLBACK', 'SAVEPOINT s', 'ROLLBACK TO s'],
  ...['SET autocommit = 0', 'COMMIT; SET autocommit = 1', 'ROLLBACK; SET autocommit = 1', "SET time_zone = '+0#:00'"],
  ...["SET sql_mode = ''", "SET sql_mode = 'TRADITIONAL'", 'SET NAMES latin1', 'SET NAMES utf8mb4'],
  ...['SET group_concat_max_len = #000', 'SET time_zone = DEFAULT', 'SELEC'],
);
const sql = fc.oneof({ arbitrary: work, weight: 3 }, { arbitrary: control, weight: 2 });
const preparable = fc.constantFrom(
  'SELECT n FROM own WHERE id = ?',
  'SELECT id FROM own WHERE id >= ? ORDER BY id',
  'UPDATE own SET n = 1 WHERE id = ?',
  'INSERT INTO log (n) VALUES (?)',
);

/** A prepared statement, and whether its parameter's type has been sent. */
type Slots = Map<number, { statement: wire.Statement; isTyped: boolean }>;
type Turn = (client: MysqlClient, slots: Slots) => Promise<unknown>;

const slot = fc.integer({ min: 0, max: 2 });
const sends =
  (...commands: (wire.Command | string)[]): Turn =>
  (client) =>
    client.ask(...commands);

function withStatement(index: number, commands: (statement: wire.Statement, isTyped: boolean) => wire.Command[]): Turn {
  return async (client, slots) => {
    const held = slots.get(index);
    if (!held) return;
    const reply = await client.ask(...commands(held.statement, held.isTyped));
    if (!reply.error) held.isTyped = true;
  };
}

const prepares = fc.tuple(slot, preparable).map(
  ([index, text]): Turn =>
    async (client, slots) => {
      const old = slots.get(index);
      if (old) client.send(wire.close(old.statement));
      const { statementId: id, error } = await client.ask(wire.prepare(text));
      if (error) slots.delete(index);
      else slots.set(index, { statement: { id, sql: text }, isTyped: false });
    },
);
const executes = fc
  .tuple(slot, small, fc.boolean())
  .map(([index, n, omit]) =>
    withStatement(index, (statement, isTyped) => [wire.execute(statement, [n], { omitTypes: omit && isTyped })]),
  );
const scrolls = small.map(
  (n): Turn =>
    async (client) => {
      const statement = await client.prepare('SELECT id FROM own WHERE id >= ? ORDER BY id');
      await client.ask(wire.execute(statement, [n], { cursor: true }), wire.fetch(statement, 1), wire.close(statement));
    },
);
const resets: Turn = (client, slots) => {
  slots.clear();
  return client.ok(wire.RESET_CONNECTION);
};
const turn = fc.oneof(
  { arbitrary: fc.array(sql, { minLength: 1, maxLength: 3 }).map((texts) => sends(...texts)), weight: 16 },
  { arbitrary: fc.array(sql, { minLength: 2, maxLength: 3 }).map((texts) => sends(texts.join(';'))), weight: 4 },
  {
    arbitrary: fc.tuple(work, fc.constantFrom('SHOW WARNINGS', 'SELECT row_count()')).map((texts) => sends(...texts)),
    weight: 4,
  },
  { arbitrary: prepares, weight: 4 },
  { arbitrary: executes, weight: 8 },
  scrolls,
  fc.constantFrom(sends(wire.PING), sends(wire.fieldList('own')), resets),
);

async function play(client: MysqlClient, seed: number): Promise<void> {
  const slots: Slots = new Map();
  for (const step of fc.sample(turn, { seed, numRuns: TURNS, unbiased: true })) await step(client, slots);
  await client.ok(wire.RESET_CONNECTION, 'SELECT * FROM own ORDER BY id', 'SELECT * FROM log ORDER BY id');
}

for (let seed = 1; seed <= SEEDS; seed++) {
  sameAsDirect(
    `random commands of ${CLIENTS} clients over a pool of two, seed ${seed}`,
    async ({ connect, direct, database }) => {
      // Each client has a database to itself, so that the order among clients does not matter.
      const clients = [];
      while (clients.length < CLIENTS) {
        const own = `${database}_${clients.length}`;
        await direct.ok(`CREATE DATABASE ${own}; CREATE TABLE ${own}.own (id int PRIMARY KEY, n tinyint);
          INSERT INTO ${own}.own VALUES (1, ${clients.length}); CREATE TABLE ${own}.log LIKE notes`);
        const client = await connect();
        await client.ok(`USE ${own}`);
        clients.push(client);
      }
      await Promise.all(clients.map((client, index) => play(client, seed * CLIENTS + index)));
      for (const { transcript } of clients) {
        expect(transcript.filter((line) => line.startsWith('row')).length).toBeGreaterThan(TURNS / 4);
      }
    },
    seed % 2 === 0 ? WITH_EOF_PACKETS : {},
  );
}
