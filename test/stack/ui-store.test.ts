// The pages on stores that are made for each test.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { SqliteStore } from '../../src/store/sqlite/store.js';
import { aaa, eventually, project, startServer } from '../support/command.js';
import { simpleRun } from '../support/spans.js';
import { addToStore, dataFolder, nthRun, START, verdict } from '../support/stored.js';
import { shown, useBrowser } from './support/browser.js';

const open = useBrowser();
const MINUTE = 60_000;
const CONFIG = { evaluators: [{ group: 'checks', metrics: ['noToolErrors'], maxCostPerDay: 5 }] };

const serve = (data, env) => startServer(project(CONFIG), { args: ['--data', data, '--accept-log-loss'], env });
const many = (count, fieldsOf) => Array.from({ length: count }, (_, n) => nthRun(n, fieldsOf(n)));
const textOf = (page, name) => () => page.getByRole('region', { name }).textContent();
const heading = (page) => () => page.locator('.heading > h2').textContent();
const time = (minutes) => new Date(START + minutes * MINUTE).toISOString();

test("after a re-score, the cards, the coverage and the run's history agree", async () => {
  const rule = (outcomeIs) => ({
    assembly: { quiet: '50ms' },
    evaluators: [{ group: 'checks', metrics: [{ outcomeIs }] }],
  });
  const cwd = project(rule('error'));
  const server = await startServer(cwd);
  await server.send(['a', 'b', 'c', 'd'].flatMap((trace) => simpleRun(trace)));
  await eventually(async () => expect((await server.status()).store).toMatchObject({ runs: 4, verdicts: 4 }));
  const failed = async () => (await aaa(['dataset', 'from-traces', '--failed', '--keep-duplicates'], { cwd })).lines;
  expect(await failed()).toHaveLength(4);
  writeFileSync(join(cwd, 'aaa.yaml'), stringify({ ...rule('success'), sinks: [{ jsonl: { path: 'scores.jsonl' } }] }));
  expect(await aaa(['score', '--export'], { cwd })).toMatchObject({ code: 0 });

  expect(await failed()).toEqual([]);
  const page = await open(`${server.url}/#/?range=all`);
  await shown(textOf(page, 'outcome_is')).toMatch(/1\.000.*4 scored$/);
  await shown(textOf(page, 'Coverage')).toContain('100% of 4 runs');
  await page.getByRole('link', { name: 'See all' }).click();
  await page.locator('.run-list a').first().click();
  await shown(textOf(page, 'Scores')).toMatch(/^Scorespassoutcome_is/);
  await shown(textOf(page, 'History')).toMatch(/Scored .*failoutcome_is/);
});

test('a revised run shows what its first revision got, and a withdrawn one says so', async () => {
  const data = dataFolder([1, 2].map((n) => nthRun(n, { verdicts: [verdict('tool_called', 1)] })));
  const store = SqliteStore.forWriting(data);
  await addToStore(store, [
    nthRun(1, { revision: 2, verdicts: [verdict('tool_called', 0, 'It called shell.')] }),
    nthRun(2, { revision: 2, withdrawn: true }),
  ]);
  await store.close();
  const { url } = await serve(data);
  const page = await open(`${url}/#/runs/${nthRun(1).id}`);
  await shown(textOf(page, 'Scores')).toContain('It called shell.');
  await shown(textOf(page, 'History')).toMatch(/Revision 1, scored .*passtool_called/);
  await page.goto(`${url}/#/runs/${nthRun(2).id}`);
  await page.getByText('This run was withdrawn').waitFor();
});

test("a user's link lists and downloads that user's runs alone, and the download says when more match", async () => {
  const runs = many(130, (n) => ({ userId: n < 110 ? 'u-1' : 'u-12', answer: 'Ask u-1.' }));
  const { url } = await serve(dataFolder(runs));
  const page = await open(`${url}/#/runs/${runs[0].id}`);
  await page.getByRole('link', { name: 'u-1' }).click();
  await shown(heading(page)).toBe('The newest 50 runs of 110');
  expect(await page.getByRole('textbox', { name: 'User' }).inputValue()).toBe('u-1');
  expect(await page.locator('.run-list td.input').first().textContent()).toBe('question 109Ask u-1.');
  await page.getByRole('button', { name: 'Download as dataset' }).click();
  await page.getByRole('button', { name: 'Download', exact: true }).click();
  await page.getByText('Saved 100 cases as runs.jsonl. More runs match').waitFor();
});

test('going back to the list finds the run that was opened where it was', async () => {
  const { url } = await serve(dataFolder(many(50, (n) => ({ verdicts: [verdict('tone', 0, `reason ${n}`)] }))));
  const page = await open(`${url}/#/runs?range=all`);
  const link = page.getByRole('link', { name: 'question 10', exact: true });
  await link.scrollIntoViewIfNeeded();
  await page.getByText('reason 10', { exact: true }).waitFor();
  const { y } = await link.boundingBox();
  await link.click();
  await page.getByRole('heading', { name: 'question 10' }).waitFor();
  await page.goBack();
  await shown(() => page.evaluate(() => document.activeElement.textContent)).toBe('question 10');
  await page.evaluate(() => new Promise((resolve) => setTimeout(resolve, 200)));
  expect((await link.boundingBox()).y).toBeCloseTo(y, -1);
});

test("a chart's last step opens the runs that it counted, and names its end", async () => {
  const { url } = await serve(dataFolder(many(600, (n) => ({ startedAt: START + n * MINUTE }))));
  const page = await open(`${url}/#/?from=${time(7)}&to=${time(547)}`, { timezoneId: 'UTC' });
  await page.locator('.traffic canvas').waitFor();
  await page.getByRole('button', { name: 'Runs over time' }).press('ArrowLeft');
  await shown(() => page.locator('.tip').textContent()).toMatch(/09:00 – 09:077 runs/);
  await page.keyboard.press('Enter');
  await shown(heading(page)).toBe('7 runs');
});

test('of many versions the newest is drawn, and no two lines of a chart share a colour', async () => {
  const runs = many(210, (n) => {
    const version = n === 209 ? 11 : Math.floor(n / 20);
    const verdicts = [verdict('all', 1), ...(version % 8 === 0 ? [verdict('some', 1)] : [])];
    const few = version >= 3 && version <= 7 ? [verdict('middle', 1)] : [];
    return {
      version: `1.${String(version).padStart(2, '0')}`,
      startedAt: START + n * MINUTE,
      verdicts: [...verdicts, ...few],
    };
  });
  const page = await open(`${(await serve(dataFolder(runs))).url}/#/?range=all&by=version`);
  await shown(textOf(page, 'all')).toContain('1.11');
  const lines = page.getByRole('region', { name: 'some' }).locator('.legend i');
  expect(new Set(await lines.evaluateAll((all) => all.map(({ style }) => style.background))).size).toBe(2);
});

test('a date is applied when it is whole, not at each digit', async () => {
  const { url } = await serve(dataFolder(many(1, () => ({}))));
  const page = await open(`${url}/#/runs?from=2027-01-15T12:00:00.000Z`, { timezoneId: 'UTC', locale: 'en-US' });
  await page.getByLabel('From').focus();
  await page.keyboard.type('0109', { delay: 100 });
  expect(page.url()).toContain('2027-01-15');
  await page.keyboard.press('Enter');
  await shown(() => page.url()).toContain('from=2027-01-09T12');
});

test("coverage shows a judge's skips in a mixed group, and the runs without a verdict", async () => {
  const capped = { ...verdict('judge', null), status: 'skipped', code: 'spend_cap' };
  const runs = many(10, (n) => ({ verdicts: n < 2 ? [] : [verdict('rule', 1), n < 6 ? verdict('judge', 1) : capped] }));
  const page = await open(`${(await serve(dataFolder(runs))).url}/#/?range=all`);
  await shown(textOf(page, 'Coverage')).toMatch(/judge40% of 10 runs4 scored4 skipped2 without a verdict/);
  await shown(textOf(page, 'Coverage')).toMatch(/rule80% of 10 runs8 scored2 without a verdict/);
});

test("spend says that the cap is stopping a judge now, and keeps today's skips apart", async () => {
  const capped = [{ ...verdict('judge', null), status: 'skipped', code: 'spend_cap' }];
  const runs = many(3, (n) => ({ startedAt: n === 0 ? Date.now() - 2880 * MINUTE : Date.now(), verdicts: capped }));
  const server = await serve(dataFolder(runs));
  const status = await server.status();
  status.groups.checks.overCap = 3;
  const page = await open(`${server.url}/#/runs`);
  await page.route('**/api/status', (route) => route.fulfill({ json: status }));
  await page.getByRole('link', { name: 'Overview' }).click();
  await shown(textOf(page, 'Judge spend')).toMatch(
    /stopping judge now.*2 verdicts skipped at a cap today, and 3 in all/,
  );
});

test('with tokens, the empty page gives the header, and shows senders that were turned away', async () => {
  const server = await serve(dataFolder([]), { AAA_TOKEN: 'for-senders', AAA_READ_TOKEN: 'for-readers' });
  expect((await server.send(simpleRun('a'))).status).toBe(401);
  const page = await open(`${server.url}/#/runs`, { extraHTTPHeaders: { authorization: 'Bearer for-readers' } });
  await page.getByText('OTEL_EXPORTER_OTLP_HEADERS="authorization=Bearer%20$AAA_TOKEN"').waitFor();
  await page.getByText('1 request denied').waitFor();
});

test('a server that hangs is not shown as healthy', async () => {
  const server = await serve(dataFolder(many(1, () => ({}))));
  const page = await open(`${server.url}/#/?range=all`);
  await page.getByRole('region', { name: 'Lag' }).waitFor();
  void server.stop('SIGSTOP');
  await shown(() => page.getByRole('alert').textContent()).toMatch(/not answered for 10 seconds.*out of date/);
});

test('values past the bound are shown last as the rest, and open their runs', async () => {
  const runs = many(260, (n) => ({ dimensions: { prompt: `p${n}` }, verdicts: [verdict('tone', n % 2)] }));
  const page = await open(`${(await serve(dataFolder(runs))).url}/#/?range=all&by=prompt`);
  const rest = page.getByRole('region', { name: 'tone' }).locator('.legend a').last();
  await shown(() => rest.textContent()).toBe('(other values)');
  await rest.click();
  await shown(heading(page)).toMatch(/^The newest 50 runs of \d+$/);
  const listed = await heading(page)();
  await page.getByRole('link', { name: 'Overview' }).click();
  await shown(textOf(page, 'tone')).toContain(`${listed.split(' ').at(-1)} scored`);
});

test('each of many categories has its share and its link, and a score with a value too has both cards', async () => {
  const named = (n) => ({ ...verdict('topic', 1), category: n % 2 === 0 ? 'common' : `rare ${n % 20}` });
  const runs = many(200, (n) => ({
    startedAt: START + n * MINUTE,
    version: n < 120 ? '1' : '2',
    verdicts: [named(n)],
  }));
  const page = await open(`${(await serve(dataFolder(runs))).url}/#/?range=all`);
  const rows = page.getByRole('region', { name: 'topic by category' }).locator('.legend li');
  await page.getByRole('button', { name: 'Show more (3 left)' }).click();
  await shown(() => rows.count()).toBe(11);
  expect(await rows.first().textContent()).toBe('common10050%');
  expect(await page.getByRole('region', { name: 'topic', exact: true }).textContent()).toContain('1.000');
  await page.getByRole('link', { name: 'rare 19', exact: true }).click();
  await shown(heading(page)).toBe('10 runs');
  expect(await page.locator('.marks').first().textContent()).toBe('1 passedrare 19');
});

test("a chart's first step opens only the runs that it counted", async () => {
  const { url } = await serve(dataFolder(many(600, (n) => ({ startedAt: START + n * MINUTE }))));
  const page = await open(`${url}/#/?from=${time(7)}&to=${time(547)}`);
  await page.locator('.traffic .u-over').click({ position: { x: 5, y: 20 } });
  await shown(heading(page)).toBe('23 runs');
});

test('on a phone the filters that are not set wait behind a button, and the top bar fits when signed in', async () => {
  const { url } = await serve(dataFolder(many(1, () => ({}))), {
    AAA_TOKEN: 'for-senders',
    AAA_READ_TOKEN: 'for-readers',
  });
  const page = await open(`${url}/#/runs?range=all&agent=support`, { viewport: { width: 360, height: 700 } });
  await page.getByLabel('Read token').fill('for-readers');
  await page.keyboard.press('Enter');
  await page.getByRole('button', { name: 'Sign out' }).waitFor();
  await shown(() => page.locator('.field:visible > span').allTextContents()).toEqual(['Search', 'Time', 'Agent']);
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBeLessThanOrEqual(360);
  await page.getByRole('button', { name: 'More filters' }).click();
  await page.getByLabel('Outcome').selectOption('error');
  await page.getByText('No runs match').waitFor();
});
