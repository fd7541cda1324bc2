import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { build, type Plugin } from 'esbuild';
import { CACHE_DIR, PROJECT_DIR } from './programs.js';

const BUNDLES = join(CACHE_DIR, 'bundles');
const DIST = join(PROJECT_DIR, 'dist');
/** These find files beside their own, or are loaded only on demand. */
const LEFT_OUT = ['@duckdb/node-bindings', 'fs-native-extensions', 'libpg-query', 'pg', 'mysql2', 'ioredis'];

/** Workers and other files are still found in dist/. */
const keepLocations: Plugin = {
  name: 'keep-locations',
  setup(bundler) {
    bundler.onLoad({ filter: /\/dist\/.*\.js$/ }, ({ path }) => {
      if (!path.startsWith(DIST)) return undefined;
      return {
        contents: readFileSync(path, 'utf8').replaceAll('import.meta.url', JSON.stringify(pathToFileURL(path))),
      };
    });
  },
};

/**
 * The built command and its libraries as one file, for `run-bundle.cjs`. Loading a thousand modules is most of a
 * gateway's start, and the tests start over a hundred gateways.
 */
export async function bundleSluice(): Promise<string> {
  const stamps = readdirSync(DIST, { recursive: true }).map((name) => statSync(join(DIST, `${name}`)).mtimeMs);
  const entry = join(PROJECT_DIR, 'bin/sluice.cjs');
  const identity = [PROJECT_DIR, process.version, LEFT_OUT, stamps, readFileSync(entry)];
  const bundle = join(BUNDLES, `${createHash('sha256').update(identity.join()).digest('hex').slice(0, 12)}.cjs`);
  if (existsSync(bundle)) return bundle;
  mkdirSync(BUNDLES, { recursive: true });
  // Another run may still be using a recent one.
  for (const file of readdirSync(BUNDLES).map((name) => join(BUNDLES, name))) {
    if ((statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0) < Date.now() - 3_600_000)
      rmSync(file, { force: true });
  }
  const draft = `${bundle}.${process.pid}`;
  await build({
    entryPoints: [entry],
    outfile: draft,
    bundle: true,
    platform: 'node',
    format: 'cjs',
    external: LEFT_OUT,
    supported: { 'dynamic-import': false },
    banner: { js: "'use strict';" },
    plugins: [keepLocations],
  });
  renameSync(draft, bundle);
  return bundle;
}
