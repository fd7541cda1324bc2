import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { CACHE_DIR } from './programs.js';
import { scratch } from './scratch.js';

/** A data directory to copy from, kept in .cache/ for each `identity`. `initialize` makes `dir`/data. */
export async function cachedDataDir(
  name: string,
  identity: readonly unknown[],
  initialize: (dir: string) => void,
): Promise<string> {
  const digest = createHash('sha256').update([...identity, process.getuid?.()].join());
  const template = join(CACHE_DIR, `${name}-${digest.digest('hex').slice(0, 12)}`);
  if (existsSync(template)) return template;

  const { dir, remove } = scratch();
  initialize(dir);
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
