import { duration } from '../core/duration.js';
import { AaaError } from '../core/errors.js';
import { configFileOf, loadConfig } from '../pipeline/config/load.js';
import { parseBrokers } from '../pipeline/log/kafka/options.js';
import { type EraseOptions, erase } from '../server/erase.js';
import { counted, note, print, printJson } from './output.js';
import { keepTemporaryFilesIn } from './temporary-files.js';

interface EraseFlags extends Omit<EraseOptions, 'kafka' | 'timeoutMs'> {
  kafka?: string;
  config?: string;
  timeout: string;
  json?: boolean;
}

/** As `aaa serve` would find it. */
async function kafkaOf(flags: EraseFlags): Promise<EraseOptions['kafka']> {
  if (flags.data !== undefined) return flags.kafka;
  const config = await loadConfig(configFileOf(flags.config), ['kafka']);
  const brokers = flags.kafka === undefined ? config.kafka.brokers : parseBrokers(flags.kafka);
  if (brokers === undefined) return undefined;
  const { retention, sessionTimeout, ...options } = (await import('../server/kafka.js')).withPaths(
    { ...config.kafka, brokers },
    config,
  );
  return { ...options, retention: `${retention}ms` };
}

export async function eraseCommand(flags: EraseFlags): Promise<void> {
  const { trace, session, user, tenant, data } = flags;
  const { data: timeoutMs } = duration.safeParse(flags.timeout);
  if (!timeoutMs)
    throw new AaaError('invalid_arguments', { message: '--timeout takes a duration, such as 30s or 1h.' });
  keepTemporaryFilesIn(data ?? '.aaa');
  const erasure = await erase({ trace, session, user, tenant, data, kafka: await kafkaOf(flags), timeoutMs });
  const { runs, stores, remains } = erasure;
  if (flags.json) await printJson(erasure);
  else await print(`Erased the content of ${counted(runs, 'stored run')}, in ${counted(stores.length, 'store')}.`);
  if (runs === 0) note('No stored run with content matched. Ids are compared exactly, so check the spelling.');
  note(['What may remain:', ...remains].join('\n  '));
}
