import { expect } from 'vitest';
import { reaches } from '../support/activity.js';
import { POOL_SIZE, useStack } from '../support/stack.js';
import { BOB } from '../support/stage.js';
import type { WireClient } from '../support/wire-client.js';

const { sameAsDirect, throughGateway } = useStack({
  set: { [POOL_SIZE]: 20 },
  schema: `CREATE TABLE others (id int PRIMARY KEY, at timestamptz DEFAULT now()); INSERT INTO others VALUES (1);
    CREATE TABLE parents (id int PRIMARY KEY); CREATE TABLE children () INHERITS (parents);
    INSERT INTO parents VALUES (1); INSERT INTO children VALUES (1);`,
});
const READ = 'SELECT name FROM items WHERE id = 1';
const READ_OTHER = 'SELECT id FROM others WHERE id = 1';
const LOCK_ITEMS = 'LOCK TABLE items';

async function expectOthersRead(clients: WireClient[]): Promise<void> {
  expect(await Promise.all(clients.map((client) => client.value(READ_OTHER)))).toEqual(clients.map(() => '1'));
}

throughGateway('point reads of many clients share few server connections', async (stage) => {
  const clients = await stage.crowd(30);
  await stage.a.ok(READ, READ);
  const reads = clients.map(async (client, index) => {
    for (let round = 0; round < 50; round++) {
      const id = 1 + ((index + round) % 5);
      expect(await client.value(`SELECT name FROM items WHERE id = ${id}`)).toBe(`item ${id}`);
    }
  });
  await Promise.all(reads);
  const used = "SELECT count(*) FROM pg_stat_activity WHERE usename = 'alice' AND query LIKE '%FROM items%'";
  expect(Number(await stage.direct.value(used))).toBeLessThan(20);
});

sameAsDirect('a point read blocked by a table lock holds up no read of another table', async (stage) => {
  const { a, hold, blocked } = stage;
  const neighbours = await stage.crowd(8);
  await a.ok(READ, READ_OTHER);
  const release = await hold(LOCK_ITEMS);
  const stuck = a.value(READ);
  await expectOthersRead(neighbours);
  await blocked(1);
  await expectOthersRead(neighbours);
  await release();
  expect(await stuck).toBe('item 1');
});

throughGateway('cancelling a blocked point read touches no neighbour', async (stage) => {
  const { a, hold, blocked } = stage;
  const neighbours = await stage.crowd(6);
  await a.ok(READ, READ);
  const release = await hold(LOCK_ITEMS);
  const first = a.error(READ);
  await blocked(1);
  const behind = neighbours.map((client) => client.query(READ));
  await a.cancel();
  expect(await first).toBe('57014');
  await release();
  for (const reply of await Promise.all(behind)) expect(reply.column).toEqual(['item 1']);
});

throughGateway('cancelling a point read behind a blocked one leaves that one alone', async (stage) => {
  const { a, b, hold, blocked, endpoint } = stage;
  await a.ok(READ, READ);
  const release = await hold(LOCK_ITEMS);
  const first = a.value(READ);
  await blocked(1);
  const second = b.error(READ);
  await reaches(endpoint, b, 'running');
  await b.cancel();
  expect(await second).toBe('57014');
  await release();
  expect(await first).toBe('item 1');
});

throughGateway('blocked point reads each time out counted from their own arrival', async (stage) => {
  const timeoutMs = 1000;
  const clients = await stage.crowd(12);
  for (const client of clients) await client.ok(`SET statement_timeout = ${timeoutMs}`, READ);
  await stage.hold(LOCK_ITEMS);
  const start = performance.now();
  expect(await Promise.all(clients.map((client) => client.error(READ)))).toEqual(clients.map(() => '57014'));
  // Stacked on two pipelines, the timeouts would add up to six.
  expect(performance.now() - start).toBeLessThan(3 * timeoutMs);
});

sameAsDirect('a locking read waits for its row, and plain reads of that row pass it', async (stage) => {
  const { a, hold, blocked } = stage;
  const neighbours = await stage.crowd(6);
  await a.ok(`${READ} FOR UPDATE`, READ);
  const release = await hold("UPDATE items SET name = 'new' WHERE id = 1");
  const locking = a.value(`${READ} FOR UPDATE`);
  await blocked(1);
  for (const client of neighbours) expect(await client.value(READ)).toBe('item 1');
  await release();
  expect(await locking).toBe('new');
});

sameAsDirect('a read with a volatile function runs exactly once, even behind a blocked read', async (stage) => {
  const { a, b, hold, blocked } = stage;
  const counting = "SELECT nextval('counter') FROM others WHERE id = 1";
  await a.ok('CREATE SEQUENCE counter', READ, counting);
  const release = await hold(LOCK_ITEMS);
  const stuck = a.value(READ);
  await blocked(1);
  expect(await b.value(counting)).toBe('2');
  await release();
  await stuck;
  expect(await b.value(counting)).toBe('3');
});

sameAsDirect('a key of an inheritance parent can find several rows', async ({ a }) => {
  for (let round = 0; round < 2; round++) {
    expect((await a.ok('SELECT id FROM parents WHERE id = 1')).rows).toHaveLength(2);
    expect((await a.ok('UPDATE parents SET id = 1 WHERE id = 1')).tags).toEqual(['UPDATE 2']);
  }
});

throughGateway('only a statement on one row of one ordinary table is a fixed plan', async ({ a }) => {
  const isFixed = async (sql: string) => (await a.ok(`EXPLAIN ${sql}`)).column.includes('Fixed Plan');
  for (const sql of [
    READ,
    'UPDATE items SET stock = stock - 1 WHERE id = 1 AND stock > 0',
    'DELETE FROM items WHERE id = 1',
    "INSERT INTO items VALUES (1, 'x') ON CONFLICT (id) DO UPDATE SET name = excluded.name",
  ]) {
    expect(await isFixed(sql), sql).toBe(true);
  }
  for (const sql of [
    'SELECT id FROM parents WHERE id = 1',
    "SELECT id FROM items WHERE name = 'item 1'",
    'SELECT id FROM items WHERE id = 1 OR id = 2',
    'SELECT id FROM items WHERE id = (SELECT 1)',
    'SELECT pg_sleep(1) FROM items WHERE id = 1',
    "INSERT INTO items VALUES (6, 'x'), (7, 'y')",
  ]) {
    expect(await isFixed(sql), sql).toBe(false);
  }
});

sameAsDirect('two spellings of one key find the same row', async ({ a, direct }) => {
  await direct.ok('CREATE EXTENSION citext');
  await a.ok("CREATE TABLE pages (path citext PRIMARY KEY, hits int); INSERT INTO pages VALUES ('Home', 0)");
  for (const [index, path] of ['HOME', 'home', 'Home'].entries()) {
    await a.ok(`UPDATE pages SET hits = hits + 1 WHERE path = '${path}'`);
    expect(await a.value("SELECT hits FROM pages WHERE path = 'hOME'")).toBe(`${index + 1}`);
  }
});

sameAsDirect('a point read follows changes to its table made behind the gateway', async ({ a, direct }) => {
  const read = 'SELECT * FROM items WHERE id = 1';
  for (const [change, rows] of [
    ['', [['1', 'item 1', '10']]],
    ["ALTER TABLE items ADD colour text DEFAULT 'red'", [['1', 'item 1', '10', 'red']]],
    ['ALTER TABLE items DROP name, DROP colour', [['1', '10']]],
    ['ALTER TABLE items RENAME stock TO amount', [['1', '10']]],
    ['ALTER TABLE items ALTER id TYPE numeric(3, 1)', [['1.0', '10']]],
    ['ALTER TABLE items DROP CONSTRAINT items_pkey; UPDATE items SET id = 1', Array(5).fill(['1.0', '10'])],
  ] as const) {
    await direct.ok(change);
    for (let round = 0; round < 3; round++) expect((await a.ok(read)).rows).toEqual(rows);
    expect((await a.extended(read)).rows).toEqual(rows);
  }
  await direct.ok('DROP TABLE items');
  expect(await a.error(read)).toBe('42P01');
});

sameAsDirect("'now' does not freeze", async ({ a, direct }) => {
  for (let round = 0; round < 8; round++) {
    await direct.ok('UPDATE others SET at = clock_timestamp()');
    expect(await a.value("SELECT id FROM others WHERE id = 1 AND at < 'now'")).toBe('1');
    expect(await a.value("SELECT at < timestamptz 'now' FROM others WHERE id = 1")).toBe('t');
    expect((await a.extended("SELECT at < 'now' FROM others WHERE id = $1", ['1'])).column).toEqual(['t']);
  }
});

sameAsDirect("a point read uses its own client's search path, time zone and account", async (stage) => {
  const { a, b, connect } = stage;
  await a.ok(
    'CREATE SCHEMA s; CREATE TABLE s.items (LIKE items INCLUDING ALL)',
    "INSERT INTO s.items VALUES (1, 'in s')",
  );
  await a.ok("UPDATE others SET at = '2020-01-01'", 'SET search_path = s, public', "SET TimeZone = 'Asia/Tokyo'");
  const bob = await connect(BOB);
  const readTime = 'SELECT at FROM others WHERE id = 1';
  for (let round = 0; round < 3; round++) {
    expect(await Promise.all([a.value(READ), b.value(READ)])).toEqual(['in s', 'item 1']);
    expect(await Promise.all([a.value(readTime), b.value(readTime), bob.error(readTime)])).toEqual([
      '2020-01-01 09:00:00+09',
      '2020-01-01 00:00:00+00',
      '42501',
    ]);
  }
});

sameAsDirect("row security sees each client's own setting", async ({ a, connect }) => {
  await a.ok('ALTER TABLE items ENABLE ROW LEVEL SECURITY');
  await a.ok("CREATE POLICY own ON items USING (id = current_setting('app.tenant')::int)");
  const tenants = [await connect({ ...BOB, options: '-c app.tenant=1' }), await connect(BOB)];
  await tenants[1]?.ok('SET app.tenant = 2');
  for (let round = 0; round < 3; round++) {
    expect(await Promise.all(tenants.map((tenant) => tenant.value(READ)))).toEqual(['item 1', undefined]);
  }
});

sameAsDirect('concurrent point writes are each applied once', async (stage) => {
  const clients = await stage.crowd(10);
  const writes = clients.map(async (client) => {
    for (let round = 0; round < 20; round++) await client.ok('UPDATE items SET stock = stock + 1 WHERE id = 1');
  });
  await Promise.all(writes);
  expect(await stage.a.value('SELECT stock FROM items WHERE id = 1')).toBe('210');
});
