// The CPU time of each feature at a usual size and at ten times that: node bench/growth.mjs [PATTERN]. Build first.
// A command's time includes its start, so work that is linear shows there as less than 10×.
import { spawnSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { gzipSync } from 'node:zlib';
import { scratchFolder } from '../scripts/stack/program.mjs';
import { LIBRARY } from './growth/library.mjs';
import { encodeSpans, FORMATS, SHAPES } from './growth/traces.mjs';
import { cost, METRICS, post, until, withBench } from './live/harness.mjs';

/** Garbage collection and caches blur 10× this far. Work that is quadratic comes near 100×. */
const TOO_STEEP = 20;

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
const { folder } = scratchFolder('growth');
const metrics = [...METRICS, 'noRepeatedToolCalls', 'noToolErrors'];
writeFileSync(join(folder, 'aaa.yaml'), JSON.stringify({ evaluators: [{ group: 'checks', metrics }] }));

async function inProcess(prepare, size) {
  const work = await prepare(size, folder);
  const before = process.cpuUsage();
  await work();
  const { user, system } = process.cpuUsage(before);
  return (user + system) / 1e6;
}

function command(args, content, name = 'traces') {
  const [file, usageFile] = [join(folder, name), join(folder, 'usage.json')];
  writeFileSync(file, content);
  const { status, stderr } = spawnSync(
    process.execPath,
    ['--require', here('suites/usage.cjs'), here('../dist/cli.js'), ...args, file],
    { cwd: folder, env: { ...process.env, USAGE_FILE: usageFile }, stdio: ['ignore', 'ignore', 'pipe'] },
  );
  if (status !== 0) throw new Error(`aaa ${args.join(' ')} exited with ${status}: ${stderr}`);
  return JSON.parse(readFileSync(usageFile, 'utf8')).cpu;
}

/** Until its runs are scored and stored. */
function served({ spans, runs = () => 1 }, size, spansPerRequest) {
  const [all, bodies] = [spans(size), []];
  for (let at = 0; at < all.length; at += spansPerRequest)
    bodies.push(encodeSpans(all.slice(at, at + spansPerRequest)));
  return withBench(async ({ serve }) => {
    const server = await serve({ group: { metrics } });
    const { cpuSeconds } = await cost(server, async () => {
      for (const body of bodies) await post(server.url, body);
      await until(async () => {
        const { store, lag } = await server.status();
        return store.runs >= runs(size) && lag === 0;
      }, 500);
    });
    return cpuSeconds;
  });
}

const suiteOf = (cases) => `import { contains, EvalSuite } from '${new URL('../dist/index.js', import.meta.url)}';
const dataset = Array.from({ length: ${cases} }, (_, n) => ({ id: 'c' + n, input: 'Заказ ' + n, expected: '7' }));
export default new EvalSuite({ dataset, target: ({ task }) => task, metrics: [contains({ wholeNumbers: false })] });`;
const HTML = ['eval', '--min-pass-rate', '0.1', '--html', 'report.html'];

const wide = SHAPES['wide trace'];
const gzipped = (spans) => gzipSync(encodeSpans(spans));
const MEASURES = [
  ...LIBRARY.map(([name, usual, prepare]) => [`library: ${name}`, usual, (size) => inProcess(prepare, size)]),
  ['aaa eval: report, HTML', 1000, (size) => command(HTML, suiteOf(size), 'large.eval.mjs')],
  ...Object.entries(SHAPES).flatMap(([name, shape]) => [
    [`aaa score: ${name}`, shape.usual, (size) => command(['score'], encodeSpans(shape.spans(size)))],
    [`aaa runs: ${name}`, shape.usual, (size) => command(['runs'], encodeSpans(shape.spans(size)))],
    [`aaa serve: ${name}`, shape.usual, (size) => served(shape, size, 10_000)],
  ]),
  ...Object.entries({ ...FORMATS, gzip: gzipped }).map(([name, write]) => [
    `aaa score: wide trace, ${name}`,
    wide.usual,
    (size) => command(['score'], write(wide.spans(size))),
  ]),
  ...['wide trace', 'deep trace', 'many runs in one trace'].map((name) => [
    `aaa serve: ${name}, a span a request`,
    SHAPES[name].usual,
    (size) => served(SHAPES[name], size, 1),
  ]),
];

const chosen = new RegExp(process.argv[2] ?? '', 'i');
console.log('| Work | Usual size | CPU s | At ten times | Growth |\n| --- | --- | --- | --- | --- |');
for (const [name, usual, measure] of MEASURES.filter(([name]) => chosen.test(name))) {
  const [small, large] = [await measure(usual), await measure(10 * usual)];
  const growth = `${(large / small).toFixed(1)}×${large / small > TOO_STEEP ? ', too steep' : ''}`;
  console.log(`| ${name} | ${usual} | ${small.toFixed(2)} | ${large.toFixed(2)} | ${growth} |`);
}
