import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, isAbsolute, join } from 'node:path';
import { z } from 'zod';
import type { EtcFiles } from './companion-files.js';

/** Holds a hash of each file as it was written, which tells an edit from an outdated file. */
const MANIFEST = 'sluice-trino.json';
const insideFolder = z.string().refine((path) => !isAbsolute(path) && !path.split('/').includes('..'));
const Manifest = z.object({ version: z.literal(1), files: z.record(insideFolder, z.string()) });

export interface Written {
  readonly changed: readonly string[];
  readonly removed: readonly string[];
  /** Edited files that stay as they are, since nothing in them had to change. */
  readonly kept: readonly string[];
  /** Where the edited files went that `force` replaced. */
  readonly setAside: readonly string[];
}

/** Brings the folder up to date. If that would undo an edit, it writes nothing at all, unless forced. */
export function writeFolders(dir: string, files: EtcFiles, force: boolean): Written {
  const before = readManifest(join(dir, MANIFEST));
  const wanted = new Map([...files].map(([path, content]) => [path, hash(content)]));
  const [outdated, kept, edited]: [string[], string[], string[]] = [[], [], []];
  for (const path of new Set([...wanted.keys(), ...before.keys()])) {
    const now = existsSync(join(dir, path)) ? hash(readFileSync(join(dir, path))) : undefined;
    if (now === wanted.get(path)) continue;
    if (now === undefined || now === before.get(path)) outdated.push(path);
    else if (!force && wanted.get(path) === before.get(path)) kept.push(path);
    else edited.push(path);
  }
  if (edited.length > 0 && !force) {
    const lines = edited.map(
      (path) =>
        `${join(dir, path)} was ${before.has(path) ? 'edited' : 'not written by trino-config'}, and would be lost`,
    );
    throw new Error(
      [...lines, 'Nothing was written. --force replaces such files, and keeps each as FILE.edited.'].join('\n'),
    );
  }
  const setAside = edited.map((path) => moveAside(join(dir, path)));
  const paths = [...outdated, ...edited];
  for (const path of paths) {
    const content = files.get(path);
    if (content === undefined) rmSync(join(dir, path), { force: true });
    else replace(join(dir, path), content);
  }
  replace(join(dir, MANIFEST), `${JSON.stringify({ version: 1, files: Object.fromEntries(wanted) }, null, 2)}\n`);
  return {
    changed: paths.filter((path) => files.has(path)),
    removed: paths.filter((path) => !files.has(path)),
    kept,
    setAside,
  };
}

function hash(content: string | Buffer): string {
  return createHash('sha256').update(content).digest('hex');
}

function readManifest(file: string): Map<string, string> {
  if (!existsSync(file)) return new Map();
  try {
    return new Map(Object.entries(Manifest.parse(JSON.parse(readFileSync(file, 'utf8'))).files));
  } catch {
    throw new Error(
      `${file} is damaged, or from a later Sluice. Without it, every file that differs counts as edited.`,
    );
  }
}

function moveAside(file: string): string {
  let aside = `${file}.edited`;
  for (let number = 2; existsSync(aside); number++) aside = `${file}.edited-${number}`;
  renameSync(file, aside);
  return aside;
}

/** For the owner alone, since catalogs and config.properties can hold passwords. */
function replace(file: string, content: string | Buffer): void {
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(`${file}.tmp`, content, { mode: 0o600 });
  renameSync(`${file}.tmp`, file);
}
