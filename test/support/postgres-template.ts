import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { CACHE_DIR, unprivileged } from './programs.js';
import { scratch } from './scratch.js';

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
export async function templateDataDir(binDir: string): Promise<string> {
  const version = execFileSync(join(binDir, 'postgres'), ['--version'], { encoding: 'utf8' });
  const identity = [binDir, version, INITDB_ARGS, SUPERUSER_PASSWORD, process.getuid?.()].join();
  const template = join(CACHE_DIR, `initdb-${createHash('sha256').update(identity).digest('hex').slice(0, 12)}`);
  if (existsSync(template)) return template;

  const { dir, remove } = scratch();
  initialize(binDir, dir);
  mkdirSync(CACHE_DIR, { recursive: true });
  const draft = mkdtempSync(`${template}-`);
  execFileSync('cp', ['-R', `${dir}/data/.`, draft]);
  try {
    renameSync(draft, template);
  } catch (error) {
    // Another process may have finished first.
    if (!existsSync(template)) throw error;
    rmSync(draft, { recursive: true });
  }
  await remove();
  return template;
}
