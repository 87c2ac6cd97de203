import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/**/*.test.{ts,mjs}'],
    // These need real Kafka, Collector and Jaeger programs, or public data that is kept outside the project.
    exclude: ['test/stack/**', 'test/public/**'],
    testTimeout: 60_000,
    hookTimeout: 60_000,
  },
});
