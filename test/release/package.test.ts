import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { Endpoint } from '../support/endpoint.js';
import { freePort } from '../support/ports.js';
import { PROJECT_DIR } from '../support/programs.js';
import { scratch } from '../support/scratch.js';

/** `npm run` would point the inner npm at this checkout. */
const env = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^npm_config_(local_)?prefix$/i.test(name)),
);
const run = (cwd: string, command: string, ...args: string[]) => promisify(execFile)(command, args, { cwd, env });
const QUIET = ['--no-audit', '--no-fund'];

function workplace(): string {
  const { dir, remove } = scratch();
  onTestFinished(remove);
  return dir;
}

/** Starts a command, reads a row and the console with the login that it prints, and stops it. */
async function use(sluice: string, cwd: string, command: 'serve' | 'demo', sql: string, awaited: string) {
  const [port, httpPort] = [await freePort(), await freePort()];
  const child = spawn(sluice, [command, '--port', `${port}`, '--http-port', `${httpPort}`], { cwd, env });
  const exit = once(child, 'close');
  onTestFinished(() => void child.kill());
  let output = '';
  for (const stream of [child.stdout, child.stderr]) stream.setEncoding('utf8').on('data', (text) => (output += text));
  await expect.poll(() => output, { timeout: 60_000 }).toContain(awaited);
  const [, password] = /psql postgres:\/\/sluice:(\w+)@/.exec(output) ?? [];
  expect(await new Endpoint(port, { user: 'sluice', password, database: 'sluice' }).query(sql)).toEqual([{ ok: true }]);

  const base = `http://127.0.0.1:${httpPort}`;
  const [, script] = /<script[^>]* src="\.?\/?([^"]+)"/.exec(await (await fetch(base)).text()) ?? [];
  const headers = { authorization: `Basic ${btoa(`sluice:${password}`)}` };
  for (const path of [script, 'api/overview', 'metrics'])
    expect((await fetch(`${base}/${path}`, { headers })).status, path).toBe(200);
  child.kill('SIGTERM');
  expect([await exit, output.match(/"level":50.*/)]).toEqual([[0, null], null]);
}

async function serveAndDemo(sluice: string, cwd: string) {
  // A text this long is read by a worker thread, which is a file of its own in the package.
  await use(sluice, cwd, 'serve', `SELECT length('${'x'.repeat(300_000)}') > 0 AS ok`, 'Console:');
  await use(sluice, cwd, 'demo', 'SELECT count(*) > 1 AS ok FROM sluice.queues', 'A spike');
}

test('the tarball installs as a command', async () => {
  const dir = workplace();
  await run(PROJECT_DIR, 'npm', 'pack', '--pack-destination', dir);
  await run(
    dir,
    'npm',
    'install',
    '--global',
    '--prefix',
    dir,
    ...QUIET,
    ...readdirSync(dir).map((name) => `./${name}`),
  );
  const installed = join(dir, 'lib/node_modules/sluice');
  expect(['deploy/sluice.service', 'LICENSE', 'src', 'test'].map((name) => existsSync(join(installed, name)))).toEqual([
    true,
    true,
    false,
    false,
  ]);
  await serveAndDemo(join(dir, 'bin/sluice'), dir);
});

test('a git URL installs as a dependency', async () => {
  const dir = workplace();
  const [repository, user] = [join(dir, 'repository'), join(dir, 'user')];
  // A repository of the files as they are now, committed or not.
  await run(dir, 'git', 'init', '--quiet', repository);
  const git = [
    '--git-dir',
    join(repository, '.git'),
    '--work-tree',
    PROJECT_DIR,
    '-c',
    'user.name=test',
    '-c',
    'user.email=test@localhost',
  ];
  await run(PROJECT_DIR, 'git', ...git, 'add', '--all');
  await run(PROJECT_DIR, 'git', ...git, 'commit', '--quiet', '--message', 'All');
  mkdirSync(user);
  writeFileSync(join(user, 'package.json'), '{}');
  await run(user, 'npm', 'install', ...QUIET, `git+file://${repository}`);
  await serveAndDemo(join(user, 'node_modules/.bin/sluice'), user);
});
