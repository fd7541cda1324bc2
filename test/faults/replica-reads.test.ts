import { afterAll, afterEach, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { addressOf, ENGINES, OWN, startRig } from '../servers/rig.js';
import type { Gateway } from '../support/gateway.js';
import { bind, describeStatement, execute, functionCall, parse, SYNC } from '../support/messages.js';
import { startRedis } from '../support/redis.js';
import { eventually } from '../support/wait.js';

const COUNT = 'SELECT count(*) FROM notes';

describe.each(ENGINES)('%s', (engine) => {
  const isMysql = engine === 'mysql';
  const sleep = (seconds) =>
    `SELECT count(*) FROM notes WHERE id + 0 = 0 AND ${isMysql ? `SLEEP(${seconds}) = 0` : `pg_sleep(${seconds})::text = ''`}`;
  const READS = { [`${OWN}.reads`]: 'replicas', 'query-log.min-duration': '0ms' };
  let rig: Awaited<ReturnType<typeof startRig>>;
  let gateway: Gateway;
  let nextId = 1;

  beforeAll(async () => {
    rig = await startRig(engine, 2);
    gateway = await rig.gateway({ ...READS, [`${OWN}.max-replica-lag`]: '10m', [`${OWN}.check-timeout`]: '1s' });
  });
  afterEach(() => gateway.assertSound());
  afterAll(() => rig?.stop());

  const isFit = (on, fit = [1, 1]) => rig.shows(on, 'takes_reads::int', ['0', ...fit.map(String)]);
  const totals = async (on = gateway) =>
    (await rig.front(on).query('SELECT total_reads::int AS n FROM sluice.servers')).slice(1).map(({ n }) => n);
  /** How many reads each replica was sent during the work. */
  async function readsIn(work, on = gateway) {
    const before = await totals(on);
    await work();
    return (await totals(on)).map((total, index) => total - before[index]);
  }
  const sum = (counts) => counts.reduce((one, other) => one + other);
  const lastDetail = async (key) => {
    const log = `SELECT query_detail->>'${key}' AS v FROM hologres.hg_query_log WHERE usename = 'alice' ORDER BY query_id DESC`;
    return (await rig.front(gateway).query(log))[0].v;
  };

  async function stopReplay(...replicas) {
    const set = (on) =>
      Promise.all(
        replicas.map((replica) =>
          replica.query(
            isMysql
              ? `${on ? 'START' : 'STOP'} REPLICA SQL_THREAD`
              : `SELECT pg_wal_replay_${on ? 'resume' : 'pause'}()`,
          ),
        ),
      );
    await set(false);
    for (const replica of isMysql ? [] : replicas) {
      await eventually(() => replica.query('SELECT pg_get_wal_replay_pause_state() AS s'), [{ s: 'paused' }]);
    }
    onTestFinished(async () => void (await set(true)));
    return () => set(true);
  }

  test('queued reads are spread over the replicas, and everything else stays on the primary', async () => {
    await isFit(gateway);
    const a = await rig.connect(gateway);
    await a.ok(isMysql ? "SET time_zone = '+02:00'" : "SET TimeZone = 'Asia/Tokyo'");
    const time = `SELECT ${isMysql ? 'from_unixtime' : 'to_timestamp'}(max(n)) FROM notes`;
    const spread = await readsIn(async () => {
      for (let count = 0; count < 20; count++) {
        expect(await a.value(time)).toMatch(isMysql ? '1970-01-01 02:00' : '1970-01-01 09:00');
        expect((await a.extended(COUNT)).column).toEqual(['1']);
      }
    });
    expect([sum(spread), Math.min(...spread) > 0]).toEqual([40, true]);
    expect(rig.replicas.map(addressOf)).toContain(await lastDetail('replica'));
    const locker = await rig.connect(gateway);
    expect(await readsIn(() => locker.ok('SELECT n FROM notes WHERE n > 5 FOR UPDATE'))).toEqual([0, 0]);
    expect(await readsIn(() => a.ok('BEGIN', COUNT, 'COMMIT', 'SELECT n FROM notes WHERE id = 0'))).toEqual([0, 0]);
    await a.ok('CREATE TEMPORARY TABLE mine (n int)');
    expect(await readsIn(() => a.ok(COUNT))).toEqual([0, 0]);
  });

  test('a client reads its own writes, while others may get an older answer', async () => {
    const [a, b] = [await rig.connect(gateway), await rig.connect(gateway)];
    const resume = await stopReplay(...rig.replicas);
    const id = nextId++;
    const read = `${COUNT} WHERE id + 0 = ${id}`;
    await a.ok('BEGIN', `INSERT INTO notes VALUES (${id}, 0)`, 'COMMIT', 'CREATE TABLE fresh (n int)');
    expect([await a.value(read), await b.value(read)]).toEqual(['1', '0']);
    expect(await b.value('SELECT count(*) FROM fresh')).toBe('0');
    expect(await lastDetail('fallback')).toMatch(/^not on replica .*fresh/);
    await resume();
    await eventually(async () => sum(await readsIn(async () => expect(await a.value(read)).toBe('1'))), 1);
  });

  test('a question about the server is answered by the primary', async () => {
    await isFit(gateway);
    const a = await rig.connect(gateway);
    const [question, answer] = isMysql ? ['@@read_only', '0'] : ['pg_is_in_recovery()', 'f'];
    for (const rest of ['', 'FROM notes LIMIT 1']) expect(await a.value(`SELECT ${question} ${rest}`)).toBe(answer);
  });

  if (isMysql) {
    test('a client reads what a function wrote in its SET', async () => {
      await rig.primary.query(`CREATE TABLE app.stamps (n int);
        CREATE FUNCTION app.stamp() RETURNS int DETERMINISTIC BEGIN INSERT INTO stamps VALUES (1); RETURN 1; END`);
      const stamps = "SELECT count(*) AS n FROM information_schema.tables WHERE table_name = 'stamps'";
      for (const replica of rig.replicas) await eventually(async () => Number((await replica.query(stamps))[0].n), 1);
      await isFit(gateway);
      await stopReplay(...rig.replicas);
      const a = await rig.connect(gateway);
      await a.ok('SET default_week_format = stamp()');
      expect(await a.value('SELECT count(*) FROM stamps')).toBe('1');
    });
  } else {
    test("a replica that lags neither fails a newer statement nor hides a fast-path call's write", async () => {
      const [a, b] = [await rig.connect(gateway), await rig.connect(gateway)];
      await a.ok(
        'CREATE TABLE wide (a int)',
        "CREATE FUNCTION widen() RETURNS int LANGUAGE sql AS 'INSERT INTO wide VALUES (1) RETURNING 1'",
      );
      for (const replica of rig.replicas)
        await eventually(
          () => replica.query("SELECT count(*)::int AS n FROM pg_proc WHERE proname = 'widen'"),
          [{ n: 1 }],
        );
      await stopReplay(...rig.replicas);
      await b.ask(functionCall(Number(await a.value("SELECT 'widen'::regproc::oid")), []));
      expect(await b.value('SELECT count(*) FROM wide')).toBe('1');
      await a.ok('ALTER TABLE wide ADD b int DEFAULT 7');
      const c = await rig.connect(gateway);
      await c.ask(parse('s', 'SELECT * FROM wide'), describeStatement('s'), SYNC);
      expect((await c.ask(bind('s'), execute(), SYNC)).rows).toEqual([['1', '7']]);
    });
  }

  test('a replica past the lag limit takes no reads, and raises an alert', async () => {
    const strict = await rig.gateway({ ...READS, [`${OWN}.max-replica-lag`]: '500ms' });
    const resume = await stopReplay(rig.replicas[0]);
    await rig.primary.query(`INSERT INTO notes VALUES (${nextId++}, 0)`);
    await isFit(strict, [0, 1]);
    const a = await rig.connect(strict);
    expect((await readsIn(() => a.ok(...Array(10).fill(COUNT)), strict))[0]).toBe(0);
    const metrics = async () => (await fetch(`http://${strict.host}:${strict.httpPort}/metrics`)).text();
    await eventually(async () => (await metrics()).includes('kind="replica-unfit"} 1'), true);
    expect(await metrics()).toContain(`server="${addressOf(rig.primary)}",role="primary"} 1`);
    await resume();
    await isFit(strict);
    await strict.kill();
  });

  test('with no lag allowed, every client sees every commit', async () => {
    const exact = await rig.gateway({ ...READS, [`${OWN}.max-replica-lag`]: '0ms' });
    await isFit(exact);
    const [a, b] = [await rig.connect(exact), await rig.connect(exact)];
    const reads = await readsIn(async () => {
      for (let n = 1; n <= 20; n++) {
        await a.ok(`UPDATE notes SET n = ${n} WHERE id = 0`);
        expect(await b.value('SELECT max(n) FROM notes')).toBe(`${n}`);
      }
    }, exact);
    expect(sum(reads)).toBeGreaterThan(10);
    await exact.kill();
  });

  test('a read goes to the least busy replica, where it can be cancelled', async () => {
    await isFit(gateway);
    const [a, b] = [await rig.connect(gateway), await rig.connect(gateway)];
    const reply = a.query(sleep(60));
    await eventually(
      () => rig.front(gateway).query('SELECT sum(running_reads)::int AS n FROM sluice.servers'),
      [{ n: 1 }],
    );
    expect((await readsIn(() => b.ok(...Array(10).fill(COUNT)))).sort()).toEqual([0, 10]);
    await a.cancel();
    await reply;
    await rig.shows(gateway, 'running_reads', ['0', '0', '0']);
  });

  test('the breaker times a read on a replica, and has it rerun', async () => {
    const [a, admin] = [await rig.connect(gateway), await rig.connect(gateway, gateway.login)];
    const set = (key, value) => admin.ok(`CALL hg_set_query_queue_property('default_queue', '${key}', '${value}')`);
    onTestFinished(async () => void (await set('big_query_execution_time_threshold_sec', -1)));
    await set('big_query_execution_time_threshold_sec', 0.1);
    const reads = await readsIn(async () => {
      expect((await a.query(sleep(60))).code).toBe(isMysql ? '3024' : '57014');
      await set('enable_rerun_as_big_query_when_exceeded_execution_time_threshold', true);
      expect(await a.value(sleep(0.4))).toBe('1');
    });
    expect([sum(reads), await lastDetail('ran_on')]).toEqual([2, 'separate pool']);
  });

  test('a table keeps its replica, on every gateway of a cluster', async () => {
    const redis = await startRedis();
    const set = {
      ...READS,
      'cluster.redis-url': redis.url(),
      'hetu.split-cache-map.enabled': true,
      'hetu.split-cache-map.state-update-interval': '100ms',
    };
    const pair = await Promise.all([rig.gateway(set), rig.gateway(set)]);
    await Promise.all(pair.map((each) => isFit(each)));
    const clients = await Promise.all(pair.map((each) => rig.connect(each)));
    for (const table of ['notes', 'others']) {
      const readsOn = (index) =>
        readsIn(() => clients[index].ok(...Array(8).fill(`SELECT count(*) FROM ${table}`)), pair[index]);
      expect((await readsOn(0)).sort()).toEqual([0, 8]);
      await eventually(async () => `${await readsOn(0)}` === `${await readsOn(1)}`, true);
    }
    await Promise.all(pair.map((each) => each.kill()));
    await redis.stop();
  });

  test('reads on replicas that freeze or die are answered by the primary', async () => {
    await isFit(gateway);
    const a = await rig.connect(gateway);
    const expected = await a.value('SELECT count(*) FROM others');
    await a.ok(...Array(8).fill(COUNT));
    const thaws = rig.replicas.map((replica) => replica.freeze());
    onTestFinished(() => thaws.forEach((thaw) => void thaw()));
    expect(await a.value('SELECT count(*) FROM others')).toBe(expected);
    await rig.shows(gateway, 'role', ['primary', 'down', 'down']);
    for (const thaw of thaws) thaw();
    await isFit(gateway);
    const reply = a.value(sleep(1));
    await eventually(
      () => rig.front(gateway).query('SELECT sum(running_reads)::int AS n FROM sluice.servers'),
      [{ n: 1 }],
    );
    await Promise.all(rig.replicas.map((replica) => replica.kill()));
    expect(await reply).toBe('1');
  });
});
