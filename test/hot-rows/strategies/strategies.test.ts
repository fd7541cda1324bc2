import { expect, onTestFinished, test } from 'vitest';
import { startGateway } from '../../support/gateway.js';
import { changes } from './changes.js';
import { earlyAnswers } from './early-answers.js';
import { locks } from './locks.js';
import { refusals } from './refusals.js';
import { onEachServer } from './rig.js';

onEachServer((rig) => {
  earlyAnswers(rig);
  locks(rig);
  refusals(rig);
  changes(rig);
});

test('DuckDB takes only merge and off', async () => {
  const gateway = await startGateway();
  onTestFinished(() => gateway.stop());
  const choose = (strategy: string) => gateway.query(`CALL sluice.set_counter_strategy('hits', 'cnt', '${strategy}')`);
  await gateway.query('CREATE TABLE hits (id int PRIMARY KEY, cnt int)');
  await expect(choose('window')).rejects.toMatchObject({ code: '0A000', message: expect.stringContaining('DuckDB') });
  await choose('off');
  expect(await gateway.query('SELECT table_name, strategy FROM sluice.counters')).toEqual([
    { table_name: 'hits', strategy: 'off' },
  ]);
  await choose('merge');
  expect(await gateway.query('SELECT * FROM sluice.counters')).toEqual([]);
});
