import type { KafkaOptions } from '../../config/kafka.js';
import { MiB } from '../../core/bytes.js';
import { AaaError } from '../../core/errors.js';
import { grouped } from '../../core/grouped.js';
import { DAY_MS } from '../../core/time.js';
import { Topic } from '../log.js';
import type { Cluster } from './cluster.js';
import { DEFAULT_REPLICATION, ensureTopic, minInSyncOf, type Settings } from './create-topic.js';

const DEFAULT_PARTITIONS = 12;
const MIN_MESSAGE_BYTES = 1_000_000;
const TOPIC_RESOURCE = 2;
/** The least that Confluent Cloud allows. */
const MANAGED_SEGMENT_BYTES = 50 * MiB;

export const CHECKPOINTS = 'aaa.checkpoints';
export const STATES = 'aaa.states';

/** A day's spend must outlast the day. */
const LEAST_SPEND_RETENTION_MS = 2 * DAY_MS;

function retentionOf(topic: Topic, { retention }: KafkaOptions): number {
  if (topic === Topic.erasures) return -1;
  return topic === Topic.spend ? Math.max(retention, LEAST_SPEND_RETENTION_MS) : retention;
}

/** The name in Kafka of one of our topics. */
export function topicName({ prefix }: KafkaOptions, topic: string): string {
  return prefix + topic.slice('aaa'.length);
}

interface TopicLayout {
  topic: string;
  /** What it cannot work without. */
  required: Settings;
  /** What it is merely created with. */
  preferred: Settings;
  choices?: Settings[];
}

function layout(options: KafkaOptions): TopicLayout[] {
  const streams = Object.values(Topic).map((topic) => ({
    topic: topicName(options, topic),
    required: { 'cleanup.policy': 'delete', 'message.timestamp.type': 'LogAppendTime' },
    preferred: { 'retention.ms': retentionOf(topic, options) },
  }));
  // Compaction skips the newest segment, and a starting worker reads all the checkpoints that are left.
  const segmentSizes = { [CHECKPOINTS]: [MiB + 4096, MANAGED_SEGMENT_BYTES], [STATES]: [64 * MiB] };
  const compacted = Object.entries(segmentSizes).map(([topic, sizes]) => ({
    topic: topicName(options, topic),
    required: { 'cleanup.policy': 'compact' },
    preferred: {},
    choices: [...sizes.map((size) => ({ 'segment.bytes': size })), {}],
  }));
  return [...streams, ...compacted];
}

function mismatch(message: string): AaaError {
  return new AaaError('kafka_topic_mismatch', { message });
}

function partitionMismatch(facts: string): AaaError {
  return mismatch(
    `${facts}. A trace keeps its partition from topic to topic, so the numbers must agree. ` +
      'To change the number, start anew under another kafka.prefix.',
  );
}

/** Resolves to its `min.insync.replicas`. */
async function checkSettings(cluster: Cluster, { topic, required }: TopicLayout): Promise<number> {
  const configNames = ['min.insync.replicas', 'max.message.bytes', ...Object.keys(required)];
  const request = { resources: [{ type: TOPIC_RESOURCE, name: topic, configNames }] };
  const { resources } = await cluster.retry(() => cluster.askAny((broker) => broker.describeConfigs(request)));
  let minInSync = Number.POSITIVE_INFINITY;
  for (const { configName, configValue } of resources[0]?.configEntries ?? []) {
    if (configName === 'min.insync.replicas') {
      minInSync = Number(configValue);
      continue;
    }
    const wanted = required[configName];
    if (wanted === undefined ? Number(configValue) >= MIN_MESSAGE_BYTES : configValue === wanted) continue;
    const fix = `${configName}=${wanted ?? MIN_MESSAGE_BYTES}`;
    throw mismatch(
      `The Kafka topic ${topic} has ${configName}=${configValue}. Set it with ` +
        `kafka-configs.sh --alter --topic ${topic} --add-config ${fix}, or choose another kafka.prefix.`,
    );
  }
  return minInSync;
}

/** How the topic falls short of the copies that were asked for, if it is new or the cluster has room for more. */
async function weaknessOf(
  cluster: Cluster,
  { replication = DEFAULT_REPLICATION }: KafkaOptions,
  { topic, minInSync, isNew }: { topic: string; minInSync: number; isNew: boolean },
): Promise<string | undefined> {
  const { brokers, topicMetadata } = await cluster.retry(() => cluster.metadata([topic]));
  const replicas = Math.min(...(topicMetadata[0]?.partitionMetadata ?? []).map((each) => each.replicas.length));
  const wanted = isNew ? replication : Math.min(replication, brokers.length);
  if (replicas >= wanted && minInSync >= minInSyncOf(wanted)) return undefined;
  return (
    `replication ${replicas} and min.insync.replicas ${minInSync}, so losing a broker can lose records. ` +
    `With ${wanted} brokers, raise these to ${wanted} and ${minInSyncOf(wanted)}. To accept it, set kafka.replication`
  );
}

/** Checks the settings of the topics that exist, and creates none. Resolves to the names of the others. */
export async function missingTopics(cluster: Cluster, options: KafkaOptions): Promise<string[]> {
  const missing: string[] = [];
  for (const each of layout(options)) {
    const found = await cluster.retry(() => cluster.partitionCount(each.topic));
    if (found === 0) missing.push(each.topic);
    else if (found >= (options.partitions ?? 0)) await checkSettings(cluster, each);
    else {
      throw partitionMismatch(
        `The Kafka topic ${each.topic} has ${found} partitions, but kafka.partitions says ${options.partitions}`,
      );
    }
  }
  return missing;
}

/**
 * Creates the topics that are missing and checks them all. Resolves to the number of partitions to use, which stays
 * `inUse` once there is one: with another, the rest of an open trace would go to a different assembler.
 */
export async function ensureTopics(cluster: Cluster, options: KafkaOptions, inUse?: number): Promise<number> {
  let partitions = inUse ?? options.partitions;
  if ((options.partitions ?? partitions) !== partitions) {
    throw partitionMismatch(
      `The topics ${options.prefix}.* are used with ${inUse} partitions, but kafka.partitions says ${options.partitions}`,
    );
  }
  let origin = inUse === undefined ? 'kafka.partitions says' : 'the others are used with';
  const warnings: { topic: string; has: string }[] = [];
  for (const each of layout(options)) {
    const { topic, required, preferred, choices } = each;
    const settings = { 'max.message.bytes': MiB, ...required, ...preferred };
    const plan = { topic, partitions: partitions ?? DEFAULT_PARTITIONS, settings, choices };
    const { partitions: found, created } = await ensureTopic(cluster, options, plan);
    if (partitions === undefined) [partitions, origin] = [found, `${topic} has`];
    if (inUse !== undefined && found > inUse) {
      warnings.push({
        topic,
        has: `${found} partitions, of which the first ${inUse} are used. To use more, start anew under another kafka.prefix`,
      });
    } else if (found !== partitions) {
      throw partitionMismatch(`The Kafka topic ${topic} has ${found} partitions, but ${origin} ${partitions}`);
    }
    const minInSync = await checkSettings(cluster, each);
    const weakness = await weaknessOf(cluster, options, { topic, minInSync, isNew: created !== undefined });
    if (weakness) warnings.push({ topic, has: weakness });
  }
  for (const [has, same] of grouped(warnings, (warning) => warning.has)) {
    cluster.warn(`On Kafka, ${same.map(({ topic }) => topic).join(', ')} ${same.length > 1 ? 'have' : 'has'} ${has}.`);
  }
  return partitions ?? DEFAULT_PARTITIONS;
}
