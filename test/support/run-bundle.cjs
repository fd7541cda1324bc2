// Runs the bundle that SLUICE_TEST_BUNDLE names, with the code that V8 compiled for an earlier run of it.
const { existsSync, readFileSync, renameSync, writeFileSync } = require('node:fs');
const { Script } = require('node:vm');

/** By then a gateway has compiled all that its start needs. */
const WARM_MS = 2000;

const filename = process.env.SLUICE_TEST_BUNDLE;
const cache = `${filename}.code`;
const cachedData = existsSync(cache) ? readFileSync(cache) : undefined;
const source = readFileSync(filename, 'utf8').replace('#!', '//');
const script = new Script(`(function (require) {${source}\n})`, { filename, cachedData });

if (!cachedData) {
  setTimeout(() => {
    writeFileSync(`${cache}.${process.pid}`, script.createCachedData());
    renameSync(`${cache}.${process.pid}`, cache);
  }, WARM_MS).unref();
}
script.runInThisContext()(require);
