import { expect, test } from 'vitest';
import { IS_MARIADB } from '../../support/mysql-server.js';
import { BOB } from '../../support/stage.js';
import { eventually } from '../../support/wait.js';
import { HELD, type Rig } from './rig.js';

export function locks(rig: Rig): void {
  test('a locked row holds up neither other rows nor transactions, and nothing overtakes its amounts', async () => {
    const counter = await rig.counter('window');
    const { name, alice } = counter;
    const [holder, reader, writer] = await Promise.all([rig.direct(), rig.connect(), rig.connect()]);
    for (const id of [1, 2]) await counter.add(3, counter.increment(id));
    await holder.ok('BEGIN', `${counter.select(1)} FOR UPDATE`);
    expect(await counter.read(2)).toBe(3);

    const cancelled = reader.query(counter.select(1));
    await counter.waiting(1);
    await reader.cancel();
    expect((await cancelled).code).toBe(rig.pick('57014', '1317'));
    const reading = reader.value(counter.select(1));

    await writer.ok('BEGIN', counter.increment(3));
    const overtaking = await writer.query(`UPDATE ${name} SET cnt = 0 WHERE id = 1`);
    expect(overtaking.code).toBe(rig.pick('40001', '1205'));
    await writer.ok('ROLLBACK');
    if (rig.engine === 'postgres') {
      await alice.ok("SET statement_timeout = '50ms'");
      expect(await alice.error(`DELETE FROM ${name} WHERE id = 1`)).toBe('57014');
    }

    await holder.ok('COMMIT');
    expect(await reading).toBe('3');
    await writer.ok('BEGIN', `UPDATE ${name} SET cnt = 0 WHERE id = 1`, 'COMMIT');
    expect(await counter.read()).toBe(0);
  });

  test('an open transaction does not wait for a write-back that waits for it', async () => {
    const counter = await rig.counter('window');
    const holder = await rig.connect();
    await counter.add(3);
    await holder.ok('BEGIN', counter.increment(1, 10));
    expect(await counter.stored()).toBe(3);
    await counter.add(2);
    const reading = counter.read();
    await counter.waiting(1);
    expect(await holder.value(counter.select())).toBe('13');
    await holder.ok(`UPDATE ${counter.name} SET name = 'first' WHERE id = 1`, 'COMMIT');
    expect(await reading).toBe(15);
  });

  test("a transaction's DELETE follows increments that were acknowledged after it began", async () => {
    const counter = await rig.counter('window');
    const writer = await rig.connect();
    await writer.ok('BEGIN', 'SELECT 1');
    await counter.add(3);
    await writer.ok(`DELETE FROM ${counter.name} WHERE id = 1 AND cnt = 3`, 'COMMIT');
    expect(await counter.alice.value(counter.select())).toBeUndefined();
    expect(await counter.shown('early_increments, failures')).toEqual([['2', '0']]);
  });

  test('shard: transactions pass each other, each on one slot, and a fold passes them all', async () => {
    const counter = await rig.counter('shard');
    const { name, direct } = counter;
    const [a, b] = await Promise.all([rig.connect(), rig.connect()]);
    for (const id of [1, 2]) await counter.add(5, counter.increment(id));
    await a.ok('BEGIN', counter.increment(1, 10));
    await b.ok('BEGIN', counter.increment(2, 100));
    await a.ok(counter.increment(2, 10));
    await b.ok(counter.increment(1, 100));
    expect(await counter.alice.value(`SELECT cnt FROM ${name}_totals WHERE id = 1`)).toBe('5');
    expect(await counter.read()).toBe(5);
    await a.ok('COMMIT');
    await b.ok('ROLLBACK');
    expect(await direct.value(`SELECT sum(cnt) FROM ${name}_totals`)).toBe('30');
    expect([await counter.read(1), await counter.read(2)]).toEqual([15, 15]);
  });

  test('shard: a transaction sees its own increments, also across a savepoint, and orders its writes', async () => {
    const counter = await rig.counter('shard');
    const { name } = counter;
    const a = await rig.connect();
    await counter.add(3);
    await a.ok('BEGIN', counter.increment(1, 10), `SELECT count(*) FROM ${name}_shards`);
    await counter.add(2);
    expect(await counter.read()).toBe(5);
    await counter.add(1);
    await a.ok('SAVEPOINT s', counter.increment(1, 100));
    expect(await a.value(counter.select())).toBe('116');
    await a.ok('ROLLBACK TO SAVEPOINT s');
    expect(await a.value(counter.select())).toBe('16');
    await a.ok(`UPDATE ${name} SET cnt = cnt * 2 WHERE id = 1`, 'COMMIT');
    expect(await counter.read()).toBe(32);

    await counter.add(3);
    await a.ok('BEGIN', `INSERT INTO ${name} (id) VALUES (4)`);
    expect(await counter.stored()).toBe(33);
    await a.ok(`UPDATE ${name} SET cnt = cnt * 2 WHERE id = 1`, 'COMMIT');
    expect(await counter.read()).toBe(70);

    const byName = `UPDATE ${name} SET cnt = cnt + 1 WHERE name = 'one'`;
    await counter.add(3, byName);
    await a.ok('BEGIN', byName);
    expect(await counter.stored()).toBe(71);
    await a.ok(`UPDATE ${name} SET cnt = cnt * 2 WHERE name = 'one'`, 'COMMIT');
    expect(await counter.read()).toBe(148);
  });

  test.runIf(rig.engine === 'postgres' || IS_MARIADB)(
    'shard: under snapshot isolation, a fold of a row that has changed fails its transaction and loses nothing',
    async () => {
      const counter = await rig.counter('shard');
      const a = await rig.connect();
      await a.ok(
        rig.pick("SET default_transaction_isolation = 'repeatable read'", 'SET innodb_snapshot_isolation = ON'),
      );
      await a.ok(counter.increment(), counter.increment(), counter.increment());
      await a.ok('BEGIN', counter.increment(1, 10), `SELECT count(*) FROM ${counter.name}_shards`);
      await counter.add(2);
      expect(await counter.read()).toBe(5);
      expect(await a.error(counter.select())).toBe(rig.pick('40001', '1020'));
      await a.ok('COMMIT');
      expect(await counter.read()).toBe(5);
      await a.ok('BEGIN', counter.increment(1, 10));
      expect(await a.value(counter.select())).toBe('15');
      await a.ok('COMMIT');
      expect(await counter.read()).toBe(15);
    },
  );

  test.runIf(rig.engine === 'postgres')(
    "shard: a transaction's own search path decides which table counts",
    async () => {
      const counter = await rig.counter('shard');
      const { name, alice, direct } = counter;
      await direct.ok(`CREATE SCHEMA tenant AUTHORIZATION alice; CREATE TABLE tenant.${name} AS TABLE ${name}`);
      await direct.ok(`GRANT ALL ON tenant.${name} TO alice`);
      await counter.add(3);
      await alice.ok('BEGIN', 'SET LOCAL search_path = tenant', counter.increment(1, 10), 'COMMIT');
      await alice.ok('BEGIN', "SELECT set_config('search_path', 'tenant', true)", counter.increment(1, 10), 'COMMIT');
      expect([await counter.read(), await direct.value(`SELECT cnt FROM tenant.${name} WHERE id = 1`)]).toEqual([
        3,
        '20',
      ]);
    },
  );

  test('shard: rights follow those on the table, and a client that lacks them takes the exact path', async () => {
    const counter = await rig.table('cnt int NOT NULL DEFAULT 0, other int NOT NULL DEFAULT 0');
    const { name, direct } = counter;
    await counter.choose('shard', HELD.shard);
    await direct.ok(`GRANT SELECT, UPDATE ON ${name} TO bob`);
    const bob = await rig.connect(BOB);
    await bob.ok(counter.increment(), 'BEGIN', counter.increment(), counter.increment(), 'COMMIT', counter.increment());
    expect(await counter.stored()).toBe(4);
    await counter.choose('shard', HELD.shard);
    await bob.ok(counter.increment(), counter.increment(), counter.increment());
    expect([await counter.stored(), await bob.value(`SELECT cnt FROM ${name}_totals WHERE id = 1`)]).toEqual([5, '7']);

    await direct.ok(`REVOKE UPDATE ON ${name} FROM bob`, `GRANT UPDATE (other) ON ${name} TO bob`);
    await counter.choose('shard', HELD.shard, 'other');
    const change = (column: string) => bob.error(`UPDATE ${name}_shards SET ${column} = 9 WHERE id = 0`);
    expect([await change('cnt'), await change('other')]).toEqual([rig.pick('42501', '1143'), undefined]);
    await counter.add(3, `UPDATE ${name} SET cnt = cnt + 1, other = other + 2 WHERE id = 1`);
    expect((await direct.ok(`SELECT cnt, other FROM ${name}_totals WHERE id = 1`)).rows).toEqual([['10', '6']]);
  });

  test('shard: leaving waits for open transactions, and removes what it made', async () => {
    const counter = await rig.counter('shard');
    const { name, direct } = counter;
    const [holder, other] = await Promise.all([rig.connect(), rig.admin()]);
    await counter.add(2);
    await holder.ok('BEGIN', counter.increment(1, 10));
    const leaving = other.ok(counter.call('merge'));
    await eventually(() => counter.shown('state'), [['leaving']]);
    await counter.add(1);
    await holder.ok('COMMIT');
    await leaving;
    expect(await counter.stored()).toBe(13);
    for (const made of ['shards', 'totals']) {
      expect(await direct.error(`SELECT * FROM ${name}_${made}`)).toBe(rig.pick('42P01', '1146'));
    }
  });
}
