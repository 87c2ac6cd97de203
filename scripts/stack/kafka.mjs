import { execFile } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { parse } from 'yaml';
import { installKafka, ROOT } from './install.mjs';
import { freePort, scratchFolder, startProgram } from './program.mjs';

// The quick compiler alone halves the processor time of a broker that lives for minutes.
const JAVA = ['-Xmx1g', '-XX:TieredStopAtLevel=1', '-XX:+UseSerialGC'];

/** The broker of docker-compose.yml, whose image turns KAFKA_LOG_DIRS into log.dirs. */
function composeBroker() {
  const { environment } = parse(readFileSync(join(ROOT, 'docker-compose.yml'), 'utf8'), { merge: true }).services.kafka;
  const properties = Object.entries(environment)
    .filter(([name]) => name.startsWith('KAFKA_') && !name.endsWith('_OPTS'))
    .map(([name, value]) => [name.slice('KAFKA_'.length).toLowerCase().replaceAll('_', '.'), value]);
  return { clusterId: environment.CLUSTER_ID, properties: Object.fromEntries(properties) };
}

/**
 * Starts one Kafka broker on loopback. `listeners` adds to the plain one, as `{ NAME: { port, protocol } }`;
 * `properties` and `formatArgs` go to the broker and to its storage tool. With `joins`, it is one more broker in the
 * cluster of that first one, which is also the controller.
 */
export async function startKafka({ port, listeners = {}, properties = {}, formatArgs = [], joins } = {}) {
  const java = [...JAVA, '-cp', await installKafka()];
  port ??= await freePort();
  const cluster = joins?.cluster ?? { controllerPort: await freePort(), nodes: 0 };
  const { folder, remove } = scratchFolder('kafka');
  const all = Object.entries({
    INTERNAL: { port, protocol: 'PLAINTEXT' },
    CONTROLLER: { port: cluster.controllerPort, protocol: 'PLAINTEXT' },
    ...listeners,
  });
  const addresses = all
    .filter(([name]) => !(joins && name === 'CONTROLLER'))
    .map(([name, listener]) => `${name}://127.0.0.1:${listener.port}`)
    .join();
  const compose = composeBroker();
  const settings = {
    ...compose.properties,
    ...(joins && { 'process.roles': 'broker' }),
    'node.id': ++cluster.nodes,
    listeners: addresses,
    'advertised.listeners': addresses,
    'listener.security.protocol.map': all.map(([name, { protocol }]) => `${name}:${protocol}`).join(),
    'controller.quorum.voters': `1@127.0.0.1:${cluster.controllerPort}`,
    'log.dirs': join(folder, 'data'),
    ...properties,
  };
  const file = join(folder, 'server.properties');
  writeFileSync(
    file,
    Object.entries(settings).reduce((text, [name, value]) => `${text}${name}=${value}\n`, ''),
  );
  const format = ['kafka.tools.StorageTool', 'format', '-t', compose.clusterId, '-c', file, ...formatArgs];
  await promisify(execFile)('java', [...java, ...format]);

  const ready = (output) => output.includes('Kafka Server started');
  const start = () => startProgram({ name: 'kafka', command: 'java', args: [...java, 'kafka.Kafka', file], ready });
  let program = await start();
  return {
    broker: `127.0.0.1:${port}`,
    cluster,
    logFile: program.logFile,
    /** Stops the broker with `signal`, awaits `whileDown`, and starts it again on the same data. */
    async restart({ signal = 'SIGKILL', whileDown } = {}) {
      await program.stop(signal);
      await whileDown?.();
      program = await start();
    },
    async stop() {
      await program.stop();
      remove();
    },
  };
}
