import fc from 'fast-check';
import { expect } from 'vitest';
import type { WireClient } from '../support/wire-client.js';
import { crowd, type Stories, sharedCounter } from './party.js';

const ROUNDS = Number(process.env.SLUICE_TEST_SEEDS ?? 1) * 12;
const TABLE = `DROP TABLE IF EXISTS mixed; CREATE TABLE mixed (k int, n int, d decimal(5, 2), s varchar(9), day date);
  INSERT INTO mixed VALUES (1, 1, 1.5, 'a', '2020-01-01'), (2, NULL, -2, '', NULL), (3, 3, NULL, NULL, '2024-02-29'),
    (4, 0, 0, 'é', '1999-12-31'), (5, NULL, NULL, NULL, NULL), (6, 3, 3, 'a', '2020-01-01')`;

const comparison = fc.constantFrom(
  ...['n = 3', 'n > d', 'n <> 1', 'd <= 1.5', "s = 'a'", "s > ''", "day < '2021-01-01'"],
  ...['n IS NULL', 'n IN (1, NULL)', 'n NOT IN (0, 3)', 'coalesce(d, n) BETWEEN 0 AND 2'],
);
const { predicate } = fc.letrec<{ predicate: string }>((tie) => ({
  predicate: fc.oneof(
    { maxDepth: 3 },
    comparison,
    tie('predicate').map((inner) => `NOT (${inner})`),
    fc.tuple(tie('predicate'), fc.constantFrom('AND', 'OR'), tie('predicate')).map((parts) => `(${parts.join(' ')})`),
  ),
}));
const read = fc.tuple(predicate, predicate, fc.nat(2)).map(([one, other, form]) => {
  const cte = `WITH t AS (SELECT * FROM mixed WHERE ${one})`;
  return [
    `SELECT count(n), sum(d), min(s), max(day) FROM mixed WHERE ${one}`,
    `${cte} SELECT * FROM t WHERE ${other} OR n NOT IN (SELECT n FROM t WHERE k > 3) ORDER BY k`,
    `${cte}, u AS (SELECT * FROM t WHERE ${other}) SELECT t.*, u.s FROM t LEFT JOIN u ON t.n = u.d ORDER BY t.k, u.k`,
  ][form] as string;
});

export const onAndOff: Stories = (test, engine) => {
  test('random reads give the same answers with reuse on and off', async (desk) => {
    const { admin: off } = desk;
    const [clients, shared] = [await crowd(desk, 8), await sharedCounter(desk)];
    await desk.a.ok(TABLE);
    await off.ok('SET SESSION reuse_table_scan = false');
    for (const [index, client] of clients.entries()) await client.ok(`SET SESSION cte_reuse_enabled = ${index < 4}`);
    await desk.queue(1, -1);
    for (const [sql, isExtended] of fc.sample(fc.tuple(read, fc.boolean()), { seed: 8, numRuns: ROUNDS })) {
      const ask = async (client: WireClient): Promise<unknown> => {
        const { rows, errorText } = await (isExtended ? client.extended(sql) : client.query(sql));
        return { rows, errorText };
      };
      const expected = await ask(off);
      expect(expected, sql).toHaveProperty('errorText', undefined);
      expect(await Promise.all(clients.map(ask)), sql).toEqual(clients.map(() => expected));
    }
    expect(await shared()).toBeGreaterThan(0);
  });

  test('among writers and cancels, a read sees all that was committed before it was sent', async (desk) => {
    const [clients, shared] = [await crowd(desk, 8), await sharedCounter(desk)];
    await desk.queue(1, -1, { command_tag: 'SELECT' });
    const acts = fc.array(fc.constantFrom('read', 'read', 'bound read', 'write', 'cancel'), {
      minLength: 2 * ROUNDS,
      maxLength: 2 * ROUNDS,
    });
    let [begun, committed] = [0, 0];
    const play = async (script: readonly string[], index: number): Promise<void> => {
      const client = clients[index] as WireClient;
      for (const act of script) {
        if (act === 'write') {
          begun++;
          await client.ok('INSERT INTO notes VALUES (1)');
          committed++;
        }
        const [least, sql] = [committed, 'SELECT count(*) FROM notes'];
        const reply = act === 'bound read' ? client.extended(`${sql} WHERE n > $1`, ['0']) : client.query(sql);
        if (act === 'cancel') await client.cancel();
        const { column, errorText } = await reply;
        if (act === 'cancel' && errorText !== undefined) continue;
        expect(errorText, `${engine} client ${index}`).toBeUndefined();
        expect(Number(column[0])).toBeGreaterThanOrEqual(least);
        expect(Number(column[0])).toBeLessThanOrEqual(begun);
      }
    };
    await Promise.all(fc.sample(acts, { seed: 3, numRuns: clients.length }).map(play));
    expect(await shared()).toBeGreaterThan(0);
  });
};
