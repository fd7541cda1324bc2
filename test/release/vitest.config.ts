import { defineConfig } from 'vitest/config';

export default defineConfig({ test: { include: ['test/release/package.test.ts'], testTimeout: 600_000 } });
