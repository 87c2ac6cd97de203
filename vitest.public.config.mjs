import { defineConfig } from 'vitest/config';

// These tests read published data sets, which are kept outside the project.
if (!process.env.PUBLIC_DATA) throw new Error('Set PUBLIC_DATA to the folder that holds the public data.');

export default defineConfig({
  test: { include: ['test/public/**/*.test.{ts,mjs}'], testTimeout: 120_000 },
});
