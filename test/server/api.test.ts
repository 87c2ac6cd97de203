import { expect, test } from 'vitest';
import { eventually, project, startServer } from '../support/command.js';
import { counted, simpleRun } from '../support/spans.js';

const CONFIG = { evaluators: [{ metrics: ['noToolErrors'] }] };

test('the server gives its page, runs and datasets, and a reason for what it refuses', async () => {
  const server = await startServer(project(CONFIG));
  const get = (path) => fetch(server.url + path);
  await server.send(counted(simpleRun('a')));

  expect(await (await get('/')).text()).toContain('src="app.js"');
  expect((await get('/app.js')).headers.get('content-type')).toMatch(/^text\/javascript/);
  const [{ id }] = await eventually(async () => {
    const { runs } = await (await get('/api/runs?range=all&result=passed')).json();
    expect(runs).toMatchObject([{ input: 'hi', tokens: 12 }]);
    return runs;
  });
  expect(await (await get(`/api/runs/${id}`)).json()).toMatchObject({ run: { answer: 'hello' } });
  const dataset = await get('/api/dataset?range=all&format=csv&expected=output');
  expect(dataset.headers.get('content-disposition')).toBe('attachment; filename="runs.csv"');
  expect(await dataset.text()).toMatch(/hi.*hello/);

  const refusals = await Promise.all([get('/api/overview?by=user'), get('/api/runs/none'), get('/index.js')]);
  expect(refusals.map(({ status }) => status)).toEqual([400, 404, 404]);
  expect((await refusals[0].json()).message).toMatch(/by.*agent/);
  const unfiltered = await Promise.all([get('/api/overview?tenant=acme'), get('/api/dataset?tennant=acme')]);
  expect(unfiltered.map(({ status }) => status)).toEqual([400, 400]);
  expect((await unfiltered[1].json()).message).toContain('"tennant"');
  expect(await server.stop()).toBe(0);
});

test('a server without a store says so', async () => {
  const server = await startServer(project(CONFIG), { args: ['--memory'] });
  const response = await fetch(`${server.url}/api/runs`);
  expect([response.status, (await response.json()).message]).toEqual([404, expect.stringContaining('--memory')]);
});
