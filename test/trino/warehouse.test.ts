import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { bind, execute, parse, query, SYNC, unnamed } from '../support/messages.js';
import { TRINO_PASSWORDS, trinoCluster } from '../support/trino.js';
import { eventually } from '../support/wait.js';
import type { WireClient } from '../support/wire-client.js';
import { ALICE, ENDLESS, marked, reportsOf, runs, statesOf, useTrinoGateway } from './stage.js';

/** A second way to the coordinator, which a test can cut. */
const relay = { isOpen: true, sockets: new Set<Socket>(), port: 0 };
const relayServer = createServer((near) => {
  if (!relay.isOpen) return void near.destroy();
  const far = connect(trinoCluster().port, '127.0.0.1');
  for (const [from, to] of [
    [near, far],
    [far, near],
  ] as const) {
    relay.sockets.add(from);
    from
      .on('error', () => {})
      .on('close', () => to.destroy())
      .pipe(to);
  }
});
function cut(reopens: boolean): void {
  relay.isOpen = reopens;
  for (const socket of relay.sockets) socket.destroy();
}
beforeAll(async () => {
  await once(relayServer.listen(0, '127.0.0.1'), 'listening');
  relay.port = (relayServer.address() as AddressInfo).port;
});
afterAll(() => void relayServer.close());

const stage = useTrinoGateway(() => {
  const cluster = trinoCluster();
  const relayed = `trino://sluice@127.0.0.1:${relay.port}/tpch/tiny?sslmode=disable`;
  return {
    'warehouse.secure.url': cluster.secureUrl(),
    'warehouse.wrong_password.url': cluster.secureUrl().replace(TRINO_PASSWORDS.sluice, 'wrong'),
    'warehouse.untrusted.url': cluster.secureUrl().replace(/\?.*/, '?sslmode=verify-full'),
    'warehouse.relayed.url': relayed,
    'serverless.url': relayed,
    'serverless.slots': 1,
    'exchange.max-response-size': '1MB',
    'pool.connect-timeout': '3s',
  };
});

async function makeQueue(name: string, properties: Readonly<Record<string, string>>): Promise<WireClient> {
  const admin = await stage.connect();
  await admin.ok(
    `CALL hg_create_query_queue('${name}')`,
    `CALL hg_create_classifier('${name}', '${name}', 10)`,
    `CALL hg_set_classifier_rule_condition_value('${name}', '${name}', 'tag', 'queue=${name}')`,
    ...Object.entries(properties).map(
      ([key, value]) => `CALL hg_set_query_queue_property('${name}', '${key}', '${value}')`,
    ),
  );
  return admin;
}
const inQueue = (name: string, sql: string): string => `${marked(sql)} /*queue='${name}'*/`;

function logged(columns: string, sql: string): Promise<object[]> {
  return stage.endpoint.query(`SELECT ${columns} FROM hologres.hg_query_log WHERE query = $1 ORDER BY query_id`, [sql]);
}

describe('errors', () => {
  test('have a SQLSTATE, a position in characters, and no stack', async () => {
    const client = await stage.connect();
    for (const [reply, code, position] of [
      [await client.query("SELECT '😀',\n  nope FROM nation"), '42703', '15'],
      [await client.query('SELECT 1; SELECT * FROM nope'), '42P01', '25'],
      [await client.query('SELECT 1 +* 2'), '42601', '11'],
      [await client.extended("SELECT 'it''s', $1, nope", ['x']), '42703', '21'],
      [await client.query('SELECT 1 / (nationkey - 3) FROM nation'), '22012', undefined],
    ] as const) {
      expect([reply.code, reply.field('ErrorResponse', 'P')]).toEqual([code, position]);
      expect(JSON.stringify(reply.all('ErrorResponse'))).not.toMatch(/io\.trino|\.java/);
    }
  });

  test("PostgreSQL's own syntax is not translated", async () => {
    expect(await (await stage.connect()).error('SELECT 1::integer')).toBe('42601');
  });
});

describe('logins', () => {
  test('Trino sees the client, its application and its place', async () => {
    const client = await stage.connect({ ...ALICE, database: 'tpch/sf1', application_name: 'report' });
    const sql = marked('SELECT current_user, current_catalog, current_schema');
    expect((await client.ok(sql)).rows).toEqual([['alice', 'tpch', 'sf1']]);
    expect(await reportsOf(sql)).toMatchObject([{ session: { user: 'alice', source: 'report' } }]);
    await client.query('SET SESSION AUTHORIZATION sluice');
    expect(await client.value('SELECT current_user')).toBe('alice');
  });

  test('a wrong password or an unknown user gets nowhere', async () => {
    for (const config of [{ password: 'wrong' }, { user: 'nobody' }]) {
      await expect(stage.endpoint.connect(config)).rejects.toMatchObject({ code: '28P01' });
    }
  });

  test("over TLS the URL's account logs in, and acts as the client", async () => {
    const sql = marked('SELECT current_user');
    expect(await (await stage.connect({ ...ALICE, database: 'tpch@secure' })).value(sql)).toBe('alice');
    expect(await reportsOf(sql)).toMatchObject([{ session: { user: 'alice', principal: 'sluice' } }]);
    const owner = await stage.connect({ password: TRINO_PASSWORDS.sluice, database: 'tpch@secure' });
    expect(await owner.value('SELECT current_user')).toBe('sluice');
  });

  test('a password that Trino refuses, and a certificate that is not trusted, are named', async () => {
    const ask = async (warehouse: string) =>
      (await stage.connect({ ...ALICE, database: `tpch@${warehouse}` })).query('SELECT 1');
    expect((await ask('wrong_password')).code).toBe('28P01');
    expect((await ask('untrusted')).errorText).toMatch(/self.signed certificate/);
    expect(stage.gateway.output).not.toContain(TRINO_PASSWORDS.sluice);
  });
});

describe('sessions', () => {
  test("keep Trino's settings, schema and prepared statements, each for itself", async () => {
    const [client, other] = [await stage.connect(), await stage.connect()];
    await client.ok("SET SESSION query_max_run_time = '7m'", 'SET SESSION query_priority = 3', 'USE sf1');
    await client.ok('PREPARE pick FROM SELECT name FROM region WHERE regionkey = ?');
    const sql = marked('SELECT current_schema');
    expect(await client.value(sql)).toBe('sf1');
    expect(await reportsOf(sql)).toMatchObject([
      { session: { systemProperties: { query_max_run_time: '7m', query_priority: '3' } } },
    ]);
    expect(await client.value('EXECUTE pick USING 2')).toBe('ASIA');
    expect(await other.value('SELECT current_schema')).toBe('tiny');
    await client.ok('DISCARD ALL');
    expect(await client.value('SELECT current_schema')).toBe('tiny');
    expect(await client.error('EXECUTE pick USING 2')).toBeDefined();
  });

  test('transactions commit and roll back, and a catalog without them says so', async () => {
    const client = await stage.connect({ database: 'hive/sluice_tx' });
    await client.ok('CREATE SCHEMA IF NOT EXISTS sluice_tx', 'DROP TABLE IF EXISTS t', 'CREATE TABLE t (a integer)');
    expect((await client.ok('INSERT INTO t VALUES 1, 2')).tags).toEqual(['INSERT 0 2']);
    await client.ok('BEGIN READ ONLY');
    expect(await client.error('INSERT INTO t VALUES 3')).toBe('25006');
    await client.ok('ROLLBACK', 'BEGIN');
    expect(await client.error('CREATE TABLE memory.default.never (a integer)')).toBe('25001');
    expect(await client.error('SELECT 1')).toBe('25P02');
    await client.ok(
      'ROLLBACK',
      'BEGIN',
      'INSERT INTO t VALUES 4',
      'ROLLBACK',
      'BEGIN',
      'INSERT INTO t VALUES 5',
      'COMMIT',
    );
    expect((await client.ok('SELECT a FROM t ORDER BY a')).column).toEqual(['1', '2', '5']);
  });

  test('EXPLAIN ANALYZE of a write gives its plan, and writes once', async () => {
    const client = await stage.connect({ database: 'memory/default' });
    await client.ok('DROP TABLE IF EXISTS explained', 'CREATE TABLE explained (a integer)');
    const sql = 'EXPLAIN ANALYZE INSERT INTO explained VALUES 1';
    for (const reply of [await client.query(sql), await client.extended(sql, [])]) {
      expect([reply.tags, reply.all('RowDescription').length]).toEqual([['EXPLAIN'], 1]);
      expect(reply.column.join()).toContain('TableCommit');
    }
    expect(await client.value('SELECT count(*) FROM explained')).toBe('2');
  });

  test('a write that must commit by itself does not wait for an open portal', async () => {
    const client = await stage.connect({ database: 'memory/default' });
    await client.ok('DROP TABLE IF EXISTS beside_portal', 'CREATE TABLE beside_portal (a integer)');
    const read = [parse('read', 'SELECT orderkey FROM tpch.sf100000.orders'), bind('read', [], { portal: 'open' })];
    const reply = await client.ask(...read, execute('open', 1), unnamed('INSERT INTO beside_portal VALUES 1'), SYNC);
    expect(reply.tags).toEqual(['INSERT 0 1']);
    expect(await client.value('SELECT count(*) FROM beside_portal')).toBe('1');
  }, 30_000);
});

describe('cancel', () => {
  test('a request, a timeout and a lost client each stop the query on Trino', async () => {
    const client = await stage.connect();
    const [asked, timed, left] = [marked(ENDLESS), marked(ENDLESS), marked(ENDLESS)];
    const reply = client.query(asked);
    await runs(asked);
    await client.cancel();
    expect((await reply).code).toBe('57014');
    expect(await statesOf(asked)).toEqual(['FAILED']);

    await client.ok("SET statement_timeout = '500ms'");
    expect((await client.query(timed)).errorText).toContain('statement timeout');
    expect(await statesOf(timed)).not.toContain('RUNNING');

    await client.ok('RESET statement_timeout');
    client.socket.write(query(left));
    await runs(left);
    client.socket.destroy();
    await eventually(() => statesOf(left), ['FAILED']);
  });

  test('a cancelled write leaves no rows', async () => {
    const client = await stage.connect({ database: 'iceberg/sluice_cancel' });
    await client.ok('CREATE SCHEMA IF NOT EXISTS sluice_cancel', 'CREATE TABLE IF NOT EXISTS t (a bigint)');
    const sql = marked(`INSERT INTO t ${ENDLESS}`);
    const reply = client.query(sql);
    await runs(sql);
    await client.cancel();
    expect((await reply).code).toBe('57014');
    expect(await client.value('SELECT count(*) FROM t')).toBe('0');
  });

  test('a schema change that is reported cancelled has not happened', async () => {
    const schema = `cancel_${Date.now()}`;
    const client = await stage.connect({ database: `iceberg/${schema}` });
    await client.ok(`CREATE SCHEMA ${schema}`);
    const codes = new Map<string, string | undefined>();
    for (const ms of [5, 10, 15, 20, 30, 40, 60, 80, 120, 160]) {
      await client.ok(`SET statement_timeout = ${ms}`);
      codes.set(`t${ms}`, await client.error(`CREATE TABLE t${ms} (a bigint)`));
    }
    // Trino goes on with those that it has reported as cancelled.
    await client.ok('RESET statement_timeout', 'CREATE TABLE last AS SELECT 1 AS a');
    const made = (await client.ok('SHOW TABLES')).column;
    expect(made.filter((table) => codes.get(`${table}`) === '57014')).toEqual([]);
    expect([...codes.values()]).toContain('08007');
  });

  test('the stages of a write under EXPLAIN ANALYZE do not rule its commit out', async () => {
    const client = await stage.connect({ database: 'iceberg/sluice_cancel' });
    const sql = marked(`EXPLAIN ANALYZE INSERT INTO t ${ENDLESS}`);
    const reply = client.query(sql);
    await runs(sql);
    await client.cancel();
    expect((await reply).code).toBe('08007');
  });
});

describe('streaming', () => {
  test('a result of many pages arrives whole and in order', async () => {
    const client = await stage.connect();
    const sql = 'SELECT orderkey, linenumber, comment, shipdate FROM lineitem ORDER BY 1, 2';
    const [reply, direct] = await Promise.all([client.ok(sql), trinoCluster().rows(sql)]);
    expect(reply.tags).toEqual(['SELECT 60175']);
    expect(reply.rows.join('\n') === direct.join('\n')).toBe(true);
  });

  test('a client that does not read holds Trino back', async () => {
    const client = await stage.connect();
    const sql = marked("SELECT orderkey, rpad('', 2000, 'x') FROM sf100000.orders");
    client.socket.pause().write(query(sql));
    await runs(sql);
    const [{ queryId = '' } = {}] = await reportsOf(sql);
    const isFull = async (): Promise<boolean | undefined> => {
      type Report = { outputStage?: { tasks: { taskStatus: { outputBufferStatus: { overutilized: boolean } } }[] } };
      const { outputStage } = await trinoCluster().ask<Report>(`/v1/query/${queryId}`);
      return outputStage?.tasks.some(({ taskStatus }) => taskStatus.outputBufferStatus.overutilized);
    };
    await eventually(isFull, true);
    const [activity] = await stage.endpoint.query(`SELECT state FROM hg_stat_activity WHERE pid = ${client.pid}`);
    expect(activity).toEqual({ state: 'active' });
    client.socket.destroy();
    await eventually(() => statesOf(sql), ['FAILED']);
  });

  test('a portal gives the rows asked for, and its end stops the query', async () => {
    const client = await stage.connect();
    const sql = marked('SELECT orderkey FROM sf100000.orders');
    const reply = await client.ask(parse('', sql), bind(), execute('', 2), execute('', 3), SYNC);
    expect([reply.rows.length, reply.all('PortalSuspended').length]).toEqual([5, 2]);
    await eventually(() => statesOf(sql), ['FAILED']);
  });
});

describe('lost contact', () => {
  test('a broken connection costs no rows, and an outage only its statement', async () => {
    const client = await stage.connect({ database: 'tpch@relayed' });
    const sql = marked('SELECT orderkey, linenumber, comment FROM lineitem');
    client.socket.once('data', () => cut(true));
    expect((await client.ok(sql)).tags).toEqual(['SELECT 60175']);
    expect(await statesOf(sql)).toEqual(['FINISHED']);

    cut(false);
    expect(await client.error('SELECT 1')).toBe('08001');
    cut(true);
    expect(await client.value('SELECT 1')).toBe('1');
  });

  test('a write whose end is not known says so, and is not sent again', async () => {
    const client = await stage.connect({ database: 'tpch@relayed' });
    const sql = marked(`CREATE TABLE memory.default.unknown_${Date.now()} (a) AS ${ENDLESS}`);
    const reply = client.query(sql);
    await runs(sql);
    cut(false);
    const { code } = await reply;
    cut(true);
    const reports = await reportsOf(sql);
    for (const { queryId } of reports)
      await trinoCluster().rows(`CALL system.runtime.kill_query('${queryId}', 'done')`);
    expect([code, reports.length]).toEqual(['08007', 1]);
  });
});

describe('queues', () => {
  test('a statement waits in the gateway, and the log has its id on Trino', async () => {
    const first = await makeQueue('one', { max_concurrency: '1' });
    const [holder, waiter] = [inQueue('one', ENDLESS), inQueue('one', 'SELECT count(*) FROM nation')];
    const held = first.query(holder);
    await runs(holder);
    const second = await stage.connect();
    const answer = second.value(waiter);
    const stages = `SELECT running_info->>'current_stage' AS stage FROM hg_stat_activity WHERE pid = ${second.pid}`;
    await eventually(() => stage.endpoint.query(stages), [{ stage: 'queued' }]);
    expect(await statesOf(waiter)).toEqual([]);
    await first.cancel();
    expect([(await held).code, await answer]).toEqual(['57014', '25']);
    expect(
      await logged(
        "query_queue_name AS queue, engine_type, result_rows, query_detail->>'trino_query_id' AS id",
        waiter,
      ),
    ).toEqual([{ queue: 'one', engine_type: 'trino', result_rows: '1', id: (await reportsOf(waiter))[0]?.queryId }]);
    expect((await second.ok(`EXPLAIN ${waiter}`)).column).toContain('Query Queue: init_warehouse.one(one)');
  });

  test('a table rule holds however the statement is wrapped', async () => {
    const admin = await makeQueue('closed', { max_concurrency: '0', max_queue_size: '0' });
    await admin.ok(
      "CALL hg_create_classifier('closed', 'by_table', 20)",
      "CALL hg_set_classifier_rule_condition_value('closed', 'by_table', 'read_table', 'tpch.sf100.region')",
      'PREPARE kept FROM SELECT name FROM sf100.region WHERE regionkey = ?',
    );
    const refusal = await admin.error('SELECT * FROM sf100.region');
    expect(refusal).toMatch(/^53/);
    for (const sql of [
      'SELECT try_cast(name AS integer), x -> x FROM tpch.sf100.REGION',
      "EXECUTE IMMEDIATE 'SELECT * FROM sf100.region'",
      'EXECUTE kept USING 1',
    ]) {
      expect(await admin.error(sql), sql).toBe(refusal);
    }
    expect(await admin.value('SELECT count(*) FROM region')).toBe('5');
  });

  test('the breaker stops a query, and no write is rerun', async () => {
    const client = await makeQueue('short', {
      big_query_execution_time_threshold_sec: '1',
      enable_rerun_as_big_query_when_exceeded_execution_time_threshold: 'true',
    });
    const sql = inQueue('short', `CREATE TABLE memory.default.big_${Date.now()} (a) AS ${ENDLESS}`);
    const reply = await client.query(sql);
    expect([reply.code, JSON.stringify(reply.all('ErrorResponse'))]).toEqual([
      '57014',
      expect.stringContaining('only reads are rerun'),
    ]);
    expect(await statesOf(sql)).toEqual(['FAILED']);
  });

  test('a big read is rerun on serverless as its client, and at home when that is down', async () => {
    await makeQueue('rerun', {
      big_query_execution_time_threshold_sec: '1',
      enable_rerun_as_big_query_when_exceeded_execution_time_threshold: 'true',
    });
    const [client, holder] = [await stage.connect({ ...ALICE, database: 'memory/default' }), await stage.connect()];
    const define = (body: string) => trinoCluster().rows(`CREATE OR REPLACE VIEW memory.default.answer AS ${body}`);
    await holder.ok("SET hg_computing_resource = 'serverless'");
    for (const isUp of [true, false]) {
      cut(isUp);
      // The rerun waits for the holder's slot, while the endless view is replaced.
      const [held, sql] = [marked(ENDLESS), inQueue('rerun', 'SELECT current_user, n + $1 FROM answer')];
      const holding = holder.query(held);
      await Promise.all([runs(held), define(`SELECT (${ENDLESS}) AS n`)]);
      const reply = client.extended(sql, ['2'], [23]);
      await eventually(() => statesOf(/FROM answer \S+ \S+/.exec(sql)?.[0] ?? sql), ['FAILED']);
      await define('SELECT 40 AS n');
      await Promise.all([holder.cancel(), holding]);
      expect((await reply).rows).toEqual([['alice', '42']]);
      expect(
        await logged("status, computing_resource AS resource, query_detail->>'ran_on' = 'other server' AS moved", sql),
      ).toEqual([
        { status: 'FAILED', resource: 'local', moved: null },
        { status: 'SUCCESS', resource: 'serverless', moved: isUp },
      ]);
    }
    cut(true);
  });

  test("Trino's estimate refuses a big query before it starts", async () => {
    const client = await makeQueue('cheap', { big_query_cost_threshold: '1000000' });
    expect(await client.value(inQueue('cheap', 'SELECT max(name) FROM nation'))).toBe('VIETNAM');
    expect(await client.error(inQueue('cheap', 'SELECT max(comment) FROM sf1.lineitem'))).toBe('57014');
  });
});

describe('engine properties', () => {
  const HUNGRY = 'SELECT count(DISTINCT comment) FROM sf100000.orders';

  test("each statement of a pipeline has its own queue's", async () => {
    const client = await makeQueue('tuned', { join_distribution_type: 'broadcast' });
    const texts = [marked('SELECT 1'), inQueue('tuned', 'SELECT 2'), marked('SELECT 3')];
    expect((await client.ask(...texts.map((sql) => unnamed(sql)), SYNC)).column).toEqual(['1', '2', '3']);
    const sessions = await Promise.all(texts.map(async (sql) => JSON.stringify((await reportsOf(sql))[0]?.session)));
    expect(sessions.map((session) => session.includes('BROADCAST'))).toEqual([false, true, false]);
  });

  test.each([
    ['query.max-memory-per-node', "SET query_max_memory_per_node = '2MB'"],
    ['query.max-memory', "SET query_max_memory = '2MB'"],
    ['query.max-memory', "SET query_max_memory = '2MB'; SET snapshot_enabled = true"],
  ])('a query over %s names it (%s)', async (property, setUp) => {
    const client = await stage.connect();
    await client.ok(setUp);
    const reply = await client.query(HUNGRY);
    expect([reply.code, reply.errorText]).toEqual(['53200', expect.stringContaining(`(${property})`)]);
    expect(await client.error('SET SESSION resource_overcommit = true')).toBe('42501');
  });
});
