import { writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, onTestFinished, test } from 'vitest';
import { addressOf, ENGINES, OWN, startRig } from '../servers/rig.js';
import { startGateway } from '../support/gateway.js';
import { catchUp } from '../support/mysql-server.js';
import { startRedis } from '../support/redis.js';
import { scratchFile } from '../support/scratch.js';
import { ALICE } from '../support/stage.js';
import { eventually } from '../support/wait.js';

describe.each(ENGINES)('%s', (engine) => {
  const isMysql = engine === 'mysql';
  const UNKNOWN = isMysql ? '1180' : '08007';

  async function setUp(replicas = 1) {
    const rig = await startRig(engine, replicas);
    onTestFinished(() => rig.stop());
    return rig;
  }
  const ids = async (server) =>
    (await server.query('SELECT id FROM notes WHERE id > 0 ORDER BY id')).map(({ id }) => id);
  const insert = (id) => `INSERT INTO notes VALUES (${id}, 0)`;
  const hasCaughtUp = async (replica, primary) =>
    isMysql ? catchUp(replica, primary) : eventually(() => ids(replica), await ids(primary));

  test('clients follow a promotion, and the old primary is never used again, even after a restart', async () => {
    const rig = await setUp();
    const [old, heir] = [rig.primary, rig.replicas[0]];
    const gateway = await rig.gateway({ 'openlookeng.admins': 'alice' });
    const [idle, open, waiting] = [await rig.connect(gateway), await rig.connect(gateway), await rig.connect(gateway)];
    const base = `http://${gateway.host}:${gateway.httpPort}/api/session`;
    const body = JSON.stringify(ALICE);
    const login = await fetch(base, { method: 'POST', headers: { 'content-type': 'application/json' }, body });
    await idle.ok(isMysql ? "SET time_zone = '+02:00'" : "SET TimeZone = 'Asia/Tokyo'", insert(1));
    await open.ok('BEGIN', insert(9));
    await hasCaughtUp(heir, old);
    await old.kill();
    await rig.shows(gateway, 'role', ['down', 'replica']);
    const reply = waiting.query(insert(2));
    await heir.promote();
    expect((await reply).code).toBeUndefined();
    expect(await idle.value(isMysql ? 'SELECT @@time_zone' : 'SHOW TimeZone')).toBe(isMysql ? '+02:00' : 'Asia/Tokyo');
    await idle.ok(insert(3));
    const change = await fetch(base.replace('session', 'calls'), {
      method: 'POST',
      headers: { 'content-type': 'application/json', cookie: login.headers.getSetCookie()[0].split(';')[0] },
      body: JSON.stringify({ calls: [{ procedure: 'hg_create_query_queue', arguments: ['q'] }] }),
    });
    expect(change.status).toBe(200);

    await old.start();
    await rig.shows(gateway, 'role', ['rival', 'primary']);
    await gateway.restart();
    await (await rig.connect(gateway)).ok(insert(4));
    expect(await ids(heir)).toEqual([1, 2, 3, 4]);
    const admin = await rig.connect(gateway, gateway.login);
    await heir.kill();
    await eventually(async () => (await admin.query('SELECT role FROM sluice.servers')).column, ['rival', 'down']);
    const choose = (server) => admin.query(`CALL sluice.set_primary('init_warehouse', '${addressOf(server)}')`);
    expect((await choose(heir)).errorText).toContain('takes no writes');
    expect((await choose(old)).code).toBeUndefined();
    await admin.ok(insert(5));
    expect(await ids(old)).toContain(5);
  });

  test('a frozen primary is left: a commit in flight has an unknown outcome, and is not sent again', async () => {
    const rig = await setUp();
    const gateway = await rig.gateway({ [`${OWN}.check-timeout`]: '1s' });
    const [a, b] = [await rig.front(gateway).connect(), await rig.connect(gateway)];
    await b.ok(insert(1));
    await hasCaughtUp(rig.replicas[0], rig.primary);
    for (const sql of ['BEGIN', insert(2)]) await a.query(sql);
    const thaw = rig.primary.freeze();
    onTestFinished(thaw);
    const lost = a.query('COMMIT').catch((error) => `${isMysql ? error.errno : error.code}`);
    await rig.replicas[0].promote();
    expect(await lost).toBe(UNKNOWN);
    await b.ok(insert(3));
    thaw();
    await rig.shows(gateway, 'role', ['rival', 'primary']);
    await b.ok(insert(4));
    expect(await ids(rig.replicas[0])).toEqual([1, 3, 4]);
  });

  test('a switchover under a pause fails no statement and loses no increment, there and back', async () => {
    const rig = await setUp();
    const gateway = await rig.gateway({ [`${OWN}.reads`]: 'replicas' });
    const admin = await rig.connect(gateway, gateway.login);
    let [acknowledged, isOver] = [0, false];
    const load = Promise.all(
      Array.from({ length: 4 }, async () => {
        const client = await rig.connect(gateway);
        for (let own = 1; !isOver; own++) {
          await client.ok('UPDATE notes SET n = n + 1 WHERE id = 0');
          acknowledged++;
          expect(Number(await client.value('SELECT max(n) FROM notes'))).toBeGreaterThanOrEqual(own);
        }
      }),
    );
    const progresses = async () => {
      const goal = acknowledged + 50;
      await Promise.race([load, eventually(() => acknowledged > goal, true)]);
    };
    const servers = [rig.primary, rig.replicas[0]];
    for (const [from, to] of [servers, servers.toReversed()]) {
      await progresses();
      await admin.ok("CALL sluice.pause('init_warehouse', -1)");
      if (isMysql) await from.query('SET GLOBAL read_only = ON').then(() => catchUp(to, from));
      else await from.shutDown();
      await to.promote();
      await admin.ok("CALL sluice.resume('init_warehouse')");
      await from.follow(to);
      await rig.shows(
        gateway,
        'role',
        servers.map((each) => (each === to ? 'primary' : 'replica')),
      );
      await rig.shows(
        gateway,
        'takes_reads::int',
        servers.map((each) => (each === to ? '0' : '1')),
      );
    }
    await progresses();
    isOver = true;
    await load;
    expect(await rig.primary.query('SELECT n FROM notes')).toEqual([{ n: acknowledged }]);
  });

  test('a statement waits for the successor of a primary that is known to be silent', async () => {
    const rig = await setUp();
    const gateway = await rig.gateway({ [`${OWN}.check-timeout`]: '1s' });
    const a = await rig.connect(gateway);
    await a.ok(insert(1));
    await hasCaughtUp(rig.replicas[0], rig.primary);
    onTestFinished(rig.primary.freeze());
    await eventually(() => gateway.output.includes('has no primary'), true);
    await Promise.all([a.ok(insert(2)), rig.replicas[0].promote()]);
    expect(await ids(rig.replicas[0])).toEqual([1, 2]);
  });

  test.for(['sluice.pause', 'hg_suspend_warehouse'])(
    'a slow switchover under %s is seen at the resume',
    async (stop) => {
      const rig = await setUp();
      const gateway = await rig.gateway({ [`${OWN}.check-interval`]: '20s', 'pool.connect-timeout': '2s' });
      const admin = await rig.connect(gateway, gateway.login);
      await admin.ok(`CALL ${stop}('init_warehouse')`);
      if (isMysql) await rig.primary.query('SET GLOBAL read_only = ON');
      else await rig.primary.shutDown();
      await gateway.httpStatus('/metrics');
      await sleep(2200);
      await rig.replicas[0].promote();
      // Nobody was watching, so only the timelines tell the two apart.
      if (!isMysql && stop !== 'sluice.pause') await rig.primary.start();
      await admin.ok("CALL hg_resume_warehouse('init_warehouse')", insert(1));
      expect(await ids(rig.replicas[0])).toEqual([1]);
    },
  );

  test('no reload leads back to an old primary', async () => {
    const rig = await setUp();
    const [old, heir] = [rig.primary, rig.replicas[0]];
    const lines = (url, other) =>
      `${OWN}.url=${url.url()}\n${other ? `${OWN}.servers=${addressOf(other)}\n${OWN}.check-interval=50ms` : ''}`;
    const configFile = scratchFile('sluice.properties', lines(old, heir));
    const gateway = await startGateway({ configFile });
    onTestFinished(() => gateway.stop());
    const roles = async () =>
      (await rig.front(gateway).query('SELECT role FROM sluice.servers', undefined, old.login)).map(({ role }) => role);
    const reload = async (text, outcome) => {
      writeFileSync(configFile, text);
      gateway.reload();
      await eventually(() => gateway.output.includes(outcome), true);
    };
    await old.shutDown();
    await heir.promote();
    await eventually(roles, ['down', 'primary']);
    await old.start();
    await reload(lines(old), 'which lacks the writes of its successor');
    expect(gateway.takeFaults()).toHaveLength(1);
    await reload(lines(heir, old), 'reloaded the configuration');
    await eventually(roles, ['primary', 'rival']);
    await heir.shutDown();
    await eventually(roles, ['down', 'rival']);
  });

  test("a window counter's pending amount goes to the new primary", async () => {
    const rig = await setUp();
    const gateway = await rig.gateway();
    const [a, admin] = [await rig.connect(gateway), await rig.connect(gateway, gateway.login)];
    await admin.ok(`CALL sluice.set_counter_strategy('notes', 'n', 'window', '{"window_ms": 10000}')`);
    await a.ok(...Array(10).fill('UPDATE notes SET n = n + 1 WHERE id = 0'), insert(1));
    await hasCaughtUp(rig.replicas[0], rig.primary);
    expect((await rig.replicas[0].query('SELECT n FROM notes WHERE id = 0'))[0].n).toBeLessThan(10);
    await rig.primary.kill();
    await rig.replicas[0].promote();
    await rig.shows(gateway, 'role', ['down', 'primary']);
    await a.ok('UPDATE notes SET n = n + 1 WHERE id = 0');
    await eventually(() => a.value('SELECT n FROM notes WHERE id = 0'), '11');
  });

  test('a gateway that joins a cluster takes its primary, and a choice reaches them all', async () => {
    const [rig, redis] = await Promise.all([setUp(2), startRedis()]);
    onTestFinished(() => redis.stop());
    const set = { 'cluster.redis-url': redis.url() };
    const first = await rig.gateway(set);
    await Promise.all(rig.replicas.map((replica) => replica.promote()));
    await rig.shows(first, 'role', ['primary', 'rival', 'rival']);
    await rig.primary.kill();
    await rig.shows(first, 'role', ['down', 'rival', 'rival']);
    const admin = await rig.connect(first, first.login);
    const choose = (index) =>
      admin.ok(`CALL sluice.set_primary('init_warehouse', '${addressOf(rig.replicas[index])}')`);
    await choose(1);
    await rig.primary.start();
    const second = await rig.gateway(set);
    const a = await rig.connect(second);
    await a.ok(insert(1));
    await choose(0);
    await a.ok(insert(2));
    expect(await Promise.all([rig.primary, ...rig.replicas].map(ids))).toEqual([[], [2], [1]]);
  });
});
