import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/**/*.test.{ts,mjs}'],
    // These need real Kafka, Collector and Jaeger programs, or public data that is kept outside the project.
    exclude: ['test/stack/**', 'test/public/**'],
    // The default leaves a core idle, which on a small machine is half of it.
    maxWorkers: '100%',
    testTimeout: 60_000,
    hookTimeout: 60_000,
  },
});
