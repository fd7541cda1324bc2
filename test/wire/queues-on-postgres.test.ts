import { afterEach, expect } from 'vitest';
import { reaches } from '../support/activity.js';
import { COPY_DONE, copyData, query } from '../support/messages.js';
import { POOL_SIZE, useStack } from '../support/stack.js';
import { GATE } from '../support/stage.js';
import { eventually } from '../support/wait.js';

const stack = useStack({ set: { [POOL_SIZE]: 20 }, schema: 'CREATE VIEW recent AS TABLE notes' });
const { throughGateway } = stack;

async function queue(concurrency: number, size: number, condition: string, value: string): Promise<void> {
  await stack.gateway.query(`CALL hg_create_query_queue('q', ${concurrency}, ${size})`);
  await stack.gateway.query("CALL hg_create_classifier('q', 'c')");
  await stack.gateway.query("CALL hg_set_classifier_rule_condition_value('q', 'c', $1, $2)", [condition, value]);
}
afterEach(() => stack.gateway.query("CALL hg_drop_query_queue('q')"));

throughGateway('with a queue of 2 the server never runs 3', async ({ crowd, direct }) => {
  await queue(2, -1, 'user_name', 'alice');
  await direct.ok('CREATE TABLE spans (during tstzrange); GRANT ALL ON spans TO alice');
  const span = 'INSERT INTO spans SELECT tstzrange(statement_timestamp(), clock_timestamp()) FROM pg_sleep(0.01)';
  const work = (await crowd(10)).map(async (client) => {
    for (let round = 0; round < 3; round++) {
      await client.ok(span, 'BEGIN', span, 'COMMIT');
      await client.extended(span);
    }
  });
  await Promise.all(work);
  const overlap = 'SELECT count(*), max((SELECT count(*) FROM spans o WHERE o.during @> lower(s.during))) FROM spans s';
  expect((await direct.ok(overlap)).rows).toEqual([['90', '2']]);
});

throughGateway('waiters hold no server connection, and point reads pass them', async (stage) => {
  await queue(2, 10, 'user_name', 'alice');
  const release = await stage.hold();
  const clients = await stage.crowd(12);
  for (const [index, client] of clients.entries()) {
    client.send(query(`SELECT ${GATE}`));
    await (index < 2 ? stage.blocked(index + 1) : reaches(stage.endpoint, client, 'queued'));
  }
  expect(await stage.a.error('SELECT count(*) FROM items')).toBe('53000');
  expect(await stage.a.value('SELECT name FROM items WHERE id = 1')).toBe('item 1');
  const connections = await stage.direct.value("SELECT count(*) FROM pg_stat_activity WHERE usename = 'alice'");
  expect(Number(connections)).toBeLessThan(10);
  await stage.blocked(2);
  await release();
  for (const client of clients) expect((await client.ready()).tags).toEqual(['SELECT 1']);
});

throughGateway('the slot of a client that vanished counts until the server stops', async (stage) => {
  const { a, b, hold, blocked } = stage;
  await a.ok(`CREATE FUNCTION stubborn() RETURNS void LANGUAGE plpgsql AS $$ DECLARE cancelled bool; BEGIN
    LOOP BEGIN
      IF cancelled THEN PERFORM pg_advisory_lock(2); ELSE PERFORM ${GATE}; END IF;
      RETURN;
    EXCEPTION WHEN query_canceled THEN cancelled := true; END; END LOOP; END $$`);
  await queue(1, -1, 'user_name', 'alice');
  const [first, second] = [await hold(), await hold('SELECT pg_advisory_xact_lock(2)')];
  a.send(query('SELECT stubborn()'));
  await blocked(1);
  a.vanish();
  await eventually(() => stage.direct.value('SELECT objid FROM pg_locks WHERE NOT granted'), '2');
  const next = b.value('SELECT count(*) FROM items');
  await reaches(stage.endpoint, b, 'queued');
  await Promise.all([first(), second()]);
  expect(await next).toBe('5');
});

for (const [condition, value, sql] of [
  ['command_tag', 'SELECT', 'COPY notes TO STDOUT'],
  ['command_tag', 'SELECT', 'BEGIN; DECLARE c CURSOR FOR TABLE notes; FETCH ALL c'],
  ['command_tag', 'INSERT', 'COPY notes FROM STDIN'],
  ['command_tag', 'MERGE', 'MERGE INTO notes USING items ON n = id WHEN NOT MATCHED THEN INSERT VALUES (id)'],
  ['write_table', 'public.notes', 'WITH gone AS (DELETE FROM notes RETURNING n) SELECT count(*) FROM gone'],
  ['read_table', 'public.notes', 'TABLE recent'],
  ['engine_type', 'HQE', 'TABLE notes'],
] as const) {
  throughGateway(`${sql} matches ${condition} = ${value}`, async ({ a }) => {
    await queue(0, 0, condition, value);
    expect(await a.error(sql)).toBe('53000');
  });
}

throughGateway('a statement prepared before its queue existed is governed', async ({ a }) => {
  await a.prepare('by_protocol', 'DELETE FROM notes');
  await a.ok('PREPARE by_sql AS DELETE FROM notes', 'EXECUTE by_sql');
  await a.run('by_protocol');
  await queue(0, 0, 'command_tag', 'DELETE');
  expect((await a.run('by_protocol')).code).toBe('53000');
  for (const sql of ['EXECUTE by_sql', 'EXPLAIN ANALYZE EXECUTE by_sql']) expect(await a.error(sql)).toBe('53000');
});

throughGateway('the data of a refused COPY is dropped', async ({ a }) => {
  await queue(0, 0, 'command_tag', 'INSERT');
  expect((await a.ask(query('COPY notes FROM STDIN'), copyData('1\n'), COPY_DONE)).code).toBe('53000');
  expect(await a.value('SELECT count(*) FROM notes')).toBe('0');
});

throughGateway('a savepoint recovers from a refusal', async ({ a }) => {
  await queue(0, 0, 'command_tag', 'DELETE');
  await a.ok('BEGIN', 'INSERT INTO notes VALUES (1)', 'SAVEPOINT s');
  expect(await a.error('DELETE FROM notes')).toBe('53000');
  expect((await a.ok('ROLLBACK TO s', 'COMMIT', 'TABLE notes')).column).toEqual(['1']);
});
