import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { aaa, project } from '../support/command.js';
import { fakeLangfuse } from '../support/langfuse.js';

test.each(['judges', 'langfuse'])('the examples of docs/%s.md run', async (topic) => {
  const page = readFileSync(`docs/${topic}.md`, 'utf8');
  const blocks = (language) =>
    [...page.matchAll(new RegExp(`\`\`\`${language}\n(.*?)\`\`\``, 'gs'))].map(([, code]) => code);
  const { baseUrl, publicKey, secretKey } = (await fakeLangfuse()).connection;
  const env = {
    ...process.env,
    LANGFUSE_BASE_URL: baseUrl,
    LANGFUSE_PUBLIC_KEY: publicKey,
    LANGFUSE_SECRET_KEY: secretKey,
  };

  for (const code of blocks('js')) {
    const { stdout } = await promisify(execFile)(process.execPath, ['--input-type=module', '--eval', code], { env });
    expect(stdout.trim()).toBe(/^console\.log.* \/\/ (.*)$/m.exec(code)?.[1] ?? '');
  }
  // An estimate loads the whole configuration and calls nobody.
  const traces = `${process.cwd()}/test/fixtures/traces/vercel-ai-7/tools.traces.json`;
  const estimate = await aaa(['score', traces, '--all', '--estimate'], { cwd: project(blocks('yaml')[0]), env });
  expect(estimate).toMatchObject({ code: 0, stdout: expect.stringContaining('Estimated cost') });
});
