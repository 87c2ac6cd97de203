// The web UI's queries on a store of a million runs over 30 days, and what the rollups behind them cost to write.
// Usage: node bench/ui.mjs [RUNS]
import { mkdtempSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { withBench } from './live/harness.mjs';
import { requestMaker } from './live/traffic.mjs';
import { cpuMs, DAY_MS, fill, source, timePages } from './store-work.mjs';

const { SqliteStore } = await source('store/sqlite/store');
const { RollupBatch } = await source('store/sqlite/rollups');

const RUNS = Number(process.argv[2] ?? 1_000_000);

async function withStore(use) {
  const folder = mkdtempSync(join(tmpdir(), 'aaa-bench-'));
  const store = SqliteStore.forWriting(folder);
  try {
    return await use(store, folder);
  } finally {
    await store.close();
    rmSync(folder, { recursive: true });
  }
}

/** 85 runs is what the store stage gets at once at 3,000 runs a second. */
async function writeCost(runs, batch, isPlain = true) {
  const { countRun, countVerdict, write } = RollupBatch.prototype;
  const variants = [
    { countRun() {}, countVerdict() {}, write() {} },
    { countRun, countVerdict, write },
  ];
  const least = [Number.POSITIVE_INFINITY, Number.POSITIVE_INFINITY];
  for (let round = 0; round < 6; round++) {
    Object.assign(RollupBatch.prototype, variants[round % 2]);
    const ms = await withStore((store) => fill(store, { runs, batch, overMs: (runs / batch) * 25, isPlain }));
    least[round % 2] = Math.min(least[round % 2], (ms * 1000) / runs);
  }
  console.log(
    `Storing a run${isPlain ? '' : ' with sessions and dimensions'}, ${batch} at a time: ${least[1].toFixed(0)} µs, or ${least[0].toFixed(0)} without rollups`,
  );
}

/** Wall time, on a real server. */
async function ingestBesideSearch(folder) {
  await withBench(async ({ serve }) => {
    const { url } = await serve({ args: ['--data', folder, '--accept-log-loss'] });
    const nextRequest = requestMaker(1);
    async function medianMs() {
      const times = [];
      while (times.length < 300) {
        const [{ body }, began] = [nextRequest(), performance.now()];
        const headers = { 'content-type': 'application/x-protobuf' };
        await (await fetch(`${url}/v1/traces`, { method: 'POST', headers, body })).arrayBuffer();
        times.push(performance.now() - began);
      }
      return times.sort((a, b) => a - b)[150].toFixed(1);
    }
    await medianMs();
    const alone = await medianMs();
    let isMeasured = false;
    const searching = (async () => {
      while (!isMeasured) await (await fetch(`${url}/api/runs?range=all&text=unicorn`)).json();
    })();
    const beside = await medianMs();
    isMeasured = true;
    await searching;
    console.log(`Median time to acknowledge a run: ${alone} ms, and ${beside} ms while a search runs without pause`);
  });
}

await writeCost(25_000, 85);
await writeCost(25_000, 85, false);
await writeCost(1000, 1);

await withStore(async (store, folder) => {
  await fill(store, { runs: RUNS, batch: 5000, overMs: 30 * DAY_MS });
  console.log(`${RUNS} runs take ${Math.round(statSync(join(folder, 'store.db')).size / 2 ** 20)} MiB. CPU time:`);
  await timePages(store, { msOf: cpuMs });
  await ingestBesideSearch(folder);
});
