import { execFile } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { promisify } from 'node:util';
import { parse } from 'yaml';
import { installKafka, ROOT } from './install.mjs';
import { freePort, scratchFolder, startProgram } from './program.mjs';

// The quick compiler alone halves the processor time of a broker that lives for minutes.
const JAVA = ['-XX:TieredStopAtLevel=1', '-XX:+UseSerialGC'];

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
 * `properties`, `formatArgs` and `javaArgs` go to the broker, its storage tool and Java. `plugins` is a folder of classes.
 */
export async function startKafka(options = {}) {
  const { listeners = {}, properties = {}, formatArgs = [], javaArgs = [], plugins, node = {} } = options;
  const { id = 1, controllerPort = await freePort(), heap = '1g' } = node;
  const java = [
    ...JAVA,
    ...javaArgs,
    `-Xmx${heap}`,
    '-cp',
    [await installKafka(), plugins ?? []].flat().join(delimiter),
  ];
  const port = options.port ?? (await freePort());
  const { folder, remove } = scratchFolder('kafka');
  const all = Object.entries({
    INTERNAL: { port, protocol: 'PLAINTEXT' },
    CONTROLLER: { port: controllerPort, protocol: 'PLAINTEXT' },
    ...listeners,
  });
  const addresses = all
    .filter(([name]) => id === 1 || name !== 'CONTROLLER')
    .map(([name, listener]) => `${name}://127.0.0.1:${listener.port}`)
    .join();
  const compose = composeBroker();
  const settings = {
    ...compose.properties,
    ...(id > 1 && { 'process.roles': 'broker' }),
    'node.id': id,
    listeners: addresses,
    'advertised.listeners': addresses,
    'listener.security.protocol.map': all.map(([name, { protocol }]) => `${name}:${protocol}`).join(),
    'controller.quorum.voters': `1@127.0.0.1:${controllerPort}`,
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
    listeners,
    logFile: program.logFile,
    /** Stops the broker with `signal`, awaits `whileDown`, and starts it again on the same data. */
    async restart({ signal = 'SIGKILL', whileDown } = {}) {
      await program.stop(signal);
      try {
        await whileDown?.();
      } finally {
        program = await start();
      }
    },
    /** Suspends the broker while it awaits `whileFrozen`. Its connections stay open. */
    async freeze(whileFrozen) {
      process.kill(program.pid, 'SIGSTOP');
      try {
        await whileFrozen();
      } finally {
        process.kill(program.pid, 'SIGCONT');
      }
    },
    async stop() {
      await program.stop();
      remove();
    },
  };
}

/**
 * Starts `size` brokers, of which the first is also the controller. `protocols` gives each more listeners, as
 * `{ NAME: protocol }`. The other options are those of `startKafka`.
 */
export async function startCluster(size, { protocols = {}, properties, ...options } = {}) {
  const controllerPort = await freePort();
  const copies = Math.min(size, 3);
  const shared = {
    'offsets.topic.replication.factor': copies,
    'transaction.state.log.replication.factor': copies,
    'transaction.state.log.min.isr': 1,
    'transaction.state.log.num.partitions': 1,
    'log.cleaner.dedupe.buffer.size': 8 << 20,
    ...properties,
  };
  const start = async (_, index) => {
    const listeners = {};
    for (const [name, protocol] of Object.entries(protocols)) listeners[name] = { port: await freePort(), protocol };
    const node = { id: index + 1, controllerPort, heap: '384m' };
    return startKafka({ ...options, listeners, properties: shared, node });
  };
  const brokers = await Promise.all(Array.from({ length: size }, start));
  return { brokers, stop: async () => void (await Promise.all(brokers.map((broker) => broker.stop()))) };
}
