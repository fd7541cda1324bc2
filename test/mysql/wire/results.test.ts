import { expect } from 'vitest';
import { CAN } from '../../support/mysql/bytes.js';
import { USUAL_CAPABILITIES } from '../../support/mysql/client.js';
import * as wire from '../../support/mysql/commands.js';
import { useStack } from '../../support/mysql/stack.js';
import { IS_MARIADB } from '../../support/mysql-server.js';

const { sameAsDirect, inBothFramings, throughGateway } = useStack({ mysql: { settings: { local_infile: 1 } } });

const FAILS_AT_ROW_3 = 'SELECT id, (SELECT 1 FROM items o WHERE o.id <= i.id - 1) FROM items i ORDER BY id';
const LOAD = "LOAD DATA LOCAL INFILE 'numbers' INTO TABLE notes (n)";

inBothFramings('rows, no rows, counts and errors', async ({ a }) => {
  expect(await a.rows('SELECT * FROM items ORDER BY id')).toHaveLength(5);
  expect(await a.rows('SELECT * FROM items WHERE id = 2')).toEqual([['2', 'item 2', '10']]);
  expect(await a.rows('SELECT * FROM items WHERE id = 9')).toEqual([]);
  expect((await a.ok('UPDATE items SET stock = 1 WHERE id < 3')).end.affected).toBe('2');
  expect((await a.ok('INSERT INTO notes (n) VALUES (1), (2)')).end.insertId).toBe('1');
  for (const sql of ['SELEC', '', ' ', ';', '/* nothing */', '-- nothing', 'SELECT 1;', 'SELECT 1; ', 'SELECT 1;;'])
    await a.ask(sql);
  expect(await a.code('SELECT * FROM absent')).toBe(1146);
  const partial = await a.ask(FAILS_AT_ROW_3);
  expect([partial.column, partial.code]).toEqual([['1', '2'], 1242]);
});

inBothFramings('rows that begin like other packets', async ({ a }) => {
  for (const first of ["''", 'NULL', "x'fe'", "x'ff'", "repeat('x', 251)", "repeat('x', 70000)"]) {
    expect(await a.rows(`SELECT ${first} AS v, 1 FROM items`)).toHaveLength(5);
  }
});

inBothFramings('more columns and rows than a byte can count', async ({ a }) => {
  const columns = Array.from({ length: 300 }, (_, n) => n).join();
  expect((await a.ok(`SELECT ${columns}`)).names).toHaveLength(300);
  expect((await a.ok(wire.execute(await a.prepare(`SELECT ${columns}`)))).rows[0]?.join()).toBe(columns);
  expect(await a.rows('SELECT 1 FROM items a, items b, items c, items d')).toHaveLength(625);
});

inBothFramings('several statements in one packet, up to the first error', async ({ a, b }) => {
  expect((await a.ok('SELECT 1; INSERT INTO notes (n) VALUES (7); SELECT n FROM notes')).column).toEqual(['1', '7']);
  expect(await a.code('INSERT INTO notes (n) VALUES (8); SELEC; INSERT INTO notes (n) VALUES (9)')).toBe(1064);
  expect((await b.ok('SELECT n FROM notes ORDER BY n')).column).toEqual(['7', '8']);
  expect(await a.code('BEGIN; DELETE FROM notes; SELECT * FROM absent')).toBe(1146);
  expect(await a.value('SELECT count(*) FROM notes')).toBe('0');
  await a.ok('ROLLBACK');
  expect(await b.value('SELECT count(*) FROM notes')).toBe('2');
});

inBothFramings('commands sent in one write are answered in order', async ({ a, b }) => {
  await a.ask(
    'SELECT 1',
    wire.PING,
    'SELEC',
    'SELECT name FROM items WHERE id = 1',
    'SELECT 2',
    'BEGIN',
    'DELETE FROM items',
  );
  expect((await a.ask('ROLLBACK', 'SELECT count(*) FROM items')).column).toEqual(['5']);
  await b.ok('SELECT count(*) FROM items');
});

inBothFramings('CALL gives several results, and OUT parameters', async ({ a, b }) => {
  await a.ok(`CREATE PROCEDURE report(IN last int, OUT total int, INOUT label text) BEGIN
    SELECT id FROM items WHERE id <= last; SELECT 'second'; SET total = last * 2, label = concat(label, '!'); END`);
  const call = await a.prepare('CALL report(?, ?, ?)');
  await b.ok('SELECT 1');
  const reply = await a.ok(wire.execute(call, [2, null, 'hi']));
  expect(reply.rows).toEqual([['1'], ['2'], ['second'], ['4', 'hi!']]);
  await b.ok('SELECT 1');
  await a.ok("SET @label = 'ho'", 'CALL report(1, @total, @label)');
  expect(await a.rows('SELECT @total, @label')).toEqual([['2', 'ho!']]);
});

sameAsDirect(
  'a client that cannot take several statements or results is refused them',
  async ({ a }) => {
    expect(await a.code('SELECT 1; SELECT 2')).toBe(1064);
    expect(await a.code("SET time_zone = '+01:00'; SELECT 2")).toBe(1064);
    await a.ok('CREATE PROCEDURE report() SELECT 1', "SET time_zone = '+02:00', sql_mode = ''");
    expect(await a.code('CALL report()')).toBe(1312);
  },
  { capabilities: USUAL_CAPABILITIES & ~(CAN.multiStatements | CAN.multiResults | CAN.psMultiResults) },
);

inBothFramings('COM_SET_OPTION follows its client, and no other', async ({ a, b, switchServer }) => {
  await a.ok(wire.setOption(1));
  expect(await a.code('SELECT 1; SELECT 2')).toBe(1064);
  await b.ok('SELECT 1; SELECT 2');
  await switchServer();
  expect(await a.code('SELECT 1; SELECT 2')).toBe(1064);
  await a.ok(wire.setOption(0), 'SELECT 1; SELECT 2');
  expect(await a.code(wire.setOption(7))).toBe(1047);
});

inBothFramings('COM_FIELD_LIST, COM_PING and COM_STATISTICS', async ({ a, b }) => {
  expect((await a.ok(wire.fieldList('items'))).names).toEqual(['id', 'name', 'stock']);
  expect(await a.code(wire.fieldList('absent'))).toBe(1146);
  await b.ok(wire.PING, wire.STATISTICS, 'SELECT 1');
  expect((await a.ok('BEGIN', wire.PING)).end.status).toContain('transaction');
  await a.ok('DELETE FROM items', wire.STATISTICS, wire.fieldList('notes'), wire.PING, 'ROLLBACK', wire.PING);
});

sameAsDirect('an UPDATE that changes nothing counts as the client asked', async ({ a, connect }) => {
  const found = await connect({ capabilities: USUAL_CAPABILITIES | CAN.foundRows });
  for (const sql of ['UPDATE items SET stock = 10 WHERE id = 1', "UPDATE items SET stock = 10 WHERE name = 'item 1'"]) {
    expect([(await found.ok(sql)).end.affected, (await a.ok(sql)).end.affected]).toEqual(['1', '0']);
  }
});

for (const [framing, capabilities] of [
  ['', USUAL_CAPABILITIES],
  [', with EOF packets', USUAL_CAPABILITIES & ~CAN.deprecateEof],
] as const) {
  sameAsDirect(
    `session tracking reports a client's own changes only${framing}`,
    async ({ a, b, database, switchServer }) => {
      expect((await a.ok("SET time_zone = '+03:00'")).end.info).toContain('+03:00');
      await b.ok('DO 1', 'SET NAMES latin1', 'SELECT 1');
      await a.ok('DO 1', 'UPDATE items SET stock = 2', 'SET autocommit = 0', 'SET autocommit = 1');
      await switchServer();
      expect((await a.ok('USE information_schema')).end.info).toContain('information_schema');
      await b.ok('INSERT INTO notes (n) VALUES (1)', wire.PING, 'DO 1');
      await a.ok(wire.initDb(database), 'SELECT * FROM items WHERE id = 1');
    },
    { capabilities: capabilities | CAN.sessionTrack },
  );
}

sameAsDirect(
  'a client that tracks transactions is told of them',
  async ({ a, b }) => {
    await a.ok("SET session_track_transaction_info = 'STATE', session_track_state_change = ON");
    await a.ok('BEGIN', 'UPDATE items SET stock = 1', 'SELECT count(*) FROM items', 'COMMIT', wire.RESET_CONNECTION);
    await b.ok('UPDATE items SET stock = 2');
  },
  { capabilities: USUAL_CAPABILITIES | CAN.sessionTrack },
);

inBothFramings('LOAD DATA LOCAL', async ({ a, b }) => {
  // Short packets whose first bytes look like commands, and enough of them to wrap the packet number.
  a.files.set('numbers', [...Array.from({ length: 300 }, (_, n) => `${n}\n`), '1\n'.repeat(20_000)]);
  expect((await a.ok(LOAD)).end.affected).toBe('20300');
  expect((await b.ok(LOAD)).end.affected).toBe('0');
  b.files.set('numbers', ['\x01', '\n', '\x03SELECT 1\n']);
  expect((await b.ok(`SELECT 1; ${LOAD}; ${LOAD}; SELECT count(*) FROM notes`)).column).toEqual(['1', '20304']);
  expect(await a.code("LOAD DATA LOCAL INFILE 'numbers' INTO TABLE absent")).toBe(1146);
  await a.ok('BEGIN', LOAD, 'ROLLBACK');
  expect(await b.value('SELECT count(*) FROM notes')).toBe('20304');
});

sameAsDirect(
  'LOAD DATA LOCAL is refused to a client that did not offer it',
  async ({ a }) => {
    expect(await a.code(LOAD)).toBeDefined();
    await a.ok('SELECT 1');
  },
  { capabilities: USUAL_CAPABILITIES & ~CAN.localFiles },
);

sameAsDirect('a text key compared with a number, or in another case, finds every row', async ({ a, b }) => {
  await a.ok('CREATE TABLE pages (k varchar(9) PRIMARY KEY, hits int)');
  await a.ok("INSERT INTO pages VALUES ('1', 0), ('01', 0), ('1.0', 0), ('Home', 0)");
  for (const client of [a, b, a]) {
    expect(await client.rows("SELECT * FROM pages WHERE k = '1'")).toHaveLength(1);
    expect(await client.rows('SELECT * FROM pages WHERE k = 1')).toHaveLength(3);
    expect((await client.ok("SELECT * FROM pages WHERE k = 'HOME '")).rows.length).toBeLessThan(2);
    await client.ok(
      "UPDATE pages SET hits = hits + 1 WHERE k = 'HOME'",
      "UPDATE pages SET hits = hits + 1 WHERE k = 'home'",
    );
  }
  expect(await b.value("SELECT hits FROM pages WHERE k = 'Home'")).toBe('6');
  expect(await b.rows(wire.execute(await b.prepare('SELECT * FROM pages WHERE k = ?'), [1]))).toHaveLength(3);
});

inBothFramings('point reads of many clients at once each get their own answer', async ({ connect }) => {
  const clients = [];
  while (clients.length < 8) clients.push(await connect());
  await Promise.all(
    clients.map(async (client, index) => {
      const statement = await client.prepare('SELECT name, stock FROM items WHERE id = ?');
      for (let turn = 0; turn < 20; turn++) {
        const id = (index + turn) % 7;
        await client.ok(
          `SELECT name FROM items WHERE id = ${id}`,
          wire.execute(statement, [id], { omitTypes: turn > 0 }),
        );
        if (turn % 5 === 0)
          await client.ask(
            `SELECT name FROM items WHERE id = '${id}x'`,
            'SHOW WARNINGS',
            'SELECT absent FROM items WHERE id = 1',
          );
      }
    }),
  );
});

throughGateway('EXPLAIN keeps its columns and gains the queue, in both protocols', async ({ a, direct }) => {
  const sql = 'SELECT * FROM items, notes WHERE stock > 1';
  const plain = await direct.ok(`EXPLAIN ${sql}`);
  for (const command of [`EXPLAIN ${sql}`, wire.execute(await a.prepare(`EXPLAIN ${sql}`))]) {
    const { names, rows } = await a.ok(command);
    expect(names).toEqual(plain.names);
    expect(rows.map((row) => /Query Queue: .*; Query Digest: \w{32}$/.test(`${row.at(-1)}`))).toEqual([true, false]);
  }
  expect(await a.rows(`EXPLAIN FORMAT=JSON ${sql}`)).toEqual(await direct.rows(`EXPLAIN FORMAT=JSON ${sql}`));
  if (!IS_MARIADB) expect((await a.ok(`EXPLAIN FORMAT=TREE ${sql}`)).column[1]).toMatch(/^Query Queue: /);
});
