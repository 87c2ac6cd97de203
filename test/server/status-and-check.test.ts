import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { scriptedServer } from '../llm/scripted-server.js';
import { otlpBackend } from '../support/backend.js';
import { aaa, eventually, project, startServer } from '../support/command.js';
import { judgeServer, runs } from '../support/judge.js';

const CHECKS = [{ group: 'checks', metrics: ['noToolErrors'] }];
const KEY = 'key-of-the-test';

describe('aaa status', () => {
  test('finds the server of the folder, and exits 1 only while something is wrong', async () => {
    let answer = {};
    const backend = await otlpBackend({ answer: () => answer });
    const cwd = project({ evaluators: CHECKS, sinks: [{ otlp: { endpoint: backend.url, name: 'traces' } }] });
    const server = await startServer(cwd);
    const says = (code, words) =>
      eventually(async () =>
        expect(await aaa(['status'], { cwd })).toMatchObject({ code, stdout: expect.stringMatching(words) }),
      );
    await server.send(runs(2));
    await says(0, /is working.*checks has seen 2 runs.*2 passed.*traces has delivered 2 items/s);

    answer = { status: 503 };
    await server.send(runs(1, { prefix: 'later' }));
    await says(1, /needs attention.*The sink traces is failing/s);
    answer = {};
    await says(0, /traces has delivered 3 items/);

    writeFileSync(join(cwd, 'aaa.yaml'), 'evaluators: [');
    process.kill(Number(readFileSync(join(cwd, '.aaa/server-pid'), 'utf8')), 'SIGHUP');
    await says(1, /reload was refused.*aaa\.yaml, line 1/);

    await server.stop('SIGKILL');
    expect(await aaa(['status'], { cwd })).toMatchObject({ code: 2, stderr: expect.stringContaining('No server') });
  });

  test('takes an address and a token, and knows another program from a server', async () => {
    const env = { AAA_TOKEN: 'to-send', AAA_READ_TOKEN: 'to-read' };
    const { url } = await startServer(project({ evaluators: CHECKS }), { args: ['--memory'], env });
    const { code, lines } = await aaa(['status', '--url', url, '--json'], { env });
    expect([code, lines]).toMatchObject([0, [{ url, ok: true, attention: [], groups: { checks: { seen: 0 } } }]]);
    const refusals = [await aaa(['status', '--url', url]), await aaa(['status', '--url', (await otlpBackend()).url])];
    expect(refusals).toMatchObject([
      { code: 2, stderr: expect.stringContaining('AAA_READ_TOKEN') },
      { code: 2, stderr: expect.stringContaining('is not "aaa serve"') },
    ]);
  });
});

describe('aaa check', () => {
  test('tries everything, and writes and sends nothing', async () => {
    const [judge, backend, hook] = [await judgeServer(), await otlpBackend(), await otlpBackend()];
    const embedder = await scriptedServer(() => ({ body: { data: [{ index: 0, embedding: [1] }] } }));
    const batches = [];
    const langfuse = await otlpBackend({
      answer(request, body) {
        if (!request.url.endsWith('/ingestion')) return undefined;
        batches.push(JSON.parse(body).batch);
        return { status: 207, body: '{"successes":[],"errors":[]}' };
      },
    });
    const metrics = [
      { llmJudge: { rubric: 'Good?', model: 'judge' } },
      { semanticSimilarity: 'near' },
      { module: './own.mjs' },
    ];
    const config = {
      models: { ...judge.models, near: { baseUrl: embedder.url, model: 'vectors' } },
      evaluators: [{ group: 'all', metrics }],
      sinks: [
        { otlp: { endpoint: backend.url } },
        { langfuse: { baseUrl: langfuse.url, publicKey: 'pk', secretKey: KEY } },
        { jsonl: { path: 'out/scores.jsonl' } },
      ],
      alerts: [{ score: 'judge', silentFor: '1h', webhook: hook.url }],
    };
    const cwd = project(config, { 'own.mjs': 'console.log("loading");\nexport default () => true;' });
    const { code, lines } = await aaa(['check', '--json'], { cwd });
    expect(lines.filter(({ ok }) => !ok)).toEqual([]);
    expect(lines.map(({ kind }) => kind).join(' ')).toBe(
      'configuration access redaction metric judge metric embedder metric sink sink sink alert',
    );
    expect([code, judge.requests.length, embedder.requests.length, backend.requests.length]).toEqual([0, 1, 1, 1]);
    expect([backend.spans, langfuse.spans, batches, hook.requests]).toEqual([[], [], [[]], []]);
    expect(readdirSync(cwd).sort()).toEqual(['aaa.yaml', 'own.mjs']);
  });

  test('gives each fault a line that says what to do, and no secret', async () => {
    const [refusing, silent] = [await judgeServer(), await judgeServer()];
    refusing.trouble = { status: 401, body: { error: { message: `${KEY} is unknown` } } };
    silent.trouble = 'hang';
    const backend = await otlpBackend({ answer: () => ({ status: 403, body: `{"message":"not ${KEY}"}` }) });
    const page = await otlpBackend({ answer: () => ({ headers: { 'content-type': 'text/html' } }) });
    const judged = (model) => ({ llmJudge: { rubric: 'Good?', model } });
    const cwd = project({
      models: { refusing: { ...refusing.models.judge, apiKey: KEY }, silent: silent.models.judge },
      evaluators: [{ group: 'all', metrics: [{ module: './gone.mjs' }, judged('refusing'), judged('silent')] }],
      sinks: [
        { otlp: { endpoint: backend.url, headers: { 'x-key': KEY } } },
        { otlp: { endpoint: page.url } },
        { jsonl: { path: 'aaa.yaml/scores.jsonl' } },
      ],
      store: { clickhouse: { url: (await otlpBackend({ answer: () => ({ status: 202 }) })).url } },
      readToken: 'to-read',
    });
    const { code, stdout, stderr } = await aaa(['check', '--timeout', '8'], { cwd });
    expect(stdout.split('\n').filter((line) => line.startsWith('FAIL'))).toEqual(
      [
        /access: .*Set AAA_TOKEN/,
        /gone\.mjs of all: There is no file.*Check the path/,
        /judge small .*401.*Check apiKey/,
        /judge small .*did not answer within 8 s\. Check baseUrl/,
        /sink otlp .*answered 403/,
        /sink otlp .*probably a UI/,
        /sink jsonl .*cannot be written.*Check the sink's path/,
        /clickhouse .*does not answer as ClickHouse does/,
      ].map((words) => expect.stringMatching(words)),
    );
    expect([code, stderr]).toEqual([1, 'Found 8 problems.\n']);
    expect(stdout).not.toContain(KEY);
  });

  test('refuses a file that is not valid, with its line', async () => {
    const cwd = project('evaluators: []\nsink: []');
    expect(await aaa(['check'], { cwd })).toMatchObject({ code: 2, stderr: expect.stringContaining('line 2: "sink"') });
  });
});
