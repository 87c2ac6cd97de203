import { afterEach } from 'vitest';
import { ClickHouseStore } from '../../src/store/clickhouse/store.js';
import { storeContract } from '../store/store-contract.js';
import { clickHouseForFile } from './support/clickhouse.js';

const clickhouse = clickHouseForFile();
const databases = [];
afterEach(async () => {
  for (const database of databases.splice(0)) await clickhouse.sql(`DROP DATABASE IF EXISTS ${database} SYNC`);
});

/** Every third write is followed by new sums, so that figures come from the sums, from the states, and from both. */
class SummingStore extends ClickHouseStore {
  static writes = 0;

  async add(additions) {
    const skips = await super.add(additions);
    if (++SummingStore.writes % 3 === 0) await this.summarize();
    return skips;
  }
}

storeContract(
  'ClickHouse',
  () => {
    const options = clickhouse.fresh();
    databases.push(options.database);
    return {
      open: () => new SummingStore(options, { writes: true }),
      holds: (text) => clickhouse.holds(options, text),
    };
  },
  { effort: Number(process.env.EFFORT ?? 0.1) },
);
