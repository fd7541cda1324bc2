import { expect } from 'vitest';
import { functionCall } from '../support/messages.js';
import { POOL_SIZE, useStack } from '../support/stack.js';
import type { Stage } from '../support/stage.js';
import { eventually } from '../support/wait.js';

const { sameAsDirect } = useStack({
  set: { [POOL_SIZE]: 2 },
  schema: 'CREATE SEQUENCE counter; CREATE TABLE orders (id serial PRIMARY KEY, n int)',
});
const ADVISORY_LOCKS = "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory'";

/** Takes both connections of the pool at once, which works only if no client is pinned, and asks each. */
async function askWholePool({ connect }: Stage, sql: string): Promise<unknown[]> {
  const clients = [await connect(), await connect()];
  const answers = [];
  for (const client of clients) answers.push((await client.ok('BEGIN', sql)).column[0]);
  for (const client of clients) await client.ok('COMMIT');
  return answers;
}

const STATES = {
  'an advisory lock': {
    make: 'SELECT pg_advisory_lock(7)',
    count: `${ADVISORY_LOCKS} AND pid = pg_backend_pid()`,
    drop: 'SELECT pg_advisory_unlock(7)',
  },
  'a temporary table': {
    make: 'CREATE TEMP TABLE mine AS SELECT 1',
    count: "SELECT count(to_regclass('mine'))",
    drop: 'DROP TABLE mine',
  },
  'a temporary table made in a DO block': {
    make: "DO $$ BEGIN EXECUTE 'CREATE TEMP TABLE mine ()'; END $$",
    count: "SELECT count(to_regclass('mine'))",
    drop: 'DISCARD TEMP',
  },
  'a temporary function': {
    make: "CREATE FUNCTION pg_temp.mine() RETURNS int LANGUAGE sql AS 'SELECT 1'",
    count: "SELECT count(*) FROM pg_proc WHERE proname = 'mine' AND pronamespace = pg_my_temp_schema()",
    drop: 'DROP FUNCTION pg_temp.mine',
  },
  LISTEN: { make: 'LISTEN news', count: 'SELECT count(*) FROM pg_listening_channels()', drop: 'UNLISTEN *' },
  'a held cursor': {
    make: 'DECLARE mine CURSOR WITH HOLD FOR SELECT 1',
    count: "SELECT count(*) FROM pg_cursors WHERE name = 'mine'",
    drop: 'CLOSE mine',
  },
};

for (const [state, { make, count, drop }] of Object.entries(STATES)) {
  sameAsDirect(`${state} pins its client while it lasts, and no longer`, async (stage) => {
    const { a, b } = stage;
    for (const end of [() => a.ok(drop), () => a.ok('DISCARD ALL'), async () => a.vanish()]) {
      await a.ok(make);
      expect((await b.ok('BEGIN', count)).column).toEqual(['0']);
      expect(await a.value(count)).toBe('1');
      await b.ok('COMMIT');
      await end();
      expect(await askWholePool(stage, count)).toEqual(['0', '0']);
    }
  });
}

sameAsDirect('an advisory lock outlives a failed transaction, and goes with its client', async ({ a, b, direct }) => {
  await a.query('SELECT pg_advisory_lock(7); SELECT 1/0');
  expect(await b.value('SELECT pg_try_advisory_lock(7)')).toBe('f');
  await a.end();
  await eventually(() => direct.value(ADVISORY_LOCKS), '0');
});

sameAsDirect('a temporary table hides the real one from point reads of its client', async ({ a, b }) => {
  const read = 'SELECT name FROM items WHERE id = 1';
  await a.ok(read, read, "CREATE TEMP TABLE items AS SELECT 1 AS id, 'temporary' AS name");
  expect(await b.value(read)).toBe('item 1');
  expect(await a.value(read)).toBe('temporary');
});

sameAsDirect('a held cursor is read across transactions', async ({ a, b }) => {
  await a.ok('BEGIN', 'DECLARE c CURSOR WITH HOLD FOR SELECT id FROM items ORDER BY id', 'FETCH 2 c', 'COMMIT');
  expect(await b.error('FETCH c')).toBe('34000');
  expect((await a.ok('FETCH 2 c')).column).toEqual(['3', '4']);
});

sameAsDirect('notifications reach an idle listener, and only it', async ({ a, b, direct }) => {
  await a.ok('LISTEN news');
  await b.ok("NOTIFY news, 'first'");
  expect((await a.until('NotificationResponse')).all('NotificationResponse')).toEqual([['news', 'first']]);
  await direct.ok("NOTIFY news, 'second'");
  await a.until('NotificationResponse');
  expect((await a.ok("NOTIFY news, 'own'")).all('NotificationResponse')).toEqual([['news', 'own']]);
  expect((await b.ok('SELECT 1')).kinds).not.toContain('NotificationResponse');
});

sameAsDirect('notices go to the client whose statement raised them', async ({ a, b }) => {
  expect((await a.ok("DO $$ BEGIN RAISE NOTICE 'hello'; END $$")).field('NoticeResponse', 'M')).toBe('hello');
  expect((await b.ok('SELECT 1')).kinds).not.toContain('NoticeResponse');
});

sameAsDirect("currval and lastval never give another client's value", async ({ a, b }) => {
  await a.ok("SELECT nextval('counter')", 'INSERT INTO orders (n) VALUES (1)');
  for (const sql of ["SELECT currval('counter')", "SELECT currval('orders_id_seq')", 'SELECT lastval()']) {
    expect(await b.error(sql)).toBe('55000');
  }
});

sameAsDirect("currval and lastval give the client's own value in its transaction", async ({ a, b }) => {
  await a.ok('BEGIN', 'INSERT INTO orders (n) VALUES (1)');
  await b.ok('INSERT INTO orders (n) VALUES (2)');
  expect((await a.ok("SELECT currval('orders_id_seq'), lastval()")).rows).toEqual([['1', '1']]);
});

sameAsDirect('lastval right after an autocommit INSERT gives its value', async ({ a }) => {
  for (const id of ['1', '2']) {
    expect((await a.ok('INSERT INTO orders (n) VALUES (1)', 'SELECT lastval()')).column).toEqual([id]);
  }
});

sameAsDirect('a seed given to random holds for its client', async ({ a, b }) => {
  const draw = async () => (await a.ok('SELECT random()')).column;
  await a.ok('SELECT setseed(0.5)');
  const first = await draw();
  await a.ok('SELECT setseed(0.5)');
  await b.ok('SELECT random() < 2');
  expect(await draw()).toEqual(first);
});

sameAsDirect('large objects work through FunctionCall', async ({ a, direct }) => {
  const call = async (name: string, ...args: string[]) => {
    const oid = Number(await direct.value(`SELECT '${name}'::regproc::oid`));
    return a.ask(functionCall(oid, args));
  };
  expect((await call('lo_create', '4242')).status).toBe('I');
  await a.ok('BEGIN');
  expect((await call('lo_open', '4242', '393216')).status).toBe('T');
  await call('lowrite', '0', 'hello');
  await a.ok('COMMIT');
  expect((await call('loread', '0', '5')).code).toBe('42704');
  expect(await a.value("SELECT convert_from(lo_get(4242), 'UTF8')")).toBe('hello');
});

sameAsDirect('set_config through FunctionCall reaches no other client', async (stage) => {
  const oid = Number(await stage.direct.value("SELECT 'set_config'::regproc::oid"));
  await stage.a.ask(functionCall(oid, ['work_mem', '5MB', 'false']));
  expect(await stage.b.value('SHOW work_mem')).toBe('4MB');
  expect(await stage.a.value('SHOW work_mem')).toBe('5MB');
});
