import { fileURLToPath } from 'node:url';
import mysql, { type ResultSetHeader } from 'mysql2/promise';
import { expect, onTestFinished } from 'vitest';
import { ALICE, BOB, POOL_SIZE, useStack } from '../../support/mysql/stack.js';
import type { Stage } from '../../support/mysql/stage.js';
import { locate, PYMYSQL } from '../../support/programs.js';
import { runProgram } from '../../support/run-program.js';

const { sameAsDirect } = useStack({ mysql: { settings: { local_infile: 1 } }, set: { [POOL_SIZE]: 2 } });
const python = locate(PYMYSQL);
const STORIES = fileURLToPath(new URL('pymysql_stories.py', import.meta.url));

const loginOf = ({ endpoint: { host, port }, database }: Stage) => ({ host, port, database, ...ALICE });

function poolOf(stage: Stage, options: mysql.PoolOptions = {}): mysql.Pool {
  const pool = mysql.createPool({ ...loginOf(stage), allowPublicKeyRetrieval: true, ...options });
  onTestFinished(() => pool.end());
  return pool;
}

sameAsDirect('mysql2: eight clients run transactions over two connections', async (stage) => {
  const pool = poolOf(stage, { connectionLimit: 8 });
  await Promise.all(
    Array.from({ length: 40 }, async (_, n) => {
      const client = await pool.getConnection();
      await client.beginTransaction();
      const [{ insertId }] = await client.execute<ResultSetHeader>('INSERT INTO notes (n) VALUES (?)', [n]);
      await client.execute('UPDATE items SET stock = stock + ? WHERE id = ?', [1, 1]);
      await (n % 2 === 0 ? client.commit() : client.rollback());
      expect((await client.query('SELECT last_insert_id() AS id'))[0]).toEqual([{ id: insertId }]);
      client.release();
    }),
  );
  expect((await pool.execute('SELECT stock FROM items WHERE id = ?', [1]))[0]).toEqual([{ stock: 30 }]);
});

sameAsDirect('mysql2: values survive both protocols', async (stage) => {
  const pool = poolOf(stage, { timezone: 'Z' });
  const row = {
    at: new Date('2024-02-29T23:59:59.123Z'),
    bytes: Buffer.of(0, 39, 255),
    text: "'🐢\\",
    real: 0.1,
    none: null,
  };
  await pool.query('CREATE TABLE kinds (at datetime(3), bytes blob, text text, `real` double, none int)');
  await pool.query('INSERT INTO kinds VALUES (?, ?, ?, ?, ?)', Object.values(row));
  await pool.execute('INSERT INTO kinds VALUES (?, ?, ?, ?, ?)', Object.values(row));
  expect((await pool.query('SELECT * FROM kinds'))[0]).toEqual([row, row]);
  expect((await pool.execute('SELECT * FROM kinds'))[0]).toEqual([row, row]);
});

sameAsDirect('mysql2: it follows a change of character set, and changes user', async (stage) => {
  const client = await poolOf(stage, { multipleStatements: true }).getConnection();
  await client.query('SET NAMES koi8r');
  expect((await client.query("SELECT 'ж' AS v, hex('ж') AS h"))[0]).toEqual([{ v: 'ж', h: 'D6' }]);
  await client.changeUser({ ...BOB, database: stage.database, charset: 'utf8mb4' });
  const [results] = await client.query("SELECT current_user() AS v; SELECT hex('ж') AS h");
  expect(results).toEqual([[{ v: 'bob@%' }], [{ h: 'D0B6' }]]);
  client.release();
});

for (const [story, outcome] of Object.entries({
  transactions: [[[1], [3]], false],
  escaping: Array(3).fill("a\\'é"),
  procedures: [[21], [42]],
  bulk: 49_995_000,
  errors: [1062, 1062, 'information_schema'],
})) {
  sameAsDirect(`PyMySQL: ${story}`, async (stage) => {
    expect(JSON.parse(await runProgram(python, [STORIES, story, JSON.stringify(loginOf(stage))]))).toEqual(outcome);
  });
}
