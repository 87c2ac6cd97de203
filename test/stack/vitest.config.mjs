import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/stack/**/*.test.{ts,mjs}'],
    globalSetup: 'test/stack/support/setup.mjs',
    // The programs under test need the cores.
    fileParallelism: false,
    testTimeout: 300_000,
    hookTimeout: 300_000,
  },
});
