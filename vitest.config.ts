import { defineConfig } from 'vitest/config';

/** These only talk to other processes and keep no state in modules, so one worker can run many of them. */
const OVER_SOCKETS = ['wire', 'behaviour', 'clients', 'mysql/wire', 'mysql/clients'].map(
  (dir) => `test/${dir}/*.test.ts`,
);

/** Slow, so that each has a command of its own. */
const FAULTS = 'test/faults/*.test.ts';
const LONG = ['test/behaviour/big-queries.test.ts', 'test/reuse/reuse.test.ts'];

// Each test file starts servers of its own.
const LIMITS = { maxWorkers: 2, testTimeout: 60_000, hookTimeout: 120_000 };

export default defineConfig({
  test: {
    ...LIMITS,
    globalSetup: ['test/support/global-setup.ts'],
    projects: [
      { test: { ...LIMITS, name: 'gateway', include: OVER_SOCKETS, exclude: LONG, isolate: false } },
      {
        test: {
          ...LIMITS,
          name: 'isolated',
          include: ['test/**/*.test.ts'],
          exclude: [
            ...OVER_SOCKETS,
            ...LONG,
            FAULTS,
            'test/console/**',
            'test/trino/**',
            'test/release/package.test.ts',
          ],
        },
      },
      { test: { ...LIMITS, name: 'long', include: LONG } },
      { test: { ...LIMITS, name: 'faults', include: [FAULTS] } },
    ],
  },
});
