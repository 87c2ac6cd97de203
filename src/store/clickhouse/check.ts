import type { ClickHouseOptions } from '../../config/store.js';
import { AaaError } from '../../core/errors.js';
import { Connection } from './connection.js';

/** Tries the address and the password, and changes nothing. Resolves to what it found, in words. */
export async function checkClickHouse(options: ClickHouseOptions): Promise<string> {
  const server = new Connection(options, 'default');
  try {
    const [found] = await server.rows<{ version: string; databases: number }>(
      (parameters) =>
        `SELECT version() AS version, count() AS databases FROM system.databases WHERE name = ${parameters.text(options.database)}`,
    );
    if (!found?.version) {
      const message = `${server.name} does not answer as ClickHouse does. Check store.clickhouse.url.`;
      throw new AaaError('invalid_config', { message });
    }
    const state = found.databases ? '' : ' The database will be created when a server starts.';
    return `${server.name} answers, with version ${found.version}.${state}`;
  } finally {
    await server.close();
  }
}
