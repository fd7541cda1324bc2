import { expect, onTestFinished, test } from 'vitest';
import { startGateway } from '../support/gateway.js';
import { runProgram } from '../support/run-program.js';
import { eventually } from '../support/wait.js';

test('a checkpoint that the disk refuses costs DuckDB its sessions, and no commit', async () => {
  const gateway = await startGateway();
  onTestFinished(() => gateway.stop());
  const limit = (size) => runProgram('prlimit', ['--pid', String(gateway.pid), `--fsize=${size}:`]);
  const count = () => gateway.query('SELECT count(*)::int AS n FROM kept').catch(() => []);
  await gateway.query('CREATE TABLE kept AS FROM range(1000)');
  const idle = await gateway.connect();
  const ended = new Promise((resolve) => idle.on('end', resolve));
  await limit(12_288);
  await expect(gateway.query('CHECKPOINT')).rejects.toMatchObject({ code: '08007' });
  await ended;
  await limit('unlimited');
  await eventually(count, [{ n: 1000 }]);
  await gateway.query('INSERT INTO kept VALUES (1)');
  await gateway.restart();
  expect(await count()).toEqual([{ n: 1001 }]);
});
