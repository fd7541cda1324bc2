import { expect, onTestFinished } from 'vitest';
import type { MysqlClient } from '../../support/mysql/client.js';
import * as wire from '../../support/mysql/commands.js';
import { BOB, useStack } from '../../support/mysql/stack.js';
import { GATE } from '../../support/mysql/stage.js';
import { IS_MARIADB } from '../../support/mysql-server.js';
import { eventually } from '../../support/wait.js';

// With GTIDs, MySQL refuses a write to both a transactional table and another kind.
const NO_GTIDS = { gtid_mode: 'OFF', enforce_gtid_consistency: 'OFF' };
const stack = useStack({ mysql: { settings: { local_infile: 1, ...(!IS_MARIADB && NO_GTIDS) } } });
const { sameAsDirect, throughGateway } = stack;

const THRESHOLD = 'big_query_execution_time_threshold_sec';
const BLOCKS = `SELECT ${GATE}`;

/** Until the end of the test. */
async function setQueue(key: string, value: string): Promise<void> {
  const { mysql } = stack.gateway;
  const remove = "CALL hg_remove_query_queue_property('default_queue', ?)";
  await mysql.query("CALL hg_set_query_queue_property('default_queue', ?, ?)", [key, value]);
  onTestFinished(async () => void (await mysql.query(remove, [key])));
}

/** Waits until the gateway has the client's statement. */
function isActive(client: MysqlClient): Promise<void> {
  const sql = `SELECT state FROM hg_stat_activity WHERE pid = ${client.pid}`;
  return eventually(async () => (await stack.gateway.mysql.query(sql))[0]?.state, 'active');
}

sameAsDirect(
  'KILL QUERY interrupts the client with that id, even with the pool full',
  async ({ a, b, hold, running }) => {
    const statement = await a.prepare(BLOCKS);
    const release = await hold();
    for (const command of [BLOCKS, wire.execute(statement), `SELECT 1; ${BLOCKS}; DELETE FROM items`]) {
      a.send(command);
      await running(1);
      await b.ok(`KILL QUERY ${a.pid}`);
      expect((await a.read()).code).toBe(1317);
    }
    await release();
    expect(await a.value('SELECT count(*) FROM items')).toBe('5');
  },
);

sameAsDirect('KILL QUERY interrupts a point write and leaves its transaction open', async ({ a, b, hold, running }) => {
  await hold('UPDATE items SET stock = 0 WHERE id = 1');
  for (const before of ['DO 1', 'BEGIN; DELETE FROM items WHERE id = 5']) {
    await a.ok(before);
    a.send('UPDATE items SET stock = 1 WHERE id = 1');
    await running(1);
    await b.ok(`KILL QUERY ${a.pid}`);
    expect((await a.read()).code).toBe(1317);
  }
  expect(await a.value('SELECT count(*) FROM items')).toBe('4');
});

sameAsDirect('KILL QUERY of one point read spares the others', async ({ a, b, connect, hold, running, isDirect }) => {
  const c = await connect();
  const read = 'SELECT name FROM items WHERE id = 1';
  await a.ok(read, read);
  const release = await hold('LOCK TABLES items WRITE');
  a.send(read);
  await running(1);
  c.send(read);
  await (isDirect ? running(2) : isActive(c));
  await b.ok(`KILL QUERY ${a.pid}`);
  expect((await a.read()).code).toBe(1317);
  await release();
  expect((await c.read()).column).toEqual(['item 1']);
});

sameAsDirect('KILL QUERY of an idle client touches nobody', async ({ a, b, connect, hold, running }) => {
  await a.ok('SELECT count(*) FROM items');
  const release = await hold();
  b.send(BLOCKS);
  await running(1);
  await (await connect()).ok(`KILL QUERY ${a.pid}`);
  await release();
  expect((await b.read()).column).toEqual(['1']);
  await a.ok('SELECT count(*) FROM items');
});

sameAsDirect("only a client's own user, or an admin, may kill it", async ({ a, connect, endpoint, hold, running }) => {
  await hold();
  a.send(BLOCKS);
  await running(1);
  const bob = await connect(BOB);
  expect(await bob.code(`KILL QUERY ${a.pid}`)).toBe(1095);
  expect(await bob.code(`KILL ${a.pid}`)).toBe(1095);
  expect(await bob.code('KILL QUERY 2000000000')).toBe(1094);
  await running(1);
  await (await connect(endpoint.login)).ok(`KILL QUERY ${a.pid}`);
  expect((await a.read()).code).toBe(1317);
});

sameAsDirect('KILL ends a client and undoes its transaction', async ({ b, connect }) => {
  for (const verb of ['KILL', 'kill connection']) {
    const victim = await connect();
    await victim.ok('BEGIN', 'DELETE FROM items');
    await b.ok(`${verb} ${victim.pid}`);
    await victim.closed();
    expect(await b.value('SELECT count(*) FROM items FOR UPDATE')).toBe('5');
  }
});

sameAsDirect('a client can kill its own statement', async ({ a }) => {
  expect(await a.code(`KILL QUERY ${a.pid}`)).toBe(1317);
  await a.ok('SELECT 1');
});

sameAsDirect(
  'KILL also takes an id from the process list, and comes as a command',
  async ({ a, b, direct, database, hold, running, widenPool }) => {
    await widenPool();
    await hold();
    b.send(BLOCKS);
    await running(1);
    const id = await direct.value(
      `SELECT id FROM information_schema.processlist WHERE db = '${database}' AND info = '${BLOCKS}'`,
    );
    await a.ok(`KILL QUERY ${id}`);
    expect((await b.read()).code).toBe(1317);
    // MySQL 8.4 no longer knows the command.
    await a.ok(IS_MARIADB ? wire.processKill(b.pid) : `KILL ${b.pid}`);
    await b.closed();
  },
);

throughGateway('a statement killed while it waits for a connection never runs', async ({ a, b, connect }) => {
  await b.ok('BEGIN', 'SELECT 1');
  a.send('DELETE FROM items');
  await isActive(a);
  await (await connect()).ok(`KILL QUERY ${a.pid}`);
  expect((await a.read()).code).toBe(1317);
  await b.ok('COMMIT');
  expect(await a.value('SELECT count(*) FROM items')).toBe('5');
});

throughGateway(
  'a queued statement leaves when it is killed or its client goes',
  async ({ a, b, connect, endpoint }) => {
    await setQueue('max_concurrency', '0');
    const c = await connect();
    for (const client of [a, c]) {
      client.send('DELETE FROM items');
      await isActive(client);
    }
    await b.ok(`KILL QUERY ${a.pid}`);
    expect((await a.read()).code).toBe(1317);
    c.vanish();
    await eventually(() => endpoint.query(`SELECT pid FROM hg_stat_activity WHERE pid = ${c.pid}`), []);
    await setQueue('max_concurrency', '-1');
    expect(await a.value('SELECT count(*) FROM items')).toBe('5');
  },
);

throughGateway('a kill that comes as a statement ends never hits the next client', async ({ a, b, connect }) => {
  const killer = await connect();
  for (let round = 0; round < 40; round++) {
    a.send(`SELECT sleep(${(round % 8) / 2000})`);
    b.send('SELECT sleep(0.005)');
    await killer.ok(`KILL QUERY ${a.pid}`);
    await a.read();
    expect((await b.read()).column).toEqual(['0']);
  }
});

throughGateway('the statement of a client that vanishes is cancelled', async ({ a, b, hold, running }) => {
  const release = await hold('UPDATE items SET stock = 0 WHERE id = 5');
  a.send('DELETE FROM items');
  await running(1);
  a.vanish();
  await running(0);
  await release();
  expect(await b.value('SELECT count(*) FROM items')).toBe('5');
});

sameAsDirect('a client that leaves has its transaction undone', async ({ a, b, connect }) => {
  await a.ok('SET autocommit = 0', 'DELETE FROM items');
  a.vanish();
  expect(await b.value('SELECT count(*) FROM items FOR UPDATE')).toBe('5');
  expect(await b.value('SELECT @@autocommit')).toBe('1');
  const polite = await connect();
  await polite.ok('BEGIN', 'DELETE FROM items');
  polite.send(wire.QUIT);
  expect(await polite.closed()).toEqual([]);
  expect(await b.value('SELECT count(*) FROM items FOR UPDATE')).toBe('5');
});

sameAsDirect('commands sent just before COM_QUIT still run', async ({ a, b }) => {
  a.send('INSERT INTO notes (n) VALUES (1)', 'INSERT INTO notes (n) VALUES (2), (3)', wire.QUIT);
  await a.closed();
  expect(await b.value('SELECT count(*) FROM notes')).toBe('3');
});

sameAsDirect('a file that its client stops sending is not loaded', async ({ a, b, running }) => {
  a.send("LOAD DATA LOCAL INFILE 'numbers' INTO TABLE notes (n)");
  a.link.sequence = 1;
  await a.link.read();
  a.link.write(Buffer.from('1\n'.repeat(10_000)));
  await running(1);
  a.vanish();
  await running(0);
  expect(await b.value('SELECT count(*) FROM notes')).toBe('0');
});

const WIDE = "SELECT repeat('x', 100000) FROM items a, items b, items c, items d";

throughGateway('a client that does not read holds up its own statement only', async ({ a, b, running, widenPool }) => {
  await widenPool();
  a.link.socket.pause();
  a.send(WIDE);
  await running(1);
  // The server would finish meanwhile if the gateway took in all 62 MB.
  for (let turn = 0; turn < 10; turn++) await b.ok('SELECT sleep(0.05)', 'SELECT name FROM items WHERE id = 1');
  await running(1);
  a.link.socket.resume();
  expect((await a.offRecord(() => a.read())).rows).toHaveLength(625);
});

sameAsDirect('a client that vanishes amid its rows leaves none for the next', async ({ a, b, running }) => {
  a.link.socket.pause();
  a.send(WIDE);
  await running(1);
  a.vanish();
  expect(await b.rows('SELECT count(*) FROM items')).toEqual([['5']]);
});

throughGateway(
  'a read that the breaker kills has failed, though the server reports a success',
  async ({ a, direct }) => {
    await setQueue(THRESHOLD, '0.1');
    await direct.ok('DO get_lock(database(), 0)');
    expect(await a.code('SELECT sleep(30)')).toBe(3024);
    expect(await a.code('SELECT get_lock(database(), 30)')).toBe(3024);
  },
);

throughGateway('a trigger that an account cannot see still prevents a rerun', async ({ direct, connect, database }) => {
  await setQueue(THRESHOLD, '0.5');
  await setQueue('enable_rerun_as_big_query_when_exceeded_execution_time_threshold', 'true');
  await direct.ok(`CREATE USER clerk IDENTIFIED BY 'clerk-secret'; GRANT SELECT, UPDATE ON ${database}.* TO clerk;
    CREATE TABLE trace (n int) ENGINE = MyISAM;
    CREATE TRIGGER traced BEFORE UPDATE ON items FOR EACH ROW BEGIN
      INSERT INTO trace VALUES (1); SET NEW.stock = (SELECT max(n) FROM gate FOR UPDATE); END`);
  await direct.ok('BEGIN', 'SELECT * FROM gate FOR UPDATE');
  const clerk = await connect({ user: 'clerk', password: 'clerk-secret' });
  expect(await clerk.code('UPDATE items SET stock = 0 WHERE id < 2')).toBe(3024);
  expect(await direct.value('SELECT count(*) FROM trace')).toBe('1');
});
