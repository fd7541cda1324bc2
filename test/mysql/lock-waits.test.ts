import { expect, test } from 'vitest';
import { blockRow, defineStories, INCREMENT, SCHEMA, useScene } from '../hot-rows/diagnosis-stories.js';
import { IS_MARIADB, startMysql } from '../support/mysql-server.js';
import { ALICE } from '../support/stage.js';

const scene = useScene(async () => {
  const server = await startMysql({
    settings: { innodb_deadlock_detect: 'OFF', default_time_zone: '+05:00', max_connections: 500 },
  });
  await server.query(`CREATE USER alice IDENTIFIED BY '${ALICE.password}'; GRANT ALL ON app.* TO alice; ${SCHEMA}`);
  return server;
});
defineStories(scene, 'app.counters');

test('names a row by the unique key that it was locked through, and gives times in any zone', async () => {
  const [holder, waiter] = [await scene.open(scene.server), await scene.open(scene.server)];
  await holder.run('BEGIN', "UPDATE counters SET n = n + 1 WHERE name = 'home'");
  void waiter.start("UPDATE counters SET n = n + 1 WHERE name = 'home'");
  const { chains } = await scene.reportOf(1);
  expect(chains).toMatchObject([{ root: { serverPid: holder.pid }, target: { row: "name = 'home'" } }]);
  expect(chains[0]?.root?.transactionMs).toBeLessThan(3_000_000);
});

test('finds a holder that has only read', async () => {
  const [holder, waiter] = [await scene.open(scene.server), await scene.open(scene.server)];
  await holder.run('BEGIN', 'SELECT * FROM counters WHERE id = 1 LOCK IN SHARE MODE');
  void waiter.start(INCREMENT);
  expect((await scene.reportOf(1)).chains).toMatchObject([{ root: { serverPid: holder.pid, state: 'idle' } }]);
});

test('says which privileges it lacks', async () => {
  await blockRow(scene, scene.server, 2);
  await expect(scene.reportOf(2, ALICE)).rejects.toThrow(/^lock waits .* GRANT PROCESS ON \*\.\* TO 'alice'@'%'/);
  await scene.server.query("CREATE USER watcher IDENTIFIED BY 'w'; GRANT PROCESS ON *.* TO watcher");
  const { gaps } = await scene.reportOf(2, { user: 'watcher', password: 'w', database: '' });
  expect(gaps).toEqual(IS_MARIADB ? [] : [expect.stringContaining('GRANT SELECT ON performance_schema.*')]);
});

test('finds the reader behind which an ALTER TABLE holds up everybody', async () => {
  const [reader, alterer, late] = await Promise.all([1, 2, 3].map(() => scene.open(scene.server)));
  await reader?.run('BEGIN', 'SELECT * FROM counters');
  void alterer?.start('ALTER TABLE counters ADD extra int');
  await scene.reportOf(1);
  void late?.start('SELECT * FROM counters');
  if (IS_MARIADB) {
    expect(await scene.reportOf(2)).toMatchObject({
      chains: [{ root: null }],
      gaps: [expect.stringContaining('INSTALL SONAME')],
    });
    await scene.server.query("INSTALL SONAME 'metadata_lock_info'");
  }
  expect((await scene.reportOf(2)).chains).toMatchObject([
    { root: { serverPid: reader?.pid, state: 'idle' }, target: { kind: 'table', table: 'app.counters' } },
  ]);
});

test('names a prepared XA transaction whose client has gone', async () => {
  await scene.server.query(`XA START 'x'; ${INCREMENT}; XA END 'x'; XA PREPARE 'x'`);
  void (await scene.open(scene.server)).start(INCREMENT);
  const { chains, remedy } = await scene.reportOf(1).finally(() => scene.server.query("XA ROLLBACK 'x'"));
  expect(chains).toMatchObject([{ root: { state: 'prepared', serverPid: null } }]);
  expect(remedy[0]).toContain('XA RECOVER');
});

test('reports a cycle where the server does not look for one', async () => {
  const [a, b] = [await scene.open(scene.server), await scene.open(scene.server)];
  const other = INCREMENT.replace('id = 1', 'id = 2');
  await a.run('BEGIN', INCREMENT);
  await b.run('BEGIN', other);
  void a.start(other);
  void b.start(INCREMENT);
  const { chains } = await scene.reportOf(2).finally(() => scene.server.query(`KILL ${a.pid}`));
  expect(chains).toMatchObject([{ isCycle: true, waiting: 2 }]);
});

test('counts hundreds of waiters and finds their root, without having MariaDB pair them', async () => {
  const { holder } = await blockRow(scene, scene.server, 0);
  for (let opened = 0; opened < 310; opened++) void (await scene.open(scene.server)).start(INCREMENT);
  const { chains, gaps } = await scene.reportOf(310);
  expect(chains).toMatchObject([{ root: { serverPid: holder.pid }, target: { table: 'app.counters', row: 'id = 1' } }]);
  expect(gaps).toEqual(IS_MARIADB ? [expect.stringContaining('would stall it')] : []);
});

test('advises against a lock timeout above the default, and only then', async () => {
  const session = await scene.open(scene.front);
  await session.run(...[120, 50, 5, 51].map((seconds) => `SET SESSION innodb_lock_wait_timeout = ${seconds}`));
  expect(await scene.front.query("SELECT calls FROM sluice.advice WHERE rule = 'lock-wait-timeout'")).toEqual([
    { calls: 2 },
  ]);
});
