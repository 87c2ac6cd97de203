// Usage: node test/captures/capture.mjs [GROUP/]SETUP[:SCENARIO,...]...
// Runs real frameworks against a scripted model on loopback and saves what their exporters send.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { createServer as createHttp2Server } from 'node:http2';
import { homedir, tmpdir } from 'node:os';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { gunzipSync, gzipSync } from 'node:zlib';
import { createJiti } from 'jiti';
import { commandOf } from './install.mjs';
import { formatAt, sendReply } from './model.mjs';
import { scenariosFor, truthOf } from './scenarios.mjs';
import { QUIET, SETUPS } from './setups.mjs';

const { protobufToJson } = await createJiti(import.meta.url).import('../../src/traces/otlp/json.ts');
const HERE = import.meta.dirname;
const GROUPS = { traces: 'resourceSpans', logs: 'resourceLogs' };
const PROJECT = { id: 'travel', name: 'travel', organization: { id: 'travel', name: 'travel' }, metadata: {} };
const ABOUT_THE_MACHINE =
  /^(host|os|process|code)\.|^os_|^is_docker$|(?<![a-z])stack|^service\.instance\.id$|^terminal\.type$|^process_id$|^_dd\.tags\.process$/;

/** Datadog packs stack traces into MessagePack, where a string has to keep its length. */
function blanked(base64) {
  const bytes = atob(base64).replace(/Traceback \(most recent call last\)[\n -~]*/g, (text) => ' '.repeat(text.length));
  return btoa(bytes);
}

/** Takes out what describes the machine: stack traces, host attributes and paths. */
function scrubbed(key, value) {
  if (key === 'attributes') return value.filter((attribute) => !ABOUT_THE_MACHINE.test(attribute.key));
  if (typeof value !== 'string') return value;
  if (key === 'bytesValue') return blanked(value);
  return value
    .replace(/\s*Traceback \(most recent call last\).*/s, '')
    .replace(/(file:\/\/)?\/(tmp|root|home|Users|private|usr|var)\/[\w./@+-]+/g, '/path');
}

/** Steps that overlap are told apart by their instructions: a reply waits for a request that holds its `when`. */
async function waitingReply(replies, take, body) {
  const turn = replies.findIndex((reply, n) => !take.asked.includes(n) && body.includes(reply.when ?? ''));
  take.asked.push(turn);
  await sleep(300);
  return [replies[turn], turn];
}

/** Runs that overlap are told apart by their questions. */
async function nextReply({ replies, each }, take, body) {
  const turn = take.turns++;
  if (replies?.some((reply) => reply.when)) return waitingReply(replies, take, body);
  if (replies) return [replies[turn], turn];
  const run = each.find(({ input }) => body.includes(input));
  const own = take.asked.filter((earlier) => earlier === run).length;
  take.asked.push(run);
  // Long enough for the other run to catch up.
  await sleep(300);
  return [run.replies[own], (run.firstTurn ?? 0) + own];
}

function serve({ scenarios, send = sendReply }, takes) {
  let take;
  return createServer(async (request, response) => {
    const raw = await buffer(request);
    const body = request.headers['content-encoding'] === 'gzip' ? gunzipSync(raw) : raw;
    const [path] = request.url.split('?');
    // Respan's exporter posts OTLP/JSON to /v2/traces, and PostHog's to a path of its own.
    const signal = path === '/i/v0/ai/otel' ? 'traces' : /\/v[12]\/(traces|logs)$/.exec(path)?.[1];
    if (formatAt(path))
      return send(...(await nextReply(scenarios[take.name], take, body)), path, JSON.parse(body), response);
    if (path.startsWith('/begin/')) {
      take = { name: path.slice('/begin/'.length), turns: 0, asked: [], traces: [], logs: [] };
      takes.push(take);
      return response.end(scenarios[take.name].input);
    }
    // Langfuse's connector for Haystack asks for the project, to link to the trace.
    if (path === '/api/public/projects') return response.end(JSON.stringify({ data: [PROJECT] }));
    if (signal) {
      const isJson = request.headers['content-type'].includes('json');
      take?.[signal].push(...((isJson ? JSON.parse(body) : protobufToJson(signal, body))[GROUPS[signal]] ?? []));
    }
    response.writeHead(signal ? 200 : 404).end();
  }).listen(0, '127.0.0.1');
}

/** For the libraries that export only over gRPC. A message follows five bytes of framing. */
function serveGrpc(takes) {
  return createHttp2Server(async (request, response) => {
    const message = (await buffer(request)).subarray(5);
    if (request.url.includes('TraceService'))
      takes.at(-1)?.traces.push(...protobufToJson('traces', message).resourceSpans);
    response.writeHead(200, { 'content-type': 'application/grpc' });
    response.addTrailers({ 'grpc-status': '0' });
    response.end(Buffer.alloc(5));
  }).listen(0, '127.0.0.1');
}

/** The application gets a home of its own and no keys: only what the installers need is passed on. */
async function runApp(setup, url, grpcAddress) {
  const home = mkdtempSync(join(tmpdir(), 'capture-'));
  const passedOn = Object.entries(process.env).filter(([name]) => /^(PATH|UV_\w+|PYENV_\w+|SSL_CERT_FILE)$/.test(name));
  const env = {
    UV_CACHE_DIR: join(homedir(), '.cache/uv'),
    ...Object.fromEntries(passedOn),
    ...QUIET,
    HOME: home,
    SCENARIOS: setup.scenarios.join(' '),
    CAPTURE_URL: url,
    CAPTURE_GRPC: grpcAddress,
    OTEL_EXPORTER_OTLP_ENDPOINT: url,
    OTEL_SERVICE_NAME: 'travel',
    OPENAI_BASE_URL: `${url}/v1`,
    OPENAI_API_BASE: `${url}/v1`,
    OPENAI_API_KEY: 'none',
    ANTHROPIC_BASE_URL: url,
    ANTHROPIC_API_KEY: 'none',
    GOOGLE_GEMINI_BASE_URL: url,
    GEMINI_API_KEY: 'none',
    AWS_ENDPOINT_URL: url,
    AWS_ACCESS_KEY_ID: 'none',
    AWS_SECRET_ACCESS_KEY: 'none',
    AWS_DEFAULT_REGION: 'us-east-1',
    ...setup.env,
  };
  const [command, ...args] = commandOf(setup, home);
  const [code] = await once(spawn(command, args, { env, cwd: home, stdio: 'inherit', timeout: 300_000 }), 'exit');
  rmSync(home, { recursive: true });
  if (code !== 0) throw new Error(`${setup.script} failed.`);
}

function plainPlay(name) {
  return { setup: { ...SETUPS[name] }, scenarios: scenariosFor(SETUPS[name]), truthOf };
}

async function capture(name, only) {
  // A group's script, such as situations.mjs, says what each of its setups plays.
  const [, group, member] = /^(\w+)\/(.+)/.exec(name) ?? [];
  const play = group ? (await import(`./${group}.mjs`)).playOf(member) : plainPlay(name);
  const { setup, scenarios } = play;
  if (only) setup.scenarios = only.split(',');
  const takes = [];
  const servers = [serve(play, takes), serveGrpc(takes)];
  await Promise.all(servers.map((server) => once(server, 'listening')));
  const [http, grpc] = servers.map((server) => `127.0.0.1:${server.address().port}`);
  // Some libraries leave a span current on a thread, where the next scenario would join its trace.
  // A scenario with settings of its own needs its own process too.
  const alone = setup.scenarios.filter((scenario) => setup.processEach || scenarios[scenario].env);
  const together = setup.scenarios.filter((scenario) => !alone.includes(scenario));
  const batches = [together, ...alone.map((scenario) => [scenario])].filter((played) => played.length > 0);
  try {
    for (const played of batches) {
      const env = { ...setup.env, ...scenarios[played[0]].env };
      await runApp({ ...setup, env, scenarios: played }, `http://${http}`, grpc);
    }
  } finally {
    for (const server of servers) server.close();
  }

  const folder = join(HERE, group ? '../fixtures' : '../fixtures/frameworks', name);
  if (!only) rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { recursive: true });
  for (const take of takes) {
    const scenario = scenarios[take.name];
    const replies = scenario.replies ?? scenario.each.flatMap((run) => run.replies);
    // Some clients try a rejected request again.
    while (replies.at(-1).rejected && replies.length < take.turns) replies.push({ rejected: true });
    if (take.turns !== replies.length) {
      throw new Error(`${name}/${take.name} made ${take.turns} model calls; its script has ${replies.length}.`);
    }
    const truth = play.truthOf(scenario);
    writeFileSync(join(folder, `${take.name}.truth.json`), `${JSON.stringify(truth)}\n`);
    for (const [signal, group] of Object.entries(GROUPS)) {
      const json = JSON.stringify({ [group]: take[signal] }, scrubbed);
      if (take[signal].length > 0)
        writeFileSync(join(folder, `${take.name}.${signal}.json.gz`), gzipSync(json, { level: 9 }));
    }
  }
}

for (const name of process.argv.slice(2)) await capture(...name.split(':'));
