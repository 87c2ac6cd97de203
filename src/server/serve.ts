import type { Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { hostname } from 'node:os';
import type { Config } from '../config/schema.js';
import { systemClock } from '../core/clock.js';
import { AaaError } from '../core/errors.js';
import { sinkEntriesOf } from '../sinks/registry.js';
import { otlpHandler } from '../traces/receiver/otlp-http.js';
import { Guard } from './access/guard.js';
import { type SiteRules, siteCheck } from './access/sites.js';
import { checkTokens, type Tokens, tokensOf } from './access/tokens.js';
import { addressOf, isLoopback, leadsTo, urlOf } from './addresses.js';
import type { WebUi } from './api/routes.js';
import { dropBacklog } from './backlogs.js';
import type { GrpcListener, GrpcPort } from './grpc.js';
import { closeServer, httpServer, listen } from './http.js';
import type { ServerStatus } from './operations/server-status.js';
import { StatusBoard } from './operations/status.js';
import { Pipeline } from './pipeline.js';
import { type Reloader, withFixedSettings } from './reload.js';
import { reloadableUi } from './reloadable-ui.js';
import { ROLES } from './roles.js';
import type { StageSettings } from './stages.js';
import { leaveAddress, noteStop } from './whereabouts.js';

const REQUEST_GRACE_MS = 3000;
const DRAIN_MS = 2000;

export interface ServeOptions extends StageSettings {
  host: string;
  port: number;
  grpc?: GrpcPort;
  warn(message: string): void;
  /** For the status. */
  reloads?: Pick<Reloader, 'last'>;
}

export interface RunningServer {
  url: string;
  /** Absent when gRPC is off. */
  grpcUrl: string | undefined;
  status(): Promise<ServerStatus>;
  readonly config: Config;
  /** Resolves to the settings that need a restart. If it rejects, nothing has changed. One call at a time. */
  reload(config: Config): Promise<string[]>;
  /** Rejects if the pipeline ends by itself. */
  died: Promise<never>;
  /** Settles nothing: open traces carry on at the next start. */
  stop(): Promise<void>;
}

/** Resolves once telemetry is accepted and every group's starting point is fixed. */
export async function serve(options: ServeOptions): Promise<RunningServer> {
  const { host, port, grpc: grpcPort, warn, reloads, ...settings } = options;
  const address = await addressOf(host);
  const guard = new Guard(...accessOf(options, address), { clock: systemClock, warn });
  await checkSinks(settings.config, { address, port });

  const pipeline = await Pipeline.open(settings, warn);
  const board = new StatusBoard(pipeline, guard, reloads);
  const ui = reloadableUi(settings);
  const server = httpServerOf(pipeline, guard, board, ui);
  const stopped = new AbortController();
  let grpc: GrpcListener | undefined;

  async function stop(drainMs: number): Promise<void> {
    await Promise.all([pipeline.stopIntake(), closeServer(server, REQUEST_GRACE_MS), grpc?.close(REQUEST_GRACE_MS)]);
    stopped.abort();
    await ui.close();
    if (settings.dataFolder !== null) noteStop(settings.dataFolder);
    await pipeline.close(drainMs);
  }

  try {
    await pipeline.prepare();
    await guard.followSignOuts(pipeline.backend.log, stopped.signal);
    // First, so that a server that answers /readyz listens on both.
    if (pipeline.ingests && grpcPort) {
      const { listenForGrpc } = await import('./grpc.js');
      grpc = await listenForGrpc(address, grpcPort, {
        ...pipeline.intake,
        authorize: (headers) => guard.admit('ingest', headers),
      });
    }
    await listen(server, address, port);
    if (settings.dataFolder !== null) leaveAddress(settings.dataFolder, server.address() as AddressInfo);
  } catch (error) {
    await stop(0).catch(() => {});
    throw error;
  }
  const own = server.address() as AddressInfo;
  pipeline.run(['0.0.0.0', '::'].includes(address) ? `http://${hostname()}:${own.port}` : urlOf(own));

  async function reload(wanted: Config): Promise<string[]> {
    const { config, needsRestart } = withFixedSettings(pipeline.settings.config, wanted);
    const access = accessOf({ ...options, config }, address);
    await checkSinks(config, { address, port: (server.address() as AddressInfo | null)?.port ?? port });
    await guard.followSignOuts(pipeline.backend.log, stopped.signal, access[0]);
    await pipeline.reload(config);
    guard.change(...access);
    ui.change(pipeline.settings);
    return needsRestart;
  }

  let stopping: Promise<void> | undefined;
  const runsAll = ROLES.every((role) => settings.roles.includes(role));
  return {
    url: urlOf(own),
    grpcUrl: grpc?.url,
    status: () => board.status(),
    get config() {
      return pipeline.settings.config;
    },
    reload,
    died: pipeline.died,
    stop() {
      stopping ??= stop(runsAll ? DRAIN_MS : 0);
      return stopping;
    },
  };
}

/** Throws if a server could not run with them. */
export function accessOf(
  { config, roles, host }: Pick<ServeOptions, 'config' | 'roles' | 'host'>,
  address: string,
): [Tokens, SiteRules] {
  const tokens = tokensOf(config);
  // On Kafka, telemetry can come by the Collector's topics alone.
  const needsSenders = roles.includes('ingest') && !config.kafka.brokers;
  checkTokens(tokens, { exposedOn: isLoopback(address) ? null : address, needsSenders });
  const sites = { host, isLoopback: isLoopback(address), allowedHosts: config.allowedHosts };
  siteCheck(sites);
  return [tokens, sites];
}

function httpServerOf(pipeline: Pipeline, guard: Guard, board: StatusBoard, ui: WebUi): Server {
  const { config } = pipeline.settings;
  const pipelineName = (): string =>
    config.kafka.brokers ? config.kafka.prefix : `${hostname()}:${(server.address() as AddressInfo | null)?.port}`;
  const server = httpServer({
    guard,
    otlp: pipeline.ingests ? otlpHandler(pipeline.intake) : undefined,
    scores: (request, response) => pipeline.scores.answer(guard, request, response),
    failing: () => board.failingParts(),
    status: () => board.status(),
    metrics: () => board.metrics(pipelineName()),
    setAside: async (...request) => (await import('./set-aside/routes.js')).answerSetAside(pipeline, ...request),
    dropBacklog: (name) => dropBacklog(pipeline.backend.folder?.log, name),
    ui: ui.answer,
  });
  return server;
}

export async function checkSinks(config: Config, own: { address: string; port: number }): Promise<void> {
  for (const { otlp } of sinkEntriesOf(config)) {
    if (!otlp || !(await leadsTo(otlp.endpoint, own))) continue;
    throw new AaaError('invalid_sink', {
      message:
        `The sink at ${new URL(otlp.endpoint).origin} is this server's own receiver, so its scores would go nowhere. ` +
        `Give it the address of your backend. If a Collector or Jaeger has port ${own.port}, start with --port ${own.port + 1}.`,
    });
  }
}
