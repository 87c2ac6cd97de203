// Python environments for the adapters' tests and the benchmark's peers. Each library has its own, because their pins clash.
import { join } from 'node:path';
import { cached, run } from './install.mjs';

// Uvicorn takes the faster event loop and HTTP parser when it finds them.
const FAST_HTTP = ['uvloop', 'httptools'];

const REQUIREMENTS = {
  deepeval: ['deepeval==4.3.1'],
  ragas: ['ragas==0.4.3', 'langchain-community<0.4', 'langchain-core<1', 'langchain-openai<1'],
  // Inspect sets no upper bound on this package, and fails to start with 1.2.
  inspect: ['inspect-ai==0.3.285', 'agent-client-protocol<1'],
  // Phoenix fails to start with a newer SDK than the one its own image pins.
  phoenix: ['arize-phoenix==20.26.1', 'opentelemetry-sdk==1.45.0', ...FAST_HTTP],
  // The agents that are run as Python targets.
  agents: [
    'pydantic-ai-slim==2.85.0',
    'langchain==1.7.1',
    'langgraph==1.3.6',
    'openinference-instrumentation-langchain==0.1.90',
    'opentelemetry-sdk==1.46.2',
  ],
  // What the guides tell their readers to install.
  guides: [
    'pip',
    'pydantic-ai-slim==2.85.0',
    'opentelemetry-sdk==1.46.2',
    'opentelemetry-exporter-otlp-proto-http==1.46.2',
    'pytest',
  ],
  agentevals: ['agentevals-cli==0.11.0', ...FAST_HTTP],
};
const TOOLS = ['uv==0.14.0', 'ruff==0.17.8'];

// The folder is renamed once it is whole, which breaks the scripts in bin/ but not `python -m`.
const pythonIn = (folder) => join(folder, 'bin', 'python');

/** Resolves to an interpreter that has uv and ruff, and none of the libraries. */
export async function installPythonTools() {
  const folder = await cached('python-tools', TOOLS.join(), async (draft) => {
    await run('python3', ['-m', 'venv', draft]);
    await run(pythonIn(draft), ['-m', 'pip', 'install', '--quiet', '--disable-pip-version-check', ...TOOLS]);
  });
  return pythonIn(folder);
}

/** Resolves to an interpreter that has one of the libraries above. */
export async function installPythonLibrary(library) {
  const tools = await installPythonTools();
  const folder = await cached(library, REQUIREMENTS[library].join(), async (draft) => {
    await run('python3', ['-m', 'venv', '--without-pip', draft]);
    await run(tools, ['-m', 'uv', 'pip', 'install', '--quiet', '--python', pythonIn(draft), ...REQUIREMENTS[library]]);
  });
  return pythonIn(folder);
}
