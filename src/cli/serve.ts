import { resolve } from 'node:path';
import { parseBrokers } from '../config/kafka.js';
import { configFileOf } from '../config/load.js';
import type { Config } from '../config/schema.js';
import { AaaError, messageOf } from '../core/errors.js';
import { describeAccess, tokensOf, withAccessFrom } from '../server/access/tokens.js';
import type { GrpcPort } from '../server/grpc.js';
import { logger } from '../server/operations/logger.js';
import { Reloader } from '../server/reload.js';
import { describeRetention } from '../server/retain.js';
import { parseRoles, ROLES } from '../server/roles.js';
import { serve } from '../server/serve.js';
import { loadConfigWithSinks } from '../sinks/config.js';
import { sinksOf } from '../sinks/registry.js';
import { hideFromGit } from './hide-from-git.js';
import { COULD_NOT_RUN, stopRequest } from './output.js';
import { keepTemporaryFilesIn } from './temporary-files.js';

interface ServeFlags {
  config?: string;
  port: number;
  grpcPort?: number;
  /** False under --no-grpc. */
  grpc: boolean;
  host: string;
  data: string;
  memory?: boolean;
  kafka?: string;
  roles?: string;
  acceptLogLoss?: boolean;
}

const STANDARD_PORTS = { http: 4318, grpc: 4317 };

/** A server that was moved off the standard port runs beside a Collector or another server, whose gRPC port it leaves alone. */
function grpcPortOf({ port, grpcPort, grpc }: ServeFlags): GrpcPort | undefined {
  if (!grpc) return undefined;
  if (grpcPort !== undefined) return { port: grpcPort, isRequired: true };
  return port === STANDARD_PORTS.http ? { port: STANDARD_PORTS.grpc, isRequired: false } : undefined;
}

/** The configuration as a server sees it, with what flags and the environment add. */
export async function serverConfig(file: string | undefined, flags: Pick<ServeFlags, 'kafka'>): Promise<Config> {
  const config = withAccessFrom(process.env, await loadConfigWithSinks(file));
  if (flags.kafka !== undefined) config.kafka.brokers = parseBrokers(flags.kafka);
  return config;
}

export async function serveCommand(flags: ServeFlags): Promise<number> {
  const stopped = stopRequest();
  const reloads = new Reloader();
  process.on('SIGHUP', reloads.request);
  let file: string | undefined;
  function read(): Promise<Config> {
    // A file that has gone is an error, and no reason to go over to the default checks.
    file ??= configFileOf(flags.config);
    return serverConfig(file, flags);
  }
  const config = await read();
  const roles = flags.roles === undefined ? ROLES : parseRoles(flags.roles);
  const { brokers } = config.kafka;
  // On Kafka, only the store has anything to keep on disk.
  const { clickhouse } = config.store;
  const isDiskless = brokers ? clickhouse || !roles.includes('store') : roles.length === 0;
  const dataFolder = flags.memory || isDiskless ? null : resolve(flags.data);
  if (roles.length === 0 && !clickhouse) {
    const message =
      'A process with the role "ui" alone reads ClickHouse. Set "store.clickhouse", or add the role "store".';
    throw new AaaError('invalid_roles', { message });
  }
  if (dataFolder) keepTemporaryFilesIn(dataFolder);
  const log = logger(process.stderr, { config, env: process.env });
  // Node's own listener would write warnings as plain text.
  process.removeAllListeners('warning').on('warning', ({ name, message }) => log.warn(`${name}: ${message}`));

  const grpc = grpcPortOf(flags);
  const { host, port, acceptLogLoss: acceptsLogLoss } = flags;
  const starting = serve({ config, roles, dataFolder, acceptsLogLoss, host, port, grpc, warn: log.warn, reloads });
  const server = await Promise.race([starting, stopped]);
  // A server that is still starting holds no partition and has nothing to save.
  if (!server) return 0;
  if (dataFolder) hideFromGit(dataFolder);
  const listed = (names: readonly (string | undefined)[]): string => names.join(', ') || 'none';
  const describe = (): Record<string, string | undefined> => ({
    config: file ?? 'none, so the default checks apply',
    store: clickhouse && `ClickHouse at ${new URL(clickhouse.url).origin}, in the database ${clickhouse.database}`,
    keeps:
      dataFolder || (clickhouse && roles.includes('store')) ? describeRetention(server.config.retention) : undefined,
    groups: listed(server.config.evaluators.map(({ group }) => group)),
    sinks: listed(sinksOf(server.config).map(({ name }) => name)),
    access: describeAccess(tokensOf(server.config)),
  });
  const grpcOff = `${grpc ? `off, since port ${grpc.port} is taken` : 'off'}; --grpc-port gives it a port`;
  log.info(`aaa is listening on ${server.url} (OTLP at /v1/traces and /v1/logs, status at /api/status)`, {
    grpc: flags.grpc && roles.includes('ingest') ? (server.grpcUrl ?? grpcOff) : undefined,
    ui: `${server.url}/`,
    kafka: brokers && `${brokers.join(',')}, in the topics ${config.kafka.prefix}.*`,
    data: dataFolder ?? (brokers || roles.length === 0 ? undefined : 'in memory, lost when the server stops'),
    roles: roles === ROLES ? undefined : listed(roles),
    ...describe(),
  });
  reloads.start({ read, apply: server.reload, describe, log });

  try {
    await Promise.race([stopped, server.died]).finally(() => {
      reloads.stop();
      return server.stop();
    });
    return 0;
  } catch (error) {
    log.error(messageOf(error));
    return COULD_NOT_RUN;
  }
}
