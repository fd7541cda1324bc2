import { spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import { describe, expect, onTestFinished, test } from 'vitest';
import { chainsOf } from '../../src/hot-rows/diagnosis/chains.js';
import { conflictTable, LockQueues } from '../../src/hot-rows/diagnosis/lock-queues.js';
import type { LockTarget } from '../../src/hot-rows/diagnosis/report.js';
import { shownSql } from '../../src/hot-rows/diagnosis/shown-sql.js';
import { SLUICE_SCRIPT, sluice } from '../support/command.js';
import { freePort } from '../support/ports.js';
import { type Postgres, startPostgres } from '../support/postgres.js';
import { ALICE } from '../support/stage.js';
import { eventually } from '../support/wait.js';
import { blockRow, defineStories, INCREMENT, SCHEMA, useScene } from './diagnosis-stories.js';

describe('on PostgreSQL', () => {
  const scene = useScene(async () => {
    const settings = { max_prepared_transactions: 2, deadlock_timeout: '1min', log_connections: 'on' };
    const server = await startPostgres({ settings });
    await server.query(`CREATE USER alice PASSWORD '${ALICE.password}'; CREATE USER bob PASSWORD 'bob'`);
    await server.query('CREATE DATABASE other');
    for (const database of ['postgres', 'other']) {
      await server.query(`${SCHEMA}; ALTER TABLE counters OWNER TO alice`, undefined, { database });
    }
    return server;
  });
  defineStories(scene, 'public.counters');

  test('names the table and row in another database', async () => {
    await blockRow(scene, scene.server, 2, { database: 'other' });
    const { chains, gaps } = await scene.reportOf(2);
    expect(chains).toMatchObject([{ target: { database: 'other', table: 'public.counters', row: 'id = 1' } }]);
    expect(gaps).toEqual([]);
  });

  test('names a row that has changed during the wait', async () => {
    const [first, second, third] = await Promise.all([1, 2, 3].map(() => scene.open(scene.server)));
    for (const session of [first, second, third]) await session?.run('BEGIN');
    await first?.run(INCREMENT);
    const answers = [second?.start(INCREMENT), third?.start(INCREMENT)];
    await scene.reportOf(2);
    await first?.run('COMMIT');
    await Promise.race(answers);
    expect((await scene.reportOf(1)).chains).toMatchObject([{ target: { table: 'public.counters', row: 'id = 1' } }]);
  });

  test('says which privileges it lacks, and still counts', async () => {
    const { holder } = await blockRow(scene, scene.server, 2);
    const { chains, gaps } = await scene.reportOf(2, { user: 'bob', password: 'bob' });
    expect(chains).toMatchObject([{ root: { serverPid: holder.pid, state: 'unknown', query: null } }]);
    expect(chains[0]?.target.row).toMatch(/^ctid = /);
    expect(gaps).toEqual([
      expect.stringContaining('pg_read_all_stats TO "bob"'),
      expect.stringContaining('SELECT privilege'),
    ]);
  });

  test('finds the reader behind which an ALTER TABLE holds up everybody', async () => {
    const [reader, alterer, late] = await Promise.all([1, 2, 3].map(() => scene.open(scene.server)));
    await reader?.run('BEGIN', 'SELECT * FROM counters');
    void alterer?.start('ALTER TABLE counters ALTER n SET DEFAULT 0');
    await scene.reportOf(1);
    void late?.start('SELECT * FROM counters');
    const { chains } = await scene.reportOf(2);
    expect(chains).toMatchObject([
      {
        root: { serverPid: reader?.pid, query: 'SELECT * FROM counters' },
        target: { kind: 'table', table: 'public.counters' },
        waiters: [{ blockedBy: reader?.pid }, { blockedBy: alterer?.pid }],
      },
    ]);
  });

  test('names a prepared transaction, and the table of a colliding insert', async () => {
    const insert = "INSERT INTO counters VALUES (9, 'new')";
    const session = await scene.open(scene.server);
    await session.run('BEGIN', insert, "PREPARE TRANSACTION 'it''s'");
    void session.start(insert);
    const { chains, remedy } = await scene.reportOf(1).finally(() => scene.server.query("ROLLBACK PREPARED 'it''s'"));
    expect(chains).toMatchObject([
      { root: { state: 'prepared', preparedAs: "it's" }, target: { table: 'public.counters' } },
    ]);
    expect(remedy[0]).toContain("ROLLBACK PREPARED 'it''s'");
  });

  test('reports a cycle, with those who wait behind it', async () => {
    const [a, b, c] = await Promise.all([1, 2, 3].map(() => scene.open(scene.server)));
    await a?.run('SELECT pg_advisory_lock(1), pg_advisory_lock(3)');
    await b?.run('SELECT pg_advisory_lock(2)');
    for (const [session, key] of [
      [a, 2],
      [b, 1],
      [c, 3],
    ] as const)
      void session?.start(`SELECT pg_advisory_lock(${key})`);
    const { chains } = await scene.reportOf(3).finally(() => scene.server.query(`SELECT pg_cancel_backend(${a?.pid})`));
    expect(chains).toMatchObject([{ isCycle: true, waiting: 3, target: { kind: 'other' } }]);
    expect([a?.pid, b?.pid]).toContain(chains[0]?.root?.serverPid);
  });

  test('a row that merges raises no alert, however many clients it has', async () => {
    const clients = await Promise.all(Array.from({ length: 16 }, () => scene.open(scene.front)));
    let isBusy = true;
    const load = clients.map(async (client) => {
      while (isBusy) await client.run(INCREMENT);
    });
    const held = [];
    for (let look = 0; look < 3; look++)
      held.push(...(await scene.front.query("SELECT * FROM sluice.lock_waits WHERE waits_in = 'gateway'")));
    isBusy = false;
    await Promise.all(load);
    expect(held).toEqual([]);
    const [row] = await scene.front.query('SELECT max(waits) > 16 AS merged FROM sluice.hot_rows');
    expect(row).toEqual({ merged: true });
  });

  test('leaves an idle or suspended warehouse alone', async () => {
    const logins = () => (scene.server as Postgres).log().split('connection received').length;
    const admin = await scene.open(scene.front, scene.front.login);
    const staysQuiet = async (work: string) => {
      const before = logins();
      await admin.run(work);
      await new Promise((resolve) => setTimeout(resolve, 500));
      return logins() === before;
    };
    await eventually(() => staysQuiet('SELECT hg_version()'), true);
    await admin.run("CALL hg_suspend_warehouse('init_warehouse')");
    expect(await staysQuiet('SELECT * FROM sluice.lock_waits')).toBe(true);
    await admin.run("CALL hg_resume_warehouse('init_warehouse')");
  });

  test('--watch reports again, a line of JSON each time', async () => {
    const args = ['diagnose', '--backend', scene.server.url(), '--watch', '--interval', '150ms', '--format', 'json'];
    const watcher = spawn(process.execPath, [SLUICE_SCRIPT, ...args]);
    onTestFinished(() => void watcher.kill());
    let waiting: number | undefined;
    createInterface(watcher.stdout).on('line', (line) => {
      waiting = JSON.parse(line).waiting;
    });
    await eventually(() => waiting, 0);
    await blockRow(scene, scene.server, 1);
    await eventually(() => waiting, 1);
  });
});

test('the command names what is wrong, and no password', async () => {
  const down = sluice(['diagnose', '--backend', `postgres://u:hunter2@127.0.0.1:${await freePort()}/d`]);
  expect(down).toMatchObject({ status: 1, stdout: '', stderr: expect.stringContaining('cannot reach the server') });
  expect(down.stderr).not.toContain('hunter2');
  expect(sluice(['diagnose', '--backend', 'duckdb:x']).stderr).toContain(
    'must be a PostgreSQL, MySQL or MariaDB server',
  );
});

test('the work for a queue grows with its length, and not with its pairs', () => {
  const target: LockTarget = { kind: 'row', mode: 'X', database: null, table: null, row: null };
  const locks = Array.from({ length: 20_000 }, (_, at) => ({
    session: `${at}`,
    resource: 'r',
    mode: at < 10_000 ? 'S' : 'X',
    isGranted: at < 10_000,
  }));
  const conflicts = conflictTable({ S: '.x', X: 'xx' });
  let comparisons = 0;
  const queues = new LockQueues(locks, (wanted, held) => ++comparisons > 0 && conflicts(wanted, held));
  const waits = locks
    .slice(10_000)
    .map((lock) => ({ session: lock.session, blockers: queues.blockersOf(lock), target, waitedMs: 0 }));
  expect(chainsOf({ sessions: new Map(), waits }).map(({ links }) => links.length)).toEqual([10_000]);
  expect(comparisons).toBe(locks.length);
});

test.each([
  ['postgres', "ALTER ROLE a PASSWORD 'hunter2'"],
  ['postgres', "UPDATE t SET url = 'postgres://u:hunter2"],
  ['mysql', "ALTER USER a IDENTIFIED BY 'hunter2'"],
  ['mysql', "UPDATE t SET url = 'mysql://u:hunter2"],
] as const)('no password is shown from %s: %s', (dialect, sql) => {
  expect(shownSql(sql, dialect, false)).toMatch(/^(?!.*hunter2)(ALTER|UPDATE) /);
});
