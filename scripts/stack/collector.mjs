import { join } from 'node:path';
import { installCollector, ROOT } from './install.mjs';
import { answers, freePort, scratchFolder, startProgram } from './program.mjs';

export const COLLECTOR_CONFIG = join(ROOT, 'otel-collector-config.yaml');

/** Starts the Collector on loopback. Each of `configs` is a file or a `yaml:` text, and is merged over the last. */
export async function startCollector({ broker, jaegerUrl, httpPort, grpcPort, configs = [COLLECTOR_CONFIG], env }) {
  const command = await installCollector();
  const { folder, remove } = scratchFolder('collector');
  const settings = {
    COLLECTOR_HOST: '127.0.0.1',
    COLLECTOR_HTTP_PORT: httpPort ?? (await freePort()),
    COLLECTOR_GRPC_PORT: grpcPort ?? (await freePort()),
    COLLECTOR_HEALTH_PORT: await freePort(),
    COLLECTOR_METRICS_PORT: await freePort(),
    COLLECTOR_QUEUE_DIR: join(folder, 'queue'),
    KAFKA_BROKERS: broker,
    JAEGER_OTLP_URL: jaegerUrl,
    ...env,
  };
  const ready = () => answers(`http://127.0.0.1:${settings.COLLECTOR_HEALTH_PORT}`);
  const args = [
    ...configs.flatMap((config) => ['--config', config]),
    '--feature-gates=confmap.enableMergeAppendOption',
  ];
  const start = () => startProgram({ name: 'collector', command, args, env: settings, ready });
  let program = await start();
  return {
    otlpUrl: `http://127.0.0.1:${settings.COLLECTOR_HTTP_PORT}`,
    logFile: program.logFile,
    /** Kills the Collector and starts it again on the same queue. */
    async restart() {
      await program.stop();
      program = await start();
    },
    async stop() {
      await program.stop();
      remove();
    },
  };
}
