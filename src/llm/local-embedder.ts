import { createRequire } from 'node:module';
import { AaaError, messageOf } from '../core/errors.js';
import type { Embedder } from './embedder.js';

/** In a constant, so that neither the compiler nor the bundler looks for a package that may not be installed. */
const PACKAGE = '@huggingface/transformers';
const DEFAULT_LOCAL_MODEL = 'Xenova/all-MiniLM-L6-v2';

type Extractor = (text: string, options: { pooling: 'mean' }) => Promise<{ data: Float32Array }>;

function checkInstalled(): void {
  try {
    createRequire(import.meta.url).resolve(PACKAGE);
  } catch (cause) {
    const message = `A local embedder needs ${PACKAGE}. Run: npm install ${PACKAGE}`;
    throw new AaaError('missing_package', { message, cause });
  }
}

async function load(model: string): Promise<Extractor> {
  const { pipeline } = await import(PACKAGE);
  return pipeline('feature-extraction', model, { dtype: 'fp32' }).catch((cause: unknown) => {
    const message = `${model} could not be loaded: ${messageOf(cause)} Give the name or folder of an ONNX model.`;
    throw new AaaError('invalid_model', { message, cause });
  });
}

/** Embeds in this process. `model` is a folder, or a name on Hugging Face that is downloaded on first use. */
export function localEmbedder(model: string = DEFAULT_LOCAL_MODEL): Embedder {
  checkInstalled();
  let loading: Promise<Extractor> | undefined;
  return {
    model,
    price: { input: 0, output: 0 },
    async embed(texts) {
      loading ??= load(model).catch((error) => {
        loading = undefined;
        throw error;
      });
      const extract = await loading;
      const vectors: Float32Array[] = [];
      for (const text of texts) vectors.push((await extract(text, { pooling: 'mean' })).data);
      return { vectors };
    },
  };
}
