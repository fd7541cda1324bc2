import { expect, test } from 'vitest';
import { SYNC, unnamed } from '../../support/messages.js';
import { BOB } from '../../support/stage.js';
import { eventually } from '../../support/wait.js';
import { HELD, type Rig } from './rig.js';

/** What happens around a counter: transactions that follow one another without a gap, DDL and grants. */
export function changes(rig: Rig): void {
  const onPostgres = test.runIf(rig.engine === 'postgres');
  const chains = rig.pick(['COMMIT AND CHAIN', 'COMMIT; BEGIN; SELECT 1'], ['COMMIT AND CHAIN', 'BEGIN']);

  test.each(chains)('shard: a read follows increments that were committed by %s', async (chain) => {
    const counter = await rig.counter('shard');
    const writer = await rig.connect();
    await counter.add(2);
    expect(await counter.read()).toBe(2);
    await writer.ok('BEGIN', counter.increment(1, 10), chain);
    expect([await counter.stored(), await counter.read()]).toEqual([2, 12]);
    await writer.ok(counter.increment(1, 100), 'COMMIT');
    expect(await counter.read()).toBe(112);
  });

  test.each(chains)('the transaction that %s begins follows what was acknowledged before it', async (chain) => {
    const counter = await rig.counter('window');
    const reader = await rig.connect();
    await counter.add(1);
    await reader.ok('BEGIN', counter.increment());
    await counter.add(1);
    await reader.ok(chain);
    expect(await reader.value(counter.select())).toBe('3');
  });

  onPostgres('shard: a read follows increments that were committed in the middle of a pipeline', async () => {
    const counter = await rig.counter('shard');
    const writer = await rig.connect();
    await counter.add(2);
    expect(await counter.read()).toBe(2);
    await writer.ok('BEGIN', counter.increment(1, 10));
    const steps = ['COMMIT', 'BEGIN', 'SELECT 1'].map((sql) => unnamed(sql));
    expect((await writer.ask(...steps, SYNC)).errorText).toBeUndefined();
    expect(await counter.read()).toBe(12);
  });

  test.each(['window', 'shard'])('%s: DDL in a transaction follows newer increments too', async (strategy) => {
    const counter = await rig.counter(strategy);
    const { name, admin, direct } = counter;
    await admin.ok('BEGIN', 'SELECT 1');
    await counter.add(3);
    await admin.ok(`ALTER TABLE ${name} RENAME TO ${name}_old`, 'COMMIT');
    expect(await direct.value(`SELECT cnt FROM ${name}_old WHERE id = 1`)).toBe('3');
  });

  test('shard: increments take the exact path once another column of the side table is gone', async () => {
    const counter = await rig.counter('shard', 'cnt int NOT NULL DEFAULT 0, other int NOT NULL DEFAULT 0');
    await counter.choose('shard', HELD.shard, 'other');
    await counter.choose('merge', undefined, 'other');
    await counter.admin.ok(`ALTER TABLE ${counter.name} DROP COLUMN other${rig.pick(' CASCADE', '')}`);
    await counter.add(3);
    expect([await counter.read(), await counter.shown('failures')]).toEqual([3, [['0']]]);
    await counter.choose('merge');
    expect(await counter.shown('state')).toEqual([]);
  });

  test.runIf(rig.engine === 'mysql')('a client that has locked the table can write it', async () => {
    const counter = await rig.counter('window');
    const { name, admin } = counter;
    await counter.add(3);
    await admin.ok(`LOCK TABLES ${name} WRITE`);
    const adding = counter.add(1);
    const waiters = "SELECT count(*) FROM information_schema.processlist WHERE state LIKE 'Waiting for table%'";
    await eventually(() => counter.direct.value(waiters), '1');
    await admin.ok(`UPDATE ${name} SET cnt = cnt * 2 WHERE id = 1`, 'UNLOCK TABLES');
    await adding;
    expect(await counter.read()).toBe(7);
  });

  test.runIf(rig.engine === 'mysql')("a backup's read lock finds every increment in the table", async () => {
    const counter = await rig.counter('window');
    await counter.add(3);
    await counter.admin.ok(`FLUSH TABLES ${counter.name} WITH READ LOCK`);
    expect(await counter.stored()).toBe(3);
  });

  test.runIf(rig.engine === 'mysql')('HANDLER and an EXECUTE of an unknown text are ordered too', async () => {
    const counter = await rig.counter('window');
    const { name, admin } = counter;
    await admin.ok(`HANDLER ${name} OPEN`);
    await counter.add(3);
    expect((await admin.ok(`HANDLER ${name} READ FIRST`)).rows).toEqual([['1', 'one', '3']]);
    await admin.ok(`HANDLER ${name} CLOSE`, `SET @text = CONCAT('DELETE FROM ', '${name}')`, 'PREPARE s FROM @text');
    await counter.add(2);
    await admin.ok('EXECUTE s');
    await counter.add(1);
    expect(await counter.shown('pending_rows, failures')).toEqual([['0', '0']]);
  });

  test.runIf(rig.engine === 'mysql')("shard: a role's rights go to that role, and a namesake's to nobody", async () => {
    const counter = await rig.table();
    const { name, direct } = counter;
    await direct.ok('CREATE ROLE clerk', `GRANT SELECT ON ${name} TO clerk`);
    if ((await direct.value('SELECT @@lower_case_table_names')) === '0') {
      await direct.ok(`CREATE TABLE ${name.toUpperCase()} (id int)`, `GRANT SELECT ON ${name.toUpperCase()} TO bob`);
    }
    const accounts = "SELECT user, host FROM mysql.user WHERE user IN ('alice', 'clerk') ORDER BY 1, 2";
    const before = (await direct.ok(accounts)).rows;
    const grantees = `SELECT DISTINCT user, host FROM mysql.columns_priv WHERE table_name = '${name}_totals' ORDER BY 1`;
    await counter.choose('shard', HELD.shard);
    expect([(await direct.ok(accounts)).rows, (await direct.ok(grantees)).rows]).toEqual([before, before]);

    await direct.ok(`REVOKE SELECT ON ${name} FROM clerk`);
    await counter.choose('shard', HELD.shard);
    expect((await direct.ok(grantees)).column).toEqual(['alice']);
  });

  onPostgres('default privileges let nobody write the markers', async () => {
    const [admin, bob] = await Promise.all([rig.admin(), rig.connect(BOB)]);
    await admin.ok(
      'CREATE SCHEMA lax; GRANT USAGE ON SCHEMA lax TO bob; CREATE TABLE lax.hits (id int PRIMARY KEY, cnt int)',
      'ALTER DEFAULT PRIVILEGES IN SCHEMA lax GRANT ALL ON TABLES TO bob',
      "CALL sluice.set_counter_strategy('lax.hits', 'cnt', 'window')",
    );
    expect(await bob.error('DELETE FROM lax.sluice_counter_batches')).toBe('42501');
    expect(await bob.value('SELECT count(*) FROM lax.sluice_counter_batches')).toBe('1');
  });

  onPostgres('shard: default privileges give nobody more than the table does', async () => {
    const counter = await rig.table();
    const { name, direct } = counter;
    await direct.ok(`GRANT SELECT ON ${name} TO bob`, 'ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO alice, bob');
    await counter.choose('shard', HELD.shard);
    await direct.ok('ALTER DEFAULT PRIVILEGES REVOKE ALL ON TABLES FROM alice, bob');
    await counter.add(3);
    expect(await counter.stored()).toBe(1);
    const bob = await rig.connect(BOB);
    for (const sql of [
      `DELETE FROM ${name}_totals WHERE id = 2`,
      `UPDATE ${name}_totals SET id = 9 WHERE id = 3`,
      `UPDATE ${name}_shards SET cnt = 9`,
      `INSERT INTO ${name}_shards VALUES (1, 99, 9)`,
    ]) {
      expect(await bob.error(sql), sql).toBe('42501');
    }
    // pg_dump needs the right on the whole table.
    await bob.ok('BEGIN', `LOCK ${name}_shards IN ACCESS SHARE MODE`, 'COMMIT');
    expect(await counter.read()).toBe(3);

    await direct.ok(`REVOKE SELECT ON ${name} FROM bob`);
    await counter.choose('shard', HELD.shard);
    for (const made of ['shards', 'totals']) expect(await bob.error(`SELECT cnt FROM ${name}_${made}`)).toBe('42501');
  });
}
