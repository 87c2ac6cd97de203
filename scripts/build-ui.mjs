// Bundles the web UI and the HTML report's page into dist/ui, with the libraries they use.
import { copyFileSync } from 'node:fs';
import { build } from 'esbuild';

const LICENSES = { preact: 'preact/LICENSE', uplot: 'uplot/LICENSE', pico: '@picocss/pico/LICENSE.md' };

export async function buildUi() {
  await build({
    entryPoints: [
      { in: 'src/ui/app/main.tsx', out: 'app' },
      { in: 'src/ui/app/app.css', out: 'app' },
      { in: 'src/ui/report/main.tsx', out: 'report' },
      { in: 'src/ui/report/report.css', out: 'report' },
    ],
    outdir: 'dist/ui',
    bundle: true,
    minify: true,
    format: 'esm',
    target: 'es2023',
    logLevel: 'warning',
  });
  for (const file of ['index.html', 'icon.svg']) copyFileSync(`src/ui/app/${file}`, `dist/ui/${file}`);
  for (const [name, file] of Object.entries(LICENSES)) copyFileSync(`node_modules/${file}`, `dist/ui/${name}.LICENSE`);
}
