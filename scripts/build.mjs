// Bundles our own code, so a command starts without resolving a hundred files. See build-packages.mjs for packages.
import { cpSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { build } from 'esbuild';
import { licensesOf, PACKAGE_OPTIONS, withRequire, withSlimZod } from './build-packages.mjs';
import { joiningImports, withoutNodeImports } from './build-start.mjs';
import { buildUi } from './build-ui.mjs';

// Output is flat: threads find their entry as `new URL('./NAME.js', import.meta.url)` from any chunk.
const entryPoints = {
  index: 'src/index.ts',
  cli: 'src/cli/main.ts',
  autoevals: 'src/adapters/autoevals.ts',
  deepeval: 'src/adapters/deepeval.ts',
  ragas: 'src/adapters/ragas.ts',
  'python-metric': 'src/adapters/python-metric.ts',
  inspect: 'src/adapters/inspect.ts',
  'inspect-sample': 'src/adapters/inspect-sample.ts',
  'stage-thread': 'src/server/stage-thread.ts',
  'query-thread': 'src/server/api/query-thread.ts',
  'metric-thread': 'src/scoring/metric-thread.ts',
};

/** `addedImports` is text to append to a source file, by its path. */
function bundle(addedImports = new Map()) {
  const load = ({ path }) => ({
    contents: withSlimZod(readFileSync(path, 'utf8')) + (addedImports.get(path) ?? ''),
    loader: 'ts',
  });
  return build({
    entryPoints,
    outdir: 'dist',
    bundle: true,
    splitting: true,
    format: 'esm',
    platform: 'node',
    target: 'node20',
    ...PACKAGE_OPTIONS,
    plugins: [{ name: 'sources', setup: (bundler) => bundler.onLoad({ filter: /\.ts$/ }, load) }],
    metafile: true,
    write: false,
    logLevel: 'warning',
  });
}

const { metafile, outputFiles } = await bundle(joiningImports((await bundle()).metafile));

mkdirSync('dist', { recursive: true });
for (const { path, text } of outputFiles) {
  writeFileSync(path, withRequire(withoutNodeImports(text)), { mode: text.startsWith('#!') ? 0o755 : 0o644 });
}

await buildUi();
writeFileSync('dist/bundled.LICENSE', licensesOf(Object.keys(metafile.inputs)));
cpSync('src/adapters/python', 'dist/python', { recursive: true });

for (const file of readdirSync('dist')) {
  if (file.endsWith('.js') && !(`dist/${file}` in metafile.outputs)) rmSync(`dist/${file}`);
}
