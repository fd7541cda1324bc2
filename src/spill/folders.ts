import { createHash, randomBytes } from 'node:crypto';
import { existsSync, readlinkSync } from 'node:fs';
import { lstat, mkdir, readdir, rm, statfs, utimes } from 'node:fs/promises';
import { hostname } from 'node:os';
import { join } from 'node:path';

/** Process ids mean something only on one host, and there only in one container. */
const MACHINE = createHash('sha256')
  .update(hostname() + (existsSync('/proc/self/ns/pid') ? readlinkSync('/proc/self/ns/pid') : ''))
  .digest('hex')
  .slice(0, 12);
const OWN_NAME = `sluice-${MACHINE}-${process.pid}-${randomBytes(4).toString('hex')}`;
const NAME = /^sluice-([0-9a-f]{12})-(\d+)-[0-9a-f]{8}$/;
/** A running gateway touches its folders at every sweep. */
const ABANDONED_AFTER_MS = 24 * 3600 * 1000;

/** Where this process keeps its files in a spill path, which others may share. */
export function ownFolder(path: string): string {
  return join(path, OWN_NAME);
}

export async function makeOwnFolder(path: string): Promise<string> {
  await mkdir(ownFolder(path), { recursive: true, mode: 0o700 });
  return ownFolder(path);
}

/** How many more bytes the disk takes before more than `threshold` of it is in use. */
export async function roomOnDisk(folder: string, threshold: number): Promise<number> {
  const { bavail, blocks, bsize } = await statfs(folder);
  return Math.floor((bavail - blocks * (1 - threshold)) * bsize);
}

/** Removes the folders of gateways that have died, and returns their names. */
export async function sweep(path: string): Promise<string[]> {
  const now = new Date();
  await utimes(ownFolder(path), now, now).catch(() => undefined);
  const removed: string[] = [];
  for (const name of await readdir(path).catch(() => [])) {
    if (!(await isAbandoned(path, name))) continue;
    await rm(join(path, name), { recursive: true, force: true });
    removed.push(name);
  }
  return removed;
}

async function isAbandoned(path: string, name: string): Promise<boolean> {
  const [, machine, pid] = NAME.exec(name) ?? [];
  if (machine === undefined || name === OWN_NAME) return false;
  const stats = await lstat(join(path, name)).catch(() => undefined);
  if (!stats?.isDirectory() || stats.uid !== (process.getuid?.() ?? stats.uid)) return false;
  return (machine === MACHINE && hasEnded(Number(pid))) || Date.now() - stats.mtimeMs > ABANDONED_AFTER_MS;
}

function hasEnded(pid: number): boolean {
  try {
    // In a container, a restarted gateway gets the id of the one that was killed.
    return process.kill(pid, 0) && pid === process.pid;
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'ESRCH';
  }
}
