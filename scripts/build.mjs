// Bundles our own code, so a command starts without resolving a hundred files. See build-packages.mjs for packages.
import { cpSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { build } from 'esbuild';
import { licensesOf, PACKAGE_OPTIONS } from './build-packages.mjs';
import { buildUi } from './build-ui.mjs';

// Output is flat: threads find their entry as `new URL('./NAME.js', import.meta.url)` from any chunk.
const entryPoints = {
  index: 'src/index.ts',
  cli: 'src/cli/main.ts',
  autoevals: 'src/adapters/autoevals.ts',
  deepeval: 'src/adapters/deepeval.ts',
  ragas: 'src/adapters/ragas.ts',
  inspect: 'src/adapters/inspect.ts',
  'inspect-sample': 'src/adapters/inspect-sample.ts',
  'stage-thread': 'src/server/stage-thread.ts',
  'query-thread': 'src/server/api/query-thread.ts',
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
  ...PACKAGE_OPTIONS,
  metafile: true,
  logLevel: 'warning',
});

await buildUi();
writeFileSync('dist/bundled.LICENSE', licensesOf(Object.keys(metafile.inputs)));
cpSync('src/adapters/python', 'dist/python', { recursive: true });

for (const file of readdirSync('dist')) {
  if (file.endsWith('.js') && !(`dist/${file}` in metafile.outputs)) rmSync(`dist/${file}`);
}
