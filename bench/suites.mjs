// Times `aaa eval` beside other tools on one job, each as a whole process. Build first.
// Usage: node bench/suites.mjs [--no-peers] [--quick] [--python]
// (--quick leaves out promptfoo and 100,000 cases; --python runs only the Python agent)
import { execFileSync, spawnSync } from 'node:child_process';
import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { installNode24 } from '../scripts/stack/install.mjs';
import { installPythonLibrary } from '../scripts/stack/python.mjs';
import { peerFolder } from './peers/install.mjs';
import { OFFLINE } from './peers/offline.mjs';

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
const ROUNDS = 9;
/** A tool gets no more rounds after this long, so the slowest tools are timed once. */
const PATIENCE_S = 15;

const QUIET = {
  DO_NOT_TRACK: '1',
  PROMPTFOO_DISABLE_TELEMETRY: '1',
  PROMPTFOO_DISABLE_UPDATE: '1',
  MASTRA_TELEMETRY_DISABLED: '1',
  LANGSMITH_TRACING: 'false',
  NO_COLOR: '1',
};

function timeOnce(node, { args, cwd, env }, cases) {
  const scratch = mkdtempSync(join(tmpdir(), 'aaa-bench-'));
  const usageFile = join(scratch, 'usage.json');
  const [command, ...rest] = [...OFFLINE, node, '--require', here('suites/usage.cjs'), ...args];
  const settings = {
    ...QUIET,
    ...env,
    CASES: cases,
    USAGE_FILE: usageFile,
    PROMPTFOO_CONFIG_DIR: scratch,
    PYTHON_USAGE_DIR: scratch,
  };
  try {
    const { status, stdout, stderr } = spawnSync(command, rest, {
      cwd: cwd ?? scratch,
      env: { ...process.env, ...settings },
      encoding: 'utf8',
      maxBuffer: 2 ** 28,
    });
    if (status !== 0) throw new Error(`${args.join(' ')} exited with ${status}:\n${stderr.slice(-2000)}`);
    const { runs, passRate, passed = runs * passRate } = JSON.parse(stdout.trim().split('\n').at(-1));
    if (passed !== cases) throw new Error(`${args.join(' ')} passed ${passed} of ${cases} cases.`);
    const usage = JSON.parse(readFileSync(usageFile, 'utf8'));
    for (const file of readdirSync(scratch).filter((name) => name.endsWith('.python'))) {
      const [cpu = 0, mb = 0] = readFileSync(join(scratch, file), 'utf8').match(/\S+/g)?.map(Number) ?? [];
      usage.cpu += cpu;
      usage.mb += mb;
    }
    return usage;
  } finally {
    rmSync(scratch, { recursive: true });
  }
}

/** By tool, its round with the median wall time. The tools take turns, so that a change in load meets them all. */
function measure(node, names, cases) {
  const timings = new Map(names.map((name) => [name, []]));
  for (let round = 0; round < ROUNDS; round++) {
    for (const [name, rounds] of timings) {
      const spent = rounds.reduce((sum, { wall }) => sum + wall, 0);
      if (spent < PATIENCE_S) rounds.push(timeOnce(node, TOOLS[name](), cases));
    }
  }
  const median = (rounds) => rounds.sort((a, b) => a.wall - b.wall)[(rounds.length - 1) >> 1];
  return Array.from(timings, ([name, rounds]) => [name, median(rounds)]);
}

const python = await installPythonLibrary('agents');
const ours = (suite, env) => () => ({
  env,
  args: [here('../dist/cli.js'), 'eval', here(`suites/${suite}.eval.mjs`), '--json'],
});
const peer =
  (name, env, driver = name) =>
  () => ({ args: [`peers/${driver}.mjs`], cwd: peerFolder(name), env });

const TOOLS = {
  'aaa, function with spans': ours('traced'),
  'aaa, engine agent': ours('engine'),
  'aaa, function without spans': ours('plain'),
  'promptfoo, traced': peer('promptfoo', { PROMPTFOO_TRACE_FETCH_STABLE_POLLS: '1' }),
  'aaa, Python agent with spans': ours('python', { AAA_PYTHON: python }),
  'promptfoo, Python without tracing': peer('promptfoo', { PROMPTFOO_PYTHON: python }, 'promptfoo-python'),
  'Langfuse, traced': peer('langfuse', { TRACED: '1' }),
  Langfuse: peer('langfuse'),
  'vitest-evals': peer('vitest-evals'),
  Braintrust: peer('braintrust'),
  Evalite: peer('evalite'),
  Mastra: peer('mastra'),
  agentevals: peer('agentevals'),
};

/** Cases, our rows, and the peers that each is held against. */
const COMPARISONS = [
  [
    10,
    ['aaa, function with spans', 'aaa, engine agent'],
    ['Langfuse', 'Braintrust', 'agentevals', 'Mastra', 'Evalite'],
  ],
  [1000, ['aaa, function with spans', 'aaa, engine agent'], ['promptfoo, traced', 'Evalite']],
  [1000, ['aaa, Python agent with spans'], ['promptfoo, Python without tracing']],
  [10_000, ['aaa, function with spans', 'aaa, engine agent'], ['Langfuse, traced', 'vitest-evals']],
  [10_000, ['aaa, function without spans'], ['Braintrust', 'agentevals', 'Mastra']],
  [100_000, ['aaa, function with spans', 'aaa, engine agent'], []],
];

async function benchSuites({ peers, quick, onlyPython }) {
  // Several peers need Node 24, and a comparison is fair only on one runtime.
  const node = peers && Number.parseInt(process.versions.node, 10) < 24 ? await installNode24() : process.execPath;
  console.log(`Every tool runs on Node ${execFileSync(node, ['-p', 'process.versions.node'], { encoding: 'utf8' })}`);
  const earlier = new Map();
  const row = (...cells) => console.log(`| ${cells.join(' | ')} |`);
  row('Cases', 'Tool', 'Wall s', 'CPU s', 'Peak MB', 'Ratio');
  row(...Array(6).fill('---'));
  for (const [cases, own, against] of COMPARISONS) {
    if (quick && cases > 10_000) continue;
    if (onlyPython && !own[0].includes('Python')) continue;
    const others = against.filter((name) => peers && !(quick && name.startsWith('promptfoo')));
    for (const [name, usage] of measure(node, [...others, ...own], cases)) {
      earlier.set(`${cases} ${name}`, usage);
      const ratio = (a, b) => `${(a / b).toFixed(1)}×`;
      const ratios = (own.includes(name) ? others : []).map(
        (other) => `${ratio(earlier.get(`${cases} ${other}`).wall, usage.wall)} as fast as ${other}`,
      );
      const tenth = cases > 10_000 && earlier.get(`${cases / 10} ${name}`);
      if (tenth)
        ratios.push(`${ratio(usage.wall, tenth.wall)} the time and ${ratio(usage.mb, tenth.mb)} the memory of a tenth`);
      const figures = [usage.wall.toFixed(2), usage.cpu.toFixed(2), usage.mb.toFixed(0)];
      row(cases.toLocaleString('en'), name, ...figures, ratios.join('; '));
    }
  }
}

await benchSuites({
  peers: !process.argv.includes('--no-peers'),
  quick: process.argv.includes('--quick'),
  onlyPython: process.argv.includes('--python'),
});
