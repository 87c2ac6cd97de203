// Peak memory of `aaa runs` on line-delimited OTLP: node [NODE FLAGS] bench/files.mjs [MEGABYTES...]
// Half of each trace is in the first half of the file and the rest in the second, so no trace is whole early.
import { spawnSync } from 'node:child_process';
import { appendFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { scratchFolder } from '../scripts/stack/program.mjs';

const REPORT = `data:text/javascript,process.on('exit', () => console.error(JSON.stringify(process.resourceUsage())))`;

const [group] = JSON.parse(readFileSync('test/fixtures/traces/vercel-ai-7/tools.traces.json', 'utf8')).resourceSpans;
const [{ scope, spans }] = group.scopeSpans;
const halves = [0, 1].map((half) => {
  const scopeSpans = [{ scope, spans: spans.filter((_, index) => index % 2 === half) }];
  return `${JSON.stringify({ resourceSpans: [{ ...group, scopeSpans }] })}\n`;
});

for (const megabytes of process.argv.length > 2 ? process.argv.slice(2) : [100, 1000]) {
  const { folder, remove } = scratchFolder('files');
  const file = join(folder, 'traces.jsonl');
  const traces = Math.round((megabytes * 1e6) / halves.join('').length);
  for (const half of halves) {
    for (let trace = 1; trace <= traces; trace++) {
      const scattered = (Math.imul(trace, 2654435761) >>> 0).toString(16).padStart(32, '0');
      appendFileSync(file, half.replaceAll(spans[0].traceId, scattered));
    }
  }
  const args = [...process.execArgv, '--import', REPORT, 'dist/cli.js', 'runs', '--json', file];
  const { stderr } = spawnSync(process.execPath, args, { stdio: ['ignore', 'ignore', 'pipe'], encoding: 'utf8' });
  remove();
  const [count, usage] = stderr.split('\n');
  if (Number(count.replace(/\D/g, '')) !== traces) throw new Error(`Expected ${traces} runs: ${stderr}`);
  const { maxRSS, userCPUTime, systemCPUTime } = JSON.parse(usage);
  const seconds = ((userCPUTime + systemCPUTime) / 1e6).toFixed(1);
  console.log(`${megabytes} MB, ${traces} runs: ${Math.round(maxRSS / 1024)} MB at peak, ${seconds} CPU-seconds`);
}
