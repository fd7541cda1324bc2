import { afterAll, describe, expect, test } from 'vitest';
import { Planner, planFromText } from '../../../src/mysql/dialect/planner.js';
import { Residue } from '../../../src/statement/plan.js';
import { IS_MARIADB, startMysql } from '../../support/mysql-server.js';
import { configOf, namesOf, rulesOf, scopeOf, statementOf } from './support.js';

const server = await startMysql();
await server.query(`
  CREATE TABLE items (
    id INT AUTO_INCREMENT PRIMARY KEY, code VARCHAR(20) UNIQUE, a BIGINT, b BINARY(2), n INT, UNIQUE (a, b), KEY (n));
  CREATE TABLE Items (n INT);
  CREATE TABLE bigs (id BIGINT PRIMARY KEY);
  CREATE TABLE loose (id INT PRIMARY KEY) ENGINE = MyISAM;
  CREATE TABLE parents (id INT PRIMARY KEY, code INT UNIQUE, n INT);
  CREATE TABLE children (parent INT, FOREIGN KEY (parent) REFERENCES parents (id) ON DELETE CASCADE ON UPDATE SET NULL);
  CREATE TABLE audited (id INT PRIMARY KEY, n INT);
  CREATE TRIGGER clean BEFORE INSERT ON audited FOR EACH ROW SET NEW.n = 1;
  CREATE TRIGGER dirty BEFORE UPDATE ON audited FOR EACH ROW SET @seen = 1;
  CREATE FUNCTION pure(x INT) RETURNS INT BEGIN DECLARE y INT; SELECT MAX(n) INTO y FROM items; SET x = y; RETURN x; END;
  CREATE FUNCTION writes() RETURNS INT BEGIN INSERT INTO loose VALUES (1); RETURN 1; END;
  CREATE FUNCTION marks() RETURNS INT RETURN @mark := 1;
  CREATE FUNCTION hides() RETURNS TEXT BEGIN DO 'it''s'; SET @mark = 1; RETURN 'it\\'s'; END;
  CREATE FUNCTION slashes() RETURNS TEXT BEGIN DO '\\\\'; SET @mark = 1; RETURN '\\\\'; END;
  CREATE FUNCTION slash() RETURNS TEXT RETURN '\\\\';
  CREATE FUNCTION json_mine() RETURNS INT RETURN marks();
  CREATE PROCEDURE tidy(OUT x INT) BEGIN IF pure(1) THEN SET x = 1; END IF; CALL tidy(x); END;
  CREATE PROCEDURE zoned() SET time_zone = '+01:00';
  CREATE VIEW plain AS SELECT id, CONCAT(code, 'it''s') AS label, CAST(n AS CHAR(3)) AS n FROM items;
  CREATE VIEW nested AS SELECT p.id FROM plain p JOIN bigs USING (id) WHERE EXISTS (SELECT 1 FROM parents);
  CREATE VIEW marking AS SELECT marks() AS m;
  CREATE DATABASE other;
  CREATE TABLE other.items (n INT);
  CREATE USER reader IDENTIFIED BY 'throwaway';
  GRANT SELECT, INSERT, EXECUTE ON app.* TO reader;
  CREATE ROLE watcher;
  GRANT SELECT, TRIGGER ON \`a_p\`.* TO watcher;
  CREATE USER member IDENTIFIED BY 'throwaway';
  GRANT watcher TO member;
  SET DEFAULT ROLE watcher ${IS_MARIADB ? 'FOR' : 'TO'} member`);
const connect = (login = {}) => server.connect({ database: undefined, ...login });
const admin = await connect();
const rules = await rulesOf(admin);
afterAll(async () => {
  await admin.end();
  await server.stop();
});

const config = configOf({ coldTables: ['app.bigs'] });

function plannerOn(client) {
  const failures = [];
  const planner = new Planner(() => config, { warn: ({ err }) => failures.push(err.message) });
  return async (sql: string, database = 'app') => {
    const plan = await planner.plan(await statementOf(sql, rules), scopeOf(client, database));
    expect(failures.splice(0)).toEqual([]);
    return plan;
  };
}
const planOf = plannerOn(admin);
const lines = (text: string) => text.trim().split(/\s*\n\s*/);

test('tables are found through views, in the database that the client is in', async () => {
  const { facts } = await planOf('INSERT INTO other.items SELECT * FROM nested');
  expect(namesOf(facts.readTables)).toEqual(['app.bigs', 'app.items', 'app.nested', 'app.parents', 'app.plain']);
  expect(facts).toMatchObject({ command: 'INSERT', engineTypes: ['mysql', 'HQE'], storageMode: 'cold' });
  expect(namesOf((await planOf('UPDATE plain SET id = 1')).facts.writeTables)).toEqual(['app.items', 'app.plain']);
  expect((await planOf('SELECT * FROM items WHERE id = 1', 'other')).fixed).toBeUndefined();
  expect((await planOf('SELECT * FROM app.items WHERE id = 1', '')).fixed?.table).toBe('app.items');
});

describe('fixed plans', () => {
  test.each(
    lines(`
      SELECT * FROM items WHERE id = 1
      SELECT LOWER(i.code) FROM \`app\`.items AS i WHERE (i.ID = '1' AND (n > 0 OR n IS NULL)) LIMIT 1
      SELECT * FROM items WHERE n BETWEEN 1 AND 2 AND '1' = code
      SELECT * FROM items WHERE a = -1 AND b = x'0102'
      SELECT * FROM items WHERE id = 1 FOR UPDATE
      UPDATE items SET n = n - 1 WHERE id = 7 AND n > 0
      UPDATE parents SET n = 1, code = 2 WHERE id = 1
      DELETE FROM items WHERE code = 'a'
      DELETE FROM audited WHERE id = 1
      INSERT INTO items (code) VALUES (UUID()) ON DUPLICATE KEY UPDATE n = VALUES(n) + 1
      REPLACE loose SET id = 1`),
  )('%s is one', async (sql) => {
    const { fixed } = await planOf(sql);
    expect([fixed?.accepts([]), fixed?.kind]).toEqual([
      true,
      /^SELECT(?!.*FOR)/.test(sql) ? 'shared-read' : 'exclusive',
    ]);
  });

  test.each(
    lines(`
      SELECT * FROM Items WHERE id = 1
      SELECT * FROM items WHERE n = 1
      SELECT * FROM items WHERE a = 1
      SELECT * FROM items WHERE code = 1
      SELECT * FROM items WHERE code = _binary'a'
      SELECT * FROM items WHERE code = 'a' COLLATE utf8mb4_bin
      SELECT * FROM items WHERE id = 1e0
      SELECT * FROM bigs WHERE id = '9007199254740993'
      SELECT * FROM items WHERE id = 1 AND n = 1 OR n = 2
      SELECT * FROM items WHERE id = 1 AND n = 1 || n = 2
      SELECT * FROM items WHERE n BETWEEN 1 AND id = 1
      SELECT * FROM items WHERE CASE WHEN n AND id = 1 AND n THEN 0 ELSE 1 END
      SELECT * FROM items WHERE NOT id = 1
      SELECT * FROM items WHERE id = 1 = 0
      SELECT * FROM items IGNORE INDEX (PRIMARY) WHERE id = 1
      SELECT /*+ NO_INDEX(items) */ * FROM items WHERE id = 1
      SELECT * FROM items, items i WHERE items.id = 1
      SELECT * FROM items WHERE id = 1 UNION SELECT * FROM items
      SELECT (SELECT COUNT(*) FROM items) FROM items WHERE id = 1
      SELECT SLEEP(1) FROM items WHERE id = 1
      SELECT pure(1) FROM items WHERE id = 1
      SELECT * FROM items WHERE id = 1 AND code REGEXP 'a'
      SELECT * FROM plain WHERE id = 1
      UPDATE audited SET n = 1 WHERE id = 1
      UPDATE parents SET id = 2 WHERE id = 1
      DELETE FROM parents WHERE id = 1
      INSERT INTO audited VALUES (1, 1)
      INSERT INTO bigs VALUES (1), (2)
      INSERT INTO bigs SELECT 1`),
  )('%s is not', async (sql) => {
    expect((await planOf(sql)).fixed).toBeUndefined();
  });

  test('parameters must have a type that matches the key', async () => {
    const [LONGLONG, DOUBLE, STRING] = [0x08, 0x05, 0xfd];
    const { fixed } = await planOf('UPDATE items SET n = ? WHERE code = ?');
    expect([[DOUBLE, STRING], [STRING, LONGLONG], []].map((types) => fixed.accepts(types))).toEqual([
      true,
      false,
      false,
    ]);
    const byId = (await planOf('SELECT * FROM items WHERE id = ?')).fixed;
    expect([LONGLONG | 0x8000, DOUBLE, STRING].map((type) => byId.accepts([type]))).toEqual([true, true, true]);
  });

  test('a bound double or string finds one row, even where several keys are the same double', async () => {
    await admin.query('INSERT INTO app.bigs VALUES (9007199254740995), (9007199254740996), (9007199254740997)');
    for (const value of [9007199254740996, '9007199254740996', '9.007199254740996e15']) {
      expect((await admin.execute('SELECT 1 FROM app.bigs WHERE id = ?', [value]))[0]).toHaveLength(1);
    }
  });
});

test.each([
  ['SELECT * FROM nested', Residue.None, false],
  ['SELECT pure(1), writes(), JSON_PRETTY(1)', Residue.None, true],
  ['CALL tidy(1)', Residue.None, true],
  ['INSERT INTO audited VALUES (1, 1)', Residue.None, true],
  ['INSERT INTO audited VALUES (1, 1) ON DUPLICATE KEY UPDATE n = 2', Residue.Incidental, true],
  ['SELECT * FROM missing', Residue.Incidental, true],
  ['SELECT missing()', Residue.Incidental, true],
  ['SELECT app.MARKS()', Residue.Permanent, true],
  ['SELECT hides()', Residue.Permanent, true],
  ['SELECT slashes()', Residue.Permanent, true],
  ['SELECT slash()', Residue.None, true],
  ['SELECT json_mine()', Residue.Permanent, true],
  ['SELECT * FROM marking', Residue.Permanent, true],
  ['CALL zoned', Residue.Permanent, true],
])('the residue of %s', async (sql, residue, runsStoredCode) => {
  expect(await planOf(sql)).toMatchObject({ residue, runsStoredCode });
});

test.each([
  ['SELECT SLEEP(1), RAND(), pure(1) FROM nested, loose', undefined, true],
  ['SELECT * FROM items LOCK IN SHARE MODE', undefined, false],
  ['SELECT @@hostname', undefined, true],
  ['SELECT * FROM INFORMATION_SCHEMA.processlist', undefined, false],
  ['UPDATE plain SET id = id + 1', undefined, false],
  ['DELETE FROM loose', 'it writes loose, which is not transactional', false],
  ['UPDATE audited SET n = 1', 'audited has a trigger', false],
  ['SELECT writes()', 'it calls writes, which may write', false],
  ['SELECT * FROM marking', 'it calls marks, which changes its session', false],
  ["SELECT GET_LOCK('a', 1)", 'it calls get_lock, which depends on its session', false],
  ["SELECT 1 INTO OUTFILE 'f'", 'it has an INTO clause', false],
  ['SELECT @n := 1', 'it changes its session', false],
  ['SELECT @@warning_count', 'it reads what an earlier statement left in its session', false],
  ['CREATE TABLE copy SELECT 1', 'it is a CREATE TABLE statement', false],
])('what a cancelled %s leaves', async (sql, lastingEffect, fitsReplica) => {
  expect(await planOf(sql)).toMatchObject({ lastingEffect, fitsReplica });
});

test('a trigger counts for each of its events, which MariaDB 12 lists with commas', async () => {
  const listing = {
    query: (options) =>
      admin.query({ ...options, sql: options.sql.replace('event_manipulation', "CONCAT('DELETE,', $&)") }),
  };
  expect((await planOf('DELETE FROM audited')).lastingEffect).toBeUndefined();
  for (const sql of ['DELETE FROM audited', 'UPDATE audited SET n = 1']) {
    expect((await plannerOn(listing)(sql)).lastingEffect).toBe('audited has a trigger');
  }
});

test('what the account is not shown is not taken for absent', async () => {
  const [reader, member] = await Promise.all(
    ['reader', 'member'].map((user) => connect({ user, password: 'throwaway' })),
  );
  const insert = 'INSERT INTO bigs VALUES (1)';
  const planAsReader = plannerOn(reader);
  expect(await planAsReader(insert)).toMatchObject({
    fixed: undefined,
    lastingEffect: expect.stringContaining('TRIGGER'),
  });
  expect((await planAsReader('SELECT * FROM plain')).lastingEffect).toContain('cannot read the view');
  expect((await planAsReader('SELECT pure(1)')).residue).toBe(Residue.Permanent);
  expect((await plannerOn(member)(insert)).lastingEffect).toBeUndefined();
  await Promise.all([reader.end(), member.end()]);
});

test('LAST_INSERT_ID() is what the plan says', async () => {
  const client = await server.connect();
  const cases = [
    ["INSERT INTO items (code) VALUES ('a'), ('b')", 'reported'],
    ["INSERT INTO items (id, code) VALUES (DEFAULT, 'c')", 'reported'],
    ['INSERT INTO items (n) SELECT 1', 'reported'],
    ['INSERT INTO items (id) VALUES (100)', 'ask-if-reported'],
    ["INSERT INTO items SET code = 'a' ON DUPLICATE KEY UPDATE n = 5", 'ask-if-reported'],
    ['INSERT INTO parents (id) VALUES (9)', 'reported'],
    ['UPDATE items SET n = 2', 'reported'],
    ['SELECT LAST_INSERT_ID(7)', 'ask'],
    ['SET last_insert_id = 8', 'ask'],
  ];
  let last = 0;
  for (const [sql, insertId] of cases) {
    const [{ insertId: reported }] = await client.query(sql);
    const [[{ id }]] = await client.query('SELECT LAST_INSERT_ID() AS id');
    expect([(await planOf(sql)).insertId, id === (reported || last)], sql).toEqual([insertId, insertId === 'reported']);
    last = id;
  }
  expect((await planOf('DELETE FROM items WHERE id = LAST_INSERT_ID()')).readsSequenceState).toBe(true);
  expect((await planOf('DELETE FROM items WHERE id = 1')).readsSequenceState).toBe(false);
  await client.end();
});

test.each([
  ['bigs SELECT id FROM items', undefined],
  ['items (id) SELECT id FROM nested', 'it reads its own target, items'],
  ['items (id) VALUES (pure(1))', 'it reads its own target, items'],
  ['parents (id) SELECT parent FROM children', 'a trigger or foreign key of parents may change what it reads'],
  ['loose VALUES (1)', 'loose is not transactional'],
  ['missing VALUES (1)', 'Sluice does not know the table missing'],
])('whether INSERT OVERWRITE %s is atomic', async (rest, why) => {
  expect((await planOf(`INSERT OVERWRITE ${rest}`)).whyNotAtomic).toBe(why);
});

test('without the catalog, every name may do its worst', async () => {
  const plan = async (sql: string) => planFromText(await statementOf(sql, rules), config);
  expect(await plan('SELECT NOW()')).toMatchObject({ residue: Residue.None, lastingEffect: undefined });
  expect(await plan('SELECT * FROM items WHERE id = 1')).toMatchObject({ fixed: undefined, fitsReplica: false });
  expect((await plan('SELECT pure(1)')).residue).toBe(Residue.Permanent);
});

test.runIf(IS_MARIADB)("MariaDB's sequences, versioned tables and tables of numbers", async () => {
  await server.query(`
    CREATE SEQUENCE s;
    CREATE TABLE numbered (id INT PRIMARY KEY DEFAULT NEXTVAL(s));
    CREATE TABLE versioned (id INT PRIMARY KEY) WITH SYSTEM VERSIONING`);
  expect(await planOf('INSERT INTO numbered VALUES ()')).toMatchObject({
    residue: Residue.Incidental,
    fixed: undefined,
  });
  expect((await planOf('DELETE FROM versioned WHERE id = 1')).fixed).toBeUndefined();
  expect((await planOf('SELECT SUM(seq) FROM seq_1_to_100')).fitsReplica).toBe(true);
});

// MySQL takes this setting only when its data directory is made.
test.runIf(IS_MARIADB)('case does not count on a server that folds names', async () => {
  const folding = await startMysql({ settings: { lower_case_table_names: 1 } });
  await folding.query('CREATE TABLE Mixed (id INT PRIMARY KEY)');
  const client = await folding.connect();
  const { fixed, facts } = await plannerOn(client)('SELECT * FROM APP.MIXED WHERE id = 1');
  expect([fixed?.table, namesOf(facts.readTables)]).toEqual(['app.mixed', ['app.mixed']]);
  await client.end();
  await folding.stop();
});
