import { mkdirSync, readdirSync, readFileSync, rmdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { expectRefusal, type Rig } from './rig.js';

export function refusals(rig: Rig): void {
  test('a bad choice names its cause and changes nothing', async () => {
    const counter = await rig.counter(
      'off',
      `cnt int DEFAULT 0, ratio float, capped int, CONSTRAINT cap CHECK (capped < 9)`,
    );
    const { name, admin, alice, direct } = counter;
    const trigger = rig.pick('EXECUTE FUNCTION suppress_redundant_updates_trigger()', 'SET NEW.cnt = NEW.cnt');
    await direct.ok(
      'CREATE TABLE keyless (cnt int)',
      'CREATE TABLE watched (id int PRIMARY KEY, cnt int)',
      `CREATE TRIGGER watch BEFORE UPDATE ON watched FOR EACH ROW ${trigger}`,
      `CREATE TABLE ${name}_totals (mine int)`,
    );
    const definitions = (): string => readFileSync(join(rig.gateway.dataDir, 'definitions.json'), 'utf8');
    const before = definitions();
    const on = (table: string): string => `CALL sluice.set_counter_strategy('${table}', 'cnt', 'window')`;
    for (const [sql, words] of [
      [counter.call('fast'), 'one of merge, window, shard, redis, off'],
      [counter.call('window', '{'), 'a JSON object'],
      [counter.call('window', '[]'), 'a JSON object'],
      [counter.call('window', '{"shards": 2}'), 'no option "shards"'],
      [counter.call('merge', '{"window_ms": 2}'), 'it takes none'],
      [counter.call('window', '{"window_ms": 0}'), 'invalid window_ms'],
      [counter.call('shard', '{"shards": 1.5}'), 'invalid shards'],
      [counter.call('redis', '{"max_hits": "9"}'), 'invalid max_hits'],
      [counter.call('window', '{}', 'nothing'), 'column "nothing"'],
      [counter.call('off', '{}', 'nothing'), 'column "nothing"'],
      [counter.call('window', '{}', 'ratio'), 'floating-point'],
      [counter.call('window', '{}', 'name'), 'no integer or decimal'],
      [counter.call('redis', '{}', 'capped'), 'constraint cap'],
      [counter.call('shard', '{}', 'id'), 'unique key'],
      [counter.call('shard'), `${name}_totals, which is taken`],
      [on('nowhere'), 'table "nowhere" does not exist'],
      [on('a.b.c'), 'invalid table'],
      [on('keyless'), 'no unique key'],
      [on('watched'), 'trigger'],
      ["CALL sluice.resolve_counter_failure('all', 'ignore')", 'one of retry, discard'],
    ]) {
      await expectRefusal(admin, sql, words);
    }
    await expectRefusal(alice, counter.call('window'), 'not an admin');
    expect(definitions()).toBe(before);
    expect(await direct.error(`SELECT * FROM ${name}_shards`)).toBe(rig.pick('42P01', '1146'));
    expect(await counter.shown('column_name, strategy')).toEqual([['cnt', 'off']]);
  });

  test('a choice that cannot be stored leaves no journal', async () => {
    const counter = await rig.table();
    const gateway = await rig.ownGateway();
    const admin = await rig.admin(gateway);
    const draft = join(gateway.dataDir, 'definitions.json.new');
    mkdirSync(draft);
    await expectRefusal(admin, counter.call('window'), 'so nothing changed');
    expect(gateway.takeFaults()).toEqual([expect.stringContaining('could not store')]);
    expect(readdirSync(join(gateway.dataDir, 'counters'))).toEqual([]);
    rmdirSync(draft);
    await admin.ok(counter.call('window'));
    expect(readdirSync(join(gateway.dataDir, 'counters'))).toHaveLength(1);
  });

  test('a counter whose table was dropped can be set back', async () => {
    const counter = await rig.counter('window');
    await counter.add(3);
    await counter.admin.ok(`DROP TABLE ${counter.name}`);
    await counter.choose('merge');
    expect(await counter.shown('state')).toEqual([]);
  });
}
