import { expect } from 'vitest';
import { reaches } from '../support/activity.js';
import { codesOf, onEachProtocol } from '../support/engines.js';
import { logOf, RERUN, setProperties, TAKING_LONG, THRESHOLD, totalsOf } from '../support/policies.js';
import { eventually } from '../support/wait.js';

onEachProtocol((test, engine) => {
  const { slow, endless } = TAKING_LONG[engine];
  const codes = codesOf(engine);

  test('past the threshold a statement is cancelled, and its client carries on', async ({ admin, a, queue, front }) => {
    await queue(1, -1);
    await setProperties(admin, { [THRESHOLD]: 0.05 });
    for (const reply of [await a.query(endless), await a.extended(endless)]) {
      expect(reply).toMatchObject({ code: codes.big });
      expect(reply.errorText).toMatch(/init_warehouse\.q.*threshold_sec = 0\.05/);
    }
    expect(await totalsOf(front)).toMatchObject({ killed: 2, running: 0 });
    await setProperties(admin, { [THRESHOLD]: 30 });
    expect(await a.value('SELECT count(*) FROM items')).toBe('2');
  });

  test('waiting does not count, and a threshold reaches those who wait', async (desk) => {
    const { admin, a, b, front } = desk;
    await desk.queue(1, -1);
    const occupant = await desk.occupy();
    const big = a.query(endless);
    await reaches(front, a, 'queued');
    const small = b.query('SELECT count(*) FROM items');
    await reaches(front, b, 'queued');
    await setProperties(admin, { [THRESHOLD]: 0.7 });
    await occupant.ok('COMMIT');
    expect((await big).code).toBe(codes.big);
    expect((await small).column).toEqual(['2']);
  });

  test('a rerun leaves its queue to others, and its client can cancel it', async ({ admin, a, b, queue, front }) => {
    await queue(1, -1);
    await setProperties(admin, { [THRESHOLD]: 0.05, [RERUN]: true });
    const reply = a.query(endless);
    await eventually(() => admin.value('SELECT sum(running) FROM sluice.serverless'), '1');
    await reaches(front, a, 'running');
    expect(await b.value('SELECT count(*) FROM items')).toBe('2');
    // A server drops a cancel that comes before its statement.
    const cancels = setInterval(() => a.cancel(), 100);
    expect((await reply.finally(() => clearInterval(cancels))).errorText).toMatch(
      /^(canceling statement due to user request|Query execution was interrupted)$/,
    );
    expect(await admin.value('SELECT sum(running) FROM sluice.serverless')).toBe('0');
  });

  test('what is not certain to be undone fails, and says why', async ({ admin, a, queue }) => {
    await queue(-1, -1);
    await setProperties(admin, { [THRESHOLD]: 0.05, [RERUN]: true });
    expect((await a.query(`SELECT 1; ${endless}`)).errorText).toContain('not rerun, because it was sent together');
    await a.ok('BEGIN');
    const reply = await a.query(endless);
    expect(reply).toMatchObject({ code: codes.big });
    expect(reply.errorText).toContain('not rerun, because it is in a transaction');
    await a.ok('ROLLBACK');
  });

  for (const rerun of [true, false]) {
    test(`writes that finish as the cancel arrives land exactly once (rerun ${rerun})`, async (desk) => {
      await desk.queue(-1, -1, { command_tag: 'INSERT' });
      await setProperties(desk.admin, { [THRESHOLD]: 0.004, [RERUN]: rerun });
      const acknowledged: string[] = [];
      const write = async (client, first) => {
        for (let n = first; n < first + 100; n++) {
          // The durations sweep past the threshold, so that many statements end just as it is reached.
          const step = n % 50;
          const work = {
            postgres: `pg_sleep(${0.002 + step * 0.0001})`,
            duckdb: `(SELECT max(hash(x)) FROM range(${Math.ceil(1e4 * 1.16 ** step)}) g(x))`,
            mysql: `(SELECT SLEEP(${0.002 + step * 0.0004}))`,
          }[engine];
          const sql = `INSERT INTO notes SELECT ${n} ${engine === 'mysql' ? `FROM dual WHERE ${work} = 0` : `FROM ${work} t(m) WHERE m IS NOT NULL`}`;
          const reply = await (n % 2 ? client.query(sql) : client.extended(sql));
          if (reply.code === undefined) acknowledged.push(`${n}`);
          else expect(reply.errorText).toContain('big query cancelled');
          expect((await client.query('SELECT count(*) FROM items')).column).toEqual(['2']);
        }
      };
      await Promise.all([write(desk.a, 1000), write(desk.b, 2000)]);
      expect((await desk.a.ok('SELECT n FROM notes ORDER BY n')).column).toEqual(acknowledged.sort());
      const totals = await totalsOf(desk.front);
      expect(totals.rerun + totals.killed).toBeGreaterThan(0);
    });
  }

  test('a queue or a client can go to serverless from the start', async ({ admin, a, b, queue, front }) => {
    await queue(1, 0);
    await setProperties(admin, { [THRESHOLD]: 0.02 });
    await a.ok("SET hg_computing_resource = 'serverless'");
    expect(await a.value(slow)).toBe('1');
    await a.ok('BEGIN', 'INSERT INTO notes VALUES (1), (2)', slow, 'COMMIT', 'SET hg_computing_resource = DEFAULT');
    expect(await a.error(endless)).toBe(codes.big);
    await setProperties(admin, { computing_resource: 'serverless', max_concurrency: 0 });
    expect(await b.value(slow)).toBe('1');
    expect(await b.value('SELECT count(*) FROM notes')).toBe('2');
    expect((await logOf(front, b))[0]).toMatchObject({ computing_resource: 'serverless', rerun_of: null });
  });

  test('serverless does not get round a block list', async ({ a, queue }) => {
    await queue(0, 0);
    await a.ok("SET hg_computing_resource = 'serverless'");
    expect(await a.error('SELECT count(*) FROM items')).toBe(codes.full);
  });

  test('a digest that keeps tripping the breaker is refused for a while', async ({ admin, a, queue, front }) => {
    await queue(-1, -1);
    await setProperties(admin, { [THRESHOLD]: 0.05, big_query_watch_sec: 2 });
    for (const _ of [1, 2]) expect((await a.query(endless)).errorText).toContain('big query cancelled');
    expect((await a.query(endless)).errorText).toMatch(/refused a big query.*big_query_watch_sec = 2/);
    expect(await admin.value('SELECT trips FROM sluice.watched_digests')).toBe('2');
    expect(await totalsOf(front)).toMatchObject({ killed: 2, refused_as_big: 1 });
    await eventually(() => admin.value('SELECT count(*) FROM sluice.watched_digests'), '0');
    expect((await a.query(endless)).errorText).toContain('big query cancelled');
  });

  test('with rerun, such a digest goes straight to serverless', async ({ admin, a, queue, front }) => {
    await queue(-1, -1);
    await setProperties(admin, { [THRESHOLD]: 0.02, [RERUN]: true, big_query_watch_sec: 60 });
    for (const _ of [1, 2, 3]) expect(await a.value(slow)).toBe('1');
    expect(await totalsOf(front)).toMatchObject({ rerun: 2, moved: 1, admitted: 2 });
  });

  test('a dry run leaves a serverless queue where it is', async ({ admin, a, queue, front }) => {
    await queue(-1, -1);
    await setProperties(admin, { dry_run: true, computing_resource: 'serverless' });
    await a.ok('SELECT count(*) FROM items');
    expect(await logOf(front, a)).toContainEqual(
      expect.objectContaining({
        computing_resource: 'local',
        detail: expect.objectContaining({ would_have: ['moved'] }),
      }),
    );
  });

  test('a dry run records what it would have done, and does none of it', async (desk) => {
    const { admin, a, front } = desk;
    await desk.queue(1, -1);
    await setProperties(admin, { dry_run: true, [THRESHOLD]: 0.02, big_query_watch_sec: 60 });
    await desk.occupy();
    for (const _ of [1, 2, 3]) expect(await a.value(slow)).toBe('1');
    const log = await logOf(front, a);
    expect(log.slice(-3).map(({ detail }) => detail.would_have)).toEqual([
      ['delayed', 'killed'],
      ['delayed', 'killed'],
      ['delayed', 'refused', 'killed'],
    ]);
    expect(await totalsOf(front)).toMatchObject({ queued: 0, killed: 0, would_delay: 3, would_refuse: 1 });
  });

  test('a rerun gives the usual result, and the log links it to the first try', async ({ admin, a, queue, front }) => {
    await queue(1, -1);
    await setProperties(admin, { [THRESHOLD]: 0.02, [RERUN]: true });
    expect([(await a.query(slow)).rows, (await a.extended(slow)).rows]).toEqual([[['1']], [['1']]]);
    const [first, second] = (await logOf(front, a)).slice(-2);
    expect(first).toMatchObject({ status: 'FAILED', computing_resource: 'local', rerun_of: null });
    expect(second).toMatchObject({ status: 'SUCCESS', computing_resource: 'serverless', rerun_of: first.query_id });
    expect(await totalsOf(front)).toMatchObject({ rerun: 2, killed: 0, running: 0 });
  });

  test('a statement with a high estimated cost is refused before it runs', async ({ admin, a, queue }) => {
    await a.ok(`INSERT INTO notes VALUES ${Array.from({ length: 100 }, (_, n) => `(${n})`)}`);
    await a.ok(engine === 'mysql' ? 'ANALYZE TABLE notes' : 'ANALYZE notes');
    await queue(-1, -1);
    await setProperties(admin, { big_query_cost_threshold: 5000 });
    const join =
      'SELECT max(x.n + y.n + z.n) FROM notes x, notes y, notes z WHERE x.n <= y.n AND y.n <= z.n AND x.n >= ';
    for (const reply of [await a.query(`${join} 0`), await a.extended(`${join} $1`, ['0'])]) {
      expect(reply.errorText).toContain('big_query_cost_threshold = 5000');
    }
    expect((await a.extended('SELECT count(*) FROM notes WHERE n < $1', ['7'])).column).toEqual(['7']);
  });

  test('a paused warehouse holds statements, and a suspended one refuses them', async ({ admin, a, front }) => {
    await admin.ok("CALL sluice.pause('init_warehouse')");
    const held = a.query('SELECT name FROM items WHERE id = 1');
    await reaches(front, a, 'paused');
    await admin.ok("CALL sluice.resume('init_warehouse')");
    expect((await held).column).toEqual(['one']);
    await admin.ok("CALL hg_suspend_warehouse('init_warehouse')");
    const refused = await a.error('SELECT name FROM items WHERE id = 1');
    await admin.ok("CALL hg_resume_warehouse('init_warehouse')");
    expect(refused).toBe(codes.suspended);
  });
});
