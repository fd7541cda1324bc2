import { defineConfig } from 'vitest/config';

/** These only talk to other processes and keep no state in modules, so one worker can run many of them. */
const OVER_SOCKETS = ['wire', 'behaviour', 'clients', 'mysql/wire', 'mysql/clients'].map(
  (dir) => `test/${dir}/*.test.ts`,
);

/** Slow, so that they have a command of their own. */
const FAULTS = 'test/faults/*.test.ts';

// Each test file starts servers of its own.
const LIMITS = { maxWorkers: 2, testTimeout: 60_000, hookTimeout: 120_000 };

export default defineConfig({
  test: {
    ...LIMITS,
    globalSetup: ['test/support/global-setup.ts'],
    projects: [
      { test: { ...LIMITS, name: 'gateway', include: OVER_SOCKETS, isolate: false } },
      {
        test: {
          ...LIMITS,
          name: 'isolated',
          include: ['test/**/*.test.ts'],
          exclude: [...OVER_SOCKETS, FAULTS, 'test/console/**', 'test/trino/**', 'test/release/package.test.ts'],
        },
      },
      { test: { ...LIMITS, name: 'faults', include: [FAULTS] } },
    ],
  },
});
