import { once } from 'node:events';
import { appendFileSync, cpSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { expect, onTestFinished, test } from 'vitest';
import { Counter, expectRefusal, HELD, onEachServer, type Rig } from '../hot-rows/strategies/rig.js';
import type { Gateway } from '../support/gateway.js';
import { freePort } from '../support/ports.js';
import { onPath } from '../support/programs.js';
import { startRedis } from '../support/redis.js';
import { runProgram } from '../support/run-program.js';
import { scratch, scratchFile } from '../support/scratch.js';
import { ALICE } from '../support/stage.js';
import { eventually } from '../support/wait.js';

async function rejoin(rig: Rig, counter: Counter, gateway: Gateway = rig.gateway): Promise<void> {
  [counter.admin, counter.alice] = await Promise.all([rig.admin(gateway), rig.connect(ALICE, gateway)]);
}

onEachServer((rig) => {
  test('an older journal, with a torn tail, counts nothing twice and takes no new amount for an old one', async () => {
    const { gateway } = rig;
    const counter = await rig.counter('window');
    const [journals, copy] = [join(gateway.dataDir, 'counters'), scratch().dir];
    await counter.add(4);
    await counter.add(3, counter.increment(2));
    cpSync(journals, copy, { recursive: true });
    await counter.add(2);
    expect(await counter.read()).toBe(6);
    const floors = "SELECT count(*) FROM sluice_counter_batches WHERE part = 'floor'";
    await eventually(() => counter.direct.value(floors), '1');
    expect(await counter.direct.value('SELECT count(*) FROM sluice_counter_batches')).toBe('2');

    await gateway.kill();
    cpSync(copy, journals, { recursive: true });
    const [journal] = readdirSync(journals).map((name) => join(journals, name));
    appendFileSync(journal, readFileSync(journal, 'utf8').split('\n').at(-2));
    await gateway.start();
    await rejoin(rig, counter);
    expect([await counter.read(1), await counter.read(2)]).toEqual([6, 3]);

    await counter.add(3, counter.increment(3));
    await counter.direct.ok(`DELETE FROM ${counter.name} WHERE id = 3`);
    await counter.read(3);
    await counter.add(4);
    expect(await counter.stored()).toBe(7);
    await gateway.restart();
    await rejoin(rig, counter);
    expect(await counter.read()).toBe(10);
    expect(await counter.shown('row_key, amount', 'counter_failures')).toEqual([['id = 3', '2']]);
    await counter.admin.ok("CALL sluice.resolve_counter_failure('all', 'discard')");

    await counter.add(3);
    expect(await gateway.kill('SIGTERM')).toBe(0);
    expect(await counter.stored()).toBe(13);
    const text = readFileSync(journal, 'utf8');
    writeFileSync(journal, text.replace('journal 1', 'journal 2'));
    await expect(gateway.start()).rejects.toThrow('written by a newer Sluice');
    gateway.takeFaults();
    writeFileSync(journal, text);
    await gateway.start();
    await rejoin(rig, counter);
    await counter.choose('merge');
    expect(await counter.stored()).toBe(13);
    await eventually(() => readdirSync(journals), []);
  });

  test('Redis may be down, full or back from an older snapshot', async () => {
    const { gateway, redis } = rig;
    const counter = await rig.table();
    await counter.choose('redis', HELD.redis);
    await eventually(() => gateway.output.includes('append-only file is off'), true);
    await counter.add(4);
    await redis.command('SAVE');
    await counter.add(2);

    await redis.kill();
    await eventually(() => counter.alerts(), ['redis']);
    await counter.add(2);
    expect(await counter.stored()).toBe(8);

    await gateway.kill();
    await redis.start();
    await gateway.start();
    await rejoin(rig, counter);
    await counter.add(3);
    expect([await counter.stored(), await counter.alerts()]).toEqual([9, []]);
    await gateway.restart();
    await rejoin(rig, counter);
    expect(await counter.read()).toBe(11);

    await counter.add(2);
    await redis.command('CONFIG', 'SET', 'maxmemory', '1');
    await counter.add(2);
    expect(await counter.stored()).toBe(15);
    await redis.command('CONFIG', 'SET', 'maxmemory', '0');
    await counter.choose('merge');
    await eventually(() => redis.command('KEYS', '*'), []);
  });

  test('a Redis that has become a replica is left for the one that its address now leads to', async () => {
    const [old, successor] = await Promise.all([startRedis(), startRedis()]);
    let primary = old;
    const address = createServer((socket) => pipeline(socket, connect(primary.port, primary.host), socket, () => {}));
    const port = await freePort();
    await once(address.listen(port, '127.0.0.1'), 'listening');
    onTestFinished(() => Promise.all([address.close(), old.stop(), successor.stop()]).then(() => {}));
    const gateway = await rig.ownGateway({ set: { 'counters.redis-url': `redis://127.0.0.1:${port}` } });
    const counter = await rig.table();
    await rejoin(rig, counter, gateway);
    await counter.choose('redis', HELD.redis);
    await counter.add(3);

    primary = successor;
    await old.command('REPLICAOF', successor.host, String(successor.port));
    let added = 3;
    await eventually(async () => {
      await counter.add(1);
      added++;
      return successor.command('DBSIZE');
    }, 1);
    expect(await counter.read()).toBe(added);
  });

  test('a second gateway takes over what the first has in Redis, and each amount counts once', async () => {
    const counter = await rig.counter('redis');
    await counter.add(5);
    const dataDir = scratch().dir;
    cpSync(join(rig.gateway.dataDir, 'definitions.json'), join(dataDir, 'definitions.json'));
    const second = await rig.ownGateway({ dataDir, set: { 'counters.redis-url': rig.redis.url() } });
    expect(await (await rig.connect(ALICE, second)).value(counter.select())).toBe('5');
    await counter.add(4);
    expect(await counter.read()).toBe(9);
    await counter.choose('merge');
  });

  test('a pause writes what is due, and then leaves the server alone', async () => {
    const counter = await rig.counter('window');
    await counter.add(4);
    await counter.admin.ok("CALL sluice.pause('init_warehouse')");
    expect(await counter.stored()).toBe(4);
    if (rig.engine === 'postgres') {
      const own = "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'sluice write-back'";
      await eventually(() => counter.direct.value(own), '0');
    }
    await counter.admin.ok("CALL sluice.resume('init_warehouse')");
    await counter.choose('merge');
  });

  test.runIf(onPath('prlimit').length > 0)('a journal that cannot grow sends increments to the row', async () => {
    const { gateway } = rig;
    const counter = await rig.counter('window');
    const limit = (bytes: number | string) => runProgram('prlimit', [`--pid=${gateway.pid}`, `--fsize=${bytes}:`]);
    await counter.add(3);
    const journals = join(gateway.dataDir, 'counters');
    await limit(statSync(join(journals, readdirSync(journals)[0])).size + 10);
    await counter.add(2);
    expect(await counter.stored()).toBe(5);
    await limit('unlimited');
    await eventually(async () => {
      await counter.add(1);
      return (await counter.shown('pending_rows'))[0]?.[0];
    }, '1');
    const stored = await counter.stored();
    await gateway.restart();
    // The query log has failed too.
    gateway.takeFaults();
    await rejoin(rig, counter);
    await counter.choose('merge');
    expect(await counter.stored()).toBe(stored + 1);
  });

  test("write-backs use the URL's TLS settings, and redis needs its URL", async () => {
    const server = await rig.startServer({ tls: true });
    onTestFinished(() => server.stop());
    const urlSuffix = `?sslmode=verify-full&sslrootcert=${server.certificate?.certFile}`;
    const [gateway, direct] = await Promise.all([rig.ownGateway({ backend: server, urlSuffix }), rig.direct(server)]);
    await direct.ok('CREATE TABLE hits (id int PRIMARY KEY, cnt int); INSERT INTO hits VALUES (1, 0)');
    if (rig.engine === 'mysql') await direct.ok('SET GLOBAL require_secure_transport = ON');
    const admin = await rig.admin(gateway);
    const counter = new Counter('hits', { direct, admin, alice: admin });
    await expectRefusal(admin, counter.call('redis'), 'counters.redis-url is not set');
    await counter.choose('window', HELD.window);
    await counter.add(3);
    expect([await counter.stored(), await counter.read()]).toEqual([1, 3]);
    if (rig.engine === 'mysql') return;
    const own = "pg_stat_ssl JOIN pg_stat_activity USING (pid) WHERE application_name = 'sluice write-back'";
    expect(await direct.value(`SELECT bool_and(ssl) FROM ${own}`)).toBe('t');
  });

  test('amounts do not follow a reload to another server', async () => {
    const other = await rig.startServer();
    onTestFinished(() => other.stop());
    const counter = await rig.table();
    const { name } = counter;
    const [holder, elsewhere] = await Promise.all([rig.direct(), rig.direct(other)]);
    await elsewhere.ok(`CREATE TABLE ${name} (id int PRIMARY KEY, cnt int); INSERT INTO ${name} VALUES (1, 0), (2, 0)`);
    const configFile = scratchFile('sluice.properties', `warehouse.init_warehouse.url=${rig.server.url()}`);
    const gateway = await rig.ownGateway({ backend: undefined, configFile });
    const moveTo = async (url: string): Promise<void> => {
      writeFileSync(configFile, `warehouse.init_warehouse.url=${url}`);
      gateway.reload();
      const isDismissed = () =>
        counter.alice.query('SELECT 1').then(
          ({ code }) => code !== undefined,
          () => true,
        );
      await eventually(isDismissed, true);
      counter.admin = counter.alice = await rig.admin(gateway);
    };
    await rejoin(rig, counter, gateway);
    await counter.choose('window', HELD.window);
    for (const id of [1, 2]) await counter.add(3, counter.increment(id));
    await holder.ok('BEGIN', `${counter.select(2)} FOR UPDATE`);

    await moveTo(other.url());
    await eventually(() => counter.shown('row_key, amount', 'counter_failures'), [['id = 2', '2']]);
    expect([await counter.stored(1), await elsewhere.value(`SELECT sum(cnt) FROM ${name}`)]).toEqual([3, '0']);
    await counter.add(3);
    expect(await elsewhere.value(counter.select())).toBe('3');

    await holder.ok('COMMIT');
    await moveTo(rig.server.url());
    await counter.admin.ok("CALL sluice.resolve_counter_failure('all', 'retry')");
    expect(await counter.stored(2)).toBe(3);
  });
});
