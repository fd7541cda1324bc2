import { type SpawnSyncOptions, spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { PROJECT_DIR } from './programs.js';

/** The command as users run it. */
export const SHIPPED_SCRIPT = join(PROJECT_DIR, 'bin/sluice.cjs');

/** The same code, but quicker to start where the test run has bundled it. A benchmark has not. */
export const SLUICE_SCRIPT = process.env.SLUICE_TEST_BUNDLE
  ? join(PROJECT_DIR, 'test/support/run-bundle.cjs')
  : SHIPPED_SCRIPT;

/** Runs the command to its end. */
export function sluice(args: readonly string[], options: SpawnSyncOptions = {}) {
  return spawnSync(process.execPath, [SLUICE_SCRIPT, ...args], { timeout: 30_000, ...options, encoding: 'utf8' });
}
