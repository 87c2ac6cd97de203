// The only file that imports `langfuse`. Its queue and flush() are not used, since they report no failure.
import {
  type ApiCreateDatasetItemRequest,
  type ApiDatasetItem,
  type ApiIngestionEvent,
  type ApiIngestionResponse,
  type ApiPaginatedDatasetItems,
  Langfuse,
  type RequestParams,
} from 'langfuse';
import { messageOf } from '../../core/errors.js';
import { retryAfterMs } from '../../llm/retry.js';
import { SinkError } from '../sinks/sink.js';
import type { LangfuseConnection } from './options.js';

export type ScoreEvent = Extract<ApiIngestionEvent, { type: 'score-create' }>;
export type DatasetItem = ApiDatasetItem;
export type NewDatasetItem = ApiCreateDatasetItemRequest;

const PAGE_ITEMS = 100;

/** Each method makes one attempt, and rejects with a SinkError. */
export class LangfuseClient {
  readonly #api: Langfuse['api'];

  constructor({ baseUrl, publicKey, secretKey }: LangfuseConnection) {
    this.#api = new Langfuse({ baseUrl, publicKey, secretKey, persistence: 'memory' }).api;
  }

  /** The answer has an entry for each event. */
  ingest(batch: ScoreEvent[], signal: AbortSignal): Promise<ApiIngestionResponse> {
    return ask(
      (params) => this.#api.ingestionBatch({ batch }, params),
      ({ successes, errors }) => Array.isArray(successes) && Array.isArray(errors),
      signal,
    );
  }

  async hasDataset(name: string, signal: AbortSignal): Promise<boolean> {
    try {
      // The package puts the name in the path as it is, and a name may hold a slash.
      await ask((params) => this.#api.datasetsGet(encodeURIComponent(name), params), hasId, signal);
      return true;
    } catch (error) {
      if (error instanceof SinkError && error.status === 404) return false;
      throw error;
    }
  }

  async createDataset(name: string, signal: AbortSignal): Promise<void> {
    await ask((params) => this.#api.datasetsCreate({ name }, params), hasId, signal);
  }

  /** Pages count from 1. */
  items(datasetName: string, page: number, signal: AbortSignal): Promise<ApiPaginatedDatasetItems> {
    return ask(
      (params) => this.#api.datasetItemsList({ datasetName, page, limit: PAGE_ITEMS }, params),
      ({ data, meta }) => Array.isArray(data) && typeof meta?.totalPages === 'number',
      signal,
    );
  }

  async upsertItem(item: NewDatasetItem, signal: AbortSignal): Promise<void> {
    await ask((params) => this.#api.datasetItemsCreate(item, params), hasId, signal);
  }
}

function hasId({ id }: { id: unknown }): boolean {
  return typeof id === 'string';
}

async function ask<Answer>(
  request: (params: RequestParams) => Promise<Answer>,
  isExpected: (answer: Answer) => boolean,
  signal: AbortSignal,
): Promise<Answer> {
  // A redirect is not followed, so that neither keys nor scores reach another host.
  const answer = await request({ signal, redirect: 'manual' }).catch((thrown: unknown) => {
    throw failure(thrown);
  });
  if (answer && isExpected(answer)) return answer;
  throw new SinkError('did not answer as Langfuse does, so check its baseUrl');
}

/** The package throws the response itself when its status is not 2xx. */
function failure(thrown: unknown): SinkError {
  if (!(thrown instanceof Response)) {
    const { cause = thrown } = thrown as Error;
    return new SinkError(`cannot be reached (${(cause as NodeJS.ErrnoException).code ?? messageOf(cause)})`, { cause });
  }
  const { status, statusText, headers } = thrown;
  void thrown.body?.cancel().catch(() => {});
  const isKeys = status === 401 || status === 403;
  const advice = isKeys ? ', so check its keys' : status !== 400 && status < 406 ? ', so check its baseUrl' : '';
  return new SinkError(`answered ${status} ${statusText}${advice}`, { status, retryAfterMs: retryAfterMs(headers) });
}
