import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { type Browser, chromium } from 'playwright-core';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';

const PATIENCE_MS = 60_000;
const OFFLINE = ['--disable-gpu', '--disable-quic', '--disable-background-networking', '--disable-component-update'];

function chromiumPath() {
  const places = process.env.PATH.split(delimiter).map((folder) => join(folder, 'chromium'));
  const path = process.env.CHROMIUM ?? places.find((place) => existsSync(place));
  if (!path) throw new Error('These tests need Chromium. Put "chromium" on the PATH, or its path in CHROMIUM.');
  return path;
}

/** Text that would run, load or break out of something if a page took it for markup. */
export const MARKUP = `</script><img src=x onerror="document.title='ran'"><!--<script>&lt;b&gt;`;

/** Waits for what a page shows. */
export const shown = (read) => expect.poll(read, { timeout: PATIENCE_MS });

/** Returns a function that opens a page. The test fails if that throws, breaks its policy or loads from elsewhere. */
export function useBrowser() {
  let browser: Browser;
  beforeAll(async () => {
    browser = await chromium.launch({ executablePath: chromiumPath(), args: OFFLINE });
  });
  afterAll(() => browser?.close());

  return async (url, options = {}) => {
    const page = await browser.newPage({ viewport: { width: 1280, height: 800 }, ...options });
    page.setDefaultTimeout(PATIENCE_MS);
    const troubles = [];
    page.on('pageerror', (error) => troubles.push(error.message));
    page.on('console', (message) => /Content Security|Trusted/i.test(message.text()) && troubles.push(message.text()));
    page.on('request', (request) => {
      const { origin, protocol } = new URL(request.url());
      const isOwn =
        protocol === 'file:' ? request.url() === url : origin === new URL(url).origin || protocol === 'data:';
      if (!isOwn) troubles.push(`It asked for ${request.url()}`);
    });
    onTestFinished(async () => {
      await page.close();
      expect(troubles).toEqual([]);
    });
    await page.goto(url);
    return page;
  };
}
