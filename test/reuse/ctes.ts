import { expect } from 'vitest';
import type { WireClient } from '../support/wire-client.js';
import { metric, type Stories } from './party.js';

const twice = (body: string, head = 't AS'): string =>
  `WITH ${head} (${body}) SELECT count(*) FROM t a JOIN t b ON a.id = b.id`;
const TWICE = twice('SELECT id FROM items');

async function planOf(client: WireClient, sql: string): Promise<string> {
  return (await client.ok(`EXPLAIN ${sql}`)).rows.join('\n');
}

export const ctes: Stories = (test, engine) => {
  if (engine === 'mysql') return;
  const isOnce = (plan: string): boolean => /CTE[ _]Scan/i.test(plan);

  test('cte_reuse_enabled decides whether a repeated CTE is computed once', async (desk) => {
    const { a } = desk;
    const counted = (): Promise<number> => metric(desk, 'shortcuts_total', 'cte_reuse');
    expect(await planOf(a, TWICE)).not.toContain('CTE Reuse');
    await a.ok('SET cte_reuse_enabled = false');
    const inlined = await planOf(a, TWICE);
    expect([isOnce(inlined), inlined]).toEqual([false, expect.stringContaining('CTE Reuse: t computed at each use')]);
    expect(isOnce((await a.extended(`EXPLAIN ${TWICE}`)).rows.join())).toBe(false);
    await a.ok('SET cte_reuse_enabled = true');
    const once = await planOf(a, TWICE);
    expect([isOnce(once), once]).toEqual([true, expect.stringContaining('CTE Reuse: t computed once')]);
    const before = await counted();
    await a.prepare('s', TWICE);
    expect([(await a.run('s')).column, await a.value(TWICE), await counted()]).toEqual([['2'], '2', before + 2]);
    const digests =
      "SELECT count(*) FROM sluice.digests WHERE query ILIKE '%materialized%' AND query NOT ILIKE '%sluice%'";
    expect(await desk.admin.value(digests)).toBe('0');
    await desk.queue(1, -1);
    await desk.admin.ok("CALL hg_set_query_queue_property('q', 'cte_reuse_enabled', 'false')");
    expect(isOnce(await planOf(desk.b, TWICE))).toBe(false);
  });

  test('a CTE whose answer could change is left to the engine', async ({ a }) => {
    await a.ok('CREATE VIEW dice AS SELECT random() AS id', 'SET cte_reuse_enabled = false');
    try {
      for (const sql of [
        twice('SELECT random() AS id'),
        twice('SELECT id FROM dice'),
        twice('SELECT id FROM items LIMIT 1'),
        twice('SELECT id FROM items', 't AS MATERIALIZED'),
        twice('SELECT 1 AS id UNION ALL SELECT id + 1 FROM t WHERE id < 3', 'RECURSIVE t AS'),
        'WITH t AS (SELECT id AS t FROM items) SELECT 1, t, t FROM t',
        ...(engine === 'postgres' ? [twice('INSERT INTO notes VALUES (1) RETURNING n AS id')] : []),
      ]) {
        expect(await planOf(a, sql), sql).not.toContain('CTE Reuse');
      }
      expect(await a.value(twice('SELECT id FROM dice'))).toBe('1');
    } finally {
      await a.ok('DROP VIEW dice');
    }
  });

  test("errors point into the client's text", async ({ a, b }) => {
    await a.ok('SET cte_reuse_enabled = false');
    const good = "WITH t AS (SELECT id, 'é' e FROM items), u(id) AS(SELECT t.id FROM t, t x) SELECT u.id FROM u, u y";
    expect(await planOf(a, good)).toContain('CTE Reuse: t, u computed at each use');
    for (const sql of [good.replace('id,', 'nope,'), good.replace('t.id', 't.nope'), `${good} WHERE nope`]) {
      const expected = (await b.query(sql)).all('ErrorResponse');
      expect(expected.join()).toMatch(engine === 'postgres' ? /P:\d+/ : /nope/);
      expect((await a.query(sql)).all('ErrorResponse')).toEqual(expected);
      expect((await a.extended(sql)).all('ErrorResponse')).toEqual((await b.extended(sql)).all('ErrorResponse'));
    }
  });
};
