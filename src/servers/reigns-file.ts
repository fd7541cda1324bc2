import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { replaceFile } from '../catalog/replace-file.js';
import type { Reign } from './succession.js';

export const reignsFile = (dataDir: string): string => join(dataDir, 'primaries-v1.json');

/** By warehouse. */
export type Reigns = Readonly<Record<string, Reign>>;

/** So that a gateway which restarts does not return to an old primary that has come back. */
export async function readReigns(dataDir: string): Promise<Reigns> {
  const file = reignsFile(dataDir);
  try {
    const reigns: Reigns = JSON.parse(await readFile(file, 'utf8'));
    if (Object.values(reigns).every(({ term, barred }) => term >= 0 && Array.isArray(barred))) return reigns;
    throw new Error('an entry is incomplete');
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') return {};
    const cure = "Remove it, and put each warehouse's primary in its URL.";
    throw new Error(`${file} cannot be read (${(error as Error).message}). ${cure}`);
  }
}

export function writeReigns(dataDir: string, reigns: Reigns): Promise<void> {
  return replaceFile(reignsFile(dataDir), `${JSON.stringify(reigns)}\n`);
}
