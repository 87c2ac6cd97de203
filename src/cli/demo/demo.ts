import { mkdtemp, rm } from 'node:fs/promises';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { configFrom } from '../../config/load.js';
import { sleep, systemClock } from '../../core/clock.js';
import { AaaError } from '../../core/errors.js';
import type { Span } from '../../core/span.js';
import type { Verdict } from '../../core/verdict.js';
import { Engine } from '../../engine/engine.js';
import { startTelemetry } from '../../engine/telemetry/start.js';
import { urlOf } from '../../server/addresses.js';
import { closeServer, listen } from '../../server/http.js';
import type { GroupStatus } from '../../server/operations/pipeline-status.js';
import type { ServerStatus } from '../../server/operations/server-status.js';
import { ROLES } from '../../server/roles.js';
import { type RunningServer, serve } from '../../server/serve.js';
import { SCORE_VALUE } from '../../sinks/score-spans.js';
import { decodeSpans } from '../../traces/otlp/decode.js';
import { encodeSpans } from '../../traces/otlp/encode.js';
import { otlpHandler } from '../../traces/receiver/otlp-http.js';
import { describeVerdict } from '../describe.js';
import { note, print, stopRequest, styled } from '../output.js';
import { METRICS, REQUESTS, supportAgent } from './examples.js';
import { judging, standInJudge } from './judge.js';
import { labelSome, tellOfRelease } from './release.js';
import { CANARY_HOURS, exampleDay, exampleSession, LONGEST_MS, NEW_RELEASE } from './traffic.js';

const LOOPBACK = '127.0.0.1';
const PATIENCE_MS = 120_000;
const SESSIONS_PER_REQUEST = 50;
const PAUSE_MS = 20_000;
const LABELS = 100;
/** Labels must keep up with the traffic, or the corrected rate would no longer cover it. */
const SESSIONS_PER_LABEL = 5;

/** By trace id. Null for the traffic in the background, which is not printed. */
type Titles = Map<string, string | null>;
type Send = (sessions: Span[][]) => Promise<void>;

/**
 * A real server scores a made-up day and says what it finds. Then an agent sends it OTLP, and a stand-in for a tracing
 * backend prints the score spans that come back.
 */
export async function demo(flags: { once?: boolean; port?: number }): Promise<void> {
  // The demo is self-contained, so the shell's settings must neither silence it nor send it elsewhere.
  for (const name of Object.keys(process.env)) if (name.startsWith('OTEL_')) delete process.env[name];
  process.env.OTEL_RESOURCE_ATTRIBUTES = `service.version=${NEW_RELEASE}`;
  const stopped = stopRequest();
  const stays = !flags.once && process.stdout.isTTY;
  const titles: Titles = new Map();
  await using cleanUp = new CleanUp();

  const accept = async (_signal: unknown, request: Uint8Array): Promise<{ rejected: number }> => {
    await printScores(decodeSpans(request), titles);
    return { rejected: 0 };
  };
  const receive = otlpHandler({ accept });
  const backend = createServer((request, response) => receive('traces', request, response));
  await listen(backend, LOOPBACK, 0);
  cleanUp.add(() => closeServer(backend, 0));

  const dataFolder = await mkdtemp(join(tmpdir(), 'aaa-demo-'));
  cleanUp.add(() => rm(dataFolder, { recursive: true, force: true }));
  const sinks = [{ otlp: { endpoint: urlOf(backend.address() as AddressInfo), logs: false } }];
  const judge = standInJudge();
  await listen(judge, LOOPBACK, 0);
  cleanUp.add(() => closeServer(judge, 0));
  const { models, groups } = judging(urlOf(judge.address() as AddressInfo));
  // What only the pages show is left out when nobody will open them.
  const evaluators = [{ group: 'checks', metrics: METRICS }, ...groups.slice(0, stays ? undefined : 1)];
  const config = configFrom({ dimensions: ['prompt_version'], models, evaluators, sinks });
  const server = await serve({ config, roles: ROLES, dataFolder, host: LOOPBACK, port: flags.port ?? 0, warn: note });
  cleanUp.add(server.stop);

  const leaving = new AbortController();
  cleanUp.add(async () => leaving.abort());
  const send = (sessions: Span[][]): Promise<void> => sendSessions(server.url, sessions, titles, leaving.signal);
  note(`A made-up shop sends half of its traffic to release ${NEW_RELEASE}. Its traces are being scored.`);
  const before = await Promise.race([showRelease(server, send, stays ? 25 : CANARY_HOURS), stopped, server.died]);
  if (typeof before !== 'object') return;

  note(`\nIts support agent now sends its traces to ${server.url} over OTLP. These score spans come back:`);
  const telemetry = await startTelemetry({ endpoint: server.url, serviceName: 'demo-shop', captureContent: true });
  const engine = new Engine();
  for (const request of REQUESTS) {
    const { traceId, answer, outcome } = await engine.run(supportAgent, request);
    titles.set(traceId, `${styled('bold', request)}\n  ${answer === null ? `(${outcome})` : `"${answer}"`}`);
  }
  await telemetry.shutdown();

  const hasScored = ({ groups }: ServerStatus): boolean => groups.checks?.seen === before.seen + REQUESTS.length;
  const { verdicts } = checksIn(await Promise.race([statusOnce(server, hasScored), server.died]));
  const [passed, failed] = [verdicts.passed - before.verdicts.passed, verdicts.failed - before.verdicts.failed];
  note(`\n${REQUESTS.length} runs: ${passed} checks passed and ${failed} failed, as these examples are meant to.`);
  if (!stays) return;
  const traffic = sendMore(server.url, send, leaving.signal);
  traffic.catch(() => {});
  await print(
    `\nOpen ${styled('bold', `${server.url}/#/compare`)} to see the made-up day, with more traffic arriving.`,
  );
  note(`To see your own agent scored, set OTEL_EXPORTER_OTLP_ENDPOINT=${server.url} for it. Ctrl-C stops.`);
  await Promise.race([stopped, server.died, traffic]);
}

const checksIn = ({ groups }: ServerStatus): GroupStatus => groups.checks as GroupStatus;

async function showRelease(server: RunningServer, send: Send, hours: number): Promise<GroupStatus> {
  const day = [...exampleDay(Date.now(), hours)];
  const sessions = day.length;
  while (day.length > 0) await send(day.splice(0, SESSIONS_PER_REQUEST));
  await statusOnce(server, ({ groups }) => (groups.conversations?.seen ?? sessions) === sessions);
  await labelSome(server.url, LABELS);
  const status = await statusOnce(server, ({ feedback }) => feedback.recorded > 0 && feedback.waiting === 0);
  await tellOfRelease(server.url);
  return checksIn(status);
}

async function sendSessions(url: string, sessions: Span[][], titles: Titles, signal: AbortSignal): Promise<void> {
  const spans = sessions.flat();
  for (const { traceId } of spans) titles.set(traceId, null);
  const [headers, body] = [{ 'content-type': 'application/x-protobuf' }, Buffer.from(encodeSpans(spans))];
  await (await fetch(`${url}/v1/traces`, { method: 'POST', headers, body, signal })).arrayBuffer();
}

async function sendMore(url: string, send: Send, signal: AbortSignal): Promise<void> {
  for (let sent = 1; !signal.aborted; sent++) {
    await send([exampleSession(Date.now() - LONGEST_MS)]);
    await sleep(systemClock, Math.random() * PAUSE_MS, signal);
    if (sent % SESSIONS_PER_LABEL === 0) await labelSome(url, 1);
  }
}

class CleanUp {
  readonly #steps: (() => Promise<void>)[] = [];

  add(step: () => Promise<void>): void {
    this.#steps.unshift(step);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    for (const step of this.#steps) await step();
  }
}

/** The status, once that holds and every stage has caught up. */
async function statusOnce(server: RunningServer, holds: (status: ServerStatus) => boolean): Promise<ServerStatus> {
  for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline; await sleep(systemClock, 50)) {
    const status = await server.status();
    if (status.lag === 0 && holds(status)) return status;
  }
  throw new AaaError('demo_failed', {
    message: 'The examples were not scored within two minutes. See the messages above.',
  });
}

async function printScores(spans: readonly Span[], titles: Titles): Promise<void> {
  for (const [index, span] of spans.entries()) {
    if (titles.get(span.traceId) === null) continue;
    if (span.parentSpanId !== spans[index - 1]?.parentSpanId)
      await print(`\n${titles.get(span.traceId) ?? `Trace ${span.traceId}`}`);
    await print(describeVerdict(verdictIn(span)));
  }
}

function verdictIn({ attributes }: Span): Verdict {
  const label = attributes['gen_ai.evaluation.score.label'];
  return {
    name: String(attributes['gen_ai.evaluation.name']),
    version: String(attributes['aaa.eval.metric_version']),
    status: attributes['error.type'] ? 'error' : 'scored',
    value: (attributes[SCORE_VALUE] as number | undefined) ?? null,
    passed: label ? label === 'pass' : null,
    reason: (attributes['gen_ai.evaluation.explanation'] as string | undefined) ?? null,
    code: null,
  };
}
