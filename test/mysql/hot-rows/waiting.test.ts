import { expect, onTestFinished } from 'vitest';
import type { MysqlClient } from '../../support/mysql/client.js';
import * as wire from '../../support/mysql/commands.js';
import { POOL_SIZE, useStack } from '../../support/mysql/stack.js';
import type { Stage } from '../../support/mysql/stage.js';
import { IS_MARIADB } from '../../support/mysql-server.js';
import { eventually } from '../../support/wait.js';
import { BUMP, COUNTERS, connectAll, hotRows, race, sendInTurn, writesSeen } from './support.js';

const stack = useStack({
  schema: COUNTERS,
  set: { [POOL_SIZE]: 4, 'hot-rows.max-waiters': 6 },
  mysql: { settings: { innodb_flush_log_at_trx_commit: 2 } },
});
const { throughGateway } = stack;

const LOCK = 'SELECT * FROM c WHERE id = 1 FOR UPDATE';
const UPSERT = 'INSERT INTO c (id, n) VALUES (1, 1) ON DUPLICATE KEY UPDATE n = n + 1';

const total = ({ direct }: Stage): Promise<unknown> => direct.value('SELECT n FROM c WHERE id = 1');
const codes = (clients: MysqlClient[]): Promise<unknown[]> =>
  Promise.all(clients.map(async (client) => (await client.read()).code));

async function lineUp(stage: Stage, clients: MysqlClient[], command: string): Promise<void> {
  for (const [index, client] of clients.entries()) {
    await sendInTurn(stage, client, command);
    if (index === 0) await stage.running(1);
  }
}

/** Leaves the clients' statements on the server as one, waiting for a lock that the caller holds. Returns its thread. */
async function takeOff(stage: Stage, clients: MysqlClient[], command: string): Promise<string> {
  const { a, b, direct, database } = stage;
  await lineUp(stage, [a, ...clients], command);
  await b.ok(`KILL QUERY ${a.pid}`);
  expect((await a.read()).code).toBe(1317);
  const merged = `SELECT id FROM information_schema.processlist WHERE db = '${database}' AND user = 'alice'
    AND info REGEXP 'n [+] +${clients.length}'`;
  await eventually(async () => (await direct.rows(merged)).length, 1);
  return (await direct.value(merged)) as string;
}

throughGateway('a member that is killed or leaves before its batch is sent is not counted', async (stage) => {
  const [first, killed, gone, ...rest] = (await connectAll(stage, 5)) as [MysqlClient, MysqlClient, MysqlClient];
  const release = await stage.hold(LOCK);
  await lineUp(stage, [first, killed, gone, ...rest], BUMP);
  await stage.b.ok(`KILL QUERY ${killed.pid}`);
  expect((await killed.read()).code).toBe(1317);
  gone.vanish();
  await eventually(() => hotRows(stack, stage, 'c', 'waiting'), [2]);
  await release();
  expect(await codes([first, ...rest])).toEqual([undefined, undefined, undefined]);
  expect(await total(stage)).toBe('3');
});

throughGateway('a member that is killed on the server leaves, and the others go again without it', async (stage) => {
  const clients = await connectAll(stage, 3);
  const [first, second, last] = clients as [MysqlClient, MysqlClient, MysqlClient];
  for (const command of [BUMP, UPSERT]) {
    const release = await stage.hold(LOCK);
    await takeOff(stage, clients, command);
    await stage.b.ok(`KILL QUERY ${last.pid}`);
    expect((await last.read()).code).toBe(1317);
    await release();
    expect(await codes([first, second])).toEqual([undefined, undefined]);
  }
  expect(await total(stage)).toBe('4');
});

throughGateway('a batch outlives the client whose statement it is', async (stage) => {
  const clients = await connectAll(stage, 3);
  const release = await stage.hold(LOCK);
  await takeOff(stage, clients, BUMP);
  clients.pop()?.vanish();
  await eventually(() => hotRows(stack, stage, 'c', 'waiting'), [2]);
  await release();
  expect(await codes(clients)).toEqual([undefined, undefined]);
  expect(await total(stage)).toBe('3');
});

throughGateway('a merged upsert that would insert is undone, and its members run singly', async (stage) => {
  const clients = await connectAll(stage, 3);
  const release = await stage.hold('DELETE FROM c WHERE id = 1');
  await takeOff(stage, clients, UPSERT);
  await release();
  const replies = await Promise.all(clients.map((client) => client.read()));
  expect(replies.map(({ end }) => end.affected)).toEqual(['1', '2', '2']);
  expect(await total(stage)).toBe('3');
});

throughGateway('each member times out as it would on the server', async (stage) => {
  const { direct } = stage;
  await direct.ok('SET GLOBAL innodb_lock_wait_timeout = 1');
  onTestFinished(async () => void (await stack.server.query('SET GLOBAL innodb_lock_wait_timeout = DEFAULT')));
  const [patient] = (await connectAll(stage, 1, 'SET innodb_lock_wait_timeout = 30')) as [MysqlClient];
  const usual = await connectAll(stage, 2);
  const timed = IS_MARIADB ? await connectAll(stage, 1, 'SET max_statement_time = 0.2') : [];
  const release = await stage.hold(LOCK);
  await lineUp(stage, [patient, ...usual, ...timed], BUMP);
  expect(await codes(timed)).toEqual(timed.map(() => 1969));
  const { error } = await direct.ask('SET innodb_lock_wait_timeout = 1', BUMP);
  for (const client of usual) expect((await client.read()).error).toEqual(error);
  await release();
  expect(await codes([patient])).toEqual([undefined]);
  expect(await total(stage)).toBe('1');
});

throughGateway('a waiter past the bound is refused', async (stage) => {
  const clients = await connectAll(stage, 7);
  const release = await stage.hold(LOCK);
  await lineUp(stage, clients, BUMP);
  expect((await stage.a.ask(BUMP)).error?.message).toMatch(/hot-rows.max-waiters is 6/);
  await release();
  await codes(clients);
  expect(await total(stage)).toBe('7');
});

throughGateway('a session that is tied to its connection, or sends several statements, runs its own', async (stage) => {
  const { a, connect } = stage;
  const pinned = await connectAll(stage, 2, 'SET @mine = 1');
  expect((await race(stage, [a, ...pinned], 'c', [BUMP, BUMP, BUMP])).writes).toBe(3);
  expect(await hotRows(stack, stage, 'c', 'not_merged_because')).toEqual(['its session is pinned to a connection']);
  for (const client of pinned) await client.ok(wire.RESET_CONNECTION);

  const hiding = await connect();
  await hiding.ok('CREATE TEMPORARY TABLE c (id int PRIMARY KEY, n int)', 'INSERT INTO c VALUES (1, 0)');
  const several = await race(stage, [a, hiding, ...pinned], 'c', [BUMP, BUMP, `${BUMP}; ${BUMP}`, `${BUMP}; DO 1`]);
  expect(several.writes).toBe(5);
  expect(await hiding.value('SELECT n FROM c')).toBe('1');

  const statement = await a.prepare('UPDATE c SET n = n + ? WHERE id = 1');
  await a.ask(wire.longData(statement, 0, '10'), wire.execute(statement, [wire.LONG_DATA]));
  expect(await total(stage)).toBe('17');
});

throughGateway('transactions on one row wait in the gateway, in order, and leave the pool to others', async (stage) => {
  const begun = await connectAll(stage, 3, 'BEGIN');
  const clients = [...begun, ...(await connectAll(stage, 3, 'SET autocommit = 0'))];
  const release = await stage.hold(LOCK);
  for (const [index, client] of clients.entries()) {
    await sendInTurn(stage, client, 'UPDATE c SET n = LAST_INSERT_ID(n + 1) WHERE id = 1');
    if (index < 2) await stage.running(index + 1);
  }
  expect(await hotRows(stack, stage, 'c', 'waiting')).toEqual([4]);
  await stage.a.ok('BEGIN', 'UPDATE c SET n = n + 1 WHERE id = 2', 'SELECT max(n) FROM c', 'COMMIT');
  const [killed] = clients.splice(2, 1) as [MysqlClient];
  await stage.b.ok(`KILL QUERY ${killed.pid}`);
  expect((await killed.read()).code).toBe(1317);
  expect((await killed.ok('DO 1')).end.status).toContain('transaction');
  await killed.ok('ROLLBACK');
  await release();
  for (const [index, ending] of [
    'COMMIT',
    'COMMIT AND CHAIN',
    'COMMIT; BEGIN',
    'SET autocommit = 1',
    'COMMIT',
  ].entries()) {
    const client = clients[index] as MysqlClient;
    expect((await client.read()).end.insertId).toBe(`${index + 1}`);
    if (index < 4) await stage.running(1);
    await client.ok(ending);
  }
  expect(await total(stage)).toBe('5');
});

throughGateway('a transaction that may hold locks never waits in the gateway', async (stage) => {
  const clients = await connectAll(stage, 2, 'BEGIN');
  const { a } = stage;
  await a.ok('BEGIN', 'SELECT * FROM c FOR UPDATE');
  await lineUp(stage, clients, LOCK);
  await stage.running(2);
  const before = await writesSeen(stage);
  await a.ok(BUMP, BUMP, 'COMMIT');
  expect((await writesSeen(stage)) - before).toBe(2);
  for (const client of clients) {
    expect((await client.read()).rows).toEqual([['1', '2']]);
    client.vanish();
  }
});

throughGateway(
  'a pause lets merging finish, and does not wait for transactions that the gateway holds',
  async (stage) => {
    const { mysql } = stack.gateway;
    const transactions = await connectAll(stage, 3, 'BEGIN');
    const [first, second, held] = transactions as [MysqlClient, MysqlClient, MysqlClient];
    const singles = await connectAll(stage, 2);
    const [{ name } = {}] = await mysql.query('SELECT warehouse_name AS name FROM sluice.pools LIMIT 1');
    const release = await stage.hold('SELECT * FROM c FOR UPDATE');
    await lineUp(stage, transactions, BUMP);
    for (const client of singles) await sendInTurn(stage, client, 'UPDATE c SET n = n + 1 WHERE id = 2');
    await stage.running(3);
    const admin = await stage.connect(stack.server.login);
    await sendInTurn(stage, admin, `CALL sluice.pause('${name}')`);
    await eventually(
      async () => JSON.stringify(await mysql.query('SELECT * FROM hologres.hg_warehouses')).includes('paus'),
      true,
    );
    await release();
    expect(await codes(singles)).toEqual([undefined, undefined]);
    for (const client of [first, second]) await client.ask('COMMIT');
    expect((await admin.read()).error).toBeUndefined();
    expect(await total(stage)).toBe('2');
    await admin.ok(`CALL sluice.resume('${name}')`);
    await held.ask('COMMIT');
    expect(await total(stage)).toBe('3');
  },
);

throughGateway('kills that race with commits lose no increment and repeat none', async (stage) => {
  const { b, direct, database } = stage;
  const clients = await connectAll(stage, 6);
  const threads = `SELECT id FROM information_schema.processlist WHERE db = '${database}' AND user = 'alice'`;
  let [acknowledged, unknown] = [0, 0];
  let isKilling = true;
  const working = clients.map(async (client, index) => {
    while (isKilling) {
      const { code } = await client.offRecord(() => client.ask(index < 3 ? BUMP : UPSERT));
      if (code === undefined) acknowledged++;
      else if (code === 1180) unknown++;
      else expect(code).toBe(1317);
    }
  });
  for (let round = 0; round < 30; round++) {
    await b.ok(`KILL QUERY ${clients[round % clients.length]?.pid}`);
    for (const id of (await direct.ok(threads)).column) await direct.ask(`KILL QUERY ${id}`);
  }
  isKilling = false;
  await Promise.all(working);
  const stored = Number(await total(stage));
  expect(acknowledged).toBeGreaterThan(0);
  expect(stored).toBeGreaterThanOrEqual(acknowledged);
  expect(stored).toBeLessThanOrEqual(acknowledged + unknown);
});

throughGateway('a lost connection is retried only if it cannot have committed', async (stage) => {
  const clients = await connectAll(stage, 3);
  const release = await stage.hold(LOCK);
  await stage.direct.ok(`KILL ${await takeOff(stage, clients, UPSERT)}`);
  await release();
  expect(await codes(clients)).toEqual([undefined, undefined, undefined]);
  expect(await total(stage)).toBe('3');

  await stage.hold(LOCK);
  await takeOff(stage, clients, BUMP);
  await stack.server.kill();
  expect(await codes(clients)).toEqual([1180, 1180, 1180]);
  await stack.server.start();
  await eventually(() => stage.b.code('SELECT 1'), undefined);
  for (const client of clients) expect(await client.value('SELECT n FROM c WHERE id = 1')).toBe('3');
});
