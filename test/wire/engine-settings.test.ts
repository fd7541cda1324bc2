import fc from 'fast-check';
import { expect } from 'vitest';
import { setProperties } from '../support/policies.js';
import { POOL_SIZE, useStack } from '../support/stack.js';
import { BOB } from '../support/stage.js';
import { eventually } from '../support/wait.js';

const stack = useStack({
  set: { 'task.max-worker-threads': 6 },
  schema: `
    CREATE TABLE big AS SELECT n FROM generate_series(1, 40000) n;
    ALTER TABLE big SET (parallel_workers = 4);
    GRANT ALL ON big TO bob;
    ANALYZE big, items;
    RESET ROLE;
    GRANT SET ON PARAMETER temp_file_limit TO alice;`,
});

const JOIN = 'SELECT count(*) FROM big x CROSS JOIN big y JOIN items z ON z.id = x.n AND z.stock = y.n';
const SORT = 'SELECT count(*) FROM (SELECT n FROM big ORDER BY md5(n::text) OFFSET 0) s';
const WINDOW = 'SELECT max(m), max(c) FROM (SELECT m, count(*) OVER () c FROM big, md5(n::text) m) s';
const QUEUE_OF_BIG = [
  "CALL hg_create_query_queue('q')",
  "CALL hg_create_classifier('q', 'c')",
  "CALL hg_set_classifier_rule_condition_value('q', 'c', 'read_table', 'big')",
];
const SPILL_FORBIDDEN = '53400';

const setting = (name: string) => `SELECT current_setting('${name}')`;
const planOf = async (client, sql: string) => (await client.ok(`EXPLAIN (COSTS OFF) ${sql}`)).column.join('\n');

stack.throughGateway(
  'join order changes the plan, of a prepared statement too, and for no other client',
  async ({ a, b }) => {
    const prepared = `EXPLAIN (COSTS OFF) EXECUTE s`;
    await a.ok('SET join_reordering_strategy = NONE');
    expect(await planOf(a, JOIN)).toContain('Nested Loop');
    expect(await planOf(b, JOIN)).not.toContain('Nested Loop');
    await b.ok(`PREPARE s AS ${JOIN}`, 'EXECUTE s', 'SET join_reordering_strategy = NONE');
    expect((await b.ok(prepared)).column.join()).toContain('Nested Loop');
    await b.ok('BEGIN', 'SET LOCAL join_reordering_strategy = AUTOMATIC');
    expect((await b.ok(prepared)).column.join()).not.toContain('Nested Loop');
    expect((await b.ok('COMMIT', prepared)).column.join()).toContain('Nested Loop');
    await b.ok('DEALLOCATE ALL', 'RESET ALL', 'SET max_reordered_joins = 3');
    expect([await b.value('SHOW join_collapse_limit'), await b.value('SHOW from_collapse_limit')]).toEqual(['3', '3']);
  },
);

stack.throughGateway(
  'task_concurrency sets the workers of a plan, on any connection',
  async ({ a, b, switchServer }) => {
    await a.ok('SET parallel_setup_cost = 0', 'SET parallel_tuple_cost = 0', 'SET task_concurrency = 4');
    await switchServer();
    expect(await planOf(a, 'SELECT count(*) FROM big')).toContain('Workers Planned: 3');
    expect(await b.value(setting('max_parallel_workers_per_gather'))).toBe('2');
    await a.ok('SET task_concurrency = 1');
    expect(await planOf(a, 'SELECT count(*) FROM big')).not.toContain('Workers');
    expect(await a.value(setting('max_parallel_workers'))).toBe('6');
  },
);

stack.throughGateway("a client's own SET stands, unless it passes a cap", async ({ a }) => {
  const both = async () =>
    (await a.ok("SELECT current_setting('join_collapse_limit'), current_setting('work_mem')")).rows[0];
  await a.ok('SET max_reordered_joins = 3', "SET query_max_memory_per_node = '8MB'");
  await a.ok('BEGIN', 'SELECT 1', 'SET LOCAL join_collapse_limit = 5', "SELECT set_config('work_mem', '1GB', true)");
  expect(await both()).toEqual(['5', '8MB']);
  await a.ok('COMMIT', 'BEGIN');
  await a.extended('SELECT set_config($1, $2, true)', ['work_mem', '1GB']);
  expect(await both()).toEqual(['3', '8MB']);
  await a.ok('COMMIT', 'SET join_collapse_limit = 6', "SET work_mem = '1GB'");
  expect(await both()).toEqual(['6', '8MB']);
  // This makes the gateway read every setting back, its own among them.
  await a.ok("SELECT set_config('app.x', '1', false)", 'RESET query_max_memory_per_node');
  expect(await both()).toEqual(['6', '1GB']);
  await a.ok("SET query_max_memory = '2GB'", 'RESET work_mem', 'RESET join_collapse_limit');
  expect(await both()).toEqual(['3', '4MB']);
  await a.ok("SELECT set_config('app.x', '2', false)", "SET query_max_memory = '2MB'", 'RESET max_reordered_joins');
  expect(await both()).toEqual(['8', '2MB']);
});

stack.withOwnGateway(
  "each statement of a transaction has its own queue's settings, after a restart too",
  { set: { [POOL_SIZE]: 1 } },
  async ({ connect }, gateway) => {
    const admin = await connect({ ...gateway.login });
    await admin.ok(...QUEUE_OF_BIG);
    await setProperties(admin, { query_max_memory_per_node: '16MB' });
    await gateway.restart();
    const [a, b] = [await connect(), await connect()];
    const [inQueue, outside] = [`${setting('work_mem')} FROM big LIMIT 1`, setting('work_mem')];
    await a.prepare('s', inQueue);
    await a.ok('BEGIN', 'SET TRANSACTION ISOLATION LEVEL REPEATABLE READ', 'SAVEPOINT p');
    for (let round = 0; round < 2; round++) {
      expect([...(await a.run('s')).column, await a.value(outside), await a.value(inQueue)]).toEqual([
        '16MB',
        '4MB',
        '16MB',
      ]);
      await a.ok('ROLLBACK TO p');
    }
    await a.ok('COMMIT');
    expect([await b.value(outside), await b.value(inQueue), await a.value(outside)]).toEqual(['4MB', '16MB', '4MB']);
    expect(await b.value(`${setting('work_mem')} FROM items WHERE id = 1`)).toBe('4MB');

    // A queue that changes while its statement waits for a connection.
    const operator = await connect({ ...gateway.login });
    await a.ok('BEGIN', 'SELECT 1');
    const write = b.ok(`INSERT INTO big SELECT 0 FROM big WHERE current_setting('work_mem') = '8MB' LIMIT 1`);
    await eventually(() => operator.value('SELECT max(waiting) FROM sluice.pools'), '1');
    await setProperties(operator, { query_max_memory_per_node: '8MB' });
    await a.ok('COMMIT');
    expect((await write).status).toBe('I');
    expect(await a.value('SELECT count(*) FROM big WHERE n = 0')).toBe('1');
  },
);

stack.throughGateway('spill can be forbidden, to all queries or to those that sort or have a window', async ({ a }) => {
  const outcomes = async () => [await a.error(SORT), await a.error(WINDOW)];
  await a.ok("SET query_max_memory_per_node = '1MB'");
  expect(await outcomes()).toEqual([undefined, undefined]);
  await a.ok('SET spill_order_by = false');
  expect(await outcomes()).toEqual([SPILL_FORBIDDEN, undefined]);
  await a.ok('SET spill_order_by = true', 'SET spill_window_operator = false', `PREPARE w AS ${WINDOW}`);
  expect([...(await outcomes()), await a.error('EXECUTE w')]).toEqual([undefined, SPILL_FORBIDDEN, SPILL_FORBIDDEN]);
  await a.ok('SET spill_enabled = false');
  expect(await outcomes()).toEqual([SPILL_FORBIDDEN, SPILL_FORBIDDEN]);
  await a.ok("SET maintenance_work_mem = '1MB'", 'CREATE INDEX ON big (md5(n::text))', 'VACUUM big');
});

stack.throughGateway('without the right to limit spill, a statement runs and its client is told', async (stage) => {
  const [a, bob] = [stage.a, await stage.connect(BOB)];
  await bob.ok("SET query_max_memory_per_node = '1MB'", 'SET spill_enabled = false');
  expect((await bob.ok(SORT)).field('NoticeResponse', 'M')).toContain('role "bob" may not set temp_file_limit');
  expect((await bob.ok(SORT)).kinds).not.toContain('NoticeResponse');
  await a.ok(
    'SET spill_enabled = false',
    'BEGIN',
    'SET LOCAL ROLE clerk',
    'SELECT 1',
    'SET LOCAL spill_enabled = true',
    'SELECT 1',
    'COMMIT',
  );
  await stage.direct.ok('REVOKE SET ON PARAMETER temp_file_limit FROM alice');
  expect([await stage.b.value(setting('temp_file_limit')), await a.value(setting('temp_file_limit'))]).toEqual([
    '-1',
    '-1',
  ]);
});

const OWN = { work_mem: ['2MB', '64MB'], join_collapse_limit: ['5'] };
const PROPERTIES = { query_max_memory_per_node: ['1MB', '6MB'], max_reordered_joins: ['2', '3'] };
const ACTIONS = [
  ...Object.entries({ ...OWN, ...PROPERTIES }).flatMap(([name, values]) =>
    [...values, undefined].map((value) => ({ name, value })),
  ),
  ...['BEGIN', 'BEGIN', 'COMMIT', 'COMMIT', 'RESET ALL', "SELECT set_config('app.x', 'y', false)"].map((sql) => ({
    sql,
  })),
  ...['big', 'items'].flatMap((table) => ['query', 'extended', 'query'].map((send) => ({ table, send }))),
];

/** What the rules give a client that has set `chosen`. The queue of `big` has 8MB and 4 joins. */
function expectedSettings(chosen: Record<string, string | undefined>, table: string) {
  const read = (name: string, unset: number) => (chosen[name] ? Number.parseInt(chosen[name], 10) : unset);
  const cap = Math.min(read('query_max_memory_per_node', Infinity), table === 'big' ? 8 : Infinity);
  const memory = Math.min(cap, read('work_mem', cap < Infinity ? cap : 4));
  return { cap, memory, joins: read('join_collapse_limit', read('max_reordered_joins', table === 'big' ? 4 : 8)) };
}

for (const mode of ['transaction', 'session']) {
  stack.withOwnGateway(
    `random clients each see their own settings, in ${mode} mode`,
    { set: { 'warehouse.init_warehouse.pool-mode': mode, [POOL_SIZE]: 3 } },
    async ({ connect }, gateway) => {
      const admin = await connect({ ...gateway.login });
      await admin.ok(...QUEUE_OF_BIG);
      await setProperties(admin, { query_max_memory_per_node: '8MB', max_reordered_joins: 4 });
      const clients = [];
      while (clients.length < 3) clients.push({ client: await connect(), chosen: {}, touched: undefined, history: [] });
      const numRuns = 300 * Number(process.env.SLUICE_TEST_SEEDS ?? 1);
      for (const [index, action] of fc.sample(fc.tuple(fc.nat(2), fc.constantFrom(...ACTIONS)), { seed: 7, numRuns })) {
        const state = clients[index];
        const { client, chosen, touched, history } = state;
        const { sql, name, value, table, send } = action;
        history.push(JSON.stringify(action));
        if (sql) await client.ok(sql);
        if (name) await client.ok(value ? `SET ${name} = '${value}'` : `RESET ${name}`);
        for (const each of sql === 'RESET ALL' ? Object.keys(chosen) : name ? [name] : []) {
          chosen[each] = value;
          touched?.add(each);
        }
        if (sql === 'BEGIN') state.touched ??= new Set();
        if (sql === 'COMMIT') state.touched = undefined;
        if (!table) continue;
        const { rows } = await client[send](
          `${setting('work_mem')}, (${setting('join_collapse_limit')}) FROM ${table} LIMIT 1`,
        );
        const [memory, joins] = rows[0].map((shown: string) => Number.parseInt(shown, 10));
        const { cap, ...expected } = expectedSettings(chosen, table);
        const story = history.slice(-14).join('\n');
        // What a transaction has set itself is only capped until it ends.
        expect(memory, story).toBeLessThanOrEqual(cap);
        if (!touched?.has('work_mem')) expect(memory, story).toBe(expected.memory);
        if (!touched?.has('join_collapse_limit')) expect(joins, story).toBe(expected.joins);
      }
    },
  );
}

stack.withOwnGateway(
  'a connection is set up once for a property, and never without one',
  { set: { [POOL_SIZE]: 1 } },
  async ({ connect, direct }) => {
    await direct.ok("ALTER ROLE bob SET log_statement = 'all'");
    const bob = await connect(BOB);
    const setUpsIn = async (...texts: string[]) => {
      const before = stack.server.log().length;
      await bob.ok(...texts);
      return (
        stack.server
          .log()
          .slice(before)
          .match(/max_parallel_workers_per_gather|DISCARD PLANS/g) ?? []
      );
    };
    const work = [
      SORT,
      'UPDATE items SET name = name WHERE id = 1',
      'BEGIN',
      "SET LOCAL lock_timeout = '9s'",
      SORT,
      'COMMIT',
    ];
    expect(await setUpsIn(...work)).toEqual([]);
    // Now and then the gateway reads the catalog on the same connection, which takes the setting off.
    expect((await setUpsIn('SET task_concurrency = 1', SORT)).slice(0, 2)).toEqual([
      'max_parallel_workers_per_gather',
      'DISCARD PLANS',
    ]);
    await eventually(() => setUpsIn(...work), []);
  },
);
