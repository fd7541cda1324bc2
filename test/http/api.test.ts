import { expect } from 'vitest';
import { type Desk, type EngineName, onEachProtocol } from '../support/engines.js';
import { ALICE } from '../support/stage.js';
import { eventually } from '../support/wait.js';
import { Visitor } from './support.js';

const SLOW = {
  postgres: 'SELECT pg_sleep(60) FROM items',
  duckdb: 'SELECT count(*) FROM range(1000000000000) a WHERE a.range % 7 = 3',
  mysql: 'SELECT SLEEP(60) FROM items',
};
const ENDLESS = {
  postgres: 'SELECT generate_series(1, 2000000000)',
  duckdb: 'SELECT * FROM range(1000000000000)',
  mysql: "SELECT REPEAT('x', 100), SLEEP(0.001) FROM information_schema.collations a, information_schema.collations b",
};

async function visitors({ gateway }: Desk): Promise<{ admin: Visitor; alice: Visitor }> {
  const visitor = new Visitor(gateway);
  return { admin: await visitor.logIn(gateway.login), alice: await visitor.logIn(ALICE) };
}

onEachProtocol(
  (test, engine) => {
    // What does not depend on the engine, or only on its protocol, is not repeated.
    const on = (...engines: EngineName[]): typeof test => (engines.includes(engine) ? test : () => {});

    test('a database account logs in by form or by Basic', async ({ gateway }) => {
      const stranger = new Visitor(gateway);
      const { user, database } = gateway.login;
      const admin = await stranger.logIn(gateway.login);
      expect(await admin.ok('GET /api/session')).toMatchObject({ user, database, engine, is_admin: true });
      const alice = stranger.basic({ ...ALICE, user: 'alice@init_warehouse' });
      expect(await alice.ok('GET /api/session')).toMatchObject({ user: 'alice', is_admin: false });
      expect(await stranger.basic({ user, password: 'wrong' }).status('GET /api/queues')).toBe(401);
      expect(await stranger.status('GET /api/queues')).toBe(401);
      const elsewhere = { body: { user, password: gateway.login.password, database: 'none' } };
      expect(await stranger.refusal('POST /api/session', elsewhere)).toMatchObject({ status: 401, field: 'database' });
      await admin.ok('DELETE /api/session');
      expect(await admin.status('GET /api/session')).toBe(401);
    });

    on('postgres', 'mysql')(
      'a change is a CALL that does the same when pasted, and only admins make one',
      async (desk) => {
        const { admin, alice } = await visitors(desk);
        const name = `o'd\\d <b>`;
        const calls = [
          { procedure: 'hg_create_query_queue', arguments: [name, 2] },
          { procedure: 'hg_set_query_queue_property', arguments: [name, 'dry_run', true] },
        ];
        const find = async () => (await alice.ok('GET /api/queues')).queues.find((queue) => queue.name === name);
        const drop = { body: { calls: [{ procedure: 'hg_drop_query_queue', arguments: [name] }] } };
        const preview = await admin.ok('POST /api/calls', { body: { calls, preview: true } });
        expect(await find()).toBeUndefined();
        expect(await alice.status('POST /api/calls', { body: { calls } })).toBe(403);
        expect(await admin.ok('POST /api/calls', { body: { calls } })).toEqual(preview);
        const made = await find();
        expect(made).toMatchObject({ max_concurrency: 2, properties: { dry_run: true } });
        expect(await admin.refusal('POST /api/calls', { body: { calls } })).toMatchObject({
          status: 409,
          field: 'calls.0',
        });
        await admin.ok('POST /api/calls', drop);
        await desk.admin.ok(...preview.calls.map(({ sql }) => sql));
        expect(await find()).toEqual(made);
        await admin.ok('POST /api/calls', drop);
      },
    );

    on('mysql')('a digest gets a queue in one step, and explain says why it lands there', async (desk) => {
      const { admin, alice } = await visitors(desk);
      await desk.queue(1, 1);
      const body = { sql: 'SELECT count(*) FROM items' };
      const chosen = async (who: Visitor, as = {}) =>
        (await who.ok('POST /api/explain', { body: { ...body, ...as } })).verdicts.find((each) => each.chosen)?.queue;
      expect([await chosen(alice), await chosen(admin), await chosen(admin, { user: 'alice' })]).toEqual([
        'q',
        'default_queue',
        'q',
      ]);
      const params = { digest: (await alice.ok('POST /api/explain', { body })).digest };
      await admin.ok('PUT /api/digests/:digest/queue', {
        params,
        body: { queue: 'z', max_concurrency: 0, max_queue_size: 0 },
      });
      expect(await chosen(alice)).toBe('z');
      expect(await alice.run(body.sql)).toMatchObject({ status: 'failed', queue: 'z' });
      const [refused] = (await alice.ok('GET /api/queries', { query: { queue: 'z' } })).queries;
      const { timeline } = await alice.ok('GET /api/queries/:id', { params: { id: refused?.id ?? '' } });
      expect(timeline).toMatchObject([{ kind: 'waited', outcome: 'refused' }]);
      await admin.ok('PUT /api/digests/:digest/queue', { params, body: { queue: 'default_queue' } });
      expect(await chosen(alice)).toBe('q');
      const two = { body: { sql: 'SELECT 1; SELECT 2' } };
      expect(await alice.refusal('POST /api/explain', two)).toMatchObject({ status: 400, field: 'sql' });
    });

    on('postgres')(
      'the editor waits in its queue, shows in the activity, and runs when the slot is freed',
      async (desk) => {
        const { admin, alice } = await visitors(desk);
        await desk.queue(1, 5);
        const holder = await desk.occupy();
        const sql = 'SELECT name FROM items ORDER BY id';
        const params = { id: (await alice.ok('POST /api/statements', { body: { sql } })).id };
        const progress = () => alice.ok('GET /api/statements/:id', { params });
        await eventually(async () => (await progress()).stage, 'queued');
        const { queries, idle_transactions } = await admin.ok('GET /api/queries', { query: { status: 'waiting' } });
        expect(queries).toMatchObject([{ query: sql, user: 'alice', queue: 'q', application_name: 'sluice-console' }]);
        expect(idle_transactions).toMatchObject([{ pid: holder.pid }]);
        const overview = await admin.ok('GET /api/overview');
        expect(overview.queues).toContainEqual(expect.objectContaining({ name: 'q', running: 1, waiting: 1 }));
        expect(overview.workloads).toContainEqual(expect.objectContaining({ digest: queries[0]?.digest, waiting: 1 }));

        await admin.ok('POST /api/clients/:pid/terminate', { params: { pid: holder.pid } });
        await eventually(async () => (await progress()).status, 'succeeded');
        expect(await alice.ok('GET /api/statements/:id/csv', { params })).toBe('\ufeffname\r\none\r\ntwo\r\n');
        const { timeline } = await alice.ok('GET /api/queries/:id', {
          params: { id: (await progress()).query_id ?? '' },
        });
        expect(timeline).toMatchObject([
          { kind: 'waited', outcome: 'admitted' },
          { kind: 'ran', outcome: 'succeeded' },
        ]);
      },
    );

    on('duckdb', 'mysql')("a user can neither see nor stop another's statements, and an admin can", async (desk) => {
      const { admin, alice } = await visitors(desk);
      const start = async (who: Visitor) => {
        const params = { id: (await who.ok('POST /api/statements', { body: { sql: SLOW[engine] } })).id };
        const progress = () => who.ok('GET /api/statements/:id', { params });
        await eventually(async () => (await progress()).stage, 'running');
        return { params, progress, query: { params: { id: (await progress()).query_id ?? '' } } };
      };
      const [theirs, hers] = [await start(admin), await start(alice)];
      for (const route of [
        'GET /api/statements/:id',
        'GET /api/statements/:id/rows',
        'GET /api/statements/:id/csv',
        'POST /api/statements/:id/cancel',
        'DELETE /api/statements/:id',
      ] as const) {
        expect(await alice.status(route, { params: theirs.params }), route).toBe(404);
      }
      expect(await alice.status('POST /api/queries/:id/cancel', theirs.query)).toBe(404);
      expect(await alice.status('POST /api/clients/:pid/terminate', { params: { pid: desk.admin.pid } })).toBe(404);
      await admin.ok('POST /api/queries/:id/cancel', hers.query);
      await admin.ok('POST /api/statements/:id/cancel', { params: theirs.params });
      await eventually(
        async () => [(await theirs.progress()).status, (await hers.progress()).status],
        ['cancelled', 'failed'],
      );

      expect((await admin.ok('GET /api/queries/:id', hers.query)).timeline).toMatchObject([{ outcome: 'cancelled' }]);
      expect(await alice.status('GET /api/queries/:id', theirs.query)).toBe(404);
      const owners = async (who: Visitor) =>
        [
          (await who.ok('GET /api/queries')).queries,
          (await who.ok('GET /api/statements')).statements,
          (await who.ok('GET /api/overview')).workloads,
        ].map((list) => new Set(list.map(({ user }) => user)).size);
      expect([await owners(alice), await owners(admin)]).toEqual([
        [1, 1, 1],
        [2, 2, 2],
      ]);
      expect((await alice.ok('GET /api/queries', { query: { user: desk.gateway.login.user } })).queries).toEqual([]);
      for (const route of ['GET /api/hot-rows', 'GET /api/lock-waits', 'GET /api/advice'] as const) {
        expect(await alice.status(route), route).toBe(403);
      }
    });

    test('the editor gives exact values, counts writes, and says what it rolled back', async (desk) => {
      const { alice } = await visitors(desk);
      const [bytes, shown] = {
        postgres: ["'\\x00ff'::bytea", '\\x00ff'],
        duckdb: ["'\\x00\\xFF'::blob", '\\x00ff'],
        mysql: ["x'00ff'", '0x00ff'],
      }[engine];
      const values = await alice.run(
        `SELECT 9007199254740993 AS n, 0.10000000000000000001 AS n, ${bytes} AS b, NULL AS z, 'é😀' AS t`,
      );
      expect(values.rows).toEqual([['9007199254740993', '0.10000000000000000001', shown, null, 'é😀']]);
      expect(values.columns.slice(0, 3).map(({ name, is_number }) => [name, is_number])).toEqual([
        ['n', true],
        ['n', true],
        ['b', false],
      ]);
      const open = await alice.run('BEGIN; INSERT INTO notes VALUES (1), (2); SELECT count(*) FROM notes');
      expect(open).toMatchObject({
        affected_rows: 2,
        rows: [['2']],
        notices: [expect.stringContaining('rolled back')],
      });
      expect((await alice.run('SELECT count(*) FROM notes')).rows).toEqual([['0']]);
      expect((await alice.run('SELECT * FROM missing')).error?.message).toContain('missing');
      const empty = { body: { sql: '-- nothing' } };
      expect(await alice.refusal('POST /api/statements', empty)).toMatchObject({ status: 400, field: 'sql' });
    });

    test('a result is cut at its limit, which stops a read and never a write', async (desk) => {
      const { alice } = await visitors(desk);
      const endless = await alice.run(ENDLESS[engine]);
      expect(endless).toMatchObject({ status: 'succeeded', truncated: true, error: null });
      expect(endless.row_count).toBeLessThan(1000);
      const download = await alice.ask('GET /api/statements/:id/csv', { params: { id: endless.id } });
      expect(download.headers['content-disposition']).toContain('-truncated.csv');
      const insert = `INSERT INTO notes VALUES ${Array(2000).fill('(1)').join(', ')}`;
      const write = await alice.run(engine === 'mysql' ? `${insert}; SELECT n FROM notes` : `${insert} RETURNING n`);
      expect(write).toMatchObject({ status: 'succeeded', truncated: true, affected_rows: 2000 });
      expect((await alice.run('SELECT count(*) FROM notes')).rows).toEqual([['2000']]);
      const huge = await alice.run("SELECT repeat('x', 3000000)");
      expect(huge.truncated || huge.error?.message.includes('console.max-result-size')).toBe(true);
      expect(huge.rows).toEqual([]);
    });

    on('postgres')('an account runs four statements at once', async (desk) => {
      const { alice } = await visitors(desk);
      await desk.queue(0, 10);
      const start = () => alice.ask('POST /api/statements', { body: { sql: 'SELECT * FROM items' } });
      const answers = await Promise.all(Array.from({ length: 5 }, start));
      expect(answers.map(({ status }) => status).sort()).toEqual([200, 200, 200, 200, 429]);
      for (const { id } of answers.map(({ text }) => JSON.parse(text))) {
        if (id) await alice.ok('DELETE /api/statements/:id', { params: { id } });
      }
      expect((await alice.run('SHOW TimeZone')).status).toBe('succeeded');
    });

    on('mysql')('an account needs no database, and locking it ends its session', async ({ gateway, admin }) => {
      const bob = { user: 'bob', password: 'bob-sécret' };
      await gateway.mysql.query(`CREATE USER bob IDENTIFIED BY '${bob.password}'`);
      const session = await new Visitor(gateway).logIn(bob);
      expect((await session.run('SELECT DATABASE()')).rows).toEqual([[null]]);
      await admin.ok('ALTER USER bob ACCOUNT LOCK');
      expect(await session.status('POST /api/statements', { body: { sql: 'SELECT 1' } })).toBe(401);
      expect((await new Visitor(gateway).basic(bob).refusal('GET /api/session')).message).toContain('locked');
    });

    on('postgres', 'mysql')("a counter's strategy is switched, and switched back", async (desk) => {
      const { admin } = await visitors(desk);
      await desk.a.ok('CREATE TABLE hits (id int PRIMARY KEY, n bigint NOT NULL)', 'INSERT INTO hits VALUES (1, 0)');
      await desk.a.ok('UPDATE hits SET n = n + 1 WHERE id = 1');
      const { database, schema, table, counters } =
        (await admin.ok('GET /api/hot-rows')).rows[0] ?? expect.fail('no row');
      const body = { database, schema, table, column: counters[0] ?? '' };
      const window = { ...body, strategy: 'window', options: { window_ms: 50 } } as const;
      const { calls } = await admin.ok('PUT /api/counters/strategy', { body: window });
      expect(calls[0]?.sql).toBe(
        `CALL sluice.set_counter_strategy('${schema}.hits', 'n', 'window', '{"window_ms":50}')`,
      );
      expect((await admin.ok('GET /api/hot-rows')).counters).toMatchObject([window]);
      const missing = { body: { ...window, column: 'none' } };
      expect(await admin.refusal('PUT /api/counters/strategy', missing)).toMatchObject({
        status: 404,
        field: 'column',
      });
      const back = { procedure: 'sluice.set_counter_strategy', arguments: ['hits', 'n', 'merge'] };
      await admin.ok('POST /api/calls', { body: { calls: [back] } });
      expect((await admin.ok('GET /api/hot-rows')).counters).toEqual([]);
    });

    on('postgres')('the timeline of a rerun has both tries', async (desk) => {
      const { admin, alice } = await visitors(desk);
      await desk.queue(1, 1);
      const set = (key: string, value: string) => ({
        procedure: 'hg_set_query_queue_property',
        arguments: ['q', key, value],
      });
      const calls = [
        set('big_query_execution_time_threshold_sec', '0.05'),
        set('enable_rerun_as_big_query_when_exceeded_execution_time_threshold', 'true'),
      ];
      await admin.ok('POST /api/calls', { body: { calls } });
      const params = { id: (await alice.ok('POST /api/statements', { body: { sql: SLOW[engine] } })).id };
      const progress = () => alice.ok('GET /api/statements/:id', { params });
      await eventually(async () => (await progress()).computing_resource, 'serverless');
      const { query, timeline } = await alice.ok('GET /api/queries/:id', {
        params: { id: (await progress()).query_id ?? '' },
      });
      const tries = [
        { kind: 'ran', outcome: 'cancelled', computing_resource: 'local' },
        { kind: 'rerun', outcome: null, computing_resource: 'serverless' },
      ];
      expect(timeline).toMatchObject(tries);
      expect((await alice.ok('GET /api/queries/:id', { params: { id: query.rerun_of ?? '' } })).timeline).toMatchObject(
        tries,
      );
      await alice.ok('DELETE /api/statements/:id', { params });
      await eventually(async () => (await alice.ok('GET /api/queries')).active, 0);
    });
  },
  { 'console.max-result-size': '16kB' },
);
