import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { Endpoint } from '../support/endpoint.js';
import { freePort } from '../support/ports.js';
import { PROJECT_DIR } from '../support/programs.js';
import { scratch } from '../support/scratch.js';
import { startBrowser } from './browser.js';
import { goTo, logIn, region, shows, visit } from './visit.js';

interface Demo {
  readonly child: ChildProcess;
  readonly exitCode: Promise<number | null>;
  output(): string;
  leftovers(): string[];
}

function startDemo(port: number, httpPort: number): Demo {
  const temporary = scratch();
  const flags = ['--port', String(port), '--http-port', String(httpPort)];
  const child = spawn(process.execPath, [join(PROJECT_DIR, 'bin/sluice.cjs'), 'demo', ...flags], {
    env: { ...process.env, TMPDIR: temporary.dir },
  });
  let output = '';
  for (const stream of [child.stdout, child.stderr]) stream.setEncoding('utf8').on('data', (text) => (output += text));
  const exitCode = once(child, 'close').then(([code]) => code);
  onTestFinished(async () => {
    child.kill();
    await exitCode;
    await temporary.remove();
  });
  return { child, exitCode, output: () => output, leftovers: () => readdirSync(temporary.dir) };
}

const SCENE = { timeout: 45_000, interval: 250 };

test('the demo plays its three scenes, shows them in the console and cleans up on Ctrl-C', {
  timeout: 120_000,
}, async () => {
  const [port, httpPort] = [await freePort(), await freePort()];
  const demo = startDemo(port, httpPort);
  const browser = await startBrowser();
  onTestFinished(() => browser.close());
  await expect.poll(demo.output, SCENE).toContain('A spike');
  const password = /Password +(\w+)/.exec(demo.output())?.[1] ?? '';
  const gateway = new Endpoint(port, { user: 'sluice', password, database: 'sluice' });
  expect(demo.output()).toContain(`psql ${gateway.url()}\n`);
  expect(demo.output()).toContain(`http://127.0.0.1:${httpPort}/\n`);

  const page = await visit(browser, `http://127.0.0.1:${httpPort}/`);
  await logIn(page, gateway.login);
  await shows(region(page, 'What is happening now'), /Queue dashboards is refusing statements.*sales-dashboard/);
  await region(page, 'Charts')
    .getByRole('application', { name: /^Waiting/ })
    .waitFor();
  // A page with no charts leaves the processor to the other tests.
  await goTo(page, 'Properties');

  const fates = 'SELECT query_queue_name, killed > 0 AS killed FROM sluice.queues WHERE killed + rerun > 0 ORDER BY 1';
  await expect.poll(demo.output, SCENE).toContain('A hot counter');
  expect(demo.output()).toContain('report-builder: 1 answered\n');
  expect(await gateway.query(fates)).toEqual([
    { query_queue_name: 'ad_hoc', killed: true },
    { query_queue_name: 'reports', killed: false },
  ]);
  await expect.poll(() => gateway.query('SELECT page FROM page_views WHERE views > 20')).toEqual([{ page: '/sale' }]);

  await page.close();
  expect(demo.leftovers()).toHaveLength(1);
  demo.child.kill('SIGINT');
  expect(await demo.exitCode).toBe(0);
  expect(demo.leftovers()).toEqual([]);
  await expect(gateway.connect()).rejects.toThrow('ECONNREFUSED');
});

test('the demo says when its port is taken, and leaves nothing behind', async () => {
  const port = await freePort();
  const squatter = createServer().listen(port, '127.0.0.1');
  onTestFinished(() => void squatter.close());
  const demo = startDemo(port, 0);
  expect(await demo.exitCode).toBe(1);
  expect(demo.output()).toContain(String(port));
  expect(demo.leftovers()).toEqual([]);
});
