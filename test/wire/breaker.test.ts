import { expect } from 'vitest';
import { reaches } from '../support/activity.js';
import { onEachEngine } from '../support/engines.js';
import { bind, execute, FLUSH, parse, query, run, SYNC, unnamed } from '../support/messages.js';
import { logOf, RERUN, setProperties, TAKING_LONG, THRESHOLD, totalsOf } from '../support/policies.js';
import { eventually } from '../support/wait.js';

onEachEngine((test, engine) => {
  const { slow, endless } = TAKING_LONG[engine];

  test('past the threshold a statement is cancelled, and its client carries on', async ({
    admin,
    a,
    queue,
    gateway,
  }) => {
    await queue(1, -1);
    await setProperties(admin, { [THRESHOLD]: 0.05 });
    for (const reply of [await a.query(endless), await a.extended(endless)]) {
      expect(reply).toMatchObject({ code: '57014', status: 'I' });
      expect(reply.errorText).toMatch(/init_warehouse\.q.*threshold_sec = 0\.05/);
    }
    expect(await totalsOf(gateway)).toMatchObject({ killed: 2, running: 0 });
    await setProperties(admin, { [THRESHOLD]: 30 });
    expect(await a.value('SELECT count(*) FROM items')).toBe('2');
  });

  test('waiting does not count, and a threshold reaches those who wait', async (desk) => {
    const { admin, a, b, gateway } = desk;
    await desk.queue(1, -1);
    const occupant = await desk.occupy();
    a.send(query(endless));
    await reaches(gateway, a, 'queued');
    b.send(query('SELECT count(*) FROM items'));
    await reaches(gateway, b, 'queued');
    await setProperties(admin, { [THRESHOLD]: 0.7 });
    await occupant.ok('COMMIT');
    expect((await a.ready()).code).toBe('57014');
    expect((await b.ready()).column).toEqual(['2']);
  });

  test('each statement of a pipeline has the whole threshold', async ({ admin, a, queue }) => {
    await queue(-1, -1);
    await setProperties(admin, { [THRESHOLD]: 1 });
    a.send(unnamed('SELECT count(*) FROM items'), FLUSH);
    await new Promise((resolve) => setTimeout(resolve, 1200));
    const reply = await a.ask(
      unnamed('INSERT INTO notes VALUES (1), (2)'),
      unnamed(endless),
      unnamed('SELECT 7'),
      SYNC,
    );
    expect(reply).toMatchObject({ tags: ['SELECT 1', 'INSERT 0 2'], code: '57014', status: 'I' });
    expect(await a.value('SELECT count(*) FROM notes')).toBe('0');
  });

  test('a portal that is bound and run in separate steps is timed', async ({ admin, a, queue }) => {
    await queue(-1, -1);
    await setProperties(admin, { [THRESHOLD]: 0.3 });
    a.send(parse('', endless), bind(), FLUSH);
    await new Promise((resolve) => setTimeout(resolve, 500));
    const reply = await a.ask(execute(), SYNC);
    expect(reply.kinds).toEqual(['ParseComplete', 'BindComplete', 'ErrorResponse', 'ReadyForQuery']);
  });

  test('a failed Bind is no longer timed, however late its Sync comes', async ({ admin, a, queue }) => {
    await queue(-1, -1);
    await setProperties(admin, { [THRESHOLD]: 0.2, big_query_watch_sec: 60 });
    for (const _ of [1, 2]) {
      a.send(parse('', 'SELECT count(*) FROM items'), bind('', ['one too many']), FLUSH);
      await new Promise((resolve) => setTimeout(resolve, 300));
      expect((await a.ask(SYNC)).code).toBe('08P01');
    }
    expect(await a.value('SELECT count(*) FROM items')).toBe('2');
  });

  test('a portal counts once against the rate, however often it is fetched from', async ({ admin, a, queue }) => {
    await queue(-1, -1);
    await setProperties(admin, { max_rate_per_sec: 0.1 });
    const reply = await a.ask(parse('', 'SELECT * FROM items'), bind(), FLUSH, execute('', 1), FLUSH, execute(), SYNC);
    expect([reply.code, reply.rows.length]).toEqual([undefined, 2]);
    expect(await a.error('SELECT * FROM items')).toBe('53000');
  });

  test('a rerun looks like one ordinary execution, and the log links the two', async (desk) => {
    const { admin, a, b, gateway } = desk;
    const withValue = `SELECT $1::text || x FROM (${slow}) t(x)`;
    const story = async (client) => [
      await client.query(slow),
      await client.extended(withValue, ['v']),
      await client.ask(parse('named', withValue), run('named', ['w']), SYNC),
      await client.run('named', ['x']),
    ];
    const plain = await story(b);
    await desk.queue(1, -1);
    await setProperties(admin, { [THRESHOLD]: 0.02, [RERUN]: true });
    expect(await story(a)).toEqual(plain);
    const log = await logOf(gateway, a);
    expect(log).toHaveLength(8);
    expect(log.slice(0, 2)).toMatchObject([
      { status: 'FAILED', computing_resource: 'local', rerun_of: null },
      { status: 'SUCCESS', computing_resource: 'serverless', rerun_of: log[0].query_id, query_queue_name: 'q' },
    ]);
    expect(await totalsOf(gateway)).toMatchObject({ rerun: 4, killed: 0, running: 0 });
  });

  test('a rerun leaves its queue to others, and its client can cancel it', async ({ admin, a, b, queue, gateway }) => {
    await queue(1, -1);
    await setProperties(admin, { [THRESHOLD]: 0.05, [RERUN]: true });
    a.send(query(endless));
    await eventually(() => admin.value('SELECT sum(running) FROM sluice.serverless'), '1');
    await reaches(gateway, a, 'running');
    expect(await b.value('SELECT count(*) FROM items')).toBe('2');
    const reply = a.ready();
    // A server drops a cancel that comes before its statement.
    const cancels = setInterval(() => a.cancel(), 100);
    expect((await reply.finally(() => clearInterval(cancels))).errorText).toBe(
      'canceling statement due to user request',
    );
    expect(await admin.value('SELECT sum(running) FROM sluice.serverless')).toBe('0');
  });

  test('what is not certain to be undone fails, and says why', async ({ admin, a, queue }) => {
    await queue(-1, -1);
    await setProperties(admin, { [THRESHOLD]: 0.05, [RERUN]: true });
    expect((await a.query(`SELECT 1; ${endless}`)).errorText).toContain('not rerun, because it was sent together');
    await a.ok('BEGIN');
    const reply = await a.query(endless);
    expect(reply).toMatchObject({ code: '57014', status: 'E' });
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
          const work =
            engine === 'postgres'
              ? `pg_sleep(${0.002 + step * 0.0001})`
              : `(SELECT max(hash(x)) FROM range(${Math.ceil(1e4 * 1.16 ** step)}) g(x))`;
          const sql = `INSERT INTO notes SELECT ${n} FROM ${work} t(m) WHERE m IS NOT NULL`;
          const reply = await (n % 2 ? client.query(sql) : client.extended(sql));
          if (reply.code === undefined) acknowledged.push(`${n}`);
          else expect(reply.errorText).toContain('big query cancelled');
          expect((await client.query('SELECT count(*) FROM items')).column).toEqual(['2']);
        }
      };
      await Promise.all([write(desk.a, 1000), write(desk.b, 2000)]);
      expect((await desk.a.ok('SELECT n FROM notes ORDER BY n')).column).toEqual(acknowledged.sort());
      const totals = await totalsOf(desk.gateway);
      expect(totals.rerun + totals.killed).toBeGreaterThan(0);
    });
  }

  test('a queue or a client can go to serverless from the start', async ({ admin, a, b, queue, gateway }) => {
    await queue(1, 0);
    await setProperties(admin, { [THRESHOLD]: 0.02 });
    await a.ok("SET hg_computing_resource = 'serverless'");
    expect(await a.value(slow)).toBe('1');
    await a.ok('BEGIN', 'INSERT INTO notes VALUES (1), (2)', slow, 'COMMIT', 'RESET hg_computing_resource');
    expect(await a.error(endless)).toBe('57014');
    await setProperties(admin, { computing_resource: 'serverless', max_concurrency: 0 });
    expect(await b.value(slow)).toBe('1');
    expect(await b.value('SELECT count(*) FROM notes')).toBe('2');
    expect((await logOf(gateway, b))[0]).toMatchObject({ computing_resource: 'serverless', rerun_of: null });
  });

  test('serverless does not get round a block list', async ({ a, queue }) => {
    await queue(0, 0);
    await a.ok("SET hg_computing_resource = 'serverless'");
    expect(await a.error('SELECT count(*) FROM items')).toBe('53000');
  });
});
