import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/stack/**/*.test.{ts,mjs}'],
    globalSetup: 'test/stack/support/setup.mjs',
    // Much of the time goes to waiting out Kafka's timeouts, but the programs under test need the cores too.
    maxWorkers: 2,
    testTimeout: 300_000,
    hookTimeout: 300_000,
  },
});
