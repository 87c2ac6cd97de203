// Checks the Python that we ship. With --write it mends what it can.
import { ROOT, run } from './stack/install.mjs';
import { installPythonTools } from './stack/python.mjs';

const EXAMPLES = ['examples/adapters', 'examples/python', 'bench/suites'];
const python = await installPythonTools();
const ruff = (...args) => run(python, ['-m', 'ruff', ...args, '--no-cache', 'src/adapters/python', ...EXAMPLES], ROOT);
const writes = process.argv.includes('--write');

await ruff('format', ...(writes ? [] : ['--check']));
await ruff('check', ...(writes ? ['--fix'] : []));
