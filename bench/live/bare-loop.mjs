// The yardstick: append each request durably, then decode, group, check and store its runs, all in one loop.
// It waits for no span, removes no repeat, survives no restart and exports nothing.
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import Database from 'better-sqlite3';
import { createJiti } from 'jiti';

const { messageType } = await createJiti(import.meta.url).import('../../src/traces/otlp/schema.ts');
const Request = messageType('traces');

const database = new Database('bare.db');
database.exec(`PRAGMA page_size = 32768; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
  CREATE TABLE requests (body BLOB); CREATE TABLE runs (id TEXT, run TEXT); CREATE TABLE scores (id TEXT, name TEXT, value REAL)`);
const [addRequest, addRun, addScore] = ['requests VALUES (?)', 'runs VALUES (?, ?)', 'scores VALUES (?, ?, ?)'].map(
  (rest) => database.prepare(`INSERT INTO ${rest}`),
);

function runsIn(body) {
  const runs = new Map();
  for (const span of Request.decode(body).resourceSpans.flatMap(({ scopeSpans }) =>
    scopeSpans.flatMap(({ spans }) => spans),
  )) {
    const id = span.traceId.toString('hex');
    if (!runs.has(id)) runs.set(id, { steps: [], tools: [], failed: false });
    const run = runs.get(id);
    const step = { name: span.name };
    for (const { key, value } of span.attributes) {
      step[key] = key.endsWith('.messages')
        ? JSON.parse(value.stringValue)
        : value.stringValue || Number(value.intValue);
    }
    run.steps.push(step);
    if (step['gen_ai.tool.name']) run.tools.push(step['gen_ai.tool.name']);
    run.failed ||= span.status?.code === 2;
  }
  return runs;
}

const take = database.transaction((body) => {
  addRequest.run(body);
  for (const [id, run] of runsIn(body)) {
    addRun.run(id, JSON.stringify(run));
    addScore.run(id, 'outcome_is', Number(!run.failed));
    addScore.run(id, 'tool_called', Number(run.tools.includes('find_order') && !run.tools.includes('shell')));
    addScore.run(id, 'within_budget.steps', Number(run.steps.length <= 6));
  }
});

const server = createServer(async (request, response) => {
  take(await buffer(request));
  response.end();
}).listen(0, '127.0.0.1', () => console.error(`listening on http://127.0.0.1:${server.address().port}`));
