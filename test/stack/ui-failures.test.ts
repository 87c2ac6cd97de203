import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { eventually, project, startServer } from '../support/command.js';
import { agentSpan, counted } from '../support/spans.js';
import { MARKUP, shown, useBrowser } from './support/browser.js';

const open = useBrowser();

test('the page names the kind that grew, saves it as a dataset and opens an example', async () => {
  const server = await startServer(project({ evaluators: [{ metrics: [{ outcomeIs: 'success' }] }] }));
  const spans = Array.from({ length: 80 }, (_, n) => {
    const status = n % 4 === 1 ? { code: 2, message: `Order ${n} broke ${MARKUP}` } : { code: 0, message: '' };
    const resource = { 'service.name': 'shop', 'service.version': n % 2 ? 'new' : 'base' };
    return counted([
      agentSpan('agent', null, { trace: `t${n}`, input: `Where is ${n}?`, answer: 'Here.', status, resource }),
    ]);
  });
  await server.send(spans.flat());
  await eventually(async () => expect((await server.status()).store).toMatchObject({ runs: 80, verdicts: 80 }));
  expect((await fetch(`${server.url}/api/failures?by=version&a=base`)).status).toBe(400);
  expect((await fetch(`${server.url}/api/dataset?kind=none`)).status).toBe(404);

  const page = await open(`${server.url}/#/failures?range=all`);
  await shown(() => page.locator('.kind h3').allTextContents()).toEqual([`Order … broke ${MARKUP}`]);
  await page.locator('select[name=by]').selectOption('version');
  await shown(() => page.locator('.kind .change').allTextContents()).toEqual(['base0.0%new50.0%grew']);

  const [download] = await Promise.all([
    page.waitForEvent('download'),
    page.getByRole('button', { name: 'Download as dataset' }).click(),
  ]);
  expect(
    readFileSync(await download.path(), 'utf8')
      .trim()
      .split('\n'),
  ).toHaveLength(20);
  await page.locator('.kind summary').click();
  await page.locator('.kind details a').first().click();
  await page.getByRole('region', { name: 'Conversation' }).waitFor();
});
