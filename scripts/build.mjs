// Installs what is missing, then compiles src/ into dist/ unless dist/ was built from exactly these sources.
import './install.mjs';
import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { run } from './run.mjs';

const STAMP = 'dist/.sources';

function filesUnder(dir) {
  if (!existsSync(dir)) return [];
  return readdirSync(dir, { recursive: true })
    .map((name) => join(dir, name))
    .filter((path) => statSync(path).isFile())
    .sort();
}

const sources = filesUnder('src');
const outputs = sources
  .filter((path) => /(?<!\.d)\.ts$/.test(path))
  .map((path) => path.replace(/^src(.*)\.ts$/, 'dist$1.js'));

const hash = createHash('sha256');
for (const path of [...sources, 'tsconfig.json', 'package-lock.json']) hash.update(path).update(readFileSync(path));
const digest = hash.digest('hex');

if (![STAMP, ...outputs].every(existsSync) || readFileSync(STAMP, 'utf8') !== digest) {
  // The stamp goes too, and so does what was compiled from sources that no longer exist.
  for (const path of filesUnder('dist')) {
    if (path.startsWith(join('dist', 'web', '/'))) continue;
    if (!outputs.includes(path.replace(/\.map$/, ''))) rmSync(path, { force: true });
  }
  run('node_modules/.bin/tsc', []);
  writeFileSync(STAMP, digest);
}
