import { afterAll, afterEach, beforeAll, expect, onTestFinished, test } from 'vitest';
import { reaches } from '../support/activity.js';
import { type Gateway, startGateway } from '../support/gateway.js';
import { catchUp, IS_MARIADB, type Mysql, startMysql, startMysqlReplica } from '../support/mysql-server.js';
import { MysqlTalker } from '../support/mysql-talker.js';
import { logOf, RERUN, setProperties, THRESHOLD } from '../support/policies.js';
import { ALICE } from '../support/stage.js';
import { eventually } from '../support/wait.js';

const SCHEMA = `CREATE USER alice IDENTIFIED BY '${ALICE.password}'; GRANT ALL ON app.* TO alice;
  CREATE TABLE notes (n int); CREATE TABLE scraps (n int) ENGINE = MyISAM;
  CREATE TABLE watched (n int); CREATE TRIGGER t BEFORE INSERT ON watched FOR EACH ROW SET NEW.n = 1;
  CREATE FUNCTION touch() RETURNS int MODIFIES SQL DATA BEGIN INSERT INTO scraps VALUES (1); RETURN 1; END;
  CREATE VIEW touching AS SELECT touch() AS n;
  CREATE TABLE ids (n int); INSERT INTO ids VALUES (1), (2), (3), (4), (5), (6), (7), (8)`;
/** The replica alone has the server id 7. */
const WHERE = 'SELECT @@server_id = 7, count(*) FROM notes';
const SLOW_WHERE = `${WHERE} WHERE (SELECT SLEEP(0.2)) = 0`;
const OF_ALICE = "SELECT id FROM information_schema.processlist WHERE user = 'alice'";

let primary: Mysql;
let replica: Mysql;
let gateway: Gateway;

beforeAll(async () => {
  primary = await startMysql();
  await primary.query(SCHEMA);
  replica = await startMysqlReplica(primary, { settings: { default_time_zone: '+09:00', server_id: 7 } });
  const set = { 'serverless.url': replica.url(), 'warehouse.reads.url': replica.url(), 'sink.max-buffer-size': '64kB' };
  gateway = await startGateway({ backend: primary, set });
});
afterEach(() => gateway.assertSound());
afterAll(() => Promise.all([gateway?.stop(), replica?.stop(), primary?.stop()]));

async function setUp(properties = {}) {
  const [admin, a] = [await MysqlTalker.connect(gateway.mysql), await MysqlTalker.connect(gateway.mysql, ALICE)];
  onTestFinished(() => void [admin.vanish(), a.vanish()]);
  const usual = { [THRESHOLD]: 0.08, [RERUN]: true, rerun_big_query_on_computing_resource: 'serverless' };
  await primary.query('DELETE FROM notes; INSERT INTO notes VALUES (0)');
  await catchUp(replica, primary);
  await setProperties(admin, { ...usual, ...properties }, 'default_queue');
  return { admin, a, last: async () => (await logOf(gateway.mysql, a)).at(-1) };
}

const sleepsOnReplica = () =>
  eventually(async () => (await replica.query(`${OF_ALICE} AND state = 'User sleep'`)).length, 1);

test('a killed SLEEP or GET_LOCK has failed, though the server reports a value', async () => {
  const { a, admin } = await setUp({ [RERUN]: false });
  await admin.ok("DO GET_LOCK('held', 0)");
  for (const sql of ['SELECT SLEEP(600)', "SELECT GET_LOCK('held', 600)"]) {
    expect(await a.query(sql)).toMatchObject({ code: '3024', errorText: expect.stringContaining(THRESHOLD) });
    expect((await a.ok('SHOW WARNINGS')).rows).toEqual([['Error', '3024', expect.stringContaining(THRESHOLD)]]);
  }
});

test('a write whose SLEEP is killed has not happened', async () => {
  const { a } = await setUp({ [RERUN]: false });
  for (const rows of ['VALUES (SLEEP(600)), (2)', 'SELECT SLEEP(600)', 'SELECT 1 FROM dual WHERE SLEEP(600) = 0']) {
    expect([await a.error(`INSERT INTO notes ${rows}`), (await a.extended(`INSERT INTO notes ${rows}`)).code]).toEqual([
      '3024',
      '3024',
    ]);
  }
  expect(await primary.query('SELECT n FROM notes')).toEqual([{ n: 0 }]);
});

test('only what is known to be harmless is rerun', async () => {
  const { a } = await setUp();
  const rows = 'FROM ids WHERE SLEEP(n > 1) = 0';
  for (const [sql, why] of [
    [`INSERT INTO scraps SELECT n ${rows}`, 'scraps'],
    [`INSERT INTO watched SELECT n ${rows}`, 'trigger'],
    [`SELECT (SELECT n FROM touching) ${rows}`, 'touch'],
    [`SELECT @v := n ${rows}`, ''],
    ["SELECT REPEAT('x', 20000), SLEEP(9 * (n = 8)) FROM ids", 'sink.max-buffer-size'],
  ]) {
    expect((await a.query(sql)).errorText, sql).toMatch(new RegExp(`not rerun, because .*${why}`));
  }
});

test('a cancelled statement leaves its transaction open, as on a server', async () => {
  const { a } = await setUp();
  await a.ok('BEGIN', 'INSERT INTO notes VALUES (1)');
  expect(await a.error('INSERT INTO notes SELECT n FROM ids WHERE SLEEP(1) = 0')).toBe('3024');
  await a.ok('COMMIT');
  expect(await primary.query('SELECT n FROM notes')).toEqual([{ n: 0 }, { n: 1 }]);
});

test('a big read is rerun on the replica, in the session of its client, and no connection stays there', async () => {
  const { a, last } = await setUp();
  await a.ok("SET sql_mode = 'PIPES_AS_CONCAT'");
  const sql = "SELECT CURRENT_USER(), DATABASE(), $1 || 'b', FROM_UNIXTIME(1), SLEEP(0.2)";
  const reply = await a.extended(sql, ['a']);
  expect(reply.errorText ?? reply.rows).toEqual([['alice@%', 'app', 'ab', '1970-01-01 00:00:01', '0']]);
  expect(await last()).toMatchObject({ computing_resource: 'serverless', detail: { ran_on: 'other server' } });
  await eventually(() => replica.query(OF_ALICE), []);
});

test('a client reads its own writes there, and a lagging replica is passed over', async () => {
  const { a, last } = await setUp();
  await a.ok("SET hg_computing_resource = 'serverless'");
  for (let count = 2; count < 8; count++) {
    await a.ok('INSERT INTO notes SELECT 1');
    expect((await a.ok(WHERE)).rows).toEqual([['1', `${count}`]]);
  }
  await replica.query('STOP REPLICA SQL_THREAD');
  onTestFinished(() => replica.query('START REPLICA SQL_THREAD'));
  await a.ok('INSERT INTO notes SELECT 1');
  expect((await a.ok(WHERE)).rows).toEqual([['0', '8']]);
  expect((await last()).detail).toMatchObject({
    ran_on: 'separate pool',
    fallback: expect.stringContaining('catch up'),
  });
  const waiting = a.query(WHERE);
  await reaches(gateway.mysql, a, 'waiting for replica');
  await a.cancel();
  expect((await waiting).code).toBe('1317');
});

test('KILL QUERY reaches the replica', async () => {
  const { a } = await setUp();
  const reply = a.query('SELECT n FROM ids WHERE SLEEP(600) = 0');
  await sleepsOnReplica();
  await a.cancel();
  expect((await reply).code).toBe('1317');
});

test('a rerun can go to another warehouse', async () => {
  const { a, last } = await setUp({ rerun_big_query_on_computing_resource: 'reads' });
  expect((await a.ok(SLOW_WHERE)).rows).toEqual([['1', '1']]);
  expect(await last()).toMatchObject({ computing_resource: 'reads' });
});

test('INSERT OVERWRITE replaces all the rows or none, also when it is rerun', async () => {
  const { a } = await setUp();
  const notes = async () => (await a.ok('SELECT n FROM notes ORDER BY n')).column;
  expect((await a.query('INSERT OVERWRITE notes SELECT missing FROM ids')).code).toBe('1054');
  expect(await notes()).toEqual(['0']);
  await a.ok('INSERT OVERWRITE notes SELECT n FROM ids WHERE n < 3 AND SLEEP(0.1) = 0');
  await a.ok('BEGIN');
  expect((await a.extended('INSERT OVERWRITE notes SELECT $1', ['7'])).errorText).toBeUndefined();
  expect(await notes()).toEqual(['7']);
  await a.ok('ROLLBACK');
  expect(await notes()).toEqual(['1', '2']);
  for (const sql of ['scraps SELECT 1', 'notes SELECT n FROM notes'])
    expect(await a.error(`INSERT OVERWRITE ${sql}`)).toBe('1235');
});

test('EXPLAIN keeps its columns, and its tree form gains rows', async () => {
  const { a } = await setUp({ [THRESHOLD]: -1 });
  const [direct] = await primary.query('EXPLAIN SELECT * FROM ids');
  const [through] = await gateway.mysql.query('EXPLAIN SELECT * FROM ids');
  expect(through).toEqual({ ...direct, Extra: expect.stringContaining('Query Queue: init_warehouse.default_queue') });
  if (IS_MARIADB) return;
  expect((await a.ok('EXPLAIN FORMAT=TREE SELECT * FROM ids')).column[1]).toBe(
    'Query Queue: init_warehouse.default_queue',
  );
});

test('the client gets its answer when the replica dies', async () => {
  const { a, last } = await setUp();
  const reply = a.query(`${WHERE} WHERE (SELECT SLEEP(0.2 + 600 * (@@server_id = 7))) = 0`);
  await sleepsOnReplica();
  await replica.kill();
  expect((await reply).rows).toEqual([['0', '1']]);
  expect((await a.ok(SLOW_WHERE)).rows).toEqual([['0', '1']]);
  expect((await last()).detail).toMatchObject({ ran_on: 'separate pool', fallback: expect.any(String) });
});
