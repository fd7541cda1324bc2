import { expect } from 'vitest';
import type { MysqlClient } from '../../support/mysql/client.js';
import * as wire from '../../support/mysql/commands.js';
import { useStack } from '../../support/mysql/stack.js';
import type { Stage } from '../../support/mysql/stage.js';
import { eventually } from '../../support/wait.js';

const stack = useStack({
  schema: `CREATE TABLE others (id int PRIMARY KEY, name longtext);
    INSERT INTO others VALUES (1, 'other 1'), (2, repeat('x', 1500000));`,
});
const { inBothFramings, sameAsDirect, throughGateway } = stack;

const ITEM = 'SELECT name FROM items WHERE id = ';
const OTHER = 'SELECT name FROM others WHERE id = ';
const LOCK_ITEMS = 'LOCK TABLES items WRITE';

async function crowd({ connect }: Stage, size: number): Promise<MysqlClient[]> {
  const clients: MysqlClient[] = [];
  while (clients.length < size) clients.push(await connect());
  return clients;
}

/** A read enters a pipeline only once its shape has been planned. */
async function plan(client: MysqlClient, ...reads: (wire.Command | string)[]): Promise<void> {
  for (const read of reads) await client.ask(read);
}

async function pipelines({ database }: Stage): Promise<number> {
  const pools = await stack.gateway.mysql.query(`SELECT pipelines FROM sluice.pools WHERE datname = '${database}'`);
  return pools.reduce((sum, pool) => sum + Number(pool.pipelines), 0);
}

throughGateway('many clients get their own rows, by text and by prepared statement', async (stage) => {
  const clients = await crowd(stage, 30);
  const sql = 'SELECT name, ? FROM items WHERE id = ?';
  await Promise.all(
    clients.map(async (client, number) => {
      const statement = await client.prepare(sql);
      for (let round = 0; round < 8; round++) {
        const id = (number + round) % 6;
        const mark = `${number}/${round}`;
        const expected = id === 0 ? [] : [[`item ${id}`, mark]];
        expect(await client.rows(`SELECT name, '${mark}' FROM items WHERE id = ${id}`)).toEqual(expected);
        expect(await client.rows(wire.execute(statement, [mark, id], { omitTypes: round > 0 }))).toEqual(expected);
      }
    }),
  );
});

sameAsDirect('reads run under the settings of their own clients', async ({ a, b }) => {
  await a.ok("SET time_zone = '+02:00'");
  const sql = 'SELECT from_unixtime(stock) FROM items WHERE id = 1';
  for (let round = 0; round < 3; round++) {
    expect(await Promise.all([a.value(sql), b.value(sql)])).toEqual(['1970-01-01 02:00:10', '1970-01-01 00:00:10']);
  }
});

throughGateway('a locked table holds up no read of another, even when its readers fill the pool', async (stage) => {
  const { a, b, hold } = stage;
  const waiters = await crowd(stage, 8);
  const statement = await b.prepare(`${OTHER}?`);
  await plan(a, `${ITEM}1`, `${OTHER}1`, wire.execute(statement, [1]));
  const release = await hold(LOCK_ITEMS);
  for (const waiter of waiters) waiter.send(`${ITEM}2`);
  // The first of these enter the pipeline behind the reads that wait.
  for (let round = 0; round < 20; round++) {
    const names = await Promise.all([a.value(`${OTHER}1`), b.value(wire.execute(statement, [1]))]);
    expect(names).toEqual(['other 1', 'other 1']);
  }
  await eventually(() => pipelines(stage), 1);
  await release();
  for (const waiter of waiters) expect((await waiter.read()).rows).toEqual([['item 2']]);
  await eventually(() => pipelines(stage), 0);
});

throughGateway('KILL QUERY ends a waiting read, and no other', async (stage) => {
  const { a, b, connect, hold } = stage;
  const killer = await connect();
  await plan(a, `${ITEM}1`);
  const release = await hold(LOCK_ITEMS);
  a.send(`${ITEM}1`);
  b.send(`${ITEM}2`);
  const active = `SELECT pid FROM hg_stat_activity WHERE state = 'active' AND pid IN (${a.pid}, ${b.pid})`;
  await eventually(async () => (await stack.gateway.mysql.query(active)).length, 2);
  const reply = a.read();
  let isOver = false;
  void reply.finally(() => {
    isOver = true;
  });
  // As on a server, a KILL that comes before its statement has begun there is dropped.
  await eventually(() => killer.ok(`KILL QUERY ${a.pid}`).then(() => isOver), true);
  expect((await reply).code).toBe(1317);
  await release();
  expect((await b.read()).rows).toEqual([['item 2']]);
  expect(await a.value(`${ITEM}3`)).toBe('item 3');
  await eventually(() => pipelines(stage), 0);
});

inBothFramings('errors and warnings are exact, and reach no other client', async ({ a, b }) => {
  const warns = 'SELECT name + 1 FROM items WHERE id = 1';
  const fails = 'SELECT stock + 9223372036854775807 FROM items WHERE id = 1';
  for (const sql of [warns, fails]) {
    for (const read of [sql, wire.execute(await a.prepare(sql))]) {
      await plan(a, read);
      await Promise.all([a.ask(read), b.ok(`${ITEM}1`)]);
      expect((await b.ok('SELECT 1')).end.warnings).toBe(0);
      expect(await b.rows('SHOW WARNINGS')).toEqual([]);
      expect(await a.rows('SHOW WARNINGS')).toHaveLength(1);
      await a.ok(`${ITEM}1`);
      expect(await a.rows('SHOW WARNINGS')).toEqual([]);
    }
  }
});

sameAsDirect('FOUND_ROWS() and ROW_COUNT() follow a read', async ({ a }) => {
  const counting = 'SELECT SQL_CALC_FOUND_ROWS name FROM items WHERE id = 1 LIMIT 1, 1';
  for (const read of [`${ITEM}1`, `${ITEM}9`, counting, counting]) await a.ok(read, 'SELECT found_rows(), row_count()');
});

sameAsDirect('a reply too long for a pipeline comes whole', async ({ a, b }) => {
  await plan(a, `${OTHER}1`);
  const [long, short] = await Promise.all([a.value(`${OTHER}2`), b.value(`${OTHER}1`)]);
  expect([long?.length, short]).toEqual([1_500_000, 'other 1']);
});

sameAsDirect('reads follow changes to their table that the gateway has not seen', async ({ a, direct }) => {
  const sql = 'SELECT * FROM items WHERE id = 1';
  const reads = [sql, wire.execute(await a.prepare(sql))];
  await plan(a, ...reads, ...reads);
  for (const [change, row] of [
    ["ADD colour varchar(9) DEFAULT 'red'", ['1', 'item 1', '10', 'red']],
    ['MODIFY stock decimal(5, 1)', ['1', 'item 1', '10.0', 'red']],
    ['DROP name', ['1', '10.0', 'red']],
  ] as const) {
    await direct.ok(`ALTER TABLE items ${change}`);
    for (const read of reads) expect(await a.rows(read)).toEqual([row]);
  }
  await direct.ok('DROP TABLE items');
  for (const read of reads) expect(await a.code(read)).toBe(1146);
});

sameAsDirect("one client's parameter types do not convert another's values", async ({ a, b }) => {
  for (const from of ['', 'FROM items WHERE id = 1']) {
    const [ofA, ofB] = [await a.prepare(`SELECT ? ${from}`), await b.prepare(`SELECT ? ${from}`)];
    for (let round = 0; round < 3; round++) {
      expect(await a.value(wire.execute(ofA, [7]))).toBe('7');
      expect(await b.value(wire.execute(ofB, ['007']))).toBe('007');
    }
  }
});

sameAsDirect("one client's settings are not built into another's statement", async ({ a, b }) => {
  await a.ok(
    "SET time_zone = '+02:00', div_precision_increment = 1, lc_time_names = 'de_DE', group_concat_max_len = 4",
  );
  const values = "stock / 3, monthname('2020-03-01'), from_unixtime(0), TIMESTAMP '2020-01-01 00:00:00'";
  for (const sql of [`SELECT ${values} FROM items WHERE id = 1`, 'SELECT group_concat(id) FROM items']) {
    const [ofB, ofA] = [await b.prepare(sql), await a.prepare(sql)];
    for (let round = 0; round < 2; round++) {
      await a.ok(wire.execute(ofA));
      await b.ok(wire.execute(ofB));
    }
  }
});

throughGateway('reads outlive the loss of their pipeline', async (stage) => {
  const { a, b, direct, database, hold, running, widenPool } = stage;
  await widenPool();
  const statement = await b.prepare(`${ITEM}?`);
  await plan(a, `${ITEM}1`);
  await plan(b, wire.execute(statement, [1]));
  const release = await hold(LOCK_ITEMS);
  a.send(`${ITEM}1`);
  // The pipeline stalls, and the read goes to a second connection.
  await running(2);
  const waiting = `SELECT id FROM information_schema.processlist WHERE db = '${database}' AND info LIKE 'SELECT name%'`;
  const [own] = await stack.gateway.mysql.query(`SELECT server_pid FROM hg_stat_activity WHERE pid = ${a.pid}`);
  for (const id of (await direct.ok(waiting)).column) if (id !== `${own?.server_pid}`) await direct.ok(`KILL ${id}`);
  await eventually(() => pipelines(stage), 0);
  await release();
  expect((await a.read()).rows).toEqual([['item 1']]);
  expect(await b.value(wire.execute(statement, [2]))).toBe('item 2');
});

throughGateway('every read is answered when the server crashes', async (stage) => {
  await stage.widenPool();
  const clients = await crowd(stage, 10);
  let answered = 0;
  const readers = clients.map(async (client, number) => {
    const id = 1 + (number % 5);
    for (; ; answered++) {
      const reply = await client.offRecord(() => client.ask(`${ITEM}${id}`));
      if (reply.error) return;
      expect(reply.rows).toEqual([[`item ${id}`]]);
    }
  });
  await eventually(() => answered > 100, true);
  await stack.server.kill();
  await Promise.all(readers);
  await eventually(() => pipelines(stage), 0);
});
