import { defineConfig } from 'vitest/config';
import { BaseSequencer, type TestSpecification } from 'vitest/node';

/** The file that kills workers goes last, so that no other waits for them to return. */
class RecoveryLast extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const kills = ({ moduleId }: TestSpecification): number => Number(moduleId.endsWith('/recovery.test.ts'));
    return [...files].sort((a, b) => kills(a) - kills(b));
  }
}

export default defineConfig({
  test: {
    include: ['test/trino/**/*.test.ts'],
    globalSetup: ['test/trino/global-setup.ts'],
    sequence: { sequencer: RecoveryLast },
    fileParallelism: false,
    testTimeout: 180_000,
    hookTimeout: 400_000,
  },
});
