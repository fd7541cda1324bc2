import { describe, expect, test } from 'vitest';
import { MARIADB, namesOf, read, statementOf } from './support.js';

const lines = (text: string) => text.trim().split(/\s*\n\s*/);
const NAMES = ['character_set_client', 'character_set_results', 'collation_connection'];
const ISOLATION = ['tx_isolation', 'transaction_isolation'];

test.each([
  ['begin work', { kind: 'begin', deferrable: true }],
  ['START TRANSACTION', { kind: 'begin', deferrable: true }],
  ['START TRANSACTION /*!40100 WITH CONSISTENT SNAPSHOT */', { kind: 'begin', deferrable: false }],
  ['START REPLICA', { kind: 'plain' }],
  ['BEGIN NOT ATOMIC DO 1; END', { kind: 'plain' }],
  ['COMMIT AND NO CHAIN', { kind: 'commit', chain: false }],
  ['ROLLBACK WORK AND CHAIN', { kind: 'rollback', chain: true }],
  ['ROLLBACK TO a', { kind: 'other-transaction' }],
  ['COMMIT RELEASE', { kind: 'other-transaction' }],
  ["XA START 'a'", { kind: 'other-transaction' }],
  ['DESC SELECT 1', { kind: 'explain', analyze: false, asText: true }],
  ['EXPLAIN ANALYZE FORMAT=TREE TABLE t', { kind: 'explain', analyze: true, asText: true }],
  ["EXPLAIN FORMAT='json' DELETE FROM t", { kind: 'explain', asText: false }],
  ["EXPLAIN FORMAT='tree' DELETE FROM t", { kind: 'explain', asText: true }],
  ['ANALYZE FORMAT=JSON UPDATE t SET a = 1', { kind: 'explain', analyze: true, asText: false }],
  ['ANALYZE TABLE t', { kind: 'plain' }],
  ['DESCRIBE t', { kind: 'plain' }],
  ['EXPLAIN FOR CONNECTION 1', { kind: 'plain' }],
  ["PREPARE S FROM 'DELETE FROM t'", { kind: 'prepare', name: 's', inner: { governedAs: 'DELETE' } }],
  ["PREPARE S FROM 'UPDATE t SET a = 1'", { kind: 'prepare', inner: { governedAs: 'UPDATE' } }],
  ['PREPARE s FROM @sql', { kind: 'prepare', inner: { governedAs: 'SELECT', changesCatalog: true } }],
  ['EXECUTE `S` USING @a', { kind: 'execute', name: 's' }],
  ['DROP PREPARE s', { kind: 'deallocate', name: 's' }],
  ['INSERT OVERWRITE TABLE t SELECT 1', { kind: 'insert-overwrite' }],
  ['INSERT overwrite VALUES (1)', { kind: 'plain' }],
  ['KILL QUERY 7', { kind: 'signal', terminate: false }],
  ['KILL 7', { kind: 'signal', terminate: true }],
  ['KILL QUERY ID 7', { kind: 'plain' }],
  ['KILL 7 + 1', { kind: 'plain' }],
])('the action of %s', async (sql, action) => {
  expect((await statementOf(sql)).action).toMatchObject(action);
});

test.each(
  lines(`
    CALL HG_create_query_queue('a')
    CALL sluice.explain('x')
    SET SESSION hg_x = 1
    SET @@session.hg_x = 'a'
    SHOW hg_x
    SELECT @@hg_x
    SELECT hg_version()
    SELECT * FROM sluice.queues q JOIN \`hologres\`.hg_query_log l USING (warehouse_name)
    WITH a AS (SELECT * FROM hg_stat_activity) SELECT * FROM a`),
)('the gateway answers %s', async (sql) => {
  expect(await statementOf(sql)).toMatchObject({ action: { kind: 'gateway' }, governedAs: undefined, hold: undefined });
});

test.each(
  lines(`
    CALL sluice.my_own()
    SELECT * FROM sluice.orders
    SELECT * FROM sluice.orders, sluice.queues
    INSERT INTO sluice.queues VALUES (1)
    SET @hg_x = 1
    SET GLOBAL hg_x = 1`),
)('the server answers %s', async (sql) => {
  expect((await statementOf(sql)).action.kind).toBe('plain');
});

test.each([
  [
    'SELECT * FROM a x, db.`b c` JOIN (c, d) ON x.i = f(1, 2), e WHERE n IN (SELECT 1 FROM g)',
    'SELECT',
    'a,c,d,db.b c,e,g',
    '',
  ],
  ['SELECT EXTRACT(DAY FROM n), TRIM(m FROM o), a.from, a.join FROM a ORDER BY p, q', 'SELECT', 'a', ''],
  [
    'SELECT STRAIGHT_JOIN n FROM a USE INDEX FOR ORDER BY (i), b STRAIGHT_JOIN c FOR UPDATE OF a, b',
    'SELECT',
    'a,b,c',
    '',
  ],
  ['(SELECT n, m FROM (SELECT o, p FROM a) x, b) UNION TABLE c', 'SELECT', 'a,b,c', ''],
  ['WITH a AS (SELECT * FROM a), w (n) AS (SELECT * FROM b) SELECT * FROM a, w', 'SELECT', 'a,b', ''],
  ['WITH RECURSIVE r AS (SELECT 1 FROM dual UNION SELECT n FROM r) SELECT * FROM r', 'SELECT', '', ''],
  ['SELECT (WITH w AS (SELECT 1) SELECT * FROM w) FROM w', 'SELECT', 'w', ''],
  ["SELECT * FROM JSON_TABLE(j, '$' COLUMNS (n INT PATH '$')) x, LATERAL (SELECT * FROM a) y", 'SELECT', 'a', ''],
  ['SELECT * FROM a FOR SYSTEM_TIME FROM NOW() TO NOW(), b', 'SELECT', 'a,b', ''],
  ['INSERT IGNORE a (n) SELECT n FROM b ON DUPLICATE KEY UPDATE n = 1, m = VALUES(m)', 'INSERT', 'b', 'a'],
  ['REPLACE INTO a SET n = (SELECT 1 FROM b), m = 2', 'INSERT', 'b', 'a'],
  ["LOAD DATA LOCAL INFILE 'f' REPLACE INTO TABLE db.a CHARACTER SET utf8 (n, m)", 'INSERT', '', 'db.a'],
  ['CREATE TABLE IF NOT EXISTS a (n INT) AS SELECT * FROM b', 'INSERT', 'b', 'a'],
  ['UPDATE IGNORE a x JOIN b USING (i) SET x.n = b.n, x.m = 1', 'UPDATE', 'b', 'a'],
  ['UPDATE a, b SET n = 1', 'UPDATE', '', 'a,b'],
  ['WITH w AS (SELECT * FROM b) UPDATE a, w SET a.n = w.n', 'UPDATE', 'b', 'a'],
  ['DELETE x.* FROM a AS x JOIN b USING (i)', 'DELETE', 'b', 'a'],
  ['DELETE FROM a USING a, b WHERE n', 'DELETE', 'b', 'a'],
  ['DELETE QUICK FROM a WHERE n IN (SELECT n FROM b) ORDER BY n, m', 'DELETE', 'b', 'a'],
  ['SET STATEMENT max_statement_time = 1 FOR DELETE FROM a', 'DELETE', '', 'a'],
  ["EXECUTE IMMEDIATE 'DELETE FROM a'", 'DELETE', '', 'a'],
  ['SET @n = (SELECT 1 FROM a)', 'SELECT', 'a', ''],
  ['EXPLAIN DELETE FROM a', undefined, '', 'a'],
  ['CREATE VIEW v AS SELECT * FROM a', undefined, '', ''],
  ['CREATE TABLE a (n INT) PARTITION BY LIST (n) (PARTITION p VALUES IN (1))', undefined, '', ''],
])('the tables of %s', async (sql, command, reads, writes) => {
  const { governedAs, usage } = await statementOf(sql);
  expect([governedAs, namesOf(usage.reads).join(), namesOf(usage.writes).join()]).toEqual([command, reads, writes]);
});

test('keywords, types and aliases before a bracket are no calls', async () => {
  const { usage } = await statementOf(`
    SELECT CAST(a AS DECIMAL(5)), CONVERT(b, CHAR(2)), db.F(1), SUM(c) OVER (PARTITION BY (d)), 1 MEMBER OF (j)
    FROM (VALUES ROW(1)) x (n) JOIN t PARTITION (p) FORCE INDEX (i) ON (1) WHERE MATCH (e) AGAINST ('x') OR NOT (g(2))`);
  expect(namesOf(usage.functions)).toEqual(['cast', 'convert', 'db.f', 'g', 'sum']);
});

test.each([
  ['SET NAMES utf8mb4 COLLATE utf8mb4_bin', NAMES],
  ['/*!40101 SET CHARACTER SET latin1 */', NAMES],
  [
    'SET character_set_connection = utf8, character_set_results = NULL',
    ['collation_connection', 'character_set_results'],
  ],
  [
    "SET NAMES utf8, @@SESSION.sql_mode = CONCAT(@@sql_mode, ',A'), LOCAL `Wait_Timeout` := 1",
    [...NAMES, 'sql_mode', 'wait_timeout'],
  ],
  ['SET autocommit = OFF', ['autocommit']],
  ['SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED', ISOLATION],
  ['SET SESSION TRANSACTION READ ONLY', ['tx_read_only', 'transaction_read_only']],
  ["SET tx_isolation = 'SERIALIZABLE'", ISOLATION],
  ['SET sql_big_selects = 1', ['max_join_size', 'sql_big_selects']],
  ["SET session_track_schema = 1, time_zone = '+01:00'", ['session_track_schema', 'time_zone']],
  ['SET GLOBAL a = 1, b = 2, @@c = 3, SESSION d = 4, @@global.e = 5, f = 6', ['c', 'd', 'f']],
  ['SET GLOBAL TRANSACTION READ ONLY', []],
  ['SET last_insert_id = 5', []],
])('%s is carried, and holds nothing', async (sql, settings) => {
  expect(await statementOf(sql)).toMatchObject({ settings, hold: undefined });
});

describe.each(
  Object.entries({
    session: `
      SET @a = 1
      SET sql_mode = '', @\`a b\` := 1
      SELECT @a := 1
      SELECT 1, 2 INTO @a, @b
      UPDATE t SET n = (@a := n)
      CALL p(@a)
      DO GET_LOCK('a', 1)
      PREPARE s FROM 'SELECT 1'
      HANDLER t OPEN
      XA START 'a'
      SET ROLE ALL
      SET timestamp = 1
      SET \`a b\` = 1
      SELECT NEXT VALUE FOR s
      SELECT LASTVAL(s)
      GET DIAGNOSTICS @n = NUMBER
      LOAD DATA INFILE 'f' INTO TABLE t (@a)
      EXECUTE IMMEDIATE @sql
      BEGIN NOT ATOMIC SET sql_mode = ''; END
      SET STATEMENT a = 1 FOR SELECT @a := 1`,
    'temporary-tables': 'CREATE OR REPLACE TEMPORARY TABLE t SELECT @a := 1',
    'table-locks': 'LOCK TABLES t READ\nFLUSH TABLES WITH READ LOCK\nFLUSH TABLES t FOR EXPORT',
    'next-transaction': "SET TRANSACTION READ ONLY\nSET @@transaction_isolation = 'SERIALIZABLE'",
    none: `
      SELECT @a, '@b := 1'
      CALL p(1)
      XA RECOVER
      FLUSH TABLES
      SELEC 1
      BEGIN NOT ATOMIC DECLARE a, b INT; SET b = 1; END
      CREATE PROCEDURE p() BEGIN SET @a = 1; CREATE TEMPORARY TABLE t (n INT); END`,
  }),
)('the hold is %s', (expected, statements) => {
  test.each(lines(statements))('%s', async (sql) => {
    expect((await statementOf(sql, MARIADB)).hold ?? 'none').toBe(expected);
  });
});

test.each([
  ['USE a', { changesDatabase: true, changesCatalog: false }],
  ['DROP SCHEMA a', { changesDatabase: true, changesCatalog: true, changesAccess: true }],
  ['REVOKE ALL ON *.* FROM a', { changesAccess: true }],
  ["SET PASSWORD = 'a'", { changesAccess: true, hold: undefined }],
  ['CREATE ALGORITHM=MERGE DEFINER=`a`@`%` SQL SECURITY INVOKER VIEW v AS SELECT 1', { commandTag: 'CREATE VIEW' }],
  ['ALTER TABLE t ADD n INT', { changesCatalog: true, changesAccess: false, usesTables: true }],
  ['UNLOCK TABLES', { unlocksTables: true }],
  ['SELECT SQL_CALC_FOUND_ROWS * FROM t LIMIT 1', { countsFoundRows: true }],
  ['SELECT * FROM t LIMIT 1', { countsFoundRows: false }],
  ['SHOW COUNT(*) ERRORS', { showsWarnings: { errorsOnly: true, countOnly: true }, usesTables: false }],
  ['SHOW WARNINGS LIMIT 1, 2', { showsWarnings: { errorsOnly: false, countOnly: false } }],
  ['SHOW WARNINGS LIMIT x', { showsWarnings: undefined }],
])('%s', async (sql, expected) => {
  expect(await statementOf(sql)).toMatchObject(expected);
});

test('what follows a change of the lexical rules is not split if they matter', async () => {
  const tags = async (sql: string) => (await read(sql)).shape.statements.map(({ commandTag }) => commandTag);
  expect(await tags("SET sql_mode = ''; SELECT 'a'; DO 1")).toEqual(['SET', 'SELECT', 'DO']);
  expect(await tags("SET sql_mode = ''; SELECT 'a\\''; DO 1")).toEqual(['SET', 'UNKNOWN']);
});
