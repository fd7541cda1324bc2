import { spawnSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Command } from 'commander';
import { describe, expect, test } from 'vitest';
import { addConfigFlags } from '../../src/cli/serve-flags.js';
import { loadConfig } from '../../src/config/load.js';
import { dir, file, source } from '../config/files.js';
import { PROJECT_DIR } from '../support/programs.js';

const sluice = (...args: string[]) =>
  spawnSync(process.execPath, [join(PROJECT_DIR, 'bin/sluice.cjs'), ...args], {
    cwd: dir,
    encoding: 'utf8',
    timeout: 30_000,
  });

test('--version is that of the package', () => {
  const { version } = JSON.parse(readFileSync(join(PROJECT_DIR, 'package.json'), 'utf8'));
  expect(sluice('--version').stdout).toBe(`${version}\n`);
});

describe('check', () => {
  test('says what each line will do', () => {
    source('max-clients=5\nmysql-port=3306\nwarehouse.init_warehouse.url=postgres://u:hunter2@h/d');
    const { status, stdout, stderr } = sluice('check', 'sluice.properties');
    expect(status).toBe(0);
    expect(stdout).toContain('sluice.properties:1: max-clients = 5\n  Client connections open at once.');
    expect(stdout).toContain('sluice.properties:2: mysql-port = 3306\n  Has no effect, because no warehouse is MySQL');
    expect(stdout).toContain('Warehouse init_warehouse is postgres://u:***@h:5432/d');
    expect(stdout + stderr).not.toContain('hunter2');
  });

  test('reads the login files too', () => {
    source('auth.hba-file=hba.conf');
    expect(sluice('check', file)).toMatchObject({ status: 1, stderr: expect.stringContaining('hba.conf') });
    writeFileSync(join(dir, 'hba.conf'), 'host all all 127.0.0.1/32 trust\n');
    expect(sluice('check', file)).toMatchObject({ status: 0, stderr: expect.stringContaining('hba.conf:1: ') });
  });

  test('lists every problem and exits 1', () => {
    source('prot=1\nlogin-timeout=15');
    expect(sluice('check', file)).toMatchObject({
      status: 1,
      stdout: '',
      stderr:
        `sluice: ${file}:1: prot: unknown property; the nearest is port\n` +
        `sluice: ${file}:2: login-timeout=15: needs a unit (ns, us, ms, s, m, min, h, d)\n`,
    });
  });
});

test('properties finds by word, and suggests a name when nothing matches', () => {
  const { stdout } = sluice('properties', 'warehouse.eu.POOL');
  expect(stdout.match(/^\S+/gm)).toEqual(['warehouse.NAME.pool-size', 'warehouse.NAME.pool-mode']);
  expect(stdout).toContain('integer (1 to 10000); default: 20');
  expect(sluice('properties').stdout).toContain('query-log.retention');
  expect(sluice('properties', 'max-cleints')).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/max-clients/),
  });
});

describe('serve', () => {
  test('every flag sets its property, and the last one wins', () => {
    const command = new Command();
    const configSource = addConfigFlags(command);
    const flags = `--backend postgres://u@h/d --serverless postgres://u@s/d --host ::1 --set port=9 --port 1
      --mysql-port 2 --http-port 3 --data-dir /d --set openlookeng.admins=a=b --config ${source('max-clients=4').file}`;
    command.parse(flags.split(/\s+/), { from: 'user' });
    const { config, warnings } = loadConfig(configSource());
    expect(config).toMatchObject({ host: '::1', port: 1, httpPort: 3, dataDir: '/d', admins: ['a=b'], maxClients: 4 });
    expect(config.warehouses.get('init_warehouse')?.backend).toMatchObject({ host: 'h' });
    expect(warnings).toEqual([expect.stringContaining('mysql-port')]);
  });

  test.each([
    ['--backnd=postgres://u:hunter2@h/d', 'unknown option'],
    ['--sett=embedded.password=hunter2', 'unknown option'],
    ['--set embedded.password:hunter2', 'must be NAME=VALUE'],
    ['--set', "option '--set <name=value>' argument missing"],
    ['postgres://u:hunter2@h/d', 'too many arguments'],
    ['--backend trino://u:hunter2@h/d?sslmode=disable', 'only over TLS'],
  ])('%s stops with a reason, and no stack or password', (flags, reason) => {
    const { status, stderr } = sluice('serve', ...flags.split(' '));
    expect(status).toBe(1);
    expect(stderr).toContain(reason);
    expect(stderr).not.toMatch(/hunter2|^\s+at /m);
  });
});
