import { expect } from 'vitest';
import * as wire from '../../support/mysql/commands.js';
import { useStack } from '../../support/mysql/stack.js';
import { IS_MARIADB } from '../../support/mysql-server.js';

const { sameAsDirect, inBothFramings } = useStack();
const { execute } = wire;

const INSERT = 'INSERT INTO notes (n) VALUES (1)';
const WARNS = "SELECT cast('1x' AS signed) FROM items WHERE id < 3";

sameAsDirect("LAST_INSERT_ID is the client's own, however it is asked", async ({ a, b, switchServer }) => {
  const prepared = await a.prepare('SELECT last_insert_id()');
  for (const ask of [
    'SELECT LAST_INSERT_ID()',
    'SELECT last_insert_id( ) AS id',
    'SELECT @@last_insert_id',
    'SELECT @@identity',
    'SELECT id FROM notes WHERE id = last_insert_id()',
    'SELECT max(id) FROM notes WHERE id <= (SELECT last_insert_id())',
    execute(prepared),
  ]) {
    const { insertId } = (await a.ok(INSERT)).end;
    await b.ok(INSERT, 'INSERT INTO notes (n) VALUES (2), (3)');
    await a.ok("SET time_zone = '+01:00'");
    await switchServer();
    expect(await a.value(ask)).toBe(insertId);
  }
});

sameAsDirect('LAST_INSERT_ID changes only when it would on the server', async ({ a, b, connect }) => {
  await a.ok('CREATE TABLE tags (id int AUTO_INCREMENT PRIMARY KEY, tag int UNIQUE, uses int)');
  await a.ok(`CREATE PROCEDURE adds() ${INSERT}`, 'CREATE FUNCTION latest() RETURNS int RETURN last_insert_id()');
  for (const sql of [
    INSERT,
    'INSERT INTO notes VALUES (50, 1)',
    'INSERT INTO notes VALUES (NULL, 1)',
    'INSERT INTO notes VALUES (60, 1), (0, 2)',
    'INSERT INTO notes (n) SELECT id FROM items',
    "INSERT INTO items (id, name) VALUES (9, 'no counter')",
    'INSERT INTO tags (tag) VALUES (1)',
    INSERT,
    'INSERT INTO tags (tag) VALUES (1) ON DUPLICATE KEY UPDATE uses = 2',
    'INSERT IGNORE INTO tags (tag) VALUES (1)',
    'INSERT INTO tags (tag) VALUES (1) ON DUPLICATE KEY UPDATE id = last_insert_id(id)',
    'REPLACE INTO tags (tag) VALUES (1)',
    'UPDATE items SET stock = last_insert_id(stock + 1) WHERE id = 1',
    'SELECT last_insert_id(18446744073709551615)',
    'SELECT last_insert_id(0)',
    `${INSERT}; INSERT INTO notes VALUES (900, 1); SELECT 1`,
    'SELECT latest()',
    'CALL adds()',
    `BEGIN; ${INSERT}; ROLLBACK`,
    'INSERT INTO notes (n) VALUES (last_insert_id())',
  ]) {
    await a.ask(sql);
    await b.ok('INSERT INTO notes (n) VALUES (2), (3)');
    await a.ok('SELECT last_insert_id()');
  }
  await a.ok('SELECT * FROM notes');
  expect(await (await connect()).value('SELECT last_insert_id()')).toBe('0');
});

sameAsDirect("under sql_auto_is_null, IS NULL finds the client's own row", async ({ a, b, widenPool }) => {
  await a.ok('SET sql_auto_is_null = 1', INSERT);
  b.send(INSERT);
  await widenPool();
  await b.read();
  expect(await a.rows('SELECT id FROM notes WHERE id IS NULL')).toEqual([['1']]);
});

sameAsDirect("ROW_COUNT and FOUND_ROWS are the client's own", async ({ a, b, switchServer }) => {
  const both = 'SELECT row_count(), FOUND_ROWS() AS found';
  const prepared = await a.prepare(both);
  await a.ok("SET time_zone = '+01:00'");
  for (const [round, ask] of [both, execute(prepared)].entries()) {
    for (const sql of [
      'SELECT id FROM items WHERE id < 4',
      'SELECT name FROM items WHERE id = 1',
      'SELECT name FROM items WHERE id = 0',
      'SELECT SQL_CALC_FOUND_ROWS id FROM items LIMIT 2',
      'SELECT id FROM items LIMIT 2, 1',
      `UPDATE items SET stock = ${round} WHERE id < 4`,
      'UPDATE items SET stock = stock + 1 WHERE id = 5',
      INSERT,
      "SET sql_mode = ''",
      'SELECT * FROM absent',
    ]) {
      await a.ask(sql);
      await b.ok('UPDATE items SET name = reverse(name)', 'SELECT 1 FROM items, items more');
      if (round > 0) await switchServer();
      // FOUND_ROWS() is defined only after a SELECT.
      await a.ok(sql.startsWith('UPDATE') ? 'SELECT row_count()' : ask);
    }
  }
});

sameAsDirect('ROW_COUNT and FOUND_ROWS work inside other statements, and inside a transaction', async ({ a, b }) => {
  await a.ok('UPDATE items SET stock = 1 WHERE id < 4');
  await b.ok('DELETE FROM notes');
  expect(await a.value('SELECT name FROM items WHERE id = row_count()')).toBe('item 3');
  await a.ok(
    'BEGIN',
    'SELECT row_count()',
    'UPDATE items SET stock = 2',
    'INSERT INTO notes (n) VALUES (row_count())',
    'COMMIT',
  );
  expect(await b.value('SELECT n FROM notes')).toBe('5');
  expect(await a.value('UPDATE items SET stock = 3 WHERE id < 3; SELECT row_count()')).toBe('2');
  await a.ok('SELECT * FROM items');
  await b.ok('SELECT * FROM notes');
  expect(await a.value('BEGIN; SELECT found_rows()')).toBe('5');
});

inBothFramings("warnings are the client's own", async ({ a, b, switchServer }) => {
  expect((await a.ok(WARNS)).end.warnings).toBeGreaterThan(0);
  expect(await b.rows('SHOW WARNINGS')).toEqual([]);
  await b.ok('SELECT 1 / 0 FROM items');
  await switchServer();
  expect((await a.rows('SHOW WARNINGS'))[0]?.[1]).toBe('1292');
  await a.ok('SHOW WARNINGS', 'SHOW COUNT(*) WARNINGS', 'SHOW ERRORS', 'SHOW WARNINGS LIMIT 1');
  expect(Number(await a.offRecord(() => a.value('SELECT @@warning_count')))).toBeGreaterThan(0);
  await a.ok('SELECT count(*) FROM items');
  await b.ok(WARNS);
  expect(await a.rows('SHOW WARNINGS')).toEqual([]);
});

sameAsDirect('errors and notes can be shown again', async ({ a, b }) => {
  for (const sql of [
    'SELECT * FROM absent',
    'SELEC',
    ...(IS_MARIADB ? [`${WARNS}; DO 1`] : []),
    'DROP TABLE IF EXISTS absent',
    "INSERT IGNORE INTO items (id, name) VALUES (1, 'again')",
    "SELECT name FROM items WHERE id = '1x'",
    'SET group_concat_max_len = 1',
  ]) {
    await a.ask(sql);
    await b.ok('SELECT count(*) FROM items');
    expect(await a.rows('SHOW WARNINGS')).not.toEqual([]);
    await a.ok('SHOW ERRORS', 'SHOW COUNT(*) ERRORS');
  }
});

sameAsDirect('a prepare clears warnings, and its own stay with its client', async ({ a, b }) => {
  await a.ok(WARNS, wire.prepare('SELECT id FROM items'));
  expect(await a.rows('SHOW WARNINGS')).toEqual([]);
  await a.ok(wire.prepare("SELECT 1 AS ' trimmed'"));
  expect(await b.rows('SHOW WARNINGS')).toEqual([]);
  expect(await a.rows('SHOW WARNINGS')).not.toEqual([]);
});

sameAsDirect('what the gateway sends in a transaction clears no warning', async ({ a }) => {
  await a.ok('BEGIN', "INSERT IGNORE INTO notes VALUES (NULL, 'x')", 'SHOW WARNINGS', 'SET group_concat_max_len = 1');
  expect(await a.rows('SHOW WARNINGS')).toHaveLength(1);
  await a.ok(WARNS, 'GET DIAGNOSTICS @n = NUMBER', 'SELECT @n', 'COMMIT');
});

sameAsDirect("CONNECTION_ID is the greeting's id", async ({ a, b, switchServer }) => {
  for (const client of [a, b, a]) {
    const own = await client.offRecord(async () => [
      await client.value('SELECT CONNECTION_ID()'),
      await client.value('SELECT connection_id() + 0 AS id'),
      await client.value(execute(await client.prepare('SELECT connection_id()'))),
    ]);
    expect(own).toEqual(Array(3).fill(`${client.pid}`));
    expect((await client.offRecord(() => client.ok('SELECT Connection_Id()'))).names).toEqual(['Connection_Id()']);
    await switchServer();
  }
});
