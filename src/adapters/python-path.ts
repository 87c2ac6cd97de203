import { fileURLToPath } from 'node:url';

/** The folder of the Python files that we ship. With it on PYTHONPATH, `aaa_inspect` can be imported. */
export const pythonPath: string = fileURLToPath(new URL('./python', import.meta.url));
