import { defineConfig } from 'vitest/config';
import { BaseSequencer, type TestSpecification } from 'vitest/node';

/** The demo takes a minute, nearly all of it waiting, so the other files can run meanwhile. */
class DemoFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const isDemo = ({ moduleId }: TestSpecification): number => Number(moduleId.endsWith('demo.test.ts'));
    return (await super.sort(files)).sort((a, b) => isDemo(b) - isDemo(a));
  }
}

export default defineConfig({
  test: {
    include: ['test/console/**/*.test.ts'],
    globalSetup: ['test/console/global-setup.ts'],
    // Each test file starts a browser and a gateway of its own.
    maxWorkers: 3,
    sequence: { sequencer: DemoFirst },
    testTimeout: 60_000,
    hookTimeout: 120_000,
    expect: { poll: { timeout: 15_000 } },
  },
});
