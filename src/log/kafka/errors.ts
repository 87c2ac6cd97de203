import { AaaError, messageOf } from '../../core/errors.js';
import { errorType, type TopicRefusal } from './protocol.js';

const SEE_ACLS = 'Grant the rights that docs/kafka.md lists.';
const OWN_TOPICS =
  'Set kafka.partitions, kafka.replication or kafka.retention to suit, or create the topics as docs/kafka.md describes.';

/** Answers that asking again cannot change, each with what to do about it. */
const REFUSALS: Record<string, string> = {
  TOPIC_AUTHORIZATION_FAILED: SEE_ACLS,
  GROUP_AUTHORIZATION_FAILED: SEE_ACLS,
  CLUSTER_AUTHORIZATION_FAILED: SEE_ACLS,
  INVALID_SESSION_TIMEOUT: "Set kafka.sessionTimeout within the broker's group.min and group.max.session.timeout.ms.",
  INCONSISTENT_GROUP_PROTOCOL: 'Another program uses a consumer group of the same name. Change kafka.prefix.',
  INVALID_REPLICATION_FACTOR: 'Set kafka.replication to at most the number of brokers.',
  INVALID_TOPIC_EXCEPTION: 'Change kafka.prefix.',
  INVALID_CONFIG: OWN_TOPICS,
  POLICY_VIOLATION: OWN_TOPICS,
  MESSAGE_TOO_LARGE: "Raise the topic's max.message.bytes to 1000000 or more.",
  RECORD_LIST_TOO_LARGE: "Raise the topic's segment.bytes.",
  INVALID_RECORD: "Check the topic's settings against docs/kafka.md.",
};

/** A producer that gets one of these has been fenced off, or the broker has lost track of it. */
const SPENT_PRODUCER = new Set(['INVALID_PRODUCER_EPOCH', 'OUT_OF_ORDER_SEQUENCE_NUMBER', 'UNKNOWN_PRODUCER_ID']);

/** The error to give up with at once, or null when the request may succeed later. */
export function finalError(error: unknown): AaaError | null {
  if (error instanceof AaaError && !error.retryable) return error;
  const type = errorType(error) ?? '';
  if (SPENT_PRODUCER.has(type)) {
    const message = `Kafka no longer takes this writer's records (${type}): another worker has taken over.`;
    return new AaaError('claim_lost', { message, retryable: true, cause: error });
  }
  const advice = REFUSALS[type];
  if (advice === undefined) return null;
  return new AaaError('kafka_refused', { message: `Kafka refused a request with ${type}. ${advice}`, cause: error });
}

export function topicRefused(topic: string, { error, reason }: TopicRefusal): Error {
  const type = errorType(error) ?? '';
  const advice = REFUSALS[type];
  if (advice === undefined) return error;
  const message = `Kafka refused to create the topic ${topic} with ${type}: ${reason.replace(/\.$/, '')}. ${advice}`;
  return new AaaError('kafka_refused', { message, cause: error });
}

/** The code for settings that give no token, or none that the broker accepts. */
export const NO_TOKEN = 'kafka_no_token';

/** Whether the user name, password, token or mechanism was turned down. */
export function isLoginFailure(error: unknown): boolean {
  if (error instanceof AaaError) return error.code === NO_TOKEN;
  if (['UNSUPPORTED_SASL_MECHANISM', 'ILLEGAL_SASL_STATE'].includes(errorType(error) ?? '')) return true;
  return error instanceof Error && error.name === 'KafkaJSSASLAuthenticationError';
}

export function loginRefused(cause: unknown): AaaError {
  if (cause instanceof AaaError) return new AaaError(cause.code, { message: cause.message });
  const message = `Kafka refused the login: ${messageOf(cause).replace(/\.$/, '')}. Check kafka.sasl.`;
  return new AaaError('kafka_login_refused', { message, cause });
}

/** Our settings are in doubt only until a broker has answered. */
export function unavailable(brokers: readonly string[], cause: unknown, hasAnswered: boolean): AaaError {
  const advice = hasAnswered
    ? 'Check the brokers.'
    : 'Check that it is running, and that kafka.tls and kafka.sasl match its listener.';
  const message = `Cannot use Kafka at ${brokers.join(',')}: ${messageOf(cause).replace(/\.$/, '')}. ${advice}`;
  return new AaaError('kafka_unavailable', { message, retryable: true, cause });
}

/** Whether work failed only because Kafka was away or the partition changed hands. The code survives a thread hop. */
export function isTransient(error: unknown): boolean {
  const code = (error as { code?: unknown } | null)?.code;
  return code === 'kafka_unavailable' || code === NO_TOKEN || code === 'claim_lost';
}
