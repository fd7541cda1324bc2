import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { replaceFile } from '../catalog/replace-file.js';
import type { Place } from './division.js';

const FILE = 'cluster-v1.json';

/** So that a gateway that starts while Redis is down takes its share, and not the whole of each limit. */
export async function readPlace(dataDir: string): Promise<Place> {
  const file = join(dataDir, FILE);
  const text = await readFile(file, 'utf8').catch((error: NodeJS.ErrnoException) => {
    if (error.code !== 'ENOENT') throw error;
  });
  const [, rank, size] = /^\{"rank":(\d+),"size":([1-9]\d*)\}/.exec(text ?? '{"rank":0,"size":1}') ?? [];
  if (size === undefined) throw new Error(`${file} is damaged. Remove it, and start while Redis is up.`);
  return { rank: Number(rank), size: Number(size) };
}

export function writePlace(dataDir: string, { rank, size }: Place): Promise<void> {
  return replaceFile(join(dataDir, FILE), `${JSON.stringify({ rank, size })}\n`);
}
