// A suite with `targets`, and the comparison of several reports, through the command.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { stringify } from 'yaml';
import { scriptedServer } from '../llm/scripted-server.js';
import { aaa, project } from '../support/command.js';
import { judgeServer } from '../support/judge.js';
import { tempFolder } from '../support/temp.js';

/** Each variant logs its calls, and gets wrong the cases that the variable of its name lists. */
const suiteOf = (targets = 'targets: { old: agent("old"), new: agent("new") }') => `
  import { appendFileSync } from 'node:fs';
  import { contains, EvalSuite } from 'aaa-eval';
  const agent = (name) => ({ task }) => {
    if (process.env.DIE === name + task) process.kill(process.pid, 'SIGKILL');
    appendFileSync('calls', name + task + ' ');
    return process.env[name.toUpperCase()]?.includes(task) ? 'no' : 'yes';
  };
  export default new EvalSuite({
    dataset: [...'abcd'].map((id) => ({ id, input: id, expected: 'yes' })), metrics: [contains()], concurrency: 1, ${targets}
  });`;

function folder(source = suiteOf()) {
  const cwd = project({ sinks: [{ jsonl: { path: 'scores.jsonl' } }] }, { 'shop.eval.mjs': source });
  const run = (line, env = {}) => aaa(line.split(' '), { cwd, env: { NO_COLOR: '1', ...env } });
  const read = (file) => readFileSync(join(cwd, file), 'utf8');
  return { run, read, write: (file, text) => writeFileSync(join(cwd, file), text) };
}

describe('a suite with targets', () => {
  test('gives a report for each, and one that fails fails the command', async () => {
    const { run, read } = folder();
    const { code, lines } = await run('eval --json --junit r.xml --markdown r.md --export', { OLD: 'c' });
    expect(code).toBe(1);
    expect(lines).toMatchObject([
      { name: 'shop', target: 'old', ok: false, passRate: 0.75 },
      { name: 'shop', target: 'new', ok: true, againstFirst: { target: 'old', fixed: ['c'], cost: { current: null } } },
    ]);
    expect(read('r.xml')).toMatch(/"shop \[old]" tests="4" failures="1".*"shop \[new]" tests="4" failures="0"/s);
    expect(read('r.md')).toContain('| case `c` | **fail** | pass |\n| case `a` | pass | pass |');
    const scores = read('scores.jsonl')
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
    expect(scores.filter(({ passed }) => !passed).map(({ group }) => group)).toEqual(['shop [old]', 'shop [old]']);
    expect(new Set(scores.map(({ runId }) => runId)).size).toBe(8);

    expect((await run('eval --json --failed')).lines).toMatchObject([{ target: 'old', runs: 1 }]);
    const { stdout } = await run('eval', { NEW: 'd' });
    expect(stdout).toMatch(/difference +-0\.250\n.*case +old +new\n +d +pass +fail\n.*1 of 2 variants passed/s);
  });

  test('holds each against its own baseline, in any order, and misses none', async () => {
    const { run, write } = folder();
    const gated = 'eval --json --min-pass-rate 0 --baseline base.json';
    await run('eval --save base.json', { OLD: 'ab' });
    write('shop.eval.mjs', suiteOf('targets: { new: agent("new"), old: agent("old") }'));
    expect((await run(gated, { OLD: 'ab', NEW: 'a' })).lines).toMatchObject([
      { target: 'new', ok: false, comparison: { broke: ['a'] } },
      { target: 'old', ok: true, comparison: { broke: [], fixed: [] } },
    ]);
    write('shop.eval.mjs', suiteOf('targets: { new: agent("new") }'));
    expect(await run(gated)).toMatchObject({ code: 1, lines: [{ ok: true }, { target: 'old', ok: false }] });
    for (const targets of ['targets: { next: agent("next") }', 'target: agent("new")']) {
      write('shop.eval.mjs', suiteOf(targets));
      expect(await run(gated)).toMatchObject({
        code: 2,
        stderr: expect.stringContaining('"shop [old]", "shop [new]"'),
      });
    }
  });

  test('is held, in each variant, against a baseline from before it had any', async () => {
    const { run, write } = folder(suiteOf('target: agent("old")'));
    await run('eval --save base.json');
    write('shop.eval.mjs', suiteOf());
    const { lines } = await run('eval --json --min-pass-rate 0 --baseline base.json', { NEW: 'a' });
    expect(lines.map(({ ok }) => ok)).toEqual([true, false]);
  });

  test('resumes each variant from its own journal', async () => {
    const { run, read, write } = folder();
    await run('eval', { OLD: 'ad', DIE: 'newc' });
    write('calls', '');
    const { lines } = await run('eval --json --resume');
    expect(lines.map(({ failed }) => failed)).toEqual([['a', 'd'], []]);
    expect(read('calls')).toMatch(/^(newa )?(newb )?newc newd $/);
  });

  test('in YAML keeps to one cap, of which each variant has an equal share', async () => {
    const judge = await judgeServer();
    const agent = await scriptedServer(({ body }) => ({ body: { answer: `About ${JSON.stringify(body)}` } }));
    const target = (prompt) => ({ url: agent.url, receiver: false, body: { prompt, task: '{{task}}' } });
    const suite = {
      models: judge.models,
      targets: { brief: target('Be brief.'), kind: target('Be kind.') },
      cases: ['one', 'two', 'three'].map((input) => ({ input })),
      metrics: [{ llmJudge: { model: 'judge', rubric: 'Is it right?' } }],
    };
    const cwd = tempFolder({ 'a.eval.yaml': stringify(suite) });
    const { lines } = await aaa(['eval', '--json', '--max-cost', '5'], { cwd });
    expect(lines).toMatchObject(['brief', 'kind'].map((name) => ({ target: name, judgeCost: 2, ok: false })));
    expect(agent.requests.map(({ body }) => body.prompt).join('')).toBe('Be brief.'.repeat(3) + 'Be kind.'.repeat(3));
  });

  test.each([
    ['target: http://a.test\ntargets: { a: "http://a.test" }', 'line 2: give either "target", or "targets"'],
    ['targets: {}', 'at least one entry'],
    ['targets: ["http://a.test"]', 'a map from a name to a target'],
    ['targets: { b: "http://a.test", 2: "http://a.test" }', '"2" under "targets" is a whole number'],
    ['targets: { b: "http://a.test", __proto__: "http://a.test" }', 'is reserved'],
    ['targets: { "": "http://a.test" }', 'is empty'],
    ['', '"target" is missing'],
  ])('%s is refused', async (targets, message) => {
    const cwd = tempFolder({ 'a.eval.yaml': `${targets}\ncases: [{ input: a }]\nmetrics: [outcomeIs]` });
    expect(await aaa(['eval'], { cwd })).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
  });
});

describe('aaa compare', () => {
  test('holds every further report against the first, in one table', async () => {
    const { run, read } = folder(suiteOf('target: agent("old")'));
    for (const [file, OLD] of Object.entries({ a: 'a', b: '', c: 'ad' }))
      await run(`eval --save ${file}.json`, { OLD });
    const { code, stdout } = await run('compare a.json b.json c.json --markdown r.md');
    expect(code).toBe(1);
    expect(stdout).toMatch(/case +a\.json +b\.json +c\.json\n +a +fail +pass +fail\n +d +pass +pass +fail\n/);
    expect(read('r.md')).toContain('| &emsp;difference |  | +0.250 | -0.250 |');
    expect((await run('compare a.json b.json c.json --json')).lines).toMatchObject([
      { file: 'b.json', ok: true, fixed: ['a'] },
      { file: 'c.json', ok: false, broke: ['d'] },
    ]);
    expect((await run('compare c.json a.json b.json')).code).toBe(0);
    expect((await run('compare --data . a b c')).stderr).toContain('two at a time');
  });

  test('pairs the variants of two files by name', async () => {
    const { run, write } = folder();
    await run('eval --save a.json', { OLD: 'ab' });
    write('shop.eval.mjs', suiteOf('targets: { new: agent("new"), old: agent("old") }'));
    await run('eval --save b.json', { NEW: 'a' });
    expect((await run('compare a.json b.json --json')).lines).toMatchObject([
      { target: 'old', fixed: ['a', 'b'] },
      { target: 'new', broke: ['a'] },
    ]);
  });
});
