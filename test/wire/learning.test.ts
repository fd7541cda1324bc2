import { expect } from 'vitest';
import { onEachEngine } from '../support/engines.js';
import { parse, query, run, SYNC, unnamed } from '../support/messages.js';
import { logOf, RERUN, setProperties } from '../support/policies.js';
import { eventually } from '../support/wait.js';

const COST = 'big_query_cost_threshold';

onEachEngine((test, engine) => {
  test('the estimate follows the values of each execution', async ({ admin, a, queue, gateway }) => {
    const sql =
      engine === 'postgres' ? 'SELECT count(*) FROM days WHERE day < $1' : 'SELECT count(*) FROM range($1::int)';
    if (engine === 'postgres') {
      const parts = Array.from(
        { length: 30 },
        (_, day) => `CREATE TABLE d${day} PARTITION OF days FOR VALUES IN (${day * 100})`,
      );
      await a.ok('DROP TABLE IF EXISTS days', 'CREATE TABLE days (day int) PARTITION BY LIST (day)', ...parts);
    }
    await queue(-1, -1);
    await setProperties(admin, { [COST]: 500 });
    await a.prepare('report', sql);
    for (let round = 0; round < 7; round++) {
      expect((await a.run('report', ['100'])).errorText).toBeUndefined();
      expect((await a.run('report', ['3000'])).errorText).toMatch(
        /estimated cost is [\d.]+ \(big_query_cost_threshold = 500/,
      );
    }
    expect(await a.error(sql.replace('$1', '100'))).toBeUndefined();
    expect(await a.error(`; ${sql.replace('$1', '3000')}`)).toBe('57014');
    await a.ok('BEGIN');
    expect((await a.extended(sql, ['100'])).errorText).toBeUndefined();
    expect(await a.extended(sql, ['3000'])).toMatchObject({ code: '57014', status: 'E' });
    await a.ok('ROLLBACK');
    await setProperties(admin, { [RERUN]: true });
    expect((await a.run('report', ['3000'])).errorText).toBeUndefined();
    const moved = (await logOf(gateway, a)).at(-1);
    expect(moved).toMatchObject({ computing_resource: 'serverless', rerun_of: null });
    expect(moved.detail.estimated_cost).toBeGreaterThan(500);
  });

  test('an estimate changes neither effects nor errors', async ({ admin, a, b, queue }) => {
    const story = async (client) => [
      await client.query('INSERT INTO notes VALUES (1), (2)'),
      await client.query('SELECT nothing FROM notes'),
      await client.ask(unnamed('INSERT INTO notes SELECT $1::int', ['3']), unnamed('SELECT 4'), SYNC),
      await client.query('BEGIN'),
      await client.extended('DELETE FROM notes WHERE n < $1', ['2']),
      await client.query('COMMIT'),
      await client.query('DELETE FROM notes'),
      ...(engine === 'postgres' ? [await client.query('BEGIN'), await client.query(' SELECT nothing FROM notes')] : []),
      await client.query('ROLLBACK'),
    ];
    const plain = await story(b);
    await queue(-1, -1);
    await setProperties(admin, { [COST]: 1e9 });
    expect(await story(a)).toEqual(plain);
  });

  test('a statement that a transaction prepares outlasts the failure of its estimate', async ({ admin, a, queue }) => {
    await queue(-1, -1);
    await setProperties(admin, { [COST]: 1e9 });
    await a.ok('BEGIN');
    const reply = await a.ask(parse('p', 'SELECT $1::int + 1'), run('p', ['nonsense']), SYNC);
    expect(reply).toMatchObject({ code: '22P02', kinds: ['ParseComplete', 'ErrorResponse', 'ReadyForQuery'] });
    await a.ok('ROLLBACK');
    expect((await a.run('p', ['1'])).column).toEqual(['2']);
  });

  if (engine === 'postgres') {
    test('a cancel on the server that hits the estimate ends the statement', async ({ admin, a, b, queue }) => {
      await queue(-1, -1);
      await setProperties(admin, { [COST]: 1e9 });
      await b.ok('BEGIN', 'LOCK notes');
      a.send(query('SELECT count(*) FROM notes'));
      const cancel = "SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE wait_event = 'relation'";
      await eventually(() => admin.value(cancel), 't');
      expect((await a.ready()).code).toBe('57014');
    });
  }
});
