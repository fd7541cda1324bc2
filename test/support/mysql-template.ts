import { execFileSync } from 'node:child_process';
import { existsSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { IS_ROOT, MARIADB, MYSQL_8, onPath } from './programs.js';
import { cachedDataDir } from './template.js';

const CHOICE = process.env.SLUICE_TEST_MYSQL || 'mariadb';
if (CHOICE !== 'mariadb' && CHOICE !== 'mysql8') {
  throw new Error(`SLUICE_TEST_MYSQL must be mariadb or mysql8, not ${CHOICE}`);
}

export const IS_MARIADB = CHOICE === 'mariadb';
export const MYSQL_SERVER = IS_MARIADB ? MARIADB : MYSQL_8;

/** The redo log is most of what is copied for each server. */
export const SMALL_LOG: Readonly<Record<string, string>> = IS_MARIADB
  ? { innodb_log_file_size: '16M' }
  : { innodb_redo_log_capacity: '32M' };

/** A server refuses to run as root unless it is told to, and another user might not reach .cache/. */
export const AS_THIS_USER = IS_ROOT ? ['--user=root'] : [];

/** A program that came with the server. Debian puts the server in sbin and the others in bin. */
export function companion(server: string, name: string): string {
  const nearby = [dirname(server), join(dirname(server), '../bin')].map((dir) => join(dir, name));
  const found = [...nearby, ...onPath(name)].find((file) => existsSync(file));
  if (!found) throw new Error(`The tests need ${name}, which should have come with ${server}`);
  return found;
}

const INITIALIZE_ARGS = [
  ...(IS_MARIADB ? ['--skip-test-db', '--skip-name-resolve'] : ['--initialize-insecure']),
  ...Object.entries(SMALL_LOG).map(([name, value]) => `--${name}=${value}`),
];

function initialize(server: string, dir: string): void {
  const program = IS_MARIADB ? companion(server, 'mariadb-install-db') : server;
  const place = [`--datadir=${dir}/data`, `--tmpdir=${dir}`, `--socket=${dir}/socket`];
  execFileSync(program, ['--no-defaults', ...AS_THIS_USER, ...place, ...INITIALIZE_ARGS], { stdio: 'pipe' });
  // Each copy must make up a server UUID of its own, or it could not replicate from another.
  rmSync(join(dir, 'data', 'auto.cnf'), { force: true });
}

/** A data directory to copy from, since making one takes seconds. */
export function mysqlTemplate(server: string): Promise<string> {
  const version = execFileSync(server, ['--no-defaults', '--version'], { encoding: 'utf8' }).replace(/^.* Ver /, '');
  return cachedDataDir(MYSQL_SERVER.name, [version, INITIALIZE_ARGS], (dir) => initialize(server, dir));
}
