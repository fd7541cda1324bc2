import { writeFileSync } from 'node:fs';
import { expect } from 'vitest';
import { scratchFile } from '../support/scratch.js';
import { useStack } from '../support/stack.js';
import { GATE } from '../support/stage.js';
import { eventually } from '../support/wait.js';

const { withOwnGateway } = useStack();
const configFile = scratchFile('sluice.properties', '');

withOwnGateway('SIGHUP applies a good file and survives a bad one', { configFile }, async ({ a }, gateway) => {
  const isFixed = async () => (await a.ok('EXPLAIN SELECT name FROM items WHERE id = 1')).column.includes('Fixed Plan');
  expect(await isFixed()).toBe(true);
  writeFileSync(configFile, 'fixed-plan.enabled=false\n');
  gateway.reload();
  await eventually(isFixed, false);

  writeFileSync(configFile, 'fixed-plan.enabled=true\nmax-cleints=5\n');
  gateway.reload();
  await eventually(() => /max-cleints.*\n/.test(gateway.output), true);
  expect(gateway.takeFaults().filter((line) => !line.includes('max-cleints'))).toEqual([]);
  expect(await isFixed()).toBe(false);
});

withOwnGateway('SIGTERM lets running work end, then exits with 0', {}, async (stage, gateway) => {
  const { a, b, direct } = stage;
  const idle = await stage.connect();
  const release = await stage.hold();
  const running = a.query(`INSERT INTO notes SELECT 1 FROM ${GATE}`);
  await stage.blocked(1);
  await b.ok('BEGIN', 'INSERT INTO notes VALUES (2)');

  const exit = gateway.kill('SIGTERM');
  expect((await idle.closed()).code).toBe('57P01');
  expect((await stage.tryLogin({})).status).toBe('');
  await release();
  expect((await running).tags).toEqual(['INSERT 0 1']);
  await b.ok('INSERT INTO notes VALUES (3)', 'COMMIT');
  expect(await exit).toBe(0);
  expect(await direct.value('SELECT sum(n) FROM notes')).toBe('6');
});

withOwnGateway(
  'a transaction that outlasts shutdown.drain-timeout is undone',
  { set: { 'shutdown.drain-timeout': '200ms' } },
  async ({ a, direct }, gateway) => {
    await a.ok('BEGIN', 'INSERT INTO notes VALUES (1)');
    expect(await gateway.kill('SIGTERM')).toBe(0);
    expect((await a.closed()).code).toBe('57P01');
    expect(await direct.value('SELECT count(*) FROM notes')).toBe('0');
  },
);
