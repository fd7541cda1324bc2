// Bundles web/ into dist/web/, unless that was built from exactly these sources.
import './install.mjs';
import { appendFileSync, readFileSync } from 'node:fs';
import { run } from './run.mjs';
import { buildIfChanged, filesUnder } from './sources.mjs';

const FONTS = ['@fontsource-variable/inter', '@fontsource-variable/jetbrains-mono'];

// The pages take only types from src/, so a change there does not change the bundle.
buildIfChanged({ sources: filesUnder('web'), outputs: ['dist/web/index.html'], stamp: 'dist/web/.sources' }, () => {
  // Under a test runner's or a developer's NODE_ENV, React would bundle its slow development build.
  process.env.NODE_ENV = 'production';
  run('node_modules/.bin/vite', ['build', 'web', '--logLevel', 'warn']);
  // Vite lists the licences of the code that it bundles, and the fonts' must travel with them too.
  for (const font of FONTS) {
    appendFileSync('dist/web/licenses.txt', `\n## ${font}\n\n${readFileSync(`node_modules/${font}/LICENSE`, 'utf8')}`);
  }
});
