import { constants, mkdir, open } from 'node:fs/promises';
import { join } from 'node:path';
import { tryLock } from 'fs-native-extensions';

/**
 * Keeps a second gateway out of the data directory, where each would overwrite the other's definitions and journals.
 * The lock is the kernel's, so it holds between containers, where process ids mean nothing, and ends with its process.
 */
export async function lockDataDirectory(dataDir: string): Promise<() => Promise<void>> {
  await mkdir(dataDir, { recursive: true, mode: 0o700 });
  const file = await open(join(dataDir, 'gateway.pid'), constants.O_RDWR | constants.O_CREAT);
  if (!tryLock(file.fd)) {
    const holder = (await file.readFile('utf8')).trim();
    await file.close();
    throw new Error(`another gateway${holder && ` (process ${holder})`} is using the data directory ${dataDir}`);
  }
  await file.truncate();
  // The id is only for people, and a full disk must not keep the gateway from starting.
  await file.writeFile(`${process.pid}\n`).catch(() => {});
  // It is emptied and not removed, or one gateway could lock the old file while another locks a new one.
  return (): Promise<void> => file.truncate().finally(() => file.close());
}
