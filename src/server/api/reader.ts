import { Worker } from 'node:worker_threads';
import type { Config } from '../../config/schema.js';
import { AaaError, messageOf } from '../../core/errors.js';
import { connect, type Peer } from '../../core/threads.js';
import type { DatasetFile } from './shapes.js';
import type { ViewRequest } from './view.js';
import type { Method } from './views.js';

export interface QueryThreadData {
  config: Config;
  dataFolder: string | null;
}

export interface QueryThread {
  /** Text, so that the receiver's thread has nothing to parse or serialize. */
  json(method: Method, path: string, request: ViewRequest): Promise<string>;
  dataset(query: string, abandoned: Int32Array): Promise<DatasetFile>;
}

/** Beyond this, an answer would come too late to be of use. */
const MOST_WAITING = 64;

/** Starts the query thread when it is first needed, and again if it has ended. */
export class Reader {
  #running: { worker: Worker; thread: Peer<QueryThread> } | undefined;
  #waiting = 0;

  constructor(private readonly data: QueryThreadData) {}

  async ask<Answer>(question: (thread: QueryThread) => Promise<Answer>): Promise<Answer> {
    if (this.#waiting >= MOST_WAITING) {
      throw new AaaError('overloaded', { message: 'Too many queries are waiting. Try again soon.', retryable: true });
    }
    this.#running ??= this.#start();
    this.#waiting++;
    return question(this.#running.thread).finally(() => this.#waiting--);
  }

  async close(): Promise<void> {
    await this.#running?.worker.terminate();
  }

  #start(): { worker: Worker; thread: Peer<QueryThread> } {
    const worker = new Worker(new URL('./query-thread.js', import.meta.url), { workerData: this.data });
    const thread = connect<QueryThread>(worker, {});
    const end = (cause: unknown): void => {
      if (this.#running?.worker === worker) this.#running = undefined;
      thread.$close(new AaaError('unavailable', { message: `The store cannot be read: ${messageOf(cause)}`, cause }));
    };
    worker.on('error', end).on('exit', () => end('its thread has ended.'));
    return { worker, thread };
  }
}
