import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { lockDataDirectory } from '../../src/gateway/data-lock.js';
import { sluice } from '../support/command.js';
import { type Gateway, startGateway } from '../support/gateway.js';
import { scratch } from '../support/scratch.js';

let gateway: Gateway;
let pidFile: string;
beforeAll(async () => {
  gateway = await startGateway();
  pidFile = join(gateway.dataDir, 'gateway.pid');
});
afterAll(() => gateway.stop());

const serveAgain = () => sluice(['serve', '--port', '0', '--http-port', '0', '--data-dir', gateway.dataDir]);

test('a second gateway is refused, and the first goes on', async () => {
  const { status, stderr } = serveAgain();
  expect(stderr).toBe(
    `sluice: another gateway (process ${gateway.pid}) is using the data directory ${gateway.dataDir}\n`,
  );
  expect(status).toBe(1);
  expect(readFileSync(pidFile, 'utf8')).toBe(`${gateway.pid}\n`);
  expect(await gateway.query('SELECT 1 AS one')).toEqual([{ one: 1 }]);
});

test("it is refused when the first one's id means nothing here, as from another container", () => {
  writeFileSync(pidFile, '99999999\n');
  expect(serveAgain().stderr).toContain('another gateway (process 99999999) is using');
});

test('after a crash it starts, even if another process has the old id', async () => {
  await gateway.kill();
  writeFileSync(pidFile, `${process.pid}\n`);
  await gateway.start();
  expect(readFileSync(pidFile, 'utf8')).toBe(`${gateway.pid}\n`);
});

test('an orderly stop leaves no id behind', async () => {
  expect(await gateway.kill('SIGTERM')).toBe(0);
  expect(readFileSync(pidFile, 'utf8')).toBe('');
});

test('of several that start at once after a crash, one gets the directory', async () => {
  const { dir, remove } = scratch();
  onTestFinished(remove);
  writeFileSync(join(dir, 'gateway.pid'), '99999999\n');
  const tries = await Promise.allSettled(Array.from({ length: 8 }, () => lockDataDirectory(dir)));
  const unlocks = tries.flatMap((each) => (each.status === 'fulfilled' ? [each.value] : []));
  await Promise.all(unlocks.map((unlock) => unlock()));
  expect(unlocks).toHaveLength(1);
});
