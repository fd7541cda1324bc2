import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, afterEach, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { type Gateway, startGateway } from '../support/gateway.js';
import { IS_MARIADB, type Mysql, startMysql } from '../support/mysql-server.js';
import { MysqlTalker } from '../support/mysql-talker.js';
import { type Postgres, startPostgres } from '../support/postgres.js';
import { ALICE } from '../support/stage.js';
import { eventually } from '../support/wait.js';

const ROUND = 'CALL sluice.run_maintenance()';
const outcomes = (rows) => rows.map((row) => [row.table_name, row.operation, row.status, row.message]);

// It starts first, so that its interval passes while the other tests run.
let scheduled: Gateway;
beforeAll(async () => {
  scheduled = await startGateway({ set: { 'auto-vacuum.enabled': true, 'auto-vacuum.scan.interval': '15s' } });
});
afterAll(() => scheduled?.stop());

describe.runIf(IS_MARIADB)('PostgreSQL', () => {
  let server: Postgres;
  let gateway: Gateway;
  beforeAll(async () => {
    server = await startPostgres();
    await server.query(`CREATE USER alice PASSWORD '${ALICE.password}'`);
    gateway = await startGateway({ backend: server, set: { 'auto-vacuum.scan.threads': 1 } });
  });
  afterEach(async () => {
    await server.query('DROP SCHEMA public CASCADE; CREATE SCHEMA public');
    gateway.assertSound();
  });
  afterAll(() => Promise.all([gateway?.stop(), server?.stop()]));

  const latest = async () =>
    outcomes(await gateway.query('SELECT * FROM sluice.maintenance ORDER BY run_id DESC LIMIT 1'))[0];

  async function bloat(name: string, { options = '', database = server.login.database } = {}) {
    const quoted = `"${name.replaceAll('"', '""')}"`;
    const run = (sql, values?) => server.query(sql, values, { database });
    await run(
      `CREATE TABLE ${quoted} ${options} AS SELECT generate_series(1, 400) n; DELETE FROM ${quoted} WHERE n > 100`,
    );
    await eventually(
      () => run('SELECT n_dead_tup FROM pg_stat_user_tables WHERE relname = $1', [name]),
      [{ n_dead_tup: '300' }],
    );
  }

  /** Its ANALYZE takes a minute. */
  async function slowTable() {
    await bloat('slow');
    const body = (sql) => `CREATE OR REPLACE FUNCTION nap(int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS '${sql}'`;
    await server.query(`${body('BEGIN RETURN $1; END')}; CREATE INDEX ON slow (nap(n))`);
    await server.query(body('BEGIN PERFORM pg_sleep(0.6); RETURN $1; END'));
  }
  const naps = () => server.query("SELECT application_name FROM pg_stat_activity WHERE wait_event = 'PgSleep'");
  const isNapping = () => eventually(naps, [{ application_name: 'sluice maintenance' }]);

  async function blockedStatement() {
    const client = await gateway.connect();
    await gateway.query("CALL hg_set_query_queue_property('default_queue', 'max_concurrency', '0')");
    const answer = client.query('SELECT count(*) FROM pg_class');
    await eventually(() => gateway.query('SELECT waiting FROM sluice.queues'), [{ waiting: 1 }]);
    return async () => {
      await gateway.query("CALL hg_remove_query_queue_property('default_queue', 'max_concurrency')");
      await answer.finally(() => client.end());
    };
  }

  test('it vacuums the tables that need it, in every database, and changes no setting', async () => {
    const settings = "SELECT name, setting FROM pg_settings WHERE name LIKE '%vacuum%'";
    const before = await server.query(settings);
    await server.query('CREATE DATABASE other');
    onTestFinished(async () => void (await server.query('DROP DATABASE other')));
    await bloat('a"; DROP TABLE tidy; --');
    await bloat('opted_out', { options: 'WITH (autovacuum_enabled = false)' });
    await bloat('elsewhere', { database: 'other' });
    await bloat('lax', { options: 'WITH (autovacuum_vacuum_threshold = 1000)' });
    await server.query('CREATE TABLE tidy AS SELECT 1 AS n');

    expect(outcomes(await gateway.query(ROUND)).sort()).toEqual([
      ['a"; DROP TABLE tidy; --', 'VACUUM', 'done', null],
      ['elsewhere', 'VACUUM', 'done', null],
      ['lax', 'ANALYZE', 'done', null],
    ]);
    await eventually(
      () => server.query('SELECT relname, n_dead_tup FROM pg_stat_user_tables WHERE vacuum_count > 0'),
      [{ relname: 'a"; DROP TABLE tidy; --', n_dead_tup: '0' }],
    );
    expect(await gateway.query(ROUND)).toEqual([]);
    expect(await server.query(settings)).toEqual(before);
    expect(
      await gateway.query("SELECT datname, reason FROM sluice.maintenance WHERE table_name = 'elsewhere'"),
    ).toEqual([{ datname: 'other', reason: '300 dead rows' }]);
    const metrics = await (await fetch(`http://${gateway.host}:${gateway.httpPort}/metrics`)).text();
    expect(metrics).toContain('sluice_maintenance_runs_total{warehouse="init_warehouse",outcome="done"} 3');
  });

  test('only admins start it or see its runs', async () => {
    expect(await gateway.query('SELECT * FROM sluice.maintenance', undefined, ALICE)).toEqual([]);
    await expect(gateway.query(ROUND, undefined, ALICE)).rejects.toMatchObject({ code: '42501' });
  });

  test('it does not queue for a locked table', async () => {
    await bloat('locked');
    const holder = await server.connect();
    await holder.query('BEGIN; LOCK TABLE locked IN SHARE MODE');
    const rows = await gateway.query(ROUND).finally(() => holder.end());
    expect(outcomes(rows)).toEqual([['locked', 'VACUUM', 'gave way', 'the table is in use']]);
  });

  test('it stops for a statement that needs its lock', async () => {
    await slowTable();
    const round = gateway.query(ROUND);
    await isNapping();
    await server.query('ALTER TABLE slow ADD COLUMN note text');
    expect(outcomes(await round)).toEqual([['slow', 'VACUUM', 'gave way', 'a statement needs a lock on the table']]);
  });

  test('it does not start while statements wait, and stops when they wait again', async () => {
    await slowTable();
    const release = await blockedStatement();
    const round = gateway.query(ROUND);
    await eventually(latest, ['slow', 'VACUUM', 'waiting', 'statements are waiting']);
    await release();
    await isNapping();
    const releaseAgain = await blockedStatement();
    expect(outcomes(await round)).toEqual([['slow', 'VACUUM', 'gave way', 'statements are waiting']]);
    expect(await naps()).toEqual([]);
    await releaseAgain();
  });

  test('it keeps to its threads, and has left the server when a pause returns', async () => {
    await slowTable();
    await server.query('CREATE TABLE fresh AS SELECT generate_series(1, 400) n');
    await eventually(() => server.query('SELECT FROM pg_stat_user_tables WHERE n_tup_ins = 400'), [{}, {}]);
    const round = gateway.query(ROUND);
    await eventually(latest, ['fresh', 'ANALYZE', 'waiting', 'auto-vacuum.scan.threads = 1']);
    await isNapping();
    await gateway.query("CALL sluice.pause('init_warehouse')");
    expect(await naps()).toEqual([]);
    expect(outcomes(await round)).toEqual([
      ['slow', 'VACUUM', 'gave way', 'the warehouse was paused'],
      ['fresh', 'ANALYZE', 'gave way', 'the warehouse was paused'],
    ]);
    await expect(gateway.query(ROUND)).rejects.toThrow('warehouse init_warehouse is paused');
    await gateway.query("CALL sluice.resume('init_warehouse')");
  });
});

describe('MySQL', () => {
  let server: Mysql;
  let gateway: Gateway;
  beforeAll(async () => {
    server = await startMysql();
    gateway = await startGateway({ backend: server });
  });
  afterAll(() => Promise.all([gateway?.stop(), server?.stop()]));

  test('it rebuilds a table that is mostly free space, but not while that is in use', async () => {
    const table = '`old `` logs`';
    const digits = '(SELECT 0 n UNION SELECT 1 UNION SELECT 2 UNION SELECT 3 UNION SELECT 4 UNION SELECT 5)';
    await server.query(`CREATE TABLE tidy (id int PRIMARY KEY);
      CREATE TABLE ${table} (id int PRIMARY KEY AUTO_INCREMENT, body longblob);
      INSERT INTO ${table} (body) SELECT REPEAT('x', 600000) FROM ${digits} a, ${digits} b;
      DELETE FROM ${table} WHERE id > 1`);
    const free = async () => {
      const rows = await server.query(`${IS_MARIADB ? '' : 'SET information_schema_stats_expiry = 0;'}
        SELECT data_free FROM information_schema.tables WHERE table_name LIKE 'old%'`);
      return Object.values(rows[0] as object)[0] > 16_000_000;
    };
    await eventually(free, true);

    const holder = await MysqlTalker.connect(server, server.login);
    await holder.ok(`LOCK TABLES ${table} READ`);
    const [refused] = outcomes(await gateway.mysql.query(ROUND));
    expect(refused).toEqual(['old ` logs', 'OPTIMIZE', 'gave way', 'the table is in use']);
    await holder.ok('UNLOCK TABLES');
    holder.vanish();

    expect(outcomes(await gateway.mysql.query(ROUND))).toEqual([['old ` logs', 'OPTIMIZE', 'done', null]]);
    expect(await free()).toBe(false);
    expect(await server.query(`SELECT id, LENGTH(body) AS size FROM ${table}`)).toEqual([{ id: 1, size: 600_000 }]);
    expect(await gateway.mysql.query(ROUND)).toEqual([]);
    gateway.assertSound();
  });
});

describe.runIf(IS_MARIADB)('DuckDB', () => {
  test('it writes a checkpoint at each interval, but not beside a writing transaction', async () => {
    const statuses = () => scheduled.query('SELECT operation, status FROM sluice.maintenance');
    await expect.poll(statuses, { timeout: 40_000 }).toEqual([{ operation: 'CHECKPOINT', status: 'done' }]);

    const writer = await scheduled.connect();
    await writer.query('CREATE TABLE t AS SELECT 1 AS n');
    await writer.query('BEGIN; UPDATE t SET n = 2');
    expect(outcomes(await scheduled.query(ROUND))).toEqual([
      [null, 'CHECKPOINT', 'gave way', 'a transaction is writing'],
    ]);
    await writer.query('COMMIT').finally(() => writer.end());
    await scheduled.query(ROUND);
    expect(existsSync(join(scheduled.dataDir, 'sluice.duckdb.wal'))).toBe(false);
    expect(await scheduled.query(ROUND)).toEqual([]);
  });
});
