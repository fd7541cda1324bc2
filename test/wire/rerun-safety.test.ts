import { describe, expect, onTestFinished, test } from 'vitest';
import { startGateway } from '../support/gateway.js';
import { describeStatement, parse, query, run, SYNC, unnamed } from '../support/messages.js';
import { logOf, RERUN, setProperties, THRESHOLD } from '../support/policies.js';
import { startPostgres } from '../support/postgres.js';
import { useStack } from '../support/stack.js';
import { eventually } from '../support/wait.js';
import { WireClient } from '../support/wire-client.js';

const SCHEMA = `
  CREATE FUNCTION touch() RETURNS int LANGUAGE plpgsql AS 'BEGIN RETURN 1; END';
  CREATE FUNCTION wrapped() RETURNS int STABLE LANGUAGE sql AS 'SELECT touch()';
  CREATE FUNCTION calm() RETURNS int STABLE LANGUAGE sql AS 'SELECT 1';
  CREATE FUNCTION stubborn() RETURNS int STABLE LANGUAGE plpgsql AS
    'BEGIN BEGIN PERFORM pg_sleep(600); EXCEPTION WHEN query_canceled THEN PERFORM pg_sleep(600); END; RETURN 1; END';
  CREATE VIEW inner_view AS SELECT touch(); CREATE VIEW outer_view AS SELECT * FROM inner_view;
  CREATE FUNCTION noop() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';
  CREATE TABLE watched (n int); CREATE TRIGGER t BEFORE INSERT ON watched FOR EACH ROW EXECUTE FUNCTION noop();
  CREATE TABLE numbered (id serial, n int);
  CREATE FUNCTION step(int, int) RETURNS int LANGUAGE sql AS 'SELECT 1';
  CREATE AGGREGATE fold(int) (sfunc = step, stype = int); CREATE AGGREGATE total(int) (sfunc = int4pl, stype = int);
  CREATE DOMAIN checked AS int CHECK (touch() = 1); CREATE DOMAIN rechecked AS checked;
  CREATE TABLE typed (n rechecked); CREATE VIEW checking AS SELECT 1::checked::int;
  CREATE FUNCTION takes(checked) RETURNS int STABLE LANGUAGE sql AS 'SELECT 1';
  CREATE FUNCTION reading() RETURNS int STABLE LANGUAGE sql AS 'SELECT * FROM outer_view';
  CREATE FUNCTION atomic() RETURNS int STABLE BEGIN ATOMIC SELECT * FROM outer_view; END;
  CREATE TYPE mood AS ENUM ('calm'); CREATE TABLE moods (m mood);
  CREATE FUNCTION rate(mood) RETURNS int LANGUAGE sql AS 'SELECT 1'; CREATE CAST (mood AS int) WITH FUNCTION rate;
  CREATE TABLE whole (n int) PARTITION BY LIST (n); CREATE TABLE part PARTITION OF whole (CHECK (touch() = 1)) DEFAULT;
  CREATE FUNCTION steady(int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN touch(); END';
  CREATE TABLE indexed (n int); CREATE INDEX ON indexed (steady(n));
  CREATE FUNCTION dawdle() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(600); END';
  CREATE TABLE slow_to_commit (n int);
  CREATE CONSTRAINT TRIGGER t AFTER INSERT ON slow_to_commit INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION dawdle();`;

async function limitDefaultQueue(gateway, properties) {
  const admin = await WireClient.connect(gateway);
  await setProperties(admin, properties, 'default_queue');
  await admin.end();
}

describe('on one server', () => {
  const stack = useStack({ schema: SCHEMA, set: { 'sink.max-buffer-size': '64kB' } });
  const story = (title, tell) =>
    stack.throughGateway(title, async (stage) => {
      await limitDefaultQueue(stack.gateway, { [THRESHOLD]: 0.08, [RERUN]: true });
      await tell(stage);
    });

  story('only what is known to be harmless is rerun', async ({ a }) => {
    for (const [sql, why] of [
      ['SELECT touch() FROM pg_sleep(9)', 'it calls touch'],
      ['SELECT wrapped() FROM pg_sleep(9)', 'it calls touch'],
      ['SELECT * FROM outer_view, pg_sleep(9)', 'it calls touch'],
      ['INSERT INTO watched SELECT 1 FROM pg_sleep(9)', 'watched has a trigger'],
      ['SELECT fold(1) FROM pg_sleep(9)', 'it calls step'],
      ['SELECT 1::rechecked FROM pg_sleep(9)', 'it calls touch'],
      ['INSERT INTO typed SELECT 1 FROM pg_sleep(9)', 'it calls touch'],
      ['SELECT * FROM checking, pg_sleep(9)', 'it calls touch'],
      ['SELECT takes(1) FROM pg_sleep(9)', 'it calls touch'],
      ['SELECT reading() FROM pg_sleep(9)', 'it calls touch'],
      ['SELECT atomic() FROM pg_sleep(9)', 'it calls touch'],
      ['SELECT m::int FROM pg_sleep(9) LEFT JOIN moods ON true, pg_sleep(9) s', 'it calls rate'],
      ['INSERT INTO whole SELECT 1 FROM pg_sleep(9)', 'it calls touch'],
      ['INSERT INTO indexed SELECT 1 FROM pg_sleep(9)', 'it calls touch'],
      ["SELECT setval('numbered_id_seq', 1), pg_sleep(9)", 'it calls setval'],
      ['SELECT pg_advisory_lock(5), pg_sleep(9)', 'it changes its session'],
    ]) {
      expect((await a.query(sql)).errorText, sql).toContain(`not rerun, because ${why}`);
    }
    await a.ok('SELECT total(1), (SELECT count(n) FROM typed) FROM pg_sleep(0.2)');
    await a.ok('SELECT calm(), random() FROM pg_sleep(0.2)', 'INSERT INTO numbered (n) SELECT 1 FROM pg_sleep(0.2)');
    await a.ok(
      'CREATE TABLE made AS SELECT 1 AS n FROM pg_sleep(0.2)',
      'INSERT OVERWRITE made SELECT 2 FROM pg_sleep(0.2)',
    );
    expect((await a.ok('SELECT n FROM numbered UNION ALL SELECT n FROM made')).column).toEqual(['1', '2']);
  });

  story('a commit that the breaker cuts short is never acknowledged', async ({ connect }) => {
    const client = await connect({ work_mem: '5MB' });
    const insert = 'INSERT INTO slow_to_commit SELECT 1';
    for (const sql of [insert, `${insert}; RESET work_mem`]) expect(await client.error(sql), sql).toBe('57014');
    expect((await client.extended(insert)).code).toBe('57014');
    expect(await client.value('SELECT count(*) FROM slow_to_commit')).toBe('0');
  });

  story('a pipeline does not commit while a cancel may be on its way', async ({ a }) => {
    await limitDefaultQueue(stack.gateway, { [THRESHOLD]: 0.01 });
    for (let n = 0; n < 60; n++) {
      const texts = [
        'BEGIN',
        `SELECT pg_sleep(${0.008 + n * 0.0001})`,
        'COMMIT',
        "DO 'BEGIN PERFORM pg_sleep(0.01); END'",
      ];
      const { tags, code } = await a.ask(...texts.map((sql) => unnamed(sql)), SYNC);
      expect(code === undefined).toBe(tags.includes('COMMIT'));
      if (code) await a.ok('ROLLBACK');
    }
  });

  story('the sequence values of a rerun are within reach of its client', async ({ a }) => {
    const { column } = await a.ok('INSERT INTO numbered (n) SELECT 1 FROM pg_sleep(0.2) RETURNING id');
    expect([await a.value('SELECT lastval()')]).toEqual(column);
  });

  story('a function that catches the cancel is cancelled again', async ({ a }) => {
    await limitDefaultQueue(stack.gateway, { [RERUN]: false });
    expect((await a.query('SELECT stubborn()')).errorText).toContain('big query cancelled');
  });

  story('rows are held up to sink.max-buffer-size', async ({ a }) => {
    const rows = (count) =>
      `SELECT repeat('x', 1000), pg_sleep(0.2 * (n = ${count})::int) FROM generate_series(1, ${count}) n`;
    const held = await a.ok(rows(40));
    expect([held.rows.length, held.all('RowDescription').length]).toEqual([40, 1]);
    const passed = await a.query(rows(200));
    expect(passed.errorText).toContain('not rerun, because its result had passed sink.max-buffer-size');
    expect(passed.rows).toHaveLength(199);
  });

  story('a rerun has the settings and the role of its client', async ({ a }) => {
    await a.ok("SET TimeZone = 'Asia/Tokyo'", "SET app.tenant = '7'", 'SET ROLE clerk');
    const sql = "SELECT current_user, session_user, current_setting('app.tenant'), to_timestamp(0) FROM pg_sleep(0.2)";
    expect((await a.ok(sql)).rows).toEqual([['clerk', 'alice', '7', '1970-01-01 09:00:00+09']]);
    expect((await logOf(stack.gateway, a)).at(-1).detail.ran_on).toBe('separate pool');
  });

  story('a pinned client is rerun on its own connection', async ({ a }) => {
    await a.ok('PREPARE slow (int) AS SELECT $1 FROM pg_sleep(0.2)');
    expect(await a.value('EXECUTE slow (5)')).toBe('5');
    expect((await logOf(stack.gateway, a)).at(-1).detail.ran_on).toBe('own connection');
  });

  story('a statement that is cancelled while it is being parsed starts over', async ({ a, hold, blocked }) => {
    await a.ok('SELECT count(*) FROM notes');
    const release = await hold('LOCK notes');
    a.send(
      parse('other', 'SELECT 1'),
      parse('s', 'SELECT count(*) FROM notes'),
      describeStatement('s'),
      run('s'),
      SYNC,
    );
    await eventually(async () => (await logOf(stack.gateway, a)).at(-1)?.status, 'FAILED');
    await blocked(1);
    await release();
    expect((await a.ready()).kinds.join(' ')).toBe(
      'ParseComplete ParseComplete ParameterDescription RowDescription BindComplete RowDescription DataRow CommandComplete ReadyForQuery',
    );
    expect([(await a.run('s')).column, (await a.run('other')).column]).toEqual([['0'], ['1']]);
  });

  story('a Describe that is cancelled halfway is answered once', async ({ a, hold, blocked }) => {
    await a.prepare('s', 'SELECT count(*) FROM notes');
    await a.run('s');
    const release = await hold('LOCK notes');
    a.send(describeStatement('s'), run('s'), SYNC);
    await eventually(async () => (await logOf(stack.gateway, a)).at(-1)?.status, 'FAILED');
    await blocked(1);
    await release();
    expect((await a.ready()).all('ParameterDescription')).toHaveLength(1);
  });

  story("the client's own statement_timeout is not taken for the breaker", async ({ a }) => {
    await limitDefaultQueue(stack.gateway, { [THRESHOLD]: 30 });
    await a.ok("SET statement_timeout = '50ms'");
    expect((await a.query('SELECT pg_sleep(9)')).errorText).toBe('canceling statement due to statement timeout');
  });

  stack.withOwnGateway(
    'serverless slots go to the highest priority, and a wait for one is limited',
    { set: { 'serverless.slots': 1, 'pool.wait-timeout': '2s' } },
    async ({ a, b, connect, hold, blocked }, gateway) => {
      const admin = await WireClient.connect(gateway);
      await admin.ok("CALL hg_create_query_queue('q')", "CALL hg_create_classifier('q', 'c')");
      await admin.ok("CALL hg_set_classifier_rule_condition_value('q', 'c', 'application_name', 'urgent')");
      await setProperties(admin, {
        computing_resource: 'serverless',
        query_priority_when_using_serverless_computing: 5,
      });
      await setProperties(admin, { [THRESHOLD]: 0.05, [RERUN]: true }, 'default_queue');
      const urgent = await connect({ application_name: 'urgent' });
      const waiting = () => admin.value('SELECT sum(waiting) FROM sluice.serverless');
      const release = await hold('LOCK items');
      await a.ok("SET hg_computing_resource = 'serverless'");
      a.send(query('SELECT count(*) FROM items'));
      await blocked(1);
      expect((await b.query('SELECT pg_sleep(9)')).errorText).toMatch(/its rerun failed.*serverless.slots = 1/);
      await b.ok("SET hg_computing_resource = 'serverless'");
      b.send(query('SELECT count(*) FROM notes'));
      await eventually(waiting, '1');
      urgent.send(query('INSERT INTO notes VALUES (1), (2)'));
      await eventually(waiting, '2');
      await release();
      expect((await b.ready()).column).toEqual(['2']);
      await admin.end();
    },
  );
});

test('a commit that is cancelled while it waits for a synchronous replica is a success with a warning', async () => {
  const server = await startPostgres({
    settings: { synchronous_standby_names: 'absent', synchronous_commit: 'local' },
  });
  onTestFinished(() => server.stop());
  await server.query('CREATE TABLE notes (n int)');
  const gateway = await startGateway({ backend: server });
  onTestFinished(() => gateway.stop());
  await limitDefaultQueue(gateway, { [THRESHOLD]: 0.3, [RERUN]: true });
  const client = await WireClient.connect(gateway, { synchronous_commit: 'on' });
  const sql = 'INSERT INTO notes SELECT 1';
  for (const reply of [await client.query(sql), await client.extended(sql)]) {
    expect(reply).toMatchObject({ tags: ['INSERT 0 1'], code: undefined });
    expect(reply.field('NoticeResponse', 'M')).toContain('canceling wait for synchronous replication');
  }
  expect(await client.value('SELECT count(*) FROM notes')).toBe('2');
});
