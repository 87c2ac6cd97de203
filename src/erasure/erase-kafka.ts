import ms from 'ms';
import type { z } from 'zod';
import { type KafkaOptions, kafkaSection, parseBrokers } from '../config/kafka.js';
import { sleep, systemClock } from '../core/clock.js';
import { AaaError } from '../core/errors.js';
import { grouped } from '../core/grouped.js';
import { checked } from '../core/options.js';
import { STORE_PREFIX } from '../log/groups.js';
import { KafkaLog } from '../log/kafka/kafka-log.js';
import { topicName } from '../log/kafka/topics.js';
import { Topic } from '../log/log.js';
import { Eraser } from './eraser.js';
import { type Erasure, remainsIn, sinkNames } from './report.js';
import type { IdsByKind, Receipt } from './tombstones.js';

const POLL_MS = 200;

function optionsOf(given: string | z.input<typeof kafkaSection>): KafkaOptions {
  const section = typeof given === 'string' ? { brokers: parseBrokers(given) } : given;
  const { brokers, ...options } = checked(kafkaSection, section, 'erase: kafka');
  if (brokers) return { ...options, brokers };
  throw new AaaError('invalid_options', { message: 'erase: kafka.brokers is missing. Give it as HOST:PORT.' });
}

/** Why a store has yet to erase, or null if it is known no more. `isFinal` when waiting will not help. */
async function holdUp(
  kafka: KafkaLog,
  store: string,
  last: Receipt | undefined,
): Promise<{ text: string; isFinal: boolean } | null> {
  if (last?.problem)
    return { text: `Store ${store} failed, and will try again: ${last.problem.replace(/\.$/, '')}.`, isFinal: true };
  const state = await kafka.groupState(Topic.runs, STORE_PREFIX + store);
  if (state === 'running') return { text: `Store ${store} has not answered in time.`, isFinal: false };
  if (state === 'gone') return null;
  const group = `${topicName(kafka.options, Topic.runs)}.${STORE_PREFIX}${store}`;
  const text = `Store ${store} is stopped, and erases when it starts. If its disk is gone, delete the consumer group ${group}.`;
  return { text, isFinal: true };
}

/** A store that several workers fill has finished once each of them has. */
async function hasFinished(kafka: KafkaLog, store: string, receipts: readonly Receipt[]): Promise<boolean> {
  const { length } = receipts.filter(({ problem }) => !problem);
  if (length === 0 || receipts[0]?.worker === undefined) return length > 0;
  const workers = await kafka.peers(Topic.runs, STORE_PREFIX + store);
  return workers !== null && length >= workers.length;
}

export async function eraseOnKafka(
  given: string | z.input<typeof kafkaSection>,
  ids: IdsByKind,
  timeoutMs: number,
): Promise<Erasure> {
  const options = optionsOf(given);
  const kafka = await KafkaLog.open(options, () => {}, { mustExist: true });
  try {
    const eraser = new Eraser({ log: kafka, clock: systemClock, warn() {} });
    const request = await eraser.request(ids);
    const groups = await kafka.checkpoints();
    const stores = new Set(
      groups.flatMap(({ group }) => (group.startsWith(STORE_PREFIX) ? group.slice(STORE_PREFIX.length) : [])),
    );
    for (const deadline = Date.now() + timeoutMs; ; await sleep(systemClock, POLL_MS)) {
      await eraser.catchUp();
      const answers = eraser.receipts.filter(({ requests }) => requests.includes(request));
      const latest = [...new Map(answers.map((receipt) => [`${receipt.store} ${receipt.worker}`, receipt])).values()];
      const last = new Map(latest.map((receipt) => [receipt.store, receipt]));
      const done: Pick<Receipt, 'store' | 'runs'>[] = [];
      for (const [store, own] of grouped(latest, ({ store }) => store)) {
        if (await hasFinished(kafka, store, own)) done.push({ store, runs: Math.max(...own.map(({ runs }) => runs)) });
      }
      const waiting = [...stores].filter((store) => !done.some((receipt) => receipt.store === store));
      const holdUps = (await Promise.all(waiting.map((store) => holdUp(kafka, store, last.get(store))))).filter(
        (each) => each !== null,
      );
      if (holdUps.length === 0) {
        const silent = waiting.map(
          (store) => `Store ${store} has not run lately. If its disk still exists, it erases when it starts.`,
        );
        return {
          runs: Math.max(0, ...done.map(({ runs }) => runs)),
          stores: done.map(({ store }) => store),
          remains: [remainsOnKafka(options), ...silent, ...remainsIn(sinkNames(groups))],
        };
      }
      if (Date.now() < deadline && holdUps.some(({ isFinal }) => !isFinal)) continue;
      const lines = [
        `The erasure is recorded, and ${done.length} store(s) have done it.`,
        ...holdUps.map(({ text }) => text),
      ];
      throw new AaaError('erasure_failed', { message: lines.join(' '), retryable: true });
    }
  } finally {
    await kafka.close();
  }
}

function remainsOnKafka(options: KafkaOptions): string {
  const own = [Topic.telemetry, Topic.runs, Topic.waiting, Topic.scores, Topic.feedback, Topic.setAside].map((topic) =>
    topicName(options, topic),
  );
  const sources = options.source ? [options.source.spans, options.source.logs].filter(Boolean) : [];
  return (
    `Kafka keeps its records until their retention ends, in ${[...own, ...sources].join(', ')} ` +
    `(kafka.retention is ${ms(options.retention, { long: true })}). No stage passes the content on from there.`
  );
}
