import { randomUUID } from 'node:crypto';
import { afterAll, beforeAll } from 'vitest';
import { startClickHouse } from '../../../scripts/stack/clickhouse.mjs';
import { filesWith } from '../../support/stored.js';

/** An engine for the tests of one file. Its files are not compressed, so that text can be looked for in them. */
export function clickHouseForFile(options = {}) {
  let engine = null;
  beforeAll(async () => {
    engine = await startClickHouse({ isCompressed: false, ...options });
  });
  afterAll(() => engine?.stop());
  async function sql(query, database = 'default') {
    const address = `${engine.url}/?${new URLSearchParams({ database, default_format: 'JSONEachRow', password: options.password ?? '' })}`;
    const response = await fetch(address, { method: 'POST', body: query });
    const text = await response.text();
    if (!response.ok) throw new Error(text);
    return text.split('\n').flatMap((line) => (line ? JSON.parse(line) : []));
  }
  return {
    sql,
    restart: (how) => engine.restart(how),
    /** The settings of a database that nothing has used. */
    fresh: () => ({ url: engine.url, database: `test_${randomUUID().slice(0, 8)}`, password: options.password }),
    /** Whether any file of a database's tables has this text. */
    async holds({ database }, text) {
      const tables = await sql(
        "SELECT arrayJoin(data_paths) AS path FROM system.tables WHERE database = currentDatabase() AND engine != 'View'",
        database,
      );
      // A merge may remove a part while it is being read.
      for (;;) {
        try {
          return tables.some(({ path }) => filesWith(path, text).length > 0);
        } catch (error) {
          if (error.code !== 'ENOENT') throw error;
        }
      }
    },
  };
}
