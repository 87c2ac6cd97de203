import type { AddressInfo } from 'node:net';
import { systemClock } from '../core/clock.js';
import { AaaError } from '../core/errors.js';
import type { Config } from '../pipeline/config/schema.js';
import { type ErasableStore, Eraser } from '../pipeline/erasure/eraser.js';
import { allowanceFor } from '../pipeline/receiver/body.js';
import { type OtlpHandlerOptions, otlpHandler } from '../pipeline/receiver/otlp-http.js';
import type { SourceStatus } from '../pipeline/source/kafka-source.js';
import { Ingest, type IngestCounts } from '../pipeline/stages/ingest.js';
import { caughtUp, type PipelineStatus, pipelineStatus } from '../pipeline/status.js';
import { addressOf, isLoopback, leadsTo, urlOf } from './addresses.js';
import { webUi } from './api/routes.js';
import { embeddedBackend } from './embedded.js';
import { answerEraseRequests } from './erase-requests.js';
import type { GrpcListener, GrpcPort } from './grpc.js';
import { closeServer, httpServer, listen } from './http.js';
import { ROLES } from './roles.js';
import { type StageSettings, type StageThread, startStageThread } from './stages.js';

const REQUEST_GRACE_MS = 3000;
/** What is already on the log gets this long to reach the sinks. Whatever does not is taken up at the next start. */
const DRAIN_MS = 2000;

export interface ServeOptions extends StageSettings {
  host: string;
  port: number;
  grpc?: GrpcPort;
  warn(message: string): void;
}

export interface ServerStatus extends PipelineStatus {
  /** Since this process started. `refused` counts requests. */
  ingest: IngestCounts & { refused: number };
  /** On Kafka, the Collector's topics. */
  sources?: Record<string, SourceStatus>;
}

export interface RunningServer {
  url: string;
  /** Absent when gRPC is off. */
  grpcUrl: string | undefined;
  status(): Promise<ServerStatus>;
  /** Rejects if the pipeline ends by itself. */
  died: Promise<never>;
  /** Settles nothing: open traces carry on at the next start. */
  stop(): Promise<void>;
}

/** Resolves once telemetry is accepted and every group's starting point is fixed. */
export async function serve({ host, port, grpc: grpcPort, warn, ...settings }: ServeOptions): Promise<RunningServer> {
  const { config, roles } = settings;
  const address = await addressOf(host);
  checkToken(config, address);

  const backend = config.kafka.brokers
    ? await (await import('./kafka.js')).kafkaBackend(settings, config.kafka.brokers, warn)
    : await embeddedBackend(settings, warn);
  const store: ErasableStore = { tracesOf: (each) => stages.tracesOf(each), erase: (each) => stages.erase(each) };
  const eraser = new Eraser(
    { log: backend.log, clock: systemClock, warn },
    backend.folder && { ...backend.folder, store },
  );
  const context = { log: eraser.log, clock: systemClock, warn };
  const stopped = new Set<string>();
  const onHealth = (group: string, problem: string | null): void =>
    void (problem ? stopped.add(group) : stopped.delete(group));
  const judgeProblems = new Map<string, string | null>();
  const onJudgeProblem = (group: string, problem: string | null): void => void judgeProblems.set(group, problem);
  let die: (error: Error) => void = () => {};
  const died = new Promise<never>((_, reject) => {
    die = reject;
  });
  died.catch(() => {});
  const stages: StageThread = startStageThread(eraser.log, settings, { warn, onHealth, onJudgeProblem }, die);

  const stopping = new AbortController();
  const shuttingDown = new AaaError('unavailable', { message: 'The server is stopping.', retryable: true });
  const ingest = new Ingest(context, backend.pressure);
  const ingests = roles.includes('ingest');
  let refused = 0;
  async function status(): Promise<ServerStatus> {
    // Upstream first, so that no record slips between two readings.
    const sources = await backend.sources?.();
    const whole = { ingest: { ...ingest.counts, refused }, sources, ...(await pipelineStatus(backend.log)) };
    for (const { lag, setAside } of Object.values(sources ?? {})) {
      whole.lag += lag;
      whole.setAside += setAside;
    }
    for (const [name, group] of Object.entries(whole.groups)) group.judgeProblem = judgeProblems.get(name) ?? undefined;
    for (const { group, maxCost, maxCostPerDay } of config.evaluators) {
      Object.assign(whole.groups[group] ?? {}, { maxCost, maxCostPerDay });
    }
    return whole;
  }
  const intake: OtlpHandlerOptions = {
    accept: (signal, request) =>
      stopping.signal.aborted ? Promise.reject(shuttingDown) : ingest.accept(signal, request),
    maxRequestBytes: config.limits.maxRequestBytes,
    allowance: allowanceFor(config.limits.maxRequestBytes),
    onRefused(code) {
      refused++;
      if (code === 429) ingest.hold();
    },
  };
  const ui = webUi(settings);
  const server = httpServer({
    otlp: ingests ? otlpHandler(intake) : undefined,
    token: config.token,
    unready: () => (stopping.signal.aborted ? 'stopping' : stopped.size > 0 ? 'a stage has stopped' : null),
    status,
    ui: ui.answer,
  });

  let grpc: GrpcListener | undefined;
  let ticking: Promise<void> | undefined;
  let erasing: Promise<unknown> | undefined;
  let feeding: Promise<void> | undefined;
  async function stop(drainMs: number): Promise<void> {
    stopping.abort();
    await Promise.all([
      closeServer(server, REQUEST_GRACE_MS),
      grpc?.close(REQUEST_GRACE_MS),
      ticking,
      feeding,
      erasing,
    ]);
    await ui.close();
    if (drainMs > 0) await caughtUp(context, drainMs).catch(() => {});
    await stages.stop().finally(() => backend.close());
  }

  try {
    await checkSinks(config, { address, port });
    await stages.load();
    await backend.prepare();
    await eraser.start();
    if (ingests) await ingest.mark('resume');
    // First, so that a server that answers /readyz listens on both.
    if (ingests && grpcPort)
      grpc = await (await import('./grpc.js')).listenForGrpc(address, grpcPort, config.token, intake);
    await listen(server, address, port);
  } catch (error) {
    await stop(0).catch(() => {});
    throw error;
  }
  stages.run();
  const requests = backend.folder && answerEraseRequests(backend.folder.path, eraser, warn, stopping.signal);
  erasing = Promise.all([eraser.run(stopping.signal), requests]);
  if (ingests) ticking = ingest.tick(Math.min(Math.max(config.assembly.quietMs / 5, 50), 1000), stopping.signal);
  if (ingests) feeding = backend.feed?.(ingest, stopping.signal).catch(die);

  let stopOnce: Promise<void> | undefined;
  const runsAll = ROLES.every((role) => roles.includes(role));
  return {
    url: urlOf(server.address() as AddressInfo),
    grpcUrl: grpc?.url,
    status,
    died,
    stop() {
      stopOnce ??= stop(runsAll ? DRAIN_MS : 0);
      return stopOnce;
    },
  };
}

function checkToken(config: Config, address: string): void {
  if (isLoopback(address) || config.token !== undefined) return;
  throw new AaaError('token_required', {
    message:
      `Listening on ${address} lets other machines in, so it needs a token. Set AAA_TOKEN, or "token" in the ` +
      'configuration, and have senders add the header "Authorization: Bearer TOKEN".',
  });
}

async function checkSinks(config: Config, own: { address: string; port: number }): Promise<void> {
  for (const { otlp } of config.sinks) {
    if (!otlp || !(await leadsTo(otlp.endpoint, own))) continue;
    throw new AaaError('invalid_sink', {
      message:
        `The sink at ${new URL(otlp.endpoint).origin} is this server's own receiver, so its scores would go nowhere. ` +
        `Give it the address of your backend. If a Collector or Jaeger has port ${own.port}, start with --port ${own.port + 1}.`,
    });
  }
}
