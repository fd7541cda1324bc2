import { expect, test } from 'vitest';
import { BOB } from '../../support/stage.js';
import { eventually } from '../../support/wait.js';
import { Load } from './load.js';
import { HELD, type Rig } from './rig.js';

/** What window, shard and redis have in common. */
export function earlyAnswers(rig: Rig): void {
  const each = test.each(['window', 'shard', 'redis']);

  each('%s: only the first increment goes to the row, and reads and writes follow the rest', async (strategy) => {
    const counter = await rig.counter(strategy);
    const { name, alice } = counter;
    await counter.add(5);
    await counter.add(3, counter.increment(2, 10));
    expect([await counter.stored(1), await counter.stored(2)]).toEqual([1, 10]);
    expect(await counter.shown('strategy, pending_rows, early_increments')).toEqual([[strategy, '2', '6']]);
    expect(await counter.read()).toBe(5);

    await counter.add(2);
    expect(await alice.value(`SELECT cnt FROM ${name} WHERE name = 'one'`)).toBe('7');
    await counter.add(2);
    expect(await alice.value(`SELECT sum(cnt) FROM ${name}`)).toBe('39');
    await counter.add(2);
    await alice.ok(`UPDATE ${name} SET cnt = cnt * 2 WHERE id = 1`);
    expect(await counter.stored()).toBe(22);
    await counter.add(3);
    await alice.ok(`UPDATE ${name} SET cnt = cnt - 25 WHERE id = 1 AND cnt >= 25`);
    expect(await counter.stored()).toBe(0);
    await counter.add(3);
    await alice.ok('BEGIN', 'SELECT 1');
    expect(await counter.read()).toBe(3);
    await alice.ok('COMMIT');

    await counter.add(4);
    await counter.choose('merge');
    expect(await counter.stored()).toBe(7);
    expect(await counter.shown('strategy')).toEqual([]);
  });

  test('a strategy is in force when the call returns, though Redis is slow to answer', async () => {
    const counter = await rig.table();
    await rig.redis.command('CLIENT', 'PAUSE', '400', 'WRITE');
    await counter.choose('redis', HELD.redis);
    await counter.add(5);
    expect([await counter.stored(), await counter.read()]).toEqual([1, 5]);
  });

  each('%s: nothing impossible is acknowledged', async (strategy) => {
    const counter = await rig.counter(strategy, 'cnt smallint NOT NULL DEFAULT 0 CHECK (cnt >= 0)');
    const { name, alice, direct } = counter;
    await counter.add(3);
    await direct.ok(`GRANT SELECT ON ${name} TO bob`);
    const bob = await rig.connect(BOB);
    expect(await bob.error(counter.increment())).toBe(rig.pick('42501', '1142'));

    const outcomes = async (times: number, sql: string): Promise<number> => {
      let accepted = 0;
      for (let turn = 0; turn < times; turn++) if (!(await alice.error(sql))) accepted++;
      return accepted;
    };
    expect(await outcomes(36, counter.increment(1, 1000))).toBe(32);
    expect(await outcomes(36, `UPDATE ${name} SET cnt = cnt - 1000 WHERE id = 1`)).toBe(32);
    expect(await counter.read()).toBe(3);

    await counter.add(3, counter.increment(2));
    await alice.ok(`DELETE FROM ${name} WHERE id = 2`);
    const [[before]] = await counter.shown('early_increments');
    await counter.add(3, counter.increment(2));
    expect(await counter.shown('early_increments, pending_rows, failures')).toEqual([[before, '0', '0']]);
  });

  each("%s: timestamps are written in the session's zone, and keys stay text", async (strategy) => {
    const time = rig.pick('timestamp(3)', 'datetime(3)');
    const counter = await rig.table(`cnt decimal(12, 2) NOT NULL DEFAULT 0, seen ${time} NULL, given ${time} NULL`);
    const { name, alice, direct } = counter;
    const key = "it's \\ 100% é😀'); --";
    await direct.extended(`UPDATE ${name} SET name = $1 WHERE id = 1`, [key]);
    await direct.ok(`ALTER TABLE ${name} DROP COLUMN id`);
    await counter.choose(strategy, HELD[strategy]);
    await alice.ok(rig.pick("SET TimeZone = 'Asia/Tokyo'", "SET time_zone = '+09:00'"));
    const sql = `UPDATE ${name} SET cnt = cnt + 0.25, seen = CURRENT_TIMESTAMP(3), given = $1 WHERE name = $2`;
    for (const day of [1, 2, 3]) {
      expect((await alice.extended(sql, [`2026-01-0${day} 10:00:00.125`, key])).errorText).toBeUndefined();
    }
    await direct.ok(`UPDATE ${name} SET seen = NULL`);
    expect(await counter.shown('early_increments')).toEqual([['2']]);
    const { rows } = await alice.extended(`SELECT cnt, given, seen FROM ${name} WHERE name = $1`, [key]);
    expect(rows[0]?.slice(0, 2)).toEqual(['0.75', '2026-01-03 10:00:00.125']);
    expect(Math.abs(Date.parse(`${rows[0]?.[2]}+09:00`) - Date.now())).toBeLessThan(600_000);
  });

  each('%s: amounts for a row that vanished are kept, shown and alerted, and hold up no other', async (strategy) => {
    const counter = await rig.counter(strategy);
    const { name, admin, direct } = counter;
    for (const id of [1, 2, 3]) await counter.add(3, counter.increment(id, id));
    await direct.ok(`DELETE FROM ${name} WHERE id IN (1, 3)`);
    expect(await counter.read(2)).toBe(6);
    await eventually(
      () => counter.shown('row_key, column_name, amount, reason', 'counter_failures'),
      [1, 3].map((id) => [`id = ${id}`, 'cnt', String(2 * id), 'the row no longer exists']),
    );
    expect(await counter.alerts()).toEqual(['counter-write-back']);
    expect(await counter.alice.value('SELECT count(*) FROM sluice.counter_failures')).toBe('0');

    const [[, first], [, third]] = await counter.shown('row_key, failure_id', 'counter_failures');
    const resolve = (id: string, action: string) =>
      admin.query(`CALL sluice.resolve_counter_failure('${id}', '${action}')`);
    expect((await resolve(first, 'retry')).errorText).toContain('still kept');
    await direct.ok(`INSERT INTO ${name} (id, cnt) VALUES (1, 100), (3, 100)`);
    await counter.choose('merge');
    expect(await counter.shown('state, failures')).toEqual([['leaving', '2']]);
    expect((await resolve(first, 'retry')).errorText).toBeUndefined();
    expect((await resolve(first, 'retry')).errorText).toContain('has no failure_id');
    expect((await resolve(third, 'discard')).errorText).toBeUndefined();
    await eventually(() => counter.shown('state'), []);
    expect([await counter.stored(1), await counter.stored(3), await counter.alerts()]).toEqual([102, 100, []]);
  });

  test('a batch is written after window_ms or max_hits, unasked', async () => {
    const counter = await rig.table();
    await counter.choose('window', '{"window_ms": 3600000, "max_hits": 5}');
    await counter.add(5);
    expect(await counter.stored()).toBe(1);
    await counter.add(1);
    await eventually(() => counter.stored(), 6);
    await counter.choose('window', '{"window_ms": 20}');
    await counter.add(3);
    await eventually(() => counter.stored(), 9);
    expect(await counter.shown('early_increments')).toEqual([['7']]);
  });

  test('a condition on a column that another increment sets is asked again', async () => {
    const counter = await rig.counter(
      'window',
      `cnt int NOT NULL DEFAULT 0, gone ${rig.pick('timestamp', 'datetime')} NULL`,
    );
    const live = `${counter.increment()} AND gone IS NULL`;
    await counter.add(3, live);
    await counter.add(1, `UPDATE ${counter.name} SET cnt = cnt + 1, gone = CURRENT_TIMESTAMP WHERE id = 1`);
    await counter.add(3, live);
    expect(await counter.read()).toBe(4);
  });

  test('a function that reads the counter sees every increment', async () => {
    const counter = await rig.counter('window');
    const body = rig.pick(
      `LANGUAGE plpgsql AS 'BEGIN RETURN (${counter.select()}); END'`,
      `RETURN (${counter.select()})`,
    );
    await counter.admin.ok(`CREATE FUNCTION first_count() RETURNS int ${body}`);
    await counter.add(3);

    await counter.admin.ok(rig.pick('SELECT 1', 'SELECT LAST_INSERT_ID()'));
    expect([await counter.stored(), await counter.admin.value('SELECT first_count()')]).toEqual([1, '3']);
  });

  test('a plain INSERT leaves the other rows their early answers, and TRUNCATE does not', async () => {
    const counter = await rig.counter('window');
    await counter.add(3);
    await counter.alice.ok(`INSERT INTO ${counter.name} (id) VALUES (4)`);
    await counter.add(1);
    expect(await counter.stored()).toBe(1);
    await counter.admin.ok(`TRUNCATE TABLE ${counter.name}`);
    await counter.add(2);
    expect(await counter.shown('early_increments, pending_rows, failures')).toEqual([['3', '0', '0']]);
  });

  test('switching among all strategies under load keeps the total, and every read fresh', async () => {
    const counter = await rig.table();
    const load = new Load(() => rig.open(), counter);
    for (const strategy of 'window shard redis window redis shard window off shard merge'.split(' ')) {
      await counter.choose(strategy, HELD[strategy] && '{"window_ms": 10}');
      await load.advance(50);
      if (HELD[strategy]) await counter.answersEarly();
    }
    await load.stop();
    expect([load.errors, load.staleReads]).toEqual([[], []]);
    expect((await counter.stored(1)) + (await counter.stored(2))).toBe(load.acknowledged);
  });
}
