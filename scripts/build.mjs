// Bundles our own code, so a command starts without resolving a hundred files. Dependencies but zod stay external.
import { copyFileSync, cpSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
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

/**
 * zod is a hundred files, whose loading would be a third of the start of every command and of `import 'aaa-eval'`.
 * So the parts of it that we use are bundled, which takes a namespace import: `{ z }` keeps all of it.
 */
const bundleZod = {
  name: 'bundle-zod',
  setup(bundler) {
    bundler.onResolve({ filter: /^zod$/ }, () => ({
      path: fileURLToPath(import.meta.resolve('zod')),
      sideEffects: false,
    }));
    bundler.onLoad({ filter: /\.ts$/ }, ({ path }) => ({
      contents: readFileSync(path, 'utf8').replace("import { z } from 'zod'", "import * as z from 'zod'"),
      loader: 'ts',
    }));
  },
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
  plugins: [bundleZod],
  metafile: true,
  logLevel: 'warning',
});

await buildUi();
copyFileSync('node_modules/zod/LICENSE', 'dist/zod.LICENSE');
cpSync('src/adapters/python', 'dist/python', { recursive: true });

for (const file of readdirSync('dist')) {
  if (file.endsWith('.js') && !(`dist/${file}` in metafile.outputs)) rmSync(`dist/${file}`);
}
