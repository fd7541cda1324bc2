import { mkdir, readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';

/** Keeps a second gateway out of the data directory, where each would overwrite the other's definitions. */
export async function lockDataDirectory(dataDir: string): Promise<() => Promise<void>> {
  const file = join(dataDir, 'gateway.pid');
  await mkdir(dataDir, { recursive: true, mode: 0o700 });
  const found = await readFile(file, 'utf8').catch(() => undefined);
  const holder = Number(found);
  // In a container, a restarted gateway gets the id of the one that was killed.
  if (holder > 0 && holder !== process.pid && isRunning(holder)) {
    throw new Error(`process ${holder} is using the data directory ${dataDir}; if it is no gateway, remove ${file}`);
  }
  // Where there was none, removing it could take away that of a gateway which starts at the same moment.
  if (found !== undefined) await rm(file, { force: true });
  await writeFile(file, `${process.pid}\n`, { flag: 'wx' });
  return (): Promise<void> => rm(file, { force: true });
}

/** A process of another user cannot be the owner of this directory's lock. */
function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}
