import { expect } from 'vitest';
import { le, sized } from '../../support/mysql/bytes.js';
import * as wire from '../../support/mysql/commands.js';
import { useStack } from '../../support/mysql/stack.js';
import { IS_MARIADB } from '../../support/mysql-server.js';
import { eventually } from '../../support/wait.js';

const { sameAsDirect, inBothFramings, throughGateway } = useStack();
const { execute, fetch, longData, LONG_DATA } = wire;

inBothFramings('a statement follows its client to another connection', async ({ a, b, switchServer }) => {
  const name = await a.prepare('SELECT name FROM items WHERE id >= ? ORDER BY id LIMIT 1');
  const stock = await b.prepare('SELECT stock FROM items WHERE id >= ? ORDER BY id LIMIT 1');
  const write = await a.prepare('INSERT INTO notes (n) VALUES (?)');
  const plain = await a.prepare('DO 1');
  for (const id of [1, 2]) {
    expect(await a.value(execute(name, [id]))).toBe(`item ${id}`);
    expect(await b.value(execute(stock, [id]))).toBe('10');
    expect((await a.ok(execute(plain), execute(write, [null]))).end.insertId).toBe(`${id}`);
    await switchServer();
  }
});

sameAsDirect('values of every type go in and come out', async ({ a }) => {
  await a.ok(`CREATE TABLE kinds (t tinyint, s smallint, i int, u bigint unsigned, f float, d double, m decimal(9, 2),
    dt datetime(6), tm time, x text, y blob, z int)`);
  const values = [
    { type: 1, bytes: le(1, -1) },
    { type: 2, bytes: le(2, -300) },
    { type: 3, bytes: le(4, 70_000) },
    { type: 8, unsigned: true, bytes: le(8, -1) },
    { type: 4, bytes: Buffer.from(Float32Array.of(1.5).buffer) },
    0.25,
    { type: 246, bytes: sized('12.34') },
    { type: 12, bytes: sized(Buffer.from('e807021d173b3b01000000', 'hex')) },
    { type: 11, bytes: sized(Buffer.from('0101000000020304', 'hex')) },
    'żółw 🐢',
    { type: 252, bytes: sized(Buffer.of(0, 255, 254)) },
    null,
  ];
  await a.ok(execute(await a.prepare(`INSERT INTO kinds VALUES (${values.map(() => '?')})`), values));
  const [row] = await a.rows(execute(await a.prepare('SELECT * FROM kinds')));
  expect(row?.slice(0, 7)).toEqual(['-1', '-300', '70000', '18446744073709551615', '1.5', '0.25', '12.34']);
  await a.ok('SELECT * FROM kinds');
});

sameAsDirect('types that an execution omits are the last that its client sent', async ({ a, b, switchServer }) => {
  for (const sql of ['SELECT name FROM items WHERE id = ?', 'SELECT name FROM items WHERE id + 0 = ?']) {
    const [ofA, ofB] = [await a.prepare(sql), await b.prepare(sql)];
    await a.ok(execute(ofA, [1]));
    await b.ok(execute(ofB, ['2']));
    expect(await a.value(execute(ofA, [3], { omitTypes: true }))).toBe('item 3');
    await switchServer();
    expect(await b.value(execute(ofB, ['4'], { omitTypes: true }))).toBe('item 4');
    expect(await a.value(execute(ofA, [5], { omitTypes: true }))).toBe('item 5');
  }
});

sameAsDirect('long data waits for its execution, and is used once', async ({ a, b, switchServer }) => {
  const sql = 'SELECT concat(?, ?, ?) AS joined';
  const [ofA, ofB] = [await a.prepare(sql), await b.prepare(sql)];
  await a.ask(longData(ofA, 0, 'one '), longData(ofA, 2, ''), wire.PING);
  expect(await b.value(execute(ofB, ['x', 'y', 'z']))).toBe('xyz');
  await switchServer();
  a.send(longData(ofA, 0, 'two '));
  expect(await a.value(execute(ofA, [LONG_DATA, 'three', LONG_DATA]))).toBe('one two three');
  expect(await a.value(execute(ofA, ['a', 'b', 'c']))).toBe('abc');
  a.send(longData(ofA, 1, 'forgotten'));
  await a.ok(wire.reset(ofA));
  expect(await a.value(execute(ofA, ['d', 'e', 'f']))).toBe('def');
});

sameAsDirect('long data for a parameter that does not exist fails the execution', async ({ a, b }) => {
  const [ofA, ofB] = [await a.prepare('SELECT concat(?)'), await b.prepare('SELECT concat(?)')];
  a.send(longData(ofA, 5, 'nowhere'));
  expect(await a.code(execute(ofA, ['a']))).toBe(1210);
  expect(await b.value(execute(ofB, ['b']))).toBe('b');
  await a.ok(wire.reset(ofA), execute(ofA, ['a']));
});

inBothFramings('a cursor is fetched in parts, and frees its connection at its end', async ({ a, b, switchServer }) => {
  const sql = 'SELECT id FROM items WHERE id > ? ORDER BY id';
  const [first, second] = [await a.prepare(sql), await a.prepare(sql)];
  expect((await a.ok(execute(first, [0], { cursor: true }))).end.status).toContain('cursor');
  await a.ok(execute(second, [3], { cursor: true }));
  expect((await a.ok(fetch(first, 2))).column).toEqual(['1', '2']);
  await a.ok('SELECT 1', 'BEGIN', 'COMMIT');
  expect((await a.ok(fetch(second, 9))).column).toEqual(['4', '5']);
  expect((await a.ok(fetch(first, 9))).end.status).toContain('lastRow');
  expect(await a.code(fetch(first, 1))).toBe(1421);
  await b.ok('SELECT 1');
  await switchServer();
  expect((await a.ok(execute(first, [4], { cursor: true }), fetch(first, 9))).column).toEqual(['5']);
});

sameAsDirect('a cursor also ends by reset, close or another execution', async ({ a, b }) => {
  // MySQL 8.4 itself garbles the answer when a statement that has had a cursor runs without one.
  for (const end of [wire.reset, wire.close, ...(IS_MARIADB ? [execute] : [])]) {
    const statement = await a.prepare('SELECT id FROM items');
    await a.ok(execute(statement, [], { cursor: true }), fetch(statement, 1));
    await a.ask(end(statement), wire.PING);
    await b.ok('SELECT count(*) FROM items');
    expect(await a.code(fetch(statement, 1))).toBe(end === wire.close ? 1243 : 1421);
  }
});

inBothFramings('a cursor is asked for on a write and on a point read', async ({ a, b }) => {
  await a.ok(execute(await a.prepare('DELETE FROM notes'), [], { cursor: true }));
  await b.ok('SELECT 1');
  const read = await a.prepare('SELECT name FROM items WHERE id = ?');
  await a.ok(execute(read, [1]), execute(read, [2], { cursor: true }));
  expect((await a.ok(fetch(read, 5))).column).toEqual(['item 2']);
});

sameAsDirect("a closed statement, and another client's, are unknown", async ({ a, b }) => {
  const [kept, closed] = [await a.prepare('SELECT 1'), await a.prepare('SELECT 1')];
  a.send(wire.close(closed), wire.close(closed), longData(closed, 0, 'late'));
  for (const command of [execute(closed), wire.reset(closed), fetch(closed, 1)])
    expect(await a.code(command)).toBe(1243);
  expect(await b.code(execute(kept))).toBe(1243);
  b.send(wire.close(kept));
  await b.ok(wire.PING);
  expect(await a.value(execute(kept))).toBe('1');
  await a.ok(wire.RESET_CONNECTION, wire.prepare('SELECT 2'));
  expect(await a.code(execute(kept))).toBe(1243);
});

sameAsDirect('a prepare that fails leaves nothing behind', async ({ a, b, direct, switchServer }) => {
  expect(await a.code(wire.prepare('SELEC ?'))).toBe(1064);
  expect(await a.code(wire.prepare('SELECT 1; SELECT 2'))).toBe(1064);
  await a.ask(wire.prepare(''));
  const statement = await a.prepare('SELECT n FROM notes WHERE n > ?');
  await switchServer();
  await direct.ok('RENAME TABLE notes TO moved');
  expect(await a.code(wire.prepare(statement.sql))).toBe(1146);
  a.send(longData(statement, 0, '1'));
  expect(await a.code(execute(statement, [LONG_DATA]))).toBe(1146);
  expect(await b.rows('SHOW WARNINGS')).toEqual([]);
  await direct.ok('RENAME TABLE moved TO notes');
  await a.ok(execute(statement, [1]));
});

sameAsDirect('on MariaDB, the id -1 names the statement that was prepared last', async ({ a }) => {
  const latest = { id: 0xffffffff, sql: 'the latest' };
  const { rows } = await a.ask(wire.prepare('SELECT name FROM items WHERE id = ?'), execute(latest, [1]));
  expect(rows).toEqual(IS_MARIADB ? [['item 1']] : []);
  await a.ask('SELECT 1', execute(latest, [2]));
  expect((await a.ask(wire.prepare('SELEC'), execute(latest, [1]))).code).toBe(1243);
  expect((await a.ask(wire.prepare('SELECT 5'), wire.close(latest), execute(latest))).code).toBe(1243);
});

if (IS_MARIADB) {
  sameAsDirect('clients with another old_mode share no statement', async ({ a, b }) => {
    const sql = "SELECT charset(convert('a' USING utf8))";
    await a.ok("SET old_mode = ''");
    const [ofA, ofB] = [await a.prepare(sql), await b.prepare(sql)];
    expect([await a.value(execute(ofA)), await b.value(execute(ofB))]).toEqual(['utf8mb4', 'utf8mb3']);
  });
}

sameAsDirect('a new column shows in old and new statements', async ({ a, b, direct }) => {
  const sql = 'SELECT * FROM items WHERE id = ?';
  const old = await a.prepare(sql);
  await a.ok(execute(old, [1]), execute(old, [1]), 'SELECT * FROM items WHERE id = 1');
  await direct.ok('ALTER TABLE items ADD COLUMN colour int DEFAULT 7');
  expect((await b.ok(wire.prepare(sql))).names).toContain('colour');
  expect((await b.ok('SELECT * FROM items WHERE id = 1')).names).toContain('colour');
  // Only the connection that notices the change flags it.
  expect((await a.offRecord(() => a.ok(execute(old, [1])))).rows).toEqual([['1', 'item 1', '10', '7']]);
});

sameAsDirect(
  'a statement keeps the database that it was prepared in',
  async ({ a, b, direct, database, switchServer }) => {
    const other = `${database}_other`;
    await direct.ok(
      `CREATE DATABASE ${other}`,
      `CREATE TABLE ${other}.items (id int PRIMARY KEY, name text) SELECT 1 AS id, 'other' AS name`,
    );
    for (const sql of ['SELECT name FROM items WHERE id = 1', 'SELECT min(name) FROM items']) {
      await a.ok(`USE ${database}`);
      const home = await a.prepare(sql);
      await a.ok(`USE ${other}`);
      const away = await a.prepare(sql);
      await switchServer();
      expect([await a.value(execute(home)), await a.value(execute(away))]).toEqual(['item 1', 'other']);
      expect(await a.value('SELECT database()')).toBe(other);
      expect(await b.value(execute(await b.prepare(sql)))).toBe('item 1');
    }
  },
);

sameAsDirect(
  'a statement keeps the sql_mode and character set that it was read under',
  async ({ a, b, switchServer }) => {
    const sql = `SELECT "name" || 'x' AS v, hex('é\\\\') AS h FROM items WHERE id < 2`;
    await a.ok("SET sql_mode = 'ANSI_QUOTES,PIPES_AS_CONCAT,NO_BACKSLASH_ESCAPES'", 'SET NAMES latin1');
    const ansi = await a.prepare(sql);
    await a.ok('SET sql_mode = DEFAULT', 'SET NAMES utf8mb4');
    await switchServer();
    expect(await b.value(execute(await b.prepare(sql)))).toBe('0');
    expect(await a.value(execute(ansi))).toBe('item 1x');
    await a.ok('SELECT @@sql_mode, @@character_set_client');
  },
);

sameAsDirect('a prepared SET, BEGIN or COMMIT counts like a plain one', async ({ a, b, switchServer }) => {
  await a.ok(execute(await a.prepare('SET time_zone = ?'), ['+04:00']));
  expect(await b.value('SELECT @@time_zone')).toBe('+00:00');
  await switchServer();
  expect(await a.value('SELECT @@time_zone')).toBe('+04:00');
  const [off, commit] = [await a.prepare('SET autocommit = ?'), await a.prepare('COMMIT')];
  await a.ok(execute(off, [0]), 'DELETE FROM items', execute(commit));
  expect(await b.value('SELECT count(*) FROM items')).toBe('0');
});

sameAsDirect('the time in a prepared statement moves on', async ({ a }) => {
  const now = await a.prepare('SELECT concat(now(6)) FROM items WHERE id = ?');
  const read = () => a.offRecord(() => a.value(execute(now, [1])));
  expect(new Set([await read(), await read(), await read()]).size).toBe(3);
});

throughGateway('the server holds a bounded number of statements', async ({ a, direct }) => {
  const held = async () => Number((await direct.rows("SHOW GLOBAL STATUS LIKE 'Prepared_stmt_count'"))[0]?.[1]);
  const before = await held();
  const first = await a.prepare('SELECT 0');
  for (let batch = 0; batch < 8; batch++) {
    const prepares = Array.from({ length: 500 }, (_, n) => wire.prepare(`DO ${batch * 500 + n}`));
    expect((await a.offRecord(() => a.ask(...prepares))).error).toBeUndefined();
  }
  await eventually(async () => (await held()) - before < 2000, true);
  // The server's own limit is for all its sessions together.
  await direct.ok(`SET GLOBAL max_prepared_stmt_count = ${await held()}`);
  await a.ok(wire.prepare('DO -1')).finally(() => direct.ok('SET GLOBAL max_prepared_stmt_count = DEFAULT'));
  expect(await a.value(execute(first))).toBe('0');
});
