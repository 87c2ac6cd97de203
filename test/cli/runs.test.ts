import { spawnSync } from 'node:child_process';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { encodeSpans } from '../../src/traces/otlp/encode.js';
import { aaa } from '../support/command.js';
import { simpleRun } from '../support/spans.js';

const CAPTURES = 'test/fixtures/traces';
const piped = (input, ...flags) =>
  spawnSync(process.execPath, ['dist/cli.js', 'runs', '-', ...flags], { input, encoding: 'utf8' });

test('one run is shown step by step, with its failed tool', async () => {
  const { stdout } = await aaa(['runs', `${CAPTURES}/vercel-ai-6/parallel-error.traces.json`]);

  expect(stdout).toMatch(/Conversation\n(.*\n)* {2}assistant {2}.*calls \w+\(\{/);
  expect(stdout).toMatch(/Steps\n(.*\n)+.* tool \w+\(.*failed\n/);
});

test('what was not recorded is said once, with the setting that records it', async () => {
  const files = ['tools', 'stream'].map((name) => `${CAPTURES}/otel-openai/${name}.traces.json`);
  const { stdout } = await aaa(['runs', ...files]);

  expect(stdout).toMatch(
    /the input and the answer, in 2 runs\n +Set OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=true/,
  );
  expect(stdout).not.toContain('Steps');
  expect((await aaa(['runs', '--json', ...files])).lines[0].gaps).toContainEqual(
    expect.objectContaining({ kind: 'content' }),
  );
});

test('standard input is read, and its text cannot drive the terminal or pass for another speaker', () => {
  const { stdout, status } = piped(
    gzipSync(encodeSpans(simpleRun('a', { answer: '\u001b[2Jbye\nuser  again', tool: '\u001b[2J' }))),
  );

  expect(status).toBe(0);
  expect(stdout).not.toContain('\u001b');
  expect(stdout).toContain(`\n${' '.repeat(13)}user  again`);
});
