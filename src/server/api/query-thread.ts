// The entry of the thread that reads the store for the UI, so that no query delays ingest or a stage.
import { type MessagePort, parentPort, workerData } from 'node:worker_threads';
import { systemClock } from '../../core/clock.js';
import { connect } from '../../core/threads.js';
import { openStore } from '../../store/open.js';
import { Queries } from './queries.js';
import type { QueryThread, QueryThreadData } from './reader.js';
import type { View } from './view.js';
import { VIEWS } from './views.js';

const { dataFolder, config } = workerData as QueryThreadData;
// ClickHouse may have no tables yet, when this process starts ahead of those that fill it.
const store = await openStore(config, { data: dataFolder, writes: config.store.clickhouse !== undefined });

connect(parentPort as MessagePort, {
  async json(method, path, request) {
    const view = (await VIEWS[path]?.[method]?.()) as View;
    if (method === 'GET') return JSON.stringify(await view({ store, config, dataFolder, clock: systemClock }, request));
    const writable = await openStore(config, { data: dataFolder, writes: true });
    try {
      return JSON.stringify(await view({ store: writable, config, clock: systemClock }, request));
    } finally {
      await writable.close();
    }
  },
  async dataset(query, abandoned) {
    if (!new URLSearchParams(query).has('kind'))
      return new Queries(store, config, systemClock).dataset(query, abandoned);
    return (await import('./failures.js')).kindDataset({ store, config, dataFolder, clock: systemClock }, query);
  },
} satisfies QueryThread);
