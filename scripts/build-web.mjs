// Bundles web/ into dist/web/, unless that was built from exactly these sources.
import './install.mjs';
import { createHash } from 'node:crypto';
import { appendFileSync, existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { run } from './run.mjs';

const STAMP = 'dist/web/.sources';
const FONTS = ['@fontsource-variable/inter', '@fontsource-variable/jetbrains-mono'];

// The pages take only types from src/, so a change there does not change the bundle.
const sources = readdirSync('web', { recursive: true })
  .map((name) => join('web', name))
  .filter((path) => statSync(path).isFile())
  .sort();

const hash = createHash('sha256');
for (const path of [...sources, 'package-lock.json']) hash.update(path).update(readFileSync(path));
const digest = hash.digest('hex');

if (![STAMP, 'dist/web/index.html'].every(existsSync) || readFileSync(STAMP, 'utf8') !== digest) {
  // Under a test runner's or a developer's NODE_ENV, React would bundle its slow development build.
  process.env.NODE_ENV = 'production';
  run('node_modules/.bin/vite', ['build', 'web', '--logLevel', 'warn']);
  // Vite lists the licences of the code that it bundles, and the fonts' must travel with them too.
  for (const font of FONTS) {
    appendFileSync('dist/web/licenses.txt', `\n## ${font}\n\n${readFileSync(`node_modules/${font}/LICENSE`, 'utf8')}`);
  }
  writeFileSync(STAMP, digest);
}
