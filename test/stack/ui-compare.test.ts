import { expect, test } from 'vitest';
import { project, startServer } from '../support/command.js';
import { dataFolder, nthRun, START, verdict } from '../support/stored.js';
import { passes, sideBySide } from '../support/versions.js';
import { MARKUP, shown, useBrowser } from './support/browser.js';

const open = useBrowser();

async function serve(runs) {
  const cwd = project({ evaluators: [{ group: 'checks', metrics: ['noToolErrors'] }] });
  return (await startServer(cwd, { args: ['--data', dataFolder(runs), '--accept-log-loss'] })).url;
}

function fieldsOf(version, n) {
  const isNew = version === 'v2';
  const verdicts = [
    verdict('judge', +passes(n, isNew ? 0.78 : 0.91)),
    verdict('outcome_is', 1),
    { ...verdict('grounded', isNew && n % 12 === 0 ? null : +passes(n, 0.95)), code: 'metric_timeout' },
    { ...verdict('toxicity', (n % 5) / (isNew ? 80 : 20)), lowerIsBetter: true },
  ];
  return {
    verdicts,
    latencyMs: 900 + (n % 40) * (isNew ? 70 : 50),
    cost: isNew ? 0.0031 : 0.0042,
    model: isNew ? MARKUP : 'large',
  };
}

test('the page answers for the newest version, and leads to the failures between the two', async () => {
  const url = await serve([nthRun(5000, { version: 'v0', startedAt: START - 1000 }), ...sideBySide(800, fieldsOf)]);
  const page = await open(`${url}/#/compare`);
  const answer = page.getByRole('region', { name: 'Answer' });
  await shown(() => answer.locator('h2').textContent()).toBe('v2 is worse than v1 on judge.');
  expect(await page.locator('.compared .badge').allTextContents()).toEqual([
    'worse',
    'undecided',
    'no worse',
    'no worse',
  ]);
  expect(await page.getByRole('region', { name: 'Speed and cost' }).textContent()).toContain(
    '-26%$0.0042 in v1, $0.0031 in v2',
  );
  expect(await answer.getByRole('link').getAttribute('href')).toMatch(/^#\/failures\?from=.+&by=version&a=v1&b=v2$/);

  await page.getByLabel('After').selectOption('v1');
  await shown(() => answer.locator('h2').textContent()).toBe('v1 is worse than v2 on toxicity.');
  await page.getByLabel('Compare by').selectOption('model');
  await shown(() => answer.locator('h2').textContent()).toContain(MARKUP);
  await page.getByLabel('Compare by').selectOption('agent');
  await shown(() => page.locator('.empty').textContent()).toContain('needs runs with two values of agent');
});
