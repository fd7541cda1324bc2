import { expect } from 'vitest';
import * as wire from '../../support/mysql/commands.js';
import { BOB, useStack } from '../../support/mysql/stack.js';
import { IS_MARIADB } from '../../support/mysql-server.js';
import { eventually } from '../../support/wait.js';

const { sameAsDirect, throughGateway } = useStack();

const CHARSETS = '@@character_set_client, @@character_set_results, @@collation_connection';

// With one free connection in the pool, b's statements would wait for ever if a were pinned.

sameAsDirect('settings follow their client, and no other', async ({ a, b, switchServer }) => {
  for (const [set, read] of [
    ["SET time_zone = '+05:30'", '@@time_zone, from_unixtime(0)'],
    ["SET sql_mode = 'ANSI_QUOTES'", '@@sql_mode, "name"'],
    ["SET @@session.sql_mode = concat(@@sql_mode, ',NO_BACKSLASH_ESCAPES')", "@@sql_mode, 'a\\\\b'"],
    ['SET NAMES latin1', `${CHARSETS}, _utf8mb4 x'c3a9'`],
    ['SET NAMES utf8mb4 COLLATE utf8mb4_bin', `${CHARSETS}, 'a' = 'A'`],
    ['SET CHARACTER SET cp1251', CHARSETS],
    ['SET character_set_results = NULL', CHARSETS],
    ['/*!40101 SET SESSION group_concat_max_len = 7, div_precision_increment = 1 */', '1 / 3, @@group_concat_max_len'],
    [
      'SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED',
      IS_MARIADB ? '@@tx_isolation' : '@@transaction_isolation',
    ],
    ['SET foreign_key_checks = 0, LOCAL long_query_time = 1.5', '@@foreign_key_checks, @@long_query_time'],
    ['SET time_zone = DEFAULT', '@@time_zone'],
  ] as const) {
    const [ranged, point] = [`SELECT ${read} FROM items WHERE id < 2`, `SELECT ${read} FROM items WHERE id = 1`];
    await a.ok(set);
    await b.ok(ranged, point);
    await a.ok(ranged, point);
    await switchServer();
    await a.ok(ranged);
    await b.ok(ranged);
  }
});

sameAsDirect('setting up a connection leaves no warning', async ({ a, switchServer }) => {
  const deprecated = IS_MARIADB ? 'SET big_tables = 1' : 'SET NAMES utf8mb3';
  expect((await a.ok(deprecated)).end.warnings).toBeGreaterThan(0);
  await a.ok('SELECT count(*) FROM items');
  await switchServer();
  expect(await a.rows('SHOW WARNINGS')).toEqual([]);
});

if (IS_MARIADB) {
  sameAsDirect('a variable with two names is one setting', async ({ a, b, switchServer }) => {
    await a.ok('SET long_query_time = 1', 'SET log_slow_query_time = 2');
    await switchServer();
    expect(await a.value('SELECT @@long_query_time')).toBe('2.000000');
    expect(await b.value('SELECT @@long_query_time')).toBe('10.000000');
  });
}

sameAsDirect('what drivers send on connecting does not pin', async ({ a, b }) => {
  for (const sql of [
    'SELECT @@version_comment LIMIT 1',
    'SELECT @@session.auto_increment_increment, @@max_allowed_packet, @@wait_timeout',
    "SHOW VARIABLES LIKE 'lower_case_table_names'",
    "SET NAMES 'utf8mb4' COLLATE 'utf8mb4_unicode_ci', SESSION sql_mode = 'STRICT_TRANS_TABLES'",
    "SET @@SESSION.sql_mode = CONCAT(CONCAT(@@sql_mode, ',STRICT_ALL_TABLES'), ',NO_AUTO_VALUE_ON_ZERO'), @@SESSION.wait_timeout = 2147483",
    'SET SQL_AUTO_IS_NULL = 0',
    'SET SQL_SELECT_LIMIT = DEFAULT',
    'SET net_write_timeout = 600',
    'SET SESSION TRANSACTION READ WRITE',
    'SET AUTOCOMMIT = 0',
  ]) {
    await a.ok(sql);
    await b.ok('SELECT count(*) FROM items');
  }
});

sameAsDirect('sql_select_limit does not hide settings from the gateway', async ({ a, b, switchServer }) => {
  await a.ok('SET sql_select_limit = 0', "SET time_zone = '+01:00'");
  expect(await b.rows('SELECT id FROM items')).toHaveLength(5);
  await switchServer();
  expect(await a.rows('SELECT id FROM items')).toEqual([]);
  expect(await a.value('SELECT @@time_zone LIMIT 1')).toBe('+01:00');
});

sameAsDirect('a SET that fails changes nothing, and one before a failure holds', async ({ a, b, switchServer }) => {
  expect(await a.code("SET time_zone = '+01:00', sql_mode = 'NONSENSE'")).toBe(1231);
  expect(await a.code('SET absent_variable = 1')).toBe(1193);
  expect(await a.code("SET NAMES latin1; SELECT * FROM absent; SET time_zone = '+02:00'")).toBe(1146);
  await b.ok(`SELECT ${CHARSETS}`);
  await switchServer();
  expect(await a.rows('SELECT @@time_zone, @@character_set_client')).toEqual([['+00:00', 'latin1']]);
});

sameAsDirect('SET NAMES among other statements, with a collation above 255', async ({ a, b, switchServer }) => {
  const collation = IS_MARIADB ? 'utf8mb4_unicode_nopad_ci' : 'utf8mb4_0900_as_cs';
  expect(await a.value(`SET NAMES utf8mb4 COLLATE ${collation}; SELECT 2`)).toBe('2');
  await b.ok(`SELECT ${CHARSETS}, 'x'`);
  await switchServer();
  expect(await a.value("SELECT @@collation_connection, 'x'")).toBe(collation);
});

sameAsDirect('the collation of a login holds', async ({ a, connect }) => {
  const latin = await connect({ collation: 8 });
  expect(await latin.value("SELECT _utf8mb4 x'c3a9' FROM items WHERE id = 1")).toBe('\\xe9');
  expect(await a.value("SELECT _utf8mb4 x'c3a9' FROM items WHERE id = 1")).toBe('é');
  await latin.ok('SET NAMES utf8mb4', wire.RESET_CONNECTION, `SELECT ${CHARSETS}`);
});

sameAsDirect('a backslash inside a GBK character escapes nothing', async ({ a, b, switchServer }) => {
  await a.ok('SET NAMES gbk', wire.query(Buffer.from("SELECT '\xbf\x5c'; SET time_zone = '+08:00'; -- '", 'latin1')));
  expect(await b.value('SELECT @@time_zone')).toBe('+00:00');
  await switchServer();
  expect(await a.value('SELECT @@time_zone')).toBe('+08:00');
});

sameAsDirect('the database follows its client', async ({ a, b, connect, database, switchServer }) => {
  const other = `${database}_other`;
  await a.ok(`CREATE DATABASE ${other} CHARACTER SET latin1`, `CREATE TABLE ${other}.items (id int PRIMARY KEY)`);
  for (const use of [`USE ${other}`, wire.initDb(other), `SELECT 1; USE \`${other}\`; SELECT 2`]) {
    await a.ok(use);
    expect(await b.rows('SELECT * FROM items WHERE id = 1')).toHaveLength(1);
    expect(await b.value('SELECT database()')).toBe(database);
    await switchServer();
    expect(await a.code(wire.initDb('mysql'))).toBe(1044);
    expect(await a.code('USE story_absent')).toBe(1049);
    expect(await a.rows('SELECT * FROM items WHERE id = 1')).toEqual([]);
    expect(await a.rows('SELECT database(), @@character_set_database')).toEqual([[other, 'latin1']]);
    await a.ok(wire.initDb(database));
  }
  const [homeless, another] = [await connect({ database: '' }), await connect({ database: '' })];
  await another.ok(`USE ${database}`, 'SELECT count(*) FROM items');
  expect(await homeless.code('SELECT * FROM items')).toBe(1046);
  await a.ok(`USE ${other}`, `DROP DATABASE ${other}`);
  expect(await a.value('SELECT database()')).toBeNull();
  expect(await a.code('SELECT * FROM items')).toBe(1046);
});

sameAsDirect('autocommit goes off by any spelling, and setting it again commits', async ({ a, b }) => {
  for (const [n, off] of ['0', 'OFF', 'false', "'off'"].entries()) {
    await a.ok(`SET autocommit = ${off}`, 'INSERT INTO notes (n) VALUES (-1)', 'ROLLBACK');
    expect(await b.value('SELECT @@autocommit')).toBe('1');
    await a.ok(`INSERT INTO notes (n) VALUES (${n})`, 'SET autocommit = 1');
    expect(await b.value('SELECT max(n) FROM notes')).toBe(`${n}`);
  }
  expect(await b.value('SELECT min(n) FROM notes')).toBe('0');
});

sameAsDirect('without autocommit, a point read starts a snapshot', async ({ a, direct, switchServer }) => {
  await a.ok('SELECT stock FROM items WHERE id = 1', 'SET autocommit = 0');
  await switchServer();
  await a.ok('SELECT stock FROM items WHERE id = 1');
  await direct.ok('UPDATE items SET stock = 3');
  expect(await a.value('SELECT stock FROM items WHERE id = 1')).toBe('10');
  await a.ok('COMMIT');
  expect(await a.value('SELECT stock FROM items WHERE id = 1')).toBe('3');
});

sameAsDirect('an error frees the connection in autocommit, and keeps it in a transaction', async ({ a, b }) => {
  const duplicate = "INSERT INTO items (id, name) VALUES (8, 'new'), (1, 'again')";
  expect(await a.code(duplicate)).toBe(1062);
  await b.ok('SELECT count(*) FROM items');
  await a.ok('BEGIN', 'DELETE FROM items WHERE id = 5');
  expect(await a.code(duplicate)).toBe(1062);
  await a.ok(wire.PING, 'SAVEPOINT s', 'DELETE FROM items', 'ROLLBACK TO s', 'COMMIT');
  expect(await b.value('SELECT count(*) FROM items')).toBe('4');
  await a.ok('SET autocommit = 0');
  expect(await a.code(duplicate)).toBe(1062);
  await a.ok(wire.PING, 'ROLLBACK');
  await b.ok('SELECT count(*) FROM items');
});

sameAsDirect('transactions begin and end in all their ways', async ({ a, b }) => {
  await a.ok('COMMIT', 'ROLLBACK', 'BEGIN', 'COMMIT', 'BEGIN WORK', 'BEGIN', 'ROLLBACK', 'START TRANSACTION READ ONLY');
  expect(await a.code('DELETE FROM items')).toBe(1792);
  await a.ok(
    'COMMIT AND CHAIN',
    'SELECT 1',
    'COMMIT',
    'BEGIN',
    'DELETE FROM items WHERE id = 1',
    'CREATE TABLE more (n int)',
  );
  expect(await b.value('SELECT count(*) FROM items')).toBe('4');
  await a.ok('BEGIN', 'DELETE FROM items WHERE id = 2');
  expect(await a.code('CREATE TABLE more (n int)')).toBe(1050);
  expect(await b.value('SELECT count(*) FROM items')).toBe('3');
  await a.ok(
    "XA START 'x'",
    'DELETE FROM items',
    "XA END 'x'",
    "XA PREPARE 'x'",
    "XA ROLLBACK 'x'",
    wire.RESET_CONNECTION,
  );
  expect(await b.value('SELECT count(*) FROM items')).toBe('3');
});

sameAsDirect('a read-only transaction that autocommit ends binds no other client', async ({ a, b }) => {
  await a.ok('SET autocommit = 0', 'START TRANSACTION READ ONLY', 'SELECT count(*) FROM items', 'SET autocommit = 1');
  await b.ok('DELETE FROM items');
});

sameAsDirect('a consistent snapshot is taken at once', async ({ a, direct }) => {
  await a.ok('START TRANSACTION /*!40100 WITH CONSISTENT SNAPSHOT */');
  await direct.ok('DELETE FROM items');
  expect(await a.value('SELECT count(*) FROM items')).toBe('5');
});

sameAsDirect('SET TRANSACTION applies to the next transaction of its own client', async ({ a, b, widenPool }) => {
  await a.ok('SET TRANSACTION READ ONLY', 'BEGIN');
  expect(await a.code('DELETE FROM notes')).toBe(1792);
  await a.ok('COMMIT');
  await b.ok('DELETE FROM notes');
  await widenPool();
  await a.ok('SET TRANSACTION READ ONLY', 'SELECT 1');
  await b.ok('BEGIN', 'DELETE FROM notes', 'COMMIT');
  expect(await a.code('DELETE FROM items WHERE id = 1')).toBe(1792);
});

sameAsDirect('SET TRANSACTION binds no other client while the server keeps it', async ({ a, b, hold, widenPool }) => {
  await widenPool();
  await a.ok('CREATE TABLE loose (n int) ENGINE = MyISAM', 'SET TRANSACTION READ ONLY', 'SELECT * FROM loose');
  await b.ok('DELETE FROM notes');
  expect(await a.code('DELETE FROM notes')).toBe(1792);

  await a.ok('SET autocommit = 0', 'SET TRANSACTION ISOLATION LEVEL READ UNCOMMITTED', 'SELECT * FROM notes');
  await a.ok('SET autocommit = 1');
  const commit = await hold('INSERT INTO notes (n) VALUES (1)');
  expect(await b.value('SELECT count(*) FROM notes')).toBe('0');
  await commit();
});

sameAsDirect('SET TRANSACTION pins no client once it is used up', async ({ a, b }) => {
  for (const uses of [['SELECT * FROM items'], ['BEGIN', 'SELECT * FROM items', 'COMMIT']]) {
    await a.ok('SET TRANSACTION READ ONLY', ...uses);
    await b.ok('DELETE FROM notes');
  }
});

sameAsDirect('a client that has the server close its connection goes with it, alone', async ({ b, connect }) => {
  for (const ending of [['COMMIT RELEASE'], ['SET completion_type = 2', 'COMMIT'], ['KILL CONNECTION_ID()']]) {
    const client = await connect();
    await client.ok('BEGIN', 'SELECT 1');
    b.send('INSERT INTO notes (n) VALUES (1)');
    await client.offRecord(() => client.ask(...ending));
    await client.closed();
    expect((await b.read()).error).toBeUndefined();
  }
});

sameAsDirect('the loser of a deadlock is out of its transaction', async ({ a, b, connect, running, widenPool }) => {
  await widenPool();
  await a.ok('BEGIN', 'UPDATE items SET stock = 1 WHERE id = 1');
  // The server undoes the transaction that has done less.
  await b.ok(
    'BEGIN',
    'INSERT INTO notes (n) SELECT 1 FROM gate, (SELECT 1 UNION SELECT 2 UNION SELECT 3) n',
    'UPDATE items SET stock = 2 WHERE id >= 2',
  );
  b.send('UPDATE items SET stock = 2 WHERE id = 1');
  await running(1);
  expect(await a.code('UPDATE items SET stock = 1 WHERE id = 2')).toBe(1213);
  expect((await b.read()).error).toBeUndefined();
  await (await connect()).ok('SELECT count(*) FROM items');
  expect((await a.ok(wire.PING)).end.status).not.toContain('transaction');
  await b.ok('COMMIT');
});

const NAME = 'concat(database(), 1)';
const HOLDINGS = [
  ['a user variable', 'SET @v = 7', 'SELECT @v'],
  ['a variable assigned in a point read', 'SELECT @v := stock FROM items WHERE id = 1', 'SELECT @v'],
  ['a variable filled by INTO', 'SELECT stock INTO @v FROM items WHERE id = 1', 'SELECT @v'],
  ['a temporary table', 'CREATE TEMPORARY TABLE items (id int PRIMARY KEY)', 'SELECT * FROM items WHERE id = 1'],
  ['a named lock', `SELECT get_lock(${NAME}, 0)`, `SELECT is_used_lock(${NAME}) = connection_id()`],
  ['a table lock', 'LOCK TABLES notes READ', 'SELECT * FROM items WHERE id = 1'],
  ['a statement prepared in SQL', "PREPARE s FROM 'SELECT 7'", 'EXECUTE s'],
  ['a fixed timestamp', 'SET timestamp = 1000', 'SELECT unix_timestamp() = 1000'],
] as const;

for (const [holding, take, use] of HOLDINGS) {
  sameAsDirect(`${holding} stays with its client, and goes with it`, async ({ a, b, direct, connect, widenPool }) => {
    const outcome = async (client: typeof a) => {
      const { code, rows } = await client.ask(use);
      return code ?? rows;
    };
    const clean = await outcome(b);
    await a.ok(take);
    const held = await outcome(a);
    expect(held).not.toEqual(clean);
    await a.ok(wire.RESET_CONNECTION);
    expect([await outcome(b), await outcome(a)]).toEqual([clean, clean]);

    await a.ok(take);
    a.vanish();
    await eventually(() => direct.value(`SELECT is_free_lock(${NAME})`), '1');
    await b.ok('INSERT INTO notes (n) VALUES (1)');
    expect(await outcome(b)).toEqual(clean);

    await widenPool();
    const c = await connect();
    await c.ok(take);
    await b.ok('BEGIN', 'SELECT 1');
    expect(await outcome(c)).toEqual(held);
    expect(await outcome(b)).not.toEqual(held);
  });
}

sameAsDirect('a handler stays with its client', async ({ a, b, widenPool }) => {
  await widenPool();
  await a.ok('HANDLER items OPEN AS h');
  expect(await b.code('HANDLER h READ FIRST')).toBe(1109);
  expect(await a.value('HANDLER h READ FIRST')).toBe('1');
});

sameAsDirect(
  'state that is set in roundabout ways is kept, and shown to nobody else',
  async ({ connect, direct, database, widenPool }) => {
    await widenPool();
    await direct.ok(`CREATE ROLE ${database}; GRANT ${database} TO alice`);
    const probe = [
      "SELECT @@time_zone, @@sql_mode, @@autocommit, @v + 0, current_role() LIKE '%story%'",
      'INSERT INTO notes (n) VALUES (1)',
    ];
    for (const sql of [
      "SET sql_mode = 'NO_BACKSLASH_ESCAPES'; SELECT '\\'; SET time_zone = '+01:00'; -- '",
      "PREPARE s FROM 'SET time_zone = ''+01:00'''; EXECUTE s",
      "/*!40101 SET @v = 1, */ /*!40103 time_zone = '+01:00' */",
      "SET @@`time_zone` := '+01:00'",
      'DO @v := 1',
      'SET insert_id = 700',
      'SET auto_increment_increment = 10',
      `SET ROLE ${database}`,
      ...(IS_MARIADB
        ? [
            "EXECUTE IMMEDIATE 'SET @v = 1'",
            "BEGIN NOT ATOMIC SET time_zone = '+01:00'; END",
            "SET STATEMENT sql_mode = '' FOR SET time_zone = '+01:00'",
          ]
        : ["SELECT /*+ SET_VAR(sql_mode = '') */ 1"]),
    ]) {
      const [setter, other] = [await connect(), await connect()];
      await setter.ok(sql);
      await other.ok(...probe);
      await setter.ok(...probe);
      for (const client of [setter, other]) client.vanish();
    }
  },
);

sameAsDirect(
  'clients carry on when their database is dropped and made again',
  async ({ a, b, database, widenPool }) => {
    await widenPool();
    await a.ok(
      'SELECT * FROM items WHERE id = 1',
      `DROP DATABASE ${database}`,
      `CREATE DATABASE ${database}`,
      `USE ${database}`,
    );
    await b.ok('CREATE TABLE items (id int)', 'INSERT INTO items VALUES (1), (1)');
    expect(await a.rows('SELECT * FROM items WHERE id = 1')).toHaveLength(2);
  },
);

sameAsDirect('UNLOCK TABLES frees the connection', async ({ a, b }) => {
  await a.ok('LOCK TABLES notes WRITE', 'INSERT INTO notes (n) VALUES (1)', 'UNLOCK TABLES');
  expect(await b.value('SELECT count(*) FROM notes')).toBe('1');
});

const SIDE_EFFECTS = "SET @left = 1, time_zone = '+09:00'";
for (const [code, create, run] of [
  ['a procedure', `CREATE PROCEDURE p() ${SIDE_EFFECTS}`, 'CALL p()'],
  [
    'a function',
    `CREATE FUNCTION f() RETURNS int BEGIN ${SIDE_EFFECTS}; RETURN 1; END`,
    'SELECT f() FROM items WHERE id = 1',
  ],
  [
    'a view',
    `CREATE FUNCTION f() RETURNS int BEGIN ${SIDE_EFFECTS}; RETURN 1; END; CREATE VIEW v AS SELECT f()`,
    'SELECT * FROM v',
  ],
  [
    'a trigger',
    `CREATE TRIGGER t AFTER UPDATE ON items FOR EACH ROW ${SIDE_EFFECTS}`,
    'UPDATE items SET stock = 1 WHERE id = 1',
  ],
] as const) {
  sameAsDirect(`what ${code} leaves in a session reaches no other client`, async ({ a, b, direct, widenPool }) => {
    await widenPool();
    await direct.ok(create);
    await a.ok(run);
    for (const where of ['id < 2', 'id = 1']) {
      expect(await b.rows(`SELECT @left, @@time_zone FROM items WHERE ${where}`)).toEqual([[null, '+00:00']]);
    }
    // A trigger pins nobody, so what it left may be gone for its own client too.
    if (code === 'a trigger') return;
    expect(await a.rows('SELECT @left + 0, @@time_zone')).toEqual([['1', '+09:00']]);
  });
}

sameAsDirect('COM_RESET_CONNECTION and COM_CHANGE_USER give a clean session', async ({ a, b, database }) => {
  const state = `SELECT current_user(), database(), @v, @@time_zone, @@autocommit, last_insert_id(), ${CHARSETS}`;
  const changes = [
    () => a.ok(wire.RESET_CONNECTION),
    () => a.changeUser({}),
    () => a.changeUser({ ...BOB, collation: 8 }),
  ];
  for (const change of changes) {
    const statement = await a.prepare('SELECT 1');
    await a.ok("SET @v = 1, time_zone = '+01:00', autocommit = 0, NAMES cp1251", 'INSERT INTO notes (n) VALUES (1)');
    await a.ok('USE information_schema');
    expect((await change()).error).toBeUndefined();
    expect((await a.rows(state))[0]?.slice(2, 6)).toEqual([null, '+00:00', '1', '0']);
    expect(await a.code(wire.execute(statement))).toBe(1243);
    expect(await b.value('SELECT count(*) FROM notes')).toBe('0');
    await a.ok(`USE ${database}`);
  }
  expect(await a.value('SELECT current_user()')).toBe('bob@%');
});

sameAsDirect('a new client gets nothing from privileges that were revoked', async ({ direct, connect, database }) => {
  const carol = { user: `carol_${database}`, password: 'carol-secret' };
  await direct.ok(`CREATE USER ${carol.user} IDENTIFIED BY '${carol.password}'`);
  await direct.ok(`GRANT INSERT ON notes TO ${carol.user}`, `GRANT SELECT ON *.* TO ${carol.user}`);
  const reads = ['SELECT count(*) FROM items', 'SELECT name FROM items WHERE id = 1'];
  await (await connect(carol)).ok(...reads, ...reads);
  await direct.ok(`REVOKE SELECT ON *.* FROM ${carol.user}`);
  const later = await connect(carol);
  for (const read of reads) expect(await later.code(read)).toBe(1142);
});

throughGateway('a password in a statement that fails reaches no log', async ({ a, endpoint }) => {
  expect(await a.code("ALTER USER bob IDENTIFIED BY 'hunter2'")).toBeDefined();
  expect(await a.code("ALTER USER bob IDENTIFIED BY BY 'hunter2'")).toBe(1064);
  const logged = () => endpoint.query("SELECT * FROM hologres.hg_query_log WHERE query ILIKE 'ALTER USER%'");
  await eventually(async () => (await logged()).length, 2);
  expect(JSON.stringify(await logged())).not.toContain('hunter2');
});
