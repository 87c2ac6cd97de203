// Bundles our own code, so a command starts without resolving a hundred files. Dependencies stay external.
import { readdirSync, rmSync } from 'node:fs';
import { build } from 'esbuild';

// Output is flat: threads find their entry as `new URL('./NAME.js', import.meta.url)` from any chunk.
const entryPoints = {
  index: 'src/index.ts',
  cli: 'src/cli/main.ts',
  'stage-thread': 'src/server/stage-thread.ts',
  'metric-thread': 'src/pipeline/scoring/metric-thread.ts',
};

const { metafile } = await build({
  entryPoints,
  outdir: 'dist',
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20',
  packages: 'external',
  metafile: true,
  logLevel: 'warning',
});

for (const file of readdirSync('dist')) {
  if (file.endsWith('.js') && !(`dist/${file}` in metafile.outputs)) rmSync(`dist/${file}`);
}
