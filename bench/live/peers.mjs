// The servers that live traffic is measured against. Each starts with its telemetry and downloads off.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { answers, freePort, scratchFolder, startProgram } from '../../scripts/stack/program.mjs';
import { installPythonLibrary } from '../../scripts/stack/python.mjs';

const TICKS_PER_SECOND = 100;

/** agentevals keeps 100 sessions and refuses the spans of any more. It has no option for that. */
const AGENTEVALS_WITH_ROOM = `
from agentevals.otel.store import Limits
original = Limits.__init__
Limits.__init__ = lambda self, **given: original(self, **{**given, "max_sessions": 10**6, "staged_traces": 10**6, "max_bytes": 2**33})
from agentevals.cli import main
main()`;

async function startPython(name, { args, env, health }) {
  const { folder } = scratchFolder(name);
  const { pid, stop } = await startProgram({
    name,
    command: await installPythonLibrary(name),
    args,
    env: { DO_NOT_TRACK: '1', ...env?.(folder) },
    ready: () => answers(health),
    // On its first start Python compiles some thousand files.
    timeoutMs: 600_000,
  });
  const usage = () => {
    const [user, system] = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1].split(' ').slice(11, 13);
    const [, peakKilobytes] = readFileSync(`/proc/${pid}/status`, 'utf8').match(/VmHWM:\s*(\d+)/);
    return { cpuSeconds: (Number(user) + Number(system)) / TICKS_PER_SECOND, peakMegabytes: peakKilobytes / 1024 };
  };
  return { folder, usage, stop };
}

export async function startPhoenix() {
  const [port, grpcPort] = [await freePort(), await freePort()];
  const url = `http://127.0.0.1:${port}`;
  const server = await startPython('phoenix', {
    args: ['-m', 'phoenix.server.main', 'serve'],
    env: (folder) => ({
      PHOENIX_HOST: '127.0.0.1',
      PHOENIX_PORT: port,
      PHOENIX_GRPC_PORT: grpcPort,
      PHOENIX_WORKING_DIR: folder,
      PHOENIX_TELEMETRY_ENABLED: 'false',
      PHOENIX_ALLOW_EXTERNAL_RESOURCES: 'false',
      PHOENIX_ALLOWED_SANDBOX_PROVIDERS: 'NONE',
      PHOENIX_DISABLE_AGENT_ASSISTANT: 'true',
      PHOENIX_ENABLE_MCP_SERVER: 'false',
      PHOENIX_MAX_SPANS_QUEUE_SIZE: '1000000',
    }),
    health: `${url}/healthz`,
  });
  // Counted in its file, so that asking costs it nothing.
  const database = new Database(join(server.folder, 'phoenix.db'), { readonly: true });
  const count = database.prepare('SELECT count(*) FROM spans').pluck();
  return { ...server, url, stored: () => count.get() };
}

export async function startAgentevals() {
  const [port, otlpPort, grpcPort] = [await freePort(), await freePort(), await freePort()];
  const ports = ['--port', port, '--otlp-http-port', otlpPort, '--otlp-grpc-port', grpcPort, '--api-grpc-port', 0];
  const api = `http://127.0.0.1:${port}/api`;
  const server = await startPython('agentevals', {
    args: ['-c', AGENTEVALS_WITH_ROOM, 'serve', '--headless', '--host', '127.0.0.1', ...ports],
    health: `${api}/health`,
  });
  async function stored() {
    const { data } = await (await fetch(`${api}/streaming/sessions`)).json();
    return data.reduce((spans, { spanCount }) => spans + spanCount, 0);
  }
  return { ...server, url: `http://127.0.0.1:${otlpPort}`, stored, storesBeforeAnswer: true };
}
