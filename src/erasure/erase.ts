import { z } from 'zod';
import { DEFAULT_DATA_FOLDER } from '../config/data-folder.js';
import type { kafkaSection } from '../config/kafka.js';
import { type StoreSettings, storeSection } from '../config/store.js';
import { AaaError } from '../core/errors.js';
import { checked } from '../core/options.js';
import { type Mapping, type MappingOptions, mappingSchema } from '../traces/dialects/mapping/schema.js';
import type { Erasure } from './report.js';
import type { IdsByKind } from './tombstones.js';

export type { Erasure } from './report.js';

type Ids = string | readonly string[];

/** Give at least one id. A run that matches any of them is erased. */
export interface EraseOptions {
  /** A whole trace id, or the id of a run in it. */
  trace?: Ids;
  session?: Ids;
  user?: Ids;
  tenant?: Ids;
  /** A data folder, with its server running or stopped. `.aaa` by default. */
  data?: string;
  /** In place of `data`: the brokers, or the whole `kafka` section of the configuration. */
  kafka?: string | z.input<typeof kafkaSection>;
  /** The server's `store` section, if its runs are in ClickHouse. On Kafka its workers use their own. */
  store?: StoreSettings;
  /** The server's `mapping`, if it has one. A server that is running uses its own. */
  mapping?: MappingOptions;
  /** How long to wait for a running server. Ten minutes by default. */
  timeoutMs?: number;
}

function idsSchema(id: z.ZodType<string>): z.ZodOptional<z.ZodType<string[]>> {
  return z.preprocess((given) => [given].flat(), z.array(id)).optional();
}

function checkedOptions(
  given: EraseOptions,
): Pick<EraseOptions, 'data' | 'kafka'> &
  IdsByKind & { timeoutMs: number; mapping?: Mapping; store?: z.output<typeof storeSection> } {
  const owner = idsSchema(z.string().min(1, 'the id is empty'));
  const traceId = z
    .string()
    .regex(/^[\da-f]{32}(-[\da-f]{16})?$/i, 'expected a whole trace id, of 32 hex digits, or a run id')
    .transform((id) => id.slice(0, 32).toLowerCase());
  const schema = z.strictObject({
    trace: idsSchema(traceId),
    session: owner,
    user: owner,
    tenant: owner,
    data: z.string().min(1).optional(),
    kafka: z.custom<EraseOptions['kafka']>().optional(),
    store: storeSection.optional(),
    mapping: mappingSchema.optional(),
    timeoutMs: z.number().positive().default(600_000),
  });
  return checked(schema, given, 'erase');
}

/** Removes the content of traces, sessions, users or tenants. Resolves only once it is gone from every store's disk. */
export async function erase(options: EraseOptions): Promise<Erasure> {
  const { data, kafka, store, mapping, timeoutMs, ...ids } = checkedOptions(options);
  const refuse = (message: string): AaaError => new AaaError('invalid_options', { message });
  if (!Object.values(ids).some((list) => list?.length)) {
    throw refuse('Say what to erase, with --trace, --session, --user or --tenant.');
  }
  if (data !== undefined && kafka !== undefined) throw refuse('Give --data or --kafka, not both.');
  return kafka === undefined
    ? (await import('./erase-folder.js')).eraseInStores(data ?? DEFAULT_DATA_FOLDER, ids, timeoutMs, {
        mapping,
        ...store,
      })
    : (await import('./erase-kafka.js')).eraseOnKafka(kafka, ids, timeoutMs);
}
