import { expect, test, vi } from 'vitest';
import { launch } from '../support/command.js';
import { tempFolder } from '../support/temp.js';

test('on a terminal, the demo scores sessions too, and serves on at an address that it gives in bold', async () => {
  const cwd = tempFolder({ 'terminal.cjs': 'Object.assign(process.stdout, { isTTY: true, hasColors: () => true });' });
  const env = { NODE_OPTIONS: '--require ./terminal.cjs', FORCE_COLOR: '1' };
  const { child, output, ended } = launch(['demo'], { cwd, env });
  await vi.waitFor(() => expect(output.stdout).toContain('the made-up day'), { timeout: 150_000 });
  expect(output.stdout).toContain('Open \u001b[1mhttp://127.0.0.1:');
  const [url] = /http:\S+:\d+/.exec(output.stdout);
  const { scores } = await (await fetch(`${url}/api/compare`)).json();
  expect(scores.map(({ subject }) => subject)).toEqual(expect.arrayContaining(['run', 'step', 'session']));
  child.kill('SIGTERM');
  expect(await ended).toBe(0);
}, 180_000);
