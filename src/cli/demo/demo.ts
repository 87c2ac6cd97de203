import { mkdtemp, rm } from 'node:fs/promises';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { sleep, systemClock } from '../../core/clock.js';
import { AaaError } from '../../core/errors.js';
import type { Span } from '../../core/span.js';
import type { Verdict } from '../../core/verdict.js';
import { Engine } from '../../engine/engine.js';
import { startTelemetry } from '../../engine/telemetry/start.js';
import { configFrom } from '../../pipeline/config/load.js';
import { otlpHandler } from '../../pipeline/receiver/otlp-http.js';
import { SCORE_VALUE } from '../../pipeline/sinks/score-spans.js';
import { urlOf } from '../../server/addresses.js';
import { closeServer, httpServer, listen } from '../../server/http.js';
import { ROLES } from '../../server/roles.js';
import { type RunningServer, serve } from '../../server/serve.js';
import { decodeSpans } from '../../traces/otlp/decode.js';
import { describeVerdict } from '../describe.js';
import { note, print, stopRequest, styled } from '../output.js';
import { METRICS, REQUESTS, supportAgent } from './examples.js';

const LOOPBACK = '127.0.0.1';
const PATIENCE_MS = 60_000;

/** An agent sends OTLP to a real server, and a stand-in for a tracing backend prints the score spans that come back. */
export async function demo(flags: { once?: boolean; port?: number }): Promise<void> {
  // The demo is self-contained, so the shell's settings must neither silence it nor send it elsewhere.
  for (const name of Object.keys(process.env)) if (name.startsWith('OTEL_')) delete process.env[name];
  const stopped = stopRequest();
  const titles = new Map<string, string>();
  await using cleanUp = new CleanUp();

  const accept = async (_signal: unknown, request: Uint8Array): Promise<{ rejected: number }> => {
    await printScores(decodeSpans(request), titles);
    return { rejected: 0 };
  };
  const backend = httpServer({
    otlp: otlpHandler({ accept }),
    token: undefined,
    unready: () => null,
    status: async () => ({}),
  });
  await listen(backend, LOOPBACK, 0);
  cleanUp.add(() => closeServer(backend, 0));

  const dataFolder = await mkdtemp(join(tmpdir(), 'aaa-demo-'));
  cleanUp.add(() => rm(dataFolder, { recursive: true, force: true }));
  const sinks = [{ otlp: { endpoint: urlOf(backend.address() as AddressInfo), logs: false } }];
  const config = configFrom({ evaluators: [{ group: 'checks', metrics: METRICS }], sinks });
  const server = await serve({ config, roles: ROLES, dataFolder, host: LOOPBACK, port: flags.port ?? 0, warn: note });
  cleanUp.add(server.stop);

  note(`A support agent is sending its traces to ${server.url} over OTLP. These score spans come back:`);
  const telemetry = await startTelemetry({ endpoint: server.url, serviceName: 'demo-shop', captureContent: true });
  const engine = new Engine();
  for (const request of REQUESTS) {
    const { traceId, answer, outcome } = await engine.run(supportAgent, request);
    titles.set(traceId, `${styled('bold', request)}\n  ${answer === null ? `(${outcome})` : `"${answer}"`}`);
  }
  await telemetry.shutdown();

  const { passed, failed } = await Promise.race([scoredExamples(server), server.died]);
  note(`\n${REQUESTS.length} runs: ${passed} checks passed and ${failed} failed, as these examples are meant to.`);
  if (flags.once || !process.stdout.isTTY) return;
  note(
    `Still listening. To see your own agent scored, set OTEL_EXPORTER_OTLP_ENDPOINT=${server.url} for it. Ctrl-C stops.`,
  );
  await Promise.race([stopped, server.died]);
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

async function scoredExamples(server: RunningServer): Promise<{ passed: number; failed: number }> {
  for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline; await sleep(systemClock, 20)) {
    const { groups, lag } = await server.status();
    if (groups.checks && groups.checks.seen >= REQUESTS.length && lag === 0) return groups.checks.verdicts;
  }
  throw new AaaError('demo_failed', {
    message: 'The examples were not scored within a minute. See the messages above.',
  });
}

async function printScores(spans: readonly Span[], titles: ReadonlyMap<string, string>): Promise<void> {
  for (const [index, span] of spans.entries()) {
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
