import { expect, test } from 'vitest';
import { otlpBackend } from '../support/backend.js';
import { project, startServer } from '../support/command.js';
import { shown, useBrowser } from './support/browser.js';

const open = useBrowser();
const evaluators = [{ metrics: ['noToolErrors'] }];

test('a link asks for the read token once, and then opens its own view', async () => {
  const server = await startServer(project({ evaluators, token: 'to-send', readToken: 'to-view' }));
  const link = `${server.url}/?from=chat#/runs`;
  const page = await open(link);
  async function signIn(token) {
    await page.getByLabel('Read token').fill(token);
    await page.keyboard.press('Enter');
  }

  await signIn('to-send');
  await shown(() => page.getByRole('alert').textContent()).toBe('That is not the read token.');
  await signIn('to-view');
  await page.getByRole('navigation').first().waitFor();

  expect(page.url()).toBe(link);
  expect(await page.evaluate(() => document.cookie)).toBe('');
  expect((await page.reload()).status()).toBe(200);
  expect(await page.evaluate(async () => (await fetch('api/runs')).status)).toBe(200);
});

test("another port's page is refused, but its link opens", async () => {
  const server = await startServer(project({ evaluators }));
  const body = `<a href="${server.url}/">Scores</a>`;
  const other = await otlpBackend({ answer: () => ({ status: 203, headers: { 'content-type': 'text/html' }, body }) });
  // Not through `open`, which fails a page that asks another origin for anything.
  const page = await (await open(other.url)).context().browser().newPage();
  await page.goto(other.url);

  await page.evaluate(
    (url) => fetch(`${url}/v1/traces`, { method: 'POST', mode: 'no-cors', body: '{}' }).catch(() => {}),
    server.url,
  );
  expect((await server.status()).ingest).toMatchObject({ denied: 1, refused: 0 });

  const [response] = await Promise.all([page.waitForResponse(`${server.url}/`), page.getByRole('link').click()]);
  expect(response.status()).toBe(200);
});
