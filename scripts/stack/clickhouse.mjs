// node scripts/stack/clickhouse.mjs PORT: ClickHouse's engine on loopback, empty at each start.
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { cached, run } from './install.mjs';
import { answers, freePort, scratchFolder, startProgram } from './program.mjs';

const ENGINE = 'chdb@3.4.0';

/** Resolves to a folder that has the package chdb, which is ClickHouse 26.7 as a library. */
export function installClickHouse() {
  const flags = ['--prefix', '.', '--ignore-scripts', '--loglevel=error'];
  return cached('clickhouse', ENGINE, (draft) => run('npm', ['install', ...flags, ENGINE], draft));
}

/** With `isCompressed: false`, text can be looked for in the files under `dataFolder`. */
export async function startClickHouse({ port, isCompressed = true, password = '' } = {}) {
  const engine = await installClickHouse();
  port ??= await freePort();
  const { folder, remove } = scratchFolder('clickhouse');
  const url = `http://127.0.0.1:${port}`;
  const server = fileURLToPath(new URL('./clickhouse-http.mjs', import.meta.url));
  const args = [server, JSON.stringify({ engine, folder, port, isCompressed, password })];
  const ready = (output) => output.includes('listening') && answers(`${url}/ping`);
  const start = () => startProgram({ name: 'clickhouse', command: process.execPath, args, ready });
  let program = await start();
  return {
    url,
    dataFolder: join(folder, 'data'),
    /** Kills it, awaits `whileDown`, and starts it again on the same data. */
    async restart({ whileDown } = {}) {
      await program.stop();
      try {
        await whileDown?.();
      } finally {
        program = await start();
      }
    },
    async stop() {
      await program.stop();
      remove();
    },
  };
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const port = Number(process.argv[2] ?? 8123);
  if (!Number.isInteger(port) || port < 1 || port > 65_535) {
    console.error('Give a port, as in: node scripts/stack/clickhouse.mjs 8123');
    process.exit(2);
  }
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => process.exit(0));
  // In this process, so that whatever stops or suspends it does the same to the engine.
  const { serveEngine } = await import('./clickhouse-http.mjs');
  const { folder } = scratchFolder('clickhouse');
  await serveEngine({ engine: await installClickHouse(), folder, port });
}
