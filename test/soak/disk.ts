import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Gateway } from '../support/gateway.js';
import { runProgram } from '../support/run-program.js';
import { scratch } from '../support/scratch.js';

const SIZE_MB = 160;

/** A small disk for one gateway's data. Without the right to mount one, a limit on file sizes stands in for its filling. */
export async function makeDisk() {
  const { dir, remove } = scratch('umount -l "$1/disk"');
  const path = join(dir, 'disk');
  mkdirSync(path);
  const mount = runProgram('mount', ['-t', 'tmpfs', '-o', `size=${SIZE_MB}m`, 'tmpfs', path]);
  const isMounted = await mount.then(
    () => true,
    () => false,
  );
  return {
    path,
    isMounted,
    remove,
    /** Returns what makes room again. */
    async fill({ pid }: Gateway): Promise<() => unknown> {
      if (!isMounted) {
        const limit = (size) => runProgram('prlimit', ['--pid', String(pid), `--fsize=${size}:`]);
        await limit(0);
        return () => limit('unlimited');
      }
      const filler = join(path, 'filler');
      try {
        writeFileSync(filler, Buffer.alloc(SIZE_MB * 2 ** 20));
      } catch (error) {
        if (error.code !== 'ENOSPC') throw error;
      }
      return () => rmSync(filler);
    },
  };
}
