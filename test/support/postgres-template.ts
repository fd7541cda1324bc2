import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { unprivileged } from './programs.js';
import { cachedDataDir } from './template.js';

export const SUPERUSER = 'postgres';
export const SUPERUSER_PASSWORD = 'throwaway-secret';

const INITDB_ARGS = ['-U', SUPERUSER, '-A', 'scram-sha-256', '-E', 'UTF8', '--locale=C', '--no-sync'];

export function giveToServer(path: string): void {
  const { uid, gid } = unprivileged();
  if (uid !== undefined) execFileSync('chown', ['-R', `${uid}:${gid}`, path]);
}

/** Makes `dir`/data. */
export function initialize(binDir: string, dir: string): void {
  writeFileSync(join(dir, 'password'), SUPERUSER_PASSWORD);
  giveToServer(dir);
  execFileSync(join(binDir, 'initdb'), [...INITDB_ARGS, '--pwfile=password', '-D', 'data'], {
    cwd: dir,
    stdio: 'pipe',
    ...unprivileged(),
  });
}

/** A data directory to copy from. initdb takes seconds, so its output is kept in .cache/ for each server build. */
export function templateDataDir(binDir: string): Promise<string> {
  const version = execFileSync(join(binDir, 'postgres'), ['--version'], { encoding: 'utf8' });
  return cachedDataDir('initdb', [binDir, version, INITDB_ARGS, SUPERUSER_PASSWORD], (dir) => initialize(binDir, dir));
}
