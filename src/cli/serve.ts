import { resolve } from 'node:path';
import { configFileOf, loadConfig } from '../pipeline/config/load.js';
import { sinksOf } from '../pipeline/config/sinks.js';
import { parseBrokers } from '../pipeline/log/kafka/options.js';
import type { GrpcPort } from '../server/grpc.js';
import { describeRetention } from '../server/retain.js';
import { parseRoles, ROLES } from '../server/roles.js';
import { serve } from '../server/serve.js';
import { note, stopRequest } from './output.js';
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
}

const STANDARD_PORTS = { http: 4318, grpc: 4317 };

/** A server that was moved off the standard port runs beside a Collector or another server, whose gRPC port it leaves alone. */
function grpcPortOf({ port, grpcPort, grpc }: ServeFlags): GrpcPort | undefined {
  if (!grpc) return undefined;
  if (grpcPort !== undefined) return { port: grpcPort, isRequired: true };
  return port === STANDARD_PORTS.http ? { port: STANDARD_PORTS.grpc, isRequired: false } : undefined;
}

export async function serveCommand(flags: ServeFlags): Promise<void> {
  const stopped = stopRequest();
  const file = configFileOf(flags.config);
  const config = await loadConfig(file);
  config.token ??= process.env.AAA_TOKEN?.trim() || undefined;
  const roles = flags.roles === undefined ? ROLES : parseRoles(flags.roles);
  if (flags.kafka !== undefined) config.kafka.brokers = parseBrokers(flags.kafka);
  const { brokers } = config.kafka;
  // On Kafka, only the store has anything to keep on disk.
  const dataFolder = flags.memory || (brokers && !roles.includes('store')) ? null : resolve(flags.data);
  if (dataFolder) keepTemporaryFilesIn(dataFolder);
  const warn = (message: string): void => note(`${new Date().toISOString()} ${message}`);

  const grpc = grpcPortOf(flags);
  const server = await serve({ config, roles, dataFolder, host: flags.host, port: flags.port, grpc, warn });
  const listed = (names: readonly (string | undefined)[]): string => names.join(', ') || 'none';
  note(`aaa is listening on ${server.url} (OTLP at /v1/traces and /v1/logs, status at /api/status)`);
  if (flags.grpc && roles.includes('ingest')) {
    const off = grpc ? `off, since port ${grpc.port} is taken` : 'off';
    note(`  grpc    ${server.grpcUrl ?? `${off}; --grpc-port gives it a port`}`);
  }
  note(`  web UI  ${server.url}/`);
  note(`  config  ${file ?? 'none, so the default checks apply'}`);
  if (brokers) note(`  kafka   ${brokers.join(',')}, in the topics ${config.kafka.prefix}.*`);
  if (dataFolder || !brokers) note(`  data    ${dataFolder ?? 'in memory, lost when the server stops'}`);
  if (dataFolder) note(`  keeps   ${describeRetention(config.retention)}`);
  note(`  groups  ${listed(config.evaluators.map(({ group }) => group))}`);
  note(`  sinks   ${listed(sinksOf(config).map(({ name }) => name))}`);
  if (roles !== ROLES) note(`  roles   ${listed(roles)}`);

  try {
    await Promise.race([stopped, server.died]);
  } finally {
    await server.stop();
  }
}
