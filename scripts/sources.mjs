import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

export function filesUnder(dir) {
  if (!existsSync(dir)) return [];
  return readdirSync(dir, { recursive: true })
    .map((name) => join(dir, name))
    .filter((path) => statSync(path).isFile())
    .sort();
}

/** Calls `build`, unless all outputs exist and `stamp` says that they were made from exactly these sources. */
export function buildIfChanged({ sources, outputs, stamp }, build) {
  const hash = createHash('sha256');
  for (const path of [...sources, 'package-lock.json']) hash.update(path).update(readFileSync(path));
  const digest = hash.digest('hex');
  if ([stamp, ...outputs].every(existsSync) && readFileSync(stamp, 'utf8') === digest) return;
  build();
  writeFileSync(stamp, digest);
}
