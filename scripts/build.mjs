// Installs what is missing, then compiles src/ into dist/ unless dist/ was built from exactly these sources.
import './install.mjs';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { run } from './run.mjs';
import { buildIfChanged, filesUnder } from './sources.mjs';

const sources = filesUnder('src');
const outputs = sources
  .filter((path) => /(?<!\.d)\.ts$/.test(path))
  .map((path) => path.replace(/^src(.*)\.ts$/, 'dist$1.js'));

buildIfChanged({ sources: [...sources, 'tsconfig.json'], outputs, stamp: 'dist/.sources' }, () => {
  // The stamp goes too, and so does what was compiled from sources that no longer exist.
  for (const path of filesUnder('dist')) {
    if (path.startsWith(join('dist', 'web', '/'))) continue;
    if (!outputs.includes(path.replace(/\.map$/, ''))) rmSync(path, { force: true });
  }
  run('node_modules/.bin/tsc', []);
});
