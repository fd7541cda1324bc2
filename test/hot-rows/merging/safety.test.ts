import { expect } from 'vitest';
import { POOL_SIZE, useStack } from '../../support/stack.js';
import { BOB, type Stage } from '../../support/stage.js';
import { eventually } from '../../support/wait.js';
import type { WireClient } from '../../support/wire-client.js';
import { type Act, hotRow, inOrder } from './support.js';

const stack = useStack({ set: { [POOL_SIZE]: 8, 'hot-rows.max-waiters': 12 } });

const ADD = 'UPDATE items SET stock = stock + 1 WHERE id = 1';
const LOCK = 'SELECT FROM items WHERE id = 1 FOR UPDATE';
const add: Act = (client) => client.query(ADD);
const stockIn = ({ direct }: Stage) => direct.value('SELECT stock FROM items WHERE id = 1');
const codes = async (replies) => (await Promise.all(replies)).map(({ code }) => code);

/** One increment blocked on the server, and the acts waiting behind it in the gateway. */
async function pileUp(stage: Stage, acts: Act[], clients?: WireClient[], first: Act = add) {
  const { a, b, crowd, hold, blocked } = stage;
  const waiters = clients ?? (await crowd(acts.length));
  for (const [index, act] of acts.entries()) await act(waiters[index]);
  await stage.direct.ok('UPDATE items SET stock = 10');
  const release = await hold(LOCK);
  const leader = first(b);
  await blocked(1);
  return { leader, waiters, release, replies: await inOrder(a, waiters, acts) };
}

/** The acts on the server as one statement, which waits for the row. */
async function blockBatch(stage: Stage, acts: Act[], clients?: WireClient[]) {
  const pile = await pileUp(stage, acts, clients);
  await stage.b.cancel();
  expect((await pile.leader).code).toBe('57014');
  const merged = `SELECT count(*) FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND query LIKE '%(${acts.length})%'`;
  await eventually(() => stage.direct.value(merged), '1');
  return pile;
}

stack.throughGateway('never oversells, and refuses nobody while enough is left', async (stage) => {
  const wanted = [4, 9, 3, 3, 2, 1, 1, 5];
  const acts = wanted.map(
    (n) => (client) => client.query(`UPDATE items SET stock = stock - ${n} WHERE id = 1 AND stock >= ${n}`),
  );
  const { release, replies } = await pileUp(stage, acts, undefined, (client) =>
    client.query('UPDATE items SET stock = stock - 1 WHERE id = 1 AND stock >= 1'),
  );
  await release();
  const won = (await Promise.all(replies)).map(({ tags }) => tags[0] === 'UPDATE 1');
  const left = Number(await stockIn(stage));
  expect(wanted.filter((_, index) => won[index]).reduce((sum, n) => sum + n, 1)).toBe(10 - left);
  expect(Math.min(...wanted.filter((_, index) => !won[index]))).toBeGreaterThan(left);
});

stack.throughGateway('sums one sign at a time', async (stage) => {
  const step = (n: number) => (client) => client.query(`UPDATE items SET stock = stock + ${n} WHERE id = 1`);
  const [one, other] = await stage.crowd(2);
  await one.ok('UPDATE items SET stock = stock + -1 WHERE id = 1');
  const { release, replies } = await pileUp(stage, [step(-12), step(12)], [one, other]);
  await release();
  expect(await codes(replies)).toEqual(['23514', undefined]);
});

stack.throughGateway('keeps accounts and settings apart', async (stage) => {
  const sql = "UPDATE items SET stock = stock + 1, seen = '2026-01-01 00:00:00' WHERE id = 1 RETURNING seen";
  await stage.a.ok('ALTER TABLE items ADD seen timestamptz', 'REVOKE UPDATE ON items FROM bob');
  const zones = ['UTC', 'Asia/Tokyo', 'UTC', 'Asia/Tokyo'];
  const clients = [await stage.connect(BOB)];
  for (const TimeZone of zones) clients.push(await stage.connect({ TimeZone }));
  const { release, replies } = await pileUp(
    stage,
    Array(5).fill((client) => client.query(sql)),
    clients,
  );
  await release();
  const answers = (await Promise.all(replies)).map((reply) => reply.code ?? reply.column[0]?.slice(-3));
  expect(answers).toEqual(['42501', '+00', '+09', '+00', '+09']);
});

stack.throughGateway('sees a trigger that was made behind its back while the statements waited', async (stage) => {
  const { a, b, direct, crowd, hold, blocked } = stage;
  await a.ok(
    "CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO notes VALUES (1); RETURN NEW; END'",
    ADD,
  );
  const clients = await crowd(4);
  const release = await hold('CREATE TRIGGER t AFTER UPDATE ON items FOR EACH ROW EXECUTE FUNCTION note()');
  const leader = b.query(ADD);
  await blocked(1);
  const replies = await inOrder(a, clients, Array(4).fill(add));
  await b.cancel();
  await leader;
  await eventually(() => direct.value("SELECT count(*) FROM pg_stat_activity WHERE query LIKE 'LOCK TABLE%'"), '1');
  await release();
  expect(await codes(replies)).toEqual(Array(4).fill(undefined));
  expect(await direct.value('SELECT count(*) FROM notes')).toBe('4');
});

stack.throughGateway('lets the first upsert of a row insert it', async (stage) => {
  const { a, b, direct, crowd, hold, blocked } = stage;
  const sql = "INSERT INTO items (id, name, stock) VALUES (1, 'new', 0)";
  const upsert: Act = (client) =>
    client.query(`${sql} ON CONFLICT (id) DO UPDATE SET stock = items.stock + 5 RETURNING stock`);
  await upsert(a);
  const clients = await crowd(3);
  const release = await hold('DELETE FROM items WHERE id = 1');
  const leader = upsert(b);
  await blocked(1);
  const replies = await inOrder(a, clients, Array(3).fill(upsert));
  await b.cancel();
  await leader;
  await eventually(
    () =>
      direct.value(
        "SELECT count(*) FROM pg_stat_activity WHERE query LIKE '%row is new%' AND wait_event_type = 'Lock'",
      ),
    '1',
  );
  await release();
  expect((await Promise.all(replies)).map(({ column }) => column[0])).toEqual(['0', '5', '10']);
});

stack.throughGateway('fails a prepared statement whose columns have changed', async (stage) => {
  const clients = await stage.crowd(2);
  for (const client of clients) await client.prepare('s', `${ADD} RETURNING *`);
  await stage.a.ok('ALTER TABLE items ADD extra int');
  const { release, replies } = await pileUp(
    stage,
    Array(2).fill((client) => client.run('s')),
    clients,
  );
  await release();
  expect(await codes(replies)).toEqual(['0A000', '0A000']);
  expect(await stockIn(stage)).toBe('11');
});

stack.throughGateway('does not count one that cancels or leaves before it is sent', async (stage) => {
  const { waiters, release, replies } = await pileUp(stage, Array(4).fill(add));
  await waiters[0].cancel();
  expect((await replies[0]).code).toBe('57014');
  waiters[1].vanish();
  replies[1].catch(() => {});
  await eventually(async () => (await hotRow(stack.gateway, stage.database, 'items')).waiting, 2);
  await release();
  expect(await codes(replies.slice(2))).toEqual([undefined, undefined]);
  expect(await stockIn(stage)).toBe('13');
});

stack.throughGateway(
  'stops a blocked statement for a member that cancels, and sends the others again',
  async (stage) => {
    const { waiters, release, replies } = await blockBatch(stage, Array(3).fill(add));
    await waiters[2].cancel();
    expect((await replies[2]).code).toBe('57014');
    await release();
    expect(await codes(replies.slice(0, 2))).toEqual([undefined, undefined]);
    expect(await stockIn(stage)).toBe('12');
  },
);

stack.throughGateway('answers the others when the member whose text was sent leaves', async (stage) => {
  const { waiters, release, replies } = await blockBatch(stage, Array(3).fill(add));
  waiters[2].vanish();
  replies[2].catch(() => {});
  await stage.a.ok('BEGIN', 'ROLLBACK');
  await release();
  expect(await codes(replies.slice(0, 2))).toEqual([undefined, undefined]);
});

stack.throughGateway('tells every member when the outcome is unknown, and sends nothing twice', async (stage) => {
  const { waiters, release, replies } = await blockBatch(stage, Array(3).fill(add));
  await stage.direct.ok("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE wait_event_type = 'Lock'");
  expect(await codes(replies)).toEqual(['08007', '08007', '08007']);
  await release();
  await waiters[0].ok(ADD);
  expect(await stockIn(stage)).toBe('11');
});

stack.throughGateway("applies each client's own time limit", async (stage) => {
  const clients = [await stage.connect({ lock_timeout: '300ms' }), await stage.connect({ statement_timeout: '400ms' })];
  const { release, replies, leader } = await pileUp(stage, [add, add], clients);
  expect(await codes(replies)).toEqual(['55P03', '57014']);
  await release();
  await leader;
  expect(await stockIn(stage)).toBe('11');
});

stack.throughGateway('passes the warning of a cancelled synchronous commit to every member', async (stage) => {
  const { direct } = stage;
  const { waiters, replies } = await blockBatch(stage, Array(2).fill(add));
  const setStandby = async (name: string) => {
    await direct.ok(`ALTER SYSTEM SET synchronous_standby_names = '${name}'`, 'SELECT pg_reload_conf()');
    await eventually(() => direct.value('SHOW synchronous_standby_names'), name);
  };
  await setStandby('absent');
  try {
    await direct.ok("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE state = 'idle in transaction'");
    await eventually(() => direct.value("SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'SyncRep'"), '1');
    await waiters[0].cancel();
    for (const { kinds } of await Promise.all(replies))
      expect(kinds).toEqual(['NoticeResponse', 'CommandComplete', 'ReadyForQuery']);
  } finally {
    await setStandby('');
  }
  expect(await stockIn(stage)).toBe('12');
});

stack.throughGateway('refuses a waiter past the bound, and keeps its connection', async (stage) => {
  const { waiters, release, replies } = await pileUp(stage, Array(13).fill(add));
  expect(await replies[12]).toMatchObject({
    code: '53000',
    errorText: expect.stringContaining('hot-rows.max-waiters is 12'),
  });
  await release();
  await Promise.all(replies);
  await waiters[12].ok(ADD);
});

stack.throughGateway('holds transactions that begin with a hot row in order, without a connection', async (stage) => {
  const { a, b, crowd, blocked, database } = stage;
  const clients = await crowd(10);
  await b.ok('BEGIN', ADD);
  for (const client of clients) await client.ok('BEGIN');
  await a.ok('SELECT 1 FROM items WHERE id = 2 FOR UPDATE');
  const order: number[] = [];
  const acts = clients.map((_, index) => async (client) => {
    const reply = await client.query(index % 2 ? ADD : 'SELECT 1 FROM items WHERE id = 1 FOR UPDATE');
    order.push(index);
    await client.ok(index === 5 ? 'ROLLBACK' : 'COMMIT');
    return reply;
  });
  const replies = await inOrder(a, clients, acts);
  await blocked(2);
  expect((await hotRow(stack.gateway, database, 'items')).waiting).toBe(8);
  await a.ok('SELECT count(*) FROM items');
  await clients[9].cancel();
  expect((await replies[9]).code).toBe('57014');
  await b.ok('COMMIT');
  await Promise.all(replies);
  // Three are on the server at once, which may serve them in any order.
  for (const [place, index] of order.slice(1).entries()) expect(index - place).toBeLessThan(3);
  expect(await stockIn(stage)).toBe('14');
});

stack.throughGateway('never holds a transaction that may have locks', async ({ a, b, crowd, blocked }) => {
  const clients = await crowd(3);
  for (const client of [b, ...clients]) await client.ok('BEGIN');
  await b.ok(ADD);
  const replies = clients.map(add);
  await blocked(2);
  await a.ok('BEGIN', 'UPDATE items SET stock = 1 WHERE id = 2');
  const inside = a.query(ADD);
  await blocked(3);
  await b.ok(ADD);
  for (const client of [a, ...clients]) await client.cancel();
  await Promise.all([inside, ...replies]);
});

stack.throughGateway('does not hold transactions behind those that locked nothing', async ({ crowd }) => {
  for (const client of await crowd(5)) await client.ok('BEGIN', 'UPDATE items SET stock = stock + 1 WHERE id = 99');
});

stack.throughGateway('shows hot rows to admins only', async ({ a }) => {
  await a.ok(ADD);
  expect(await a.value('SELECT count(*) FROM sluice.hot_rows')).toBe('0');
});

stack.withOwnGateway(
  'passes everything through with merging off',
  { set: { 'hot-rows.merging': false } },
  async (stage, gateway) => {
    const clients = await stage.crowd(3);
    const release = await stage.hold(LOCK);
    const replies = clients.map(add);
    await stage.blocked(3);
    await release();
    await Promise.all(replies);
    expect(await hotRow(gateway, stage.database, 'items')).toMatchObject({
      updates: 3,
      reason: 'hot-rows.merging is false',
    });
  },
);

stack.throughGateway('lets a pause end once the waiting increments have run', async (stage) => {
  const take: Act = (client) => client.query('UPDATE items SET stock = stock - 1 WHERE id = 1');
  const { release, replies } = await pileUp(stage, [take, add, add]);
  const paused = stack.gateway.query("CALL sluice.pause('init_warehouse')");
  try {
    const state = "SELECT status_detail AS state FROM hologres.hg_warehouses WHERE status_detail LIKE '%paus%'";
    await eventually(async () => (await stack.gateway.query(state)).length, 1);
    await release();
    await paused;
    expect(await codes(replies)).toEqual([undefined, undefined, undefined]);
  } finally {
    await stack.gateway.query("CALL sluice.resume('init_warehouse')");
  }
});
