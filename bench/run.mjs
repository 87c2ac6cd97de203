// `npm run bench` measures live traffic. `npm run bench -- suites kafka files` or `-- all` picks others, which install more.
import { spawnSync } from 'node:child_process';
import { cpus, totalmem } from 'node:os';
import { fileURLToPath } from 'node:url';

const BENCHMARKS = ['live', 'live-peers', 'suites', 'kafka', 'files', 'growth', 'compare'];
const asked = process.argv.length > 2 ? process.argv.slice(2) : ['live'];
const chosen = asked.includes('all') ? BENCHMARKS : asked;
if (!chosen.every((name) => BENCHMARKS.includes(name))) throw new Error(`Choose from: ${BENCHMARKS.join(', ')}, all`);

console.log(
  `Node ${process.versions.node}, ${cpus().length} × ${cpus()[0].model}, ${Math.round(totalmem() / 2 ** 30)} GiB`,
);
for (const name of chosen) {
  console.log(`\n# ${name}`);
  const { status } = spawnSync(process.execPath, [fileURLToPath(new URL(`${name}.mjs`, import.meta.url))], {
    stdio: 'inherit',
  });
  if (status !== 0) process.exitCode = 1;
}
