import { expect, test } from 'vitest';
import * as texts from '../../../src/mysql/dialect/texts.js';
import { MARIADB, read, statementOf } from './support.js';

test.each([
  [' ; ', []],
  ["/*!40101 SET a = 1 */;\n/* c */ SELECT ';' ;;", ['/*!40101 SET a = 1 */', "/* c */ SELECT ';' "]],
  ['DO 1;; DO 2', ['DO 1', '; DO 2']],
  ['BEGIN; DO 1; COMMIT', ['BEGIN', 'DO 1', 'COMMIT']],
  ['BEGIN NOT ATOMIC DO 1; END; DO 2', ['BEGIN NOT ATOMIC DO 1; END', 'DO 2']],
  ['FOR i IN 1..3 DO DO i; END FOR; DO 2', ['FOR i IN 1..3 DO DO i; END FOR', 'DO 2']],
  [
    "CREATE FUNCTION f RETURNS INTEGER SONAME 'f.so'; DO 2",
    ["CREATE FUNCTION f RETURNS INTEGER SONAME 'f.so'", 'DO 2'],
  ],
  ['DO 1; CREATE PROCEDURE p() AS n INT; BEGIN NULL; END', ['DO 1', 'CREATE PROCEDURE p() AS n INT; BEGIN NULL; END']],
])('splitting %s', async (sql, expected) => {
  // The second text has a cached shape.
  for (const text of [await read(sql, MARIADB), await read(sql, MARIADB)]) {
    expect(texts.splitStatements(text).map(({ bytes }) => String(bytes))).toEqual(expected);
  }
});

test('ids and limits are read from each text', async () => {
  const ids = ['KILL 7', 'KILL 8', "KILL QUERY '9';", 'DO 1; KILL CONNECTION 10', 'KILL @a'];
  expect(await Promise.all(ids.map(async (sql) => texts.killedId(await read(sql))))).toEqual([7, 8, 9, 10, undefined]);
  const limit = async (sql: string) => Object.values(texts.warningsLimit(await read(`SHOW WARNINGS ${sql}`)));
  expect(await Promise.all(['', 'LIMIT 2', 'LIMIT 1, 2', 'LIMIT 2 OFFSET 1'].map(limit))).toEqual([
    [0, Infinity],
    [0, 2],
    [1, 2],
    [1, 2],
  ]);
});

test.each([
  [
    'SELECT row_count( ), FOUND_ROWS(); SELECT ROW_COUNT()',
    'SELECT IF(0,row_count( ),-1), FOUND_ROWS(); SELECT ROW_COUNT()',
  ],
  [
    'SELECT@@session.warning_count, CONNECTION_ID()',
    'SELECT IF(0,@@session.warning_count,CAST(2 AS UNSIGNED)), IF(0,CONNECTION_ID(),CAST(7 AS UNSIGNED))',
  ],
  ['INSERT t VALUES (1, ROW_COUNT(), CONNECTION_ID())', 'INSERT t VALUES (1, IF(0,ROW_COUNT(),-1), CONNECTION_ID())'],
  ["SELECT 'ROW_COUNT()', db.row_count(), FOUND_ROWS()", undefined],
  ['CREATE VIEW v AS SELECT ROW_COUNT()', undefined],
  ['KILL CONNECTION_ID()', undefined],
])('remembered values in %s', async (sql, expected) => {
  const values = { rowCount: -1n, warningCount: 2, connectionId: 7 };
  expect(texts.withRemembered(await read(sql), values)?.toString()).toBe(expected);
});

test.each([
  [
    "CALL `HG_drop_query_queue`(\"a\\\"b\", _utf8'c\\'' 'd', ?, ?) # c",
    "CALL hg_drop_query_queue('a\"b', 'c''d', $1, $2)",
  ],
  ['call sluice.pause;', 'CALL sluice.pause()'],
  ['SET @@LOCAL.hg_x := "a"', "SET hg_x = 'a'"],
  ['SELECT @@HG_x LIMIT 1', 'SHOW hg_x'],
  ['SELECT `a"b`, 1--1 FROM sluice.queues LIMIT ?, ?', 'SELECT "a""b", 1- -1 FROM sluice.queues LIMIT $2 OFFSET $1'],
])('%s for the gateway', async (sql, expected) => {
  expect(texts.forGateway(await read(sql))).toBe(expected);
});

test('what can be explained', async () => {
  const sqls = [
    '(SELECT 1)',
    'REPLACE t SET a = 1',
    'CREATE TABLE t SELECT 1',
    'EXPLAIN ANALYZE SELECT 1',
    'EXECUTE s',
  ];
  const answers = await Promise.all(sqls.map(async (sql) => texts.isExplainable(await statementOf(sql))));
  expect(answers).toEqual([true, true, false, false, false]);
});

test('the parts of an INSERT OVERWRITE', async () => {
  const { table, insert } = texts.overwriteParts(await read('insert overwrite table db . `a b` (n) SELECT 1'));
  expect([String(table), String(insert)]).toEqual(['db.`a b`', 'insert INTO  db . `a b` (n) SELECT 1']);
});

test.each([
  "CREATE USER a@'%' IDENTIFIED BY 'hunter2', b IDENTIFIED WITH ed25519 AS 0x68756e746572",
  'ALTER USER a IDENTIFIED BY \'x\' REPLACE "hunter2" RETAIN CURRENT PASSWORD',
  "CREATE OR REPLACE USER a IDENTIFIED VIA ed25519 USING PASSWORD('hunter2')",
  'GRANT ALL ON *.* TO a IDENTIFIED BY hunter2',
  "CREATE USER a IDENTIFIED BY 'it's;hunter2'",
  "CREATE USER a IDENTIFED BY 'hunter2'",
  "CRATE USER a IDENTIFIED BY 'hunter2'",
  "CREATE USER a /*!999999 IDENTIFIED BY 'hunter2' */",
  "SET PASSWORD FOR a@b = 'hunter2'",
  "CHANGE REPLICATION SOURCE TO SOURCE_PASSWORD = 'hunter2'",
  "START SLAVE USER = 'a' PASSWORD = 'hunter2'",
  "CREATE SERVER s FOREIGN DATA WRAPPER mysql OPTIONS (USER 'a', PASSWORD 'hunter2')",
  "CREATE TABLE t (n INT) ENGINE=FEDERATED CONNECTION='mysql://a:hunter2@h/db/t'",
  "PREPARE s FROM 'ALTER USER a IDENTIFIED BY ''hunter2'''",
  "SET @s = CONCAT('CREATE USER a IDENTIFIED BY ', QUOTE('hunter2'))",
  "UPDATE users SET `password` = _utf8'hunter2'",
  "UPDATE users SET password = SHA2('hunter2', 256)",
  "SELECT AES_ENCRYPT(CONCAT(a, b), 'hunter2')",
  "SET @pwd := 'hunter2'",
])('no password is shown of %s', async (sql) => {
  const text = await read(sql);
  const cutShort = sql.slice(0, sql.indexOf('hunter2') + 5);
  const shown = [
    texts.scrubText(text),
    texts.scrubMessage(`error near '${cutShort}' at line 1`, text),
    text.shape.statements.map(({ normalized }) => normalized),
  ];
  expect(shown.join()).not.toMatch(/hunt|68756e/);
});

test('all else is shown', async () => {
  const text = await read("CREATE USER 'ada'@'%' IDENTIFIED BY 'hunter2'; SELECT 'x' FROM user ORDER BY 1");
  expect(texts.scrubText(text)).toBe("CREATE USER 'ada'@'%' IDENTIFIED BY '********'; SELECT 'x' FROM user ORDER BY 1");
  expect(texts.scrubMessage("Bad value 'hunter2' for 'ada'", text)).toBe("Bad value ******** for 'ada'");
});
