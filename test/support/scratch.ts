import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, writeFileSync } from 'node:fs';
import type { Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

export interface Scratch {
  readonly dir: string;
  remove(): Promise<void>;
}

/**
 * A temporary folder that goes away however this process ends, even by SIGKILL: a shell waits for the end of a pipe
 * from us. It first runs `lastWords`, a script that sees the folder as $1.
 */
export function scratch(lastWords = ':'): Scratch {
  const dir = mkdtempSync(join(tmpdir(), 'sluice-test-'));
  const janitor = spawn('sh', ['-c', `read -r _; ${lastWords}; rm -rf "$1"`, 'janitor', dir], {
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  const exited = once(janitor, 'exit');
  janitor.unref();
  (janitor.stdin as Socket).unref();
  return {
    dir,
    async remove() {
      janitor.ref();
      janitor.stdin.end();
      await exited;
    },
  };
}

/** A file in a scratch folder of its own. */
export function scratchFile(name: string, content: string): string {
  const file = join(scratch().dir, name);
  writeFileSync(file, content);
  return file;
}
