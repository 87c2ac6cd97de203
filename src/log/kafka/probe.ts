import type { KafkaOptions } from '../../config/kafka.js';
import { AaaError, messageOf } from '../../core/errors.js';
import { counted } from '../../core/wording.js';
import { Cluster } from './cluster.js';
import { missingTopics } from './topics.js';

const BROKER_TIMEOUT_MS = 5000;

/** Logs in to each broker and looks at the topics, without creating or writing anything. Resolves to what it found. */
export async function probeKafka(options: KafkaOptions): Promise<string> {
  const cluster = new Cluster(options, () => {});
  try {
    await cluster.connect();
    const { brokers } = await cluster.retry(() => cluster.metadata([]));
    await Promise.all(brokers.map(({ host, port }) => reach(cluster, `${host}:${port}`)));
    const missing = await missingTopics(cluster, options);
    const { spans = false, logs = false } = options.source || {};
    for (const topic of [spans, logs]) {
      if (topic && (await cluster.retry(() => cluster.partitionCount(topic))) === 0) missing.push(topic);
    }
    const topics =
      missing.length === 0 ? 'Its topics are in place.' : `The server will create ${counted(missing.length, 'topic')}.`;
    return `${counted(brokers.length, 'broker')} answered. ${topics}`;
  } finally {
    cluster.close();
  }
}

async function reach(cluster: Cluster, address: string): Promise<void> {
  await cluster
    .ask(address, (broker) => broker.metadata([]), BROKER_TIMEOUT_MS)
    .catch((cause) => {
      const message = `The cluster names the broker ${address}, which cannot be used: ${messageOf(cause)}. Check its advertised.listeners.`;
      throw new AaaError('kafka_unavailable', { message, cause });
    });
}
