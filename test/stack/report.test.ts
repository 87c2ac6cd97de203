import { copyFileSync, rmSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { aaa } from '../support/command.js';
import { tempFolder } from '../support/temp.js';
import { MARKUP, shown, useBrowser } from './support/browser.js';

const open = useBrowser();

const NAME = 'capitals_of_the_countries_of_europe_regression';

/** Under BROKEN, its agent gets the second case wrong. */
const SUITE = `
import { contains, Dataset, EvalSuite, FakeLLMClient, text, tool, toolCall, ToolLoop } from '${pathToFileURL(resolve('dist/index.js'))}';
import { z } from '${pathToFileURL(resolve('node_modules/zod/index.js'))}';

const markup = ${JSON.stringify(MARKUP)};
const lookUp = tool({ name: 'look_up', description: 'Finds a capital.', input: z.object({ of: z.string() }), run: () => 'from the atlas' });
const llm = new FakeLLMClient(({ messages }) => {
  const country = messages.find(({ role }) => role === 'user').content;
  if (messages.at(-1).role !== 'tool') return toolCall('look_up', { of: country });
  return text(country === 'France' ? 'Paris' : process.env.BROKEN ? markup : 'Oslo');
});
export default new EvalSuite({
  name: '${NAME}',
  dataset: Dataset.fromList([
    { id: 'france', input: 'France', expected: 'Paris', tags: [markup] },
    { id: 'norway', input: 'Norway', expected: 'Oslo' },
  ]),
  target: new ToolLoop({ name: 'guide', llm, tools: [lookUp] }),
  metrics: [contains()],
});`;

test('a report opens from a file of its own, with the failure first and the baseline beside it', async () => {
  const cwd = tempFolder({ 'capitals.eval.mjs': SUITE });
  expect(await aaa(['eval', '--save', 'base.json'], { cwd })).toMatchObject({ code: 0 });
  const failed = await aaa(['eval', '--baseline', 'base.json', '--html', 'out/report.html'], {
    cwd,
    env: { BROKEN: '1' },
  });
  expect(failed.code).toBe(1);
  const alone = join(tempFolder(), 'report.html');
  copyFileSync(join(cwd, 'out/report.html'), alone);

  const page = await open(pathToFileURL(alone).href);
  await shown(() => page.getByRole('heading', { level: 1 }).textContent()).toBe(`${NAME} Gate failed`);
  expect(await page.getByRole('alert').textContent()).toContain('pass rate fell from 100.0% to 50.0%');
  expect(await page.getByRole('row', { name: /^contains/ }).textContent()).toMatch(/0\.500.*1\.000.*-0\.500/);
  const cases = () => page.locator('.case > summary').allTextContents();
  expect(await cases()).toEqual([expect.stringMatching(/^failnorway.*broke$/), 'passfranceFrance']);
  expect(await page.getByRole('region', { name: 'This run' }).textContent()).toContain(MARKUP);
  expect(await page.getByRole('region', { name: 'The baseline' }).textContent()).toMatch(/passed.*look_up.*Oslo/);

  await page.getByLabel('Show').selectOption('Passed');
  await shown(cases).toEqual(['passfranceFrance']);
  await page.locator('.case > summary').press('Enter');
  await shown(() => page.locator('.case').textContent()).toContain('from the atlas');
  expect(await page.locator('img').count()).toBe(0);
  expect(await page.title()).toBe(`${NAME} · aaa-eval`);
  await page.setViewportSize({ width: 360, height: 700 });
  await shown(() => page.evaluate(() => document.documentElement.scrollWidth)).toBeLessThanOrEqual(360);
});

const MEASURED = `
import { callableMetric, EvalSuite } from 'aaa-eval';
const { LATER } = process.env;
export default new EvalSuite({
  dataset: ['steady', 'flaky', 'sinks'].map((id) => ({ id, input: id })),
  repeats: 2,
  target: ({ task }, { repeat }) => (LATER && task === 'flaky' && repeat === 1 ? 'wrong' : task),
  metrics: [
    callableMetric('right', ({ text }) => text !== 'wrong'),
    callableMetric('quality', ({ text }) => (LATER && text === 'sinks' ? 0.4 : 0.9)),
    callableMetric('nearly', () => (LATER ? 0.9996 : 0.9997)),
  ],
});`;

test('a report points to the cases behind a measured score, and keeps runs, cases and suites apart', async () => {
  const cwd = tempFolder({ 'a.eval.mjs': MEASURED, 'gone.eval.mjs': MEASURED });
  await aaa(['eval', '--save', 'base.json'], { cwd });
  rmSync(join(cwd, 'gone.eval.mjs'));
  await aaa(['eval', '--baseline', 'base.json', '--html', 'report.html'], { cwd, env: { LATER: '1' } });

  const page = await open(pathToFileURL(join(cwd, 'report.html')).href);
  await shown(() => page.getByRole('heading', { level: 1 }).allTextContents()).toEqual([
    'a Gate failed',
    'gone Gate failed',
  ]);
  expect(await page.getByRole('alert').first().textContent()).not.toContain('gone');
  expect(await page.locator('.case > summary').allTextContents()).toEqual([
    expect.stringMatching(/^failflaky #2.*broke$/),
    'passsinks #1sinksquality went from 0.900 to 0.400worse',
    'passsinks #2sinksquality went from 0.900 to 0.400worse',
    'passsteady #1steady',
    'passsteady #2steady',
    'passflaky #1flaky',
  ]);
  expect(await page.locator('.stats').textContent()).toMatch(/Failed runs.*in 1 case.*1 case broke.*1 worse/);
  expect(
    await page
      .getByRole('row', { name: /^nearly/ })
      .locator('.change .muted')
      .textContent(),
  ).toBe('+0.000');
  expect(await page.getByRole('region', { name: 'This run' }).textContent()).toMatch(/nearly.*0\.999/);
});

test('the variants of a suite stand side by side, with their names as text', async () => {
  const name = MARKUP.slice(0, 58);
  const cwd = tempFolder({
    'capitals.eval.mjs': `
      import { contains, EvalSuite } from 'aaa-eval';
      export default new EvalSuite({
        dataset: [{ id: 'france', input: 'France', expected: 'Paris' }, { id: 'norway', input: 'Norway', expected: 'Oslo' }],
        targets: { old: () => 'Paris or Oslo', ${JSON.stringify(name)}: () => 'Always Paris' },
        metrics: [contains()],
      });`,
  });
  expect(await aaa(['eval', '--html', 'report.html'], { cwd })).toMatchObject({ code: 1 });
  const page = await open(pathToFileURL(join(cwd, 'report.html')).href);
  const cases = page.getByRole('table', { name: 'Cases by variant' });
  await shown(() => cases.locator('thead th').allTextContents()).toEqual(['Case', 'old', name]);
  expect(await cases.locator('.badge').allTextContents()).toEqual(['pass', 'fail', 'pass', 'pass']);
  await cases.getByRole('button', { name: 'norway' }).click();
  await shown(() => page.getByRole('region', { name }).textContent()).toContain('Always Paris');
  await page.getByRole('button', { name }).click();
  await shown(() => page.locator('.stat').first().textContent()).toContain('50.0%');
});
