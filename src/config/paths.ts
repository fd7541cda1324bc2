import { existsSync, realpathSync } from 'node:fs';
import { basename, dirname, join, relative, sep } from 'node:path';

/** An absolute path with its links followed, as far as it exists yet. */
export function realPath(path: string): string {
  return existsSync(path) ? realpathSync(path) : join(realPath(dirname(path)), basename(path));
}

/** A directory also contains itself. */
export function contains(directory: string, path: string): boolean {
  return relative(realPath(directory), realPath(path)).split(sep)[0] !== '..';
}
