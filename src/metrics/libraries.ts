// Other libraries' metrics as YAML names them. Only their options are known here, so that a file can be checked
// without the library. Each adapter is an entry point of its own, which is loaded when a file names it.
import { z } from 'zod';
import { parseOptions } from '../core/options.js';
import type { LLMClient } from '../llm/client.js';
import { type Models, modelNamed } from '../llm/models.js';
import { OpenAIClient } from '../llm/openai.js';
import type { Definition } from './built-in/define.js';
import { passMark } from './judges/llm-judge.js';
import type { Metric } from './metric.js';

export interface LibraryDefinition extends Omit<Definition, 'create'> {
  load(options: unknown, context: { baseDir: string; models?: Models }): Promise<Metric>;
}

/** What an adapter's entry point exports for YAML. */
export interface Adapter {
  loadMetric(options: unknown, context: { baseDir: string; judge: LLMClient | undefined }): Promise<Metric>;
}

const text = z.string().min(1);

const sharedOptions = {
  name: text.optional(),
  /** More arguments for the library, under its own names. */
  args: z.record(z.string(), z.unknown()).optional(),
  /** Null only measures. */
  passThreshold: passMark.nullable().optional(),
  /** Where a case's metadata holds the retrieved text. */
  retrievalContextKey: text.default('retrieval_context'),
  /** For each reply of the judge. */
  maxTokens: z.int().min(1).optional(),
};

export const autoevalsOptions = z.strictObject({
  ...sharedOptions,
  /** What the scorer cannot do without, besides the answer. Known for the library's own scorers. */
  needs: z.array(z.enum(['input', 'expected', 'context'])).optional(),
});

const pythonOptions = z.strictObject({
  ...sharedOptions,
  /** The interpreter that has the library. */
  python: text.default('python3'),
  /** Where a case's metadata holds the text that a right answer rests on. */
  contextKey: text.default('context'),
});

export const deepEvalOptions = pythonOptions;
export const ragasOptions = pythonOptions.extend({ lowerIsBetter: z.boolean().optional() });

function adapterNamed(entry: string): Promise<Adapter> {
  return import(new URL(`./${entry}.js`, import.meta.url).href);
}

function libraryDefinition(key: string, main: string, example: string, own: z.ZodObject): LibraryDefinition {
  const hint = `expected a name such as ${example}`;
  const shape = { options: own.extend({ [main]: z.string(hint).min(1, hint), model: text.optional() }), main };
  return {
    key,
    ...shape,
    async load(given, { baseDir, models = {} }) {
      const { model, ...options } = parseOptions(shape, given).data as { model?: string };
      const hasJudge = model !== undefined || Object.keys(models).length === 1;
      const judge = hasJudge ? new OpenAIClient(modelNamed(models, model, key)) : undefined;
      return (await adapterNamed(key)).loadMetric(options, { baseDir, judge });
    },
  };
}

const FUNCTION_HINT = 'expected a file and a function in it, such as ./agent.py:answer';
export const pythonFunction = z.string(FUNCTION_HINT).regex(/^.+\.py:[\p{L}\p{N}_.]+$/u, FUNCTION_HINT);

export const pythonMetricOptions = z.strictObject({
  function: pythonFunction,
  name: text.optional(),
  interpreter: text.optional(),
});
export type PythonMetricSettings = z.output<typeof pythonMetricOptions>;

const pythonDefinition: LibraryDefinition = {
  key: 'python',
  options: pythonMetricOptions,
  main: 'function',
  async load(given, { baseDir }) {
    const adapter = await adapterNamed('python-metric');
    return adapter.loadMetric(parseOptions(pythonDefinition, given).data, { baseDir, judge: undefined });
  },
};

export const libraryDefinitions: LibraryDefinition[] = [
  pythonDefinition,
  libraryDefinition('autoevals', 'scorer', 'Factuality', autoevalsOptions),
  libraryDefinition('deepeval', 'metric', 'AnswerRelevancyMetric', deepEvalOptions),
  libraryDefinition('ragas', 'metric', 'Faithfulness', ragasOptions),
];
