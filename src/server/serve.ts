import type { AddressInfo } from 'node:net';
import { hostname } from 'node:os';
import { systemClock } from '../core/clock.js';
import { AaaError } from '../core/errors.js';
import type { Config } from '../pipeline/config/schema.js';
import { type ErasableStore, Eraser } from '../pipeline/erasure/eraser.js';
import { Topic } from '../pipeline/log/log.js';
import { allowanceFor } from '../pipeline/receiver/body.js';
import { type OtlpHandlerOptions, otlpHandler } from '../pipeline/receiver/otlp-http.js';
import { Ingest } from '../pipeline/stages/ingest.js';
import { caughtUp, pipelineStatus } from '../pipeline/status.js';
import { Guard } from './access/guard.js';
import { checkTokens, tokensOf } from './access/tokens.js';
import { addressOf, isLoopback, leadsTo, urlOf } from './addresses.js';
import { webUi } from './api/routes.js';
import { embeddedBackend } from './embedded.js';
import { answerEraseRequests } from './erase-requests.js';
import type { GrpcListener, GrpcPort } from './grpc.js';
import { closeServer, httpServer, listen } from './http.js';
import { Health } from './operations/health.js';
import { type LogStatus, type ProcessStatus, type StatusReader, scraper } from './operations/status.js';
import { ROLES } from './roles.js';
import { type StageSettings, type StageThread, startStageThread } from './stages.js';
import { leaveAddress } from './whereabouts.js';

const REQUEST_GRACE_MS = 3000;
/** What is already on the log gets this long to reach the sinks. Whatever does not is taken up at the next start. */
const DRAIN_MS = 2000;

export interface ServeOptions extends StageSettings {
  host: string;
  port: number;
  grpc?: GrpcPort;
  warn(message: string): void;
}

export type ServerStatus = ProcessStatus & LogStatus;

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
  const ingests = roles.includes('ingest');
  const tokens = tokensOf(config);
  // On Kafka, telemetry can come by the Collector's topics alone.
  checkTokens(tokens, {
    exposedOn: isLoopback(address) ? null : address,
    needsSenders: ingests && !config.kafka.brokers,
  });
  const sites = { host, isLoopback: isLoopback(address), allowedHosts: config.allowedHosts };
  const guard = new Guard(tokens, sites, { clock: systemClock, warn });

  const backend = config.kafka.brokers
    ? await (await import('./kafka.js')).kafkaBackend(settings, config.kafka.brokers, warn)
    : await embeddedBackend(settings, warn);
  const store: ErasableStore = { tracesOf: (each) => stages.tracesOf(each), erase: (each) => stages.erase(each) };
  const eraser = new Eraser(
    { log: backend.log, clock: systemClock, warn },
    backend.folder && { ...backend.folder, store },
  );
  const context = { log: eraser.log, clock: systemClock, warn };
  const health = new Health(async () => {
    const refusal = backend.pressure();
    if (refusal?.code === 'unavailable') throw refusal;
    await Promise.all([backend.log.bounds(Topic.telemetry), ingest.checkWrites()]);
  });
  const onHealth = health.report;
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
  let refused = 0;
  async function ofLog(): Promise<LogStatus> {
    // Upstream first, so that no record slips between two readings.
    const sources = await backend.sources?.();
    const whole = { sources, ...(await pipelineStatus(backend.log)) };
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
  const ofProcess: StatusReader['ofProcess'] = async () => ({
    problems: await health.problems(),
    ingest: { ...ingest.counts, refused, denied: guard.deniedSenders },
  });
  const status = async (): Promise<ServerStatus> => ({ ...(await ofLog()), ...(await ofProcess()) });
  const pipelineName = (): string =>
    config.kafka.brokers ? config.kafka.prefix : `${hostname()}:${(server.address() as AddressInfo | null)?.port}`;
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
    guard,
    // Anyone may ask, so the names of groups and sinks are left out.
    failing: async () => [...new Set(Object.keys(await health.problems()).map((part) => part.replace(/[: ].*/s, '')))],
    status,
    metrics: scraper({ ofProcess, ofLog }, pipelineName),
    setAside: async (...request) =>
      (await import('./operations/set-aside.js')).answerSetAside({ log: eraser.log, config }, ...request),
    ui: ui.answer,
  });

  let grpc: GrpcListener | undefined;
  let ticking: Promise<void> | undefined;
  let erasing: Promise<unknown> | undefined;
  let feeding: Promise<void> | undefined;
  async function stop(drainMs: number): Promise<void> {
    stopping.abort();
    health.report('server', shuttingDown.message);
    backend.windDown?.();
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
    if (ingests && grpcPort) {
      const { listenForGrpc } = await import('./grpc.js');
      grpc = await listenForGrpc(address, grpcPort, {
        ...intake,
        authorize: (headers) => guard.admit('ingest', headers),
      });
    }
    await listen(server, address, port);
    if (settings.dataFolder !== null) leaveAddress(settings.dataFolder, server.address() as AddressInfo);
  } catch (error) {
    await stop(0).catch(() => {});
    throw error;
  }
  stages.run();
  const requests = backend.folder && answerEraseRequests(backend.folder.path, eraser, warn, stopping.signal);
  erasing = Promise.all([eraser.run(stopping.signal), requests]);
  if (ingests) ticking = ingest.tick(Math.min(Math.max(config.assembly.quietMs / 5, 50), 1000), stopping.signal);
  if (ingests) feeding = backend.feed?.(ingest, stopping.signal, onHealth).catch(die);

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
