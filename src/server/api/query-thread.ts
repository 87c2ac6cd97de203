// The entry of the thread that reads the store for the UI, so that no query delays ingest or a stage.
import { type MessagePort, parentPort, workerData } from 'node:worker_threads';
import { systemClock } from '../../core/clock.js';
import { connect } from '../../core/threads.js';
import { SqliteStore } from '../../store/sqlite/store.js';
import { Queries } from './queries.js';
import type { QueryThread, QueryThreadData } from './reader.js';
import type { View } from './view.js';
import { VIEWS } from './views.js';

const { dataFolder, config } = workerData as QueryThreadData;
const store = SqliteStore.forReading(dataFolder);

connect(parentPort as MessagePort, {
  async json(method, path, request) {
    const view = (await VIEWS[path]?.[method]?.()) as View;
    if (method === 'GET') return JSON.stringify(await view({ store, config, clock: systemClock }, request));
    const writable = SqliteStore.forWriting(dataFolder);
    try {
      return JSON.stringify(await view({ store: writable, config, clock: systemClock }, request));
    } finally {
      await writable.close();
    }
  },
  dataset: (query, abandoned) => new Queries(store, config, systemClock).dataset(query, abandoned),
} satisfies QueryThread);
